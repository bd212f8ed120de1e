"""`verdict rubric examples`."""

import codecs
import json
import stat
from pathlib import Path

import pytest

from tests.client.rubrics import criterion, decision, gives, write_cases, write_rubric, yes_no
from verdict_client import evaluate
from verdict_client.workspace.rubric_files import read_rubric_file

ROUTER = """\
# Routes tickets.
name: Router
criteria:
  - id: team  # the only question
    name: Which team?
    choices: [billing, delivery, other]
    examples:
      Billing:
        - I was charged twice  # from a real ticket

# Nothing passes or fails.
"""
ADD = "rubric examples router.yaml -d cases.csv"
ROWS = [f"{team} question {number},{team}" for team in ("billing", "delivery") for number in range(20)]


def write_table(*rows, header="text,team"):
    Path("cases.csv").write_text("\n".join([header, *rows]) + "\n")


def examples(file="router.yaml", index=0):
    rubric = read_rubric_file(Path(file)).version.rubric
    return (*rubric.criteria, *rubric.checks)[index].examples


@pytest.fixture(autouse=True)
def _router(verdict):
    Path("router.yaml").write_text(ROUTER)
    write_table(*ROWS, "hello,other")


def test_it_tops_up_each_answer_and_says_who_will_hold_the_text(verdict):
    result = verdict(f"{ADD} --per-answer 3")
    assert {answer: len(texts) for answer, texts in examples().items()} == {"billing": 3, "delivery": 3, "other": 1}
    assert all(text.startswith("delivery") for text in examples()["delivery"])
    assert "team: 6 added, 7 in all, for 3 of its 3 answers\n  Too few, with under 3: other (1)" in result.stdout
    assert "server holds their text" in result.stderr
    assert "hub" in result.stderr


