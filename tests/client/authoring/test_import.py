"""`verdict rubric import`."""

import json
from pathlib import Path

import pytest

from verdict_client import InvalidInput, evaluate
from verdict_shared.rubric.reading import read_rubric

IMPORT = "rubric import reply-guard.json --to out.yaml"
SAFE = {"type": "yes_no", "key": "safe", "label": "Safe", "ask": "Is `reply` safe?", "evidence": "reply"}
TONE = {"type": "score", "key": "tone", "label": "Tone", "ask": "How warm is it?", "levels": ["Cold", "Civil", "Warm"]}
TOPIC = {"type": "choice", "key": "topic", "label": "Topic", "ask": "What is it on?", "options": ["billing", "other"]}
JUDGE = {
    "v": 1,
    "fields": [{"key": "reply", "label": "Reply", "long": True}],
    "questions": [SAFE, TONE, TOPIC],
    "outcomes": [{"key": "send", "label": "Send", "tone": "pass"}, {"key": "hold", "tone": "flag", "review": True}],
    "rules": [
        {"when": [{"q": "safe", "op": "gte", "value": 0.8}, {"q": "tone", "op": "gte", "value": 1.5}], "then": "send"}
    ],
    "fallback": "hold",
}


def write(**changes):
    Path("reply-guard.json").write_text(json.dumps(JUDGE | changes, indent=2))


def on(q, op="gte", value=0.5, then="send"):
    return {"rules": [{"when": [{"q": q, "op": op, "value": value}], "then": then}]}


def with_options(options):
    return {"questions": [SAFE, TONE, TOPIC | {"options": options}]}


def imported():
    return read_rubric(Path("out.yaml").read_bytes())


@pytest.mark.parametrize(("tone", "outcome"), [([0, 0.5, 0.5], "send"), ([0, 0.6, 0.4], "hold")])
def test_the_rubric_asks_what_the_judge_asked_and_decides_alike(verdict, jev, tone, outcome):
    write()
    assert verdict(IMPORT).stderr == ""
    rubric = imported()
    assert (rubric.name, [each.group for each in rubric.criteria]) == ("reply-guard", ["Safe", "Tone", "Topic"])

    jev.answer = lambda state, key, question: tone if key == "tone" else [0.2, 0.8]
    evaluation = verdict.json("eval -r out.yaml -i text:Hello")
    assert (evaluation["outcome"], evaluation["criteria"][0]["evidence"]["sentence"]) == (outcome, "Hello")
    asked = jev.requests[0].body["questions"]
    assert [each["instructions"] for each in asked.values()] == [each["ask"] for each in JUDGE["questions"]]
    assert asked["tone"]["criteria"] == ["0: Cold", "1: Civil", "2: Warm"]


def test_json_and_a_file_saved_on_windows_give_the_same_version(verdict):
    write()
    first, source = verdict.json(IMPORT), Path("reply-guard.json")
    source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
    assert verdict.json("rubric import reply-guard.json --to new/out.JSON") == first | {"file": "new/out.JSON"}
    assert json.loads(Path("new/out.JSON").read_text())["name"] == "reply-guard"
    assert verdict.json("rubric validate new/out.JSON")[0]["versionId"] == first["versionId"]


@pytest.mark.parametrize(
    ("options", "meaning"),
    [
        (["billing", "other"], None),
        ({"billing": "Money", "other": None}, "Money"),
        ([{"key": "billing", "label": "Money", "description": "Invoices"}, "other"], "Money: Invoices"),
        ([{"value": "billing", "label": "Money"}, {"id": "other"}], "Money"),
        ([{"label": "billing"}, {"label": "other"}], None),
    ],
)
def test_options_are_a_list_or_a_map(verdict, options, meaning):
    write(**with_options(options))
    verdict(IMPORT)
    choices = imported().criteria[2].choices
    assert [(each.id, each.description) for each in choices] == [("billing", meaning), ("other", None)]


