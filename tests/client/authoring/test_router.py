"""`verdict rubric new`."""

import json
from pathlib import Path

import pytest

from verdict_client.workspace.rubric_files import read_rubric_file

NEW = "rubric new -d cases.csv --to router.yaml"


def write_table(*rows, header="text,team"):
    Path("cases.csv").write_text("\n".join([header, *rows]) + "\n")


def test_the_options_are_the_labels_in_their_commonest_spelling(verdict):
    write_table("secret a,billing", "b, Billing ", "c,Billing", "d,no", "e,no", "f,", "g,007")
    result = verdict.json(f"{NEW} --labels TEAM")
    assert result["options"] == {"007": 1, "Billing": 3, "no": 2}
    assert ["007" in warning for warning in result["warnings"]] == [True]
    rubric = read_rubric_file(Path("router.yaml")).version.rubric
    assert [choice.id for choice in rubric.criteria[0].choices] == ["007", "Billing", "no"]
    assert rubric.default_judge.provider == "local"
    assert "secret" not in Path("router.yaml").read_text()


@pytest.mark.parametrize(("text", "label"), [("Customer message", "1st-line Team?"), ("消息", "类别")])
def test_other_commands_find_the_columns_unaided(verdict, text, label):
    write_table("Tickets", f"{text};{label}", "a;billing", "b;delivery", header="")
    verdict(f"{NEW} --input-column '{text}' --labels '{label}'")
    assert verdict.json("rubric examples router.yaml -d cases.csv --all")["added"] == 2


@pytest.mark.parametrize(
    ("key", "row"),
    [
        ("expected.team", lambda team: {"inputs": [team], "expected": {"team": team}}),
        ("review.team", lambda team: {"text": team, "review": {"team": team}}),
    ],
)
def test_labels_may_be_nested_in_json(verdict, key, row):
    Path("cases.jsonl").write_text("".join(json.dumps(row(team)) + "\n" for team in ("billing", "delivery")))
    verdict(f"rubric new -d cases.jsonl --labels {key} --to router.yaml")
    assert verdict.json("rubric examples router.yaml -d cases.jsonl --all")["added"] == 2


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (["a,x", "b,y"], "--labels tean", "did you mean 'team'?"),
        (["a,x", "b,X"], "--labels team", "team has 1 label,"),
        ([f"a,{number}" for number in range(256)], "--labels team", "over 255 different labels"),
        (["a,x", f"b,{'y' * 101}"], "--labels team", "100"),
        (["a,x", "b,y"], "--labels team --to cases.csv --force", "holds the cases"),
    ],
)
def test_a_refusal_writes_nothing(verdict, rows, options, message):
    write_table(*rows)
    before = Path("cases.csv").read_text()
    assert message in verdict(f"{NEW} {options}", exit_code=2).stderr
    assert not Path("router.yaml").exists()
    assert Path("cases.csv").read_text() == before


def test_a_missing_input_column_names_only_an_option_that_the_command_has(verdict):
    write_table("a,x", "b,y", header="Message,team")
    assert "with --input-column (use one of: Message, team)" in verdict(f"{NEW} --labels team", exit_code=2).stderr


def test_a_rubric_is_replaced_only_by_force(verdict):
    write_table("a,x", "b,y")
    Path("router.yaml").write_text("mine")
    assert "--force" in verdict(f"{NEW} --labels team", exit_code=2).stderr
    assert Path("router.yaml").read_text() == "mine"
    assert "team has 2 options" in verdict(f"{NEW} --labels team --force").stdout


def test_a_new_router_has_no_lint_warning(verdict):
    write_table("a,billing", "b,delivery")
    verdict(f"{NEW} --labels team")
    assert "no-none-option" not in verdict("version freeze router.yaml").output
    Path("router.yaml").write_text(Path("router.yaml").read_text().replace("local", "typesafe"))
    assert "no-none-option" in verdict("version freeze router.yaml").output


def test_labels_that_the_router_lacks_are_grouped_once_they_are_many(verdict):
    write_table("a,billing", "b,delivery")
    verdict(f"{NEW} --labels team")
    write_table("a,legal", "b,legal")
    assert verdict("run -r router.yaml -d cases.csv", exit_code=2).stderr.count("label 'legal'") == 2
    write_table(*(f"{number},legal" for number in range(300)), "last,sales")
    shown = verdict("run -r router.yaml -d cases.csv", exit_code=2).stderr
    assert shown.count("cannot read the label") == 2
    assert "(300 times, on lines 2, 3, 4," in shown
    assert "cases.csv:302: team: cannot read the label 'sales'" in shown