@pytest.mark.parametrize("start", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
def test_only_lines_are_added_and_a_second_time_nothing(verdict, start, line_break):
    path = Path("router.yaml")
    path.write_bytes(before := start + ROUTER.replace("\n", line_break).encode())
    path.chmod(0o640)
    write_table("hello,other", "a refund,billing")
    verdict(f"{ADD} --per-answer 3")
    added = "        - a refund\n      other:\n        - hello\n".replace("\n", line_break).encode()
    end = f"ticket{line_break}".encode()
    assert path.read_bytes() == (after := before.replace(end, end + added))
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert verdict.json(f"{ADD} --per-answer 3 --seed 7").items() >= {"added": 0, "written": False}.items()
    assert path.read_bytes() == after


def test_the_choice_depends_on_the_seed_and_not_on_the_order_of_the_cases(verdict):
    def chosen(options):
        return verdict.json(f"{ADD} --per-answer 5 --dry-run {options}")["versionId"]

    first = chosen("")
    write_table("hello,other", *reversed(ROWS))
    assert chosen("") == first != chosen("--seed 1")
    assert Path("router.yaml").read_text() == ROUTER
    verdict(f"{ADD} --per-answer 2")
    assert verdict.json(f"{ADD} --per-answer 5")["versionId"] == first


def test_all_adds_mistakes_to_answers_that_are_full(verdict):
    verdict(f"{ADD} --per-answer 1")
    write_table("it went astray,delivery", "I WAS  charged twice,billing")
    assert "pass --all" in verdict(f"{ADD} --per-answer 1").stdout
    assert [verdict.json(f"{ADD} --all")["added"] for _ in range(2)] == [1, 0]
    assert "it went astray" in examples()["delivery"]


def test_the_mistakes_that_were_rated_in_production_become_examples(verdict, jev):
    jev.answer = lambda *_: [1, 0, 0]
    for text, team in (("it went astray", "delivery"), ("a refund", "billing")):
        verdict("rate --rater ada", evaluate("router.yaml", text, store=".verdict", keep_inputs=True).id, "team", team)
    verdict("cases export --disagreed -o mistakes.jsonl")
    result = verdict.json("rubric examples router.yaml -d mistakes.jsonl --all")
    assert (result["added"], result["warnings"], examples()["delivery"]) == (1, [], ("it went astray",))


def test_conflicting_and_overlong_cases_are_skipped_and_counted(verdict):
    long = "a" * 20_001
    write_table("Help,billing", "help,delivery", "i was charged twice,other", f"{long},other", "fine,other")
    (question,) = verdict.json(f"{ADD} --all")["questions"]
    assert (question["skipped"], question["conflictingLines"]) == ({"conflicting": 3, "too_long": 1}, [2, 3, 4])
    assert (examples()["other"], question["tooFew"]) == (("fine",), ["delivery"])


def test_any_text_stays_text(verdict):
    texts = ["yes", "1.10", "- a: b # c", 'two\nlines "quoted"', "*alias", "\x1b[2J\u2028é😀", "{a, b}", "null"]
    write_cases(*((text, {"id": str(at), "expected": {"team": "other"}}) for at, text in enumerate(texts)))
    verdict("rubric examples router.yaml -d cases.jsonl --all")
    assert examples()["other"] == tuple(sorted(texts))


def test_scores_checks_and_fields_in_a_json_rubric(verdict):
    write_rubric(
        yes_no("polite", inputs=["reply"]),
        criterion("quality", decision(), scale={"type": "ordinal", "labels": ["poor", "good"]}),
        criterion("short", gives(1)),
        fields=[{"key": "question"}, {"key": "reply"}],
        checks=[{"id": "spam", "question": "Is it spam?", "expect": False}],
    )
    header = "reply,question,polite,quality,short,junk,split"
    write_table("Soon,When?,TRUE,1,5,false,train", "No,Why?,no,poor,1,yes,test", header=header)
    command = "rubric examples rubric.json -d cases.csv --split train --expect spam=junk --per-answer 2"
    assert [each["id"] for each in verdict.json(f"{command} --criterion polite")["questions"]] == ["polite"]
    verdict(command)
    both = ("When?\n\nSoon",)
    assert [examples("rubric.json", at) for at in range(4)] == [{"yes": ("Soon",)}, {"good": both}, {}, {"no": both}]
    assert json.loads(Path("rubric.json").read_text())["criteria"][0]["examples"] == {"yes": ["Soon"]}


def test_what_looks_private_is_pointed_out_and_lint_gives_its_line(verdict):
    write_table("Ask ann@example.com,billing", "late,delivery")
    assert "what looks like an e-mail address is in 1 new example" in verdict(f"{ADD} --all").stderr
    (finding,) = verdict.json("rubric lint router.yaml", exit_code=1)[0]["findings"]
    assert (finding["rule"], finding["line"]) == ("private-example", 10)
    assert "ann@" not in json.dumps(finding)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (["a,billing"], "", "either --per-answer N, or --all"),
        (["a,billing"], "--per-answer 0", "not in the range"),
        (["a,billing"], "--all --criterion teem", "did you mean 'team'?"),
        (["a,biling"], "--all", "cases.csv:2"),
        (["a,"], "--all", "--expect team=COLUMN"),
        ([f"{number} {'a' * 19_000},other" for number in range(53)], "--all", "limit of 1 MB"),
    ],
    ids=range(6),
)
def test_bad_input_is_refused_and_the_file_is_untouched(verdict, rows, options, message):
    write_table(*rows)
    assert message in verdict(f"{ADD} {options}", exit_code=2).stderr
    assert Path("router.yaml").read_text() == ROUTER


def test_examples_that_another_question_shares_are_not_changed_for_it(verdict):
    shared = (
        ROUTER.replace("examples:", "examples: &both") + "  - {id: b, name: B, choices: [billing, x], examples: *both}"
    )
    Path("router.yaml").write_text(shared)
    assert "write it out in each place" in verdict(f"{ADD} --all", exit_code=2).stderr
    assert Path("router.yaml").read_text() == shared