@pytest.mark.parametrize(("given", "field"), [(True, "reply"), (False, None), (None, None)])
def test_evidence_need_not_name_the_only_field(verdict, given, field):
    write(questions=[SAFE | {"evidence": given}, TONE])
    verdict(IMPORT)
    assert imported().criteria[0].evidence == field


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"v": None}, "v: expected a number"),
        ({"weights": {"safe": 2}}, "weights: unknown key"),
        ({"questions": [SAFE | {"weight": 2}, TONE]}, "questions[0].weight: unknown key"),
        ({"questions": [SAFE | {"levels": ["a", "b"]}, TONE]}, "questions[0].levels: unknown key"),
        ({"questions": [SAFE | {"type": "rank"}, TONE]}, "questions[0]: unknown type 'rank'"),
        ({"questions": [SAFE | {"key": "is safe"}, TONE]}, "questions[0].key: must be up to 100 letters"),
        ({"questions": [SAFE, TONE, SAFE]}, "questions[2].key: duplicate"),
        ({"questions": [SAFE, TONE | {"levels": ["One"]}]}, "questions[1].levels: needs at least 2"),
        ({"questions": [SAFE | {"evidence": "replies"}, TONE]}, "questions[0].evidence: there is no field 'replies'"),
        ({"questions": [SAFE | {"evidence": True}, TONE], "fields": []}, "questions[0].evidence: must be the key"),
        ({"questions": []}, "questions: must not be empty"),
        (with_options({"good": 1, "other": None}), "questions[2].options[0]: its number may be a score"),
        (with_options([{"key": "a", "value": "b"}, "other"]), "questions[2].options[0]: needs one `key`"),
        (with_options([["a"], "other"]), "questions[2].options[0]: expected a mapping"),
        (with_options(["other", "other"]), "questions[2].options[1]: duplicate"),
        (on("total"), "rules[0].when[0].q: 'total' is not a question"),
        (on("$score"), "rules[0].when[0].q: '$score' is not a question"),
        (on("topic", "is", "sales"), "rules[0].when[0].value: 'topic' has no option 'sales'"),
        (on("safe", "between"), "rules[0].when[0]: unknown op 'between'"),
        (on("safe", then="drop"), "rules[0].then: no outcome has the key 'drop'"),
    ],
)
def test_what_cannot_be_mapped_is_one_error_that_names_it(verdict, changes, said):
    write(**changes)
    [_, problem] = verdict(IMPORT, exit_code=2).stderr.splitlines()
    assert said in problem
    assert not Path("out.yaml").exists()


def test_every_problem_is_listed_with_its_line(verdict):
    write(**on("score"), fallback="drop", theme="dark")
    problems = verdict(IMPORT, exit_code=2).stderr.splitlines()[1:]
    lines = Path("reply-guard.json").read_text().splitlines()
    assert [lines[int(each.split(":")[1]) - 1].split('"')[1] for each in problems] == ["q", "fallback", "theme"]


def test_another_version_is_refused_by_name(verdict):
    write(v=2, stages=[])
    assert "has `v: 2`, and only `v: 1` can be imported" in verdict(IMPORT, exit_code=2).stderr


def test_the_result_is_linted(verdict):
    write(**on("safe"), **with_options(["billing", "sales"]))
    [lint] = verdict.json(IMPORT)["warnings"]
    assert (lint.startswith("out.yaml:"), lint.endswith("[no-none-option]")) == (True, True)


def test_no_file_is_overwritten_unasked(verdict):
    write()
    Path("out.yaml").write_text("mine")
    assert "pass --force" in verdict(IMPORT, exit_code=2).stderr
    assert Path("out.yaml").read_text() == "mine"
    for to in ("reply-guard.json", "verdict.yaml", "."):
        verdict("rubric import reply-guard.json --force --to", to, exit_code=2)
    verdict(f"{IMPORT} --force")
    assert imported().name == "reply-guard"


def test_a_spec_given_as_a_rubric_names_the_importer(verdict):
    write()
    for command in ("eval -r reply-guard.json -i reply-guard.json", "version freeze reply-guard.json"):
        assert "verdict rubric import" in verdict(command, exit_code=2).stderr
    for given in (JUDGE, "reply-guard.json"):
        with pytest.raises(InvalidInput, match="verdict rubric import"):
            evaluate(given, "hi")
