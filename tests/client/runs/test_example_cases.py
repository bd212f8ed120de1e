"""A case that is also an example is left out of agreement, and counted apart, wherever agreement is measured."""

import csv
import json
from pathlib import Path

import pytest

from tests.client.rubrics import write_cases, write_rubric, yes, yes_no

HARD = ["hard one", "hard two"]
CASES = "-d cases.jsonl"
POLICY = {"aggregation": {"passThreshold": 50}}


def write_version(*examples, file="rubric.json", **keys):
    write_rubric(yes_no("polite", examples={"yes": examples}), yes_no("clear"), **POLICY | keys)
    Path("rubric.json").rename(file)


@pytest.fixture(autouse=True)
def _cases(verdict, jev):
    """Every label is a yes. The model says yes, but of `polite` in a hard case only once it has it as an example."""

    def answer(state, key, question):
        is_taught = str(state) in json.dumps(question).lower()
        return yes(0.1 if key == "polite" and state in HARD and not is_taught else 0.9)

    jev.answer = answer
    labels = {"expected": {"polite": "yes", "clear": "yes"}, "passed": True}
    write_cases(*((text, labels) for text in ["easy one", "easy two", *HARD]))


def test_it_is_left_out_for_that_question_and_the_verdict(verdict):
    write_version("HARD one", "Easy\n  one", "hard")
    run = verdict.json(f"run -r rubric.json {CASES}")
    assert (run["cases"], run["examples"], run["verdicts"]["labelled"]) == (4, 2, 2)
    assert run["criteria"] == {"polite": {"labelled": 2, "agreed": 1}, "clear": {"labelled": 4, "agreed": 4}}
    assert run["classification"]["criteria"]["polite"]["accuracy"] == 0.5
    report = verdict.json(f"check -r rubric.json {CASES}")
    assert (report["examples"], report["criteria"]["polite"]["labelled"], report["undecided"]) == (2, 2, 0)
    for command in ("run", "check"):
        assert "2 cases are also examples in the rubric" in verdict(f"{command} -r rubric.json {CASES}").stdout
    rows = csv.DictReader(verdict("export", run["runId"]).stdout.splitlines())
    taught = next(row for row in rows if (row["case"], row["question"]) == ("hard one", "polite"))
    assert (taught["label"], taught["agrees"]) == ("yes", "")


def test_a_checks_example_leaves_out_only_the_verdict_and_the_outcome(verdict):
    write_version(
        checks=[{"id": "polite", "question": "Is it?", "examples": {"yes": ["easy one"]}}],
        outcomes=[{"key": "send", "tone": "pass"}],
        fallback="send",
    )
    labels = {"expected": {"polite": "yes", "outcome": "send"}, "passed": True}
    write_cases(("easy one", labels), ("easy two", labels))
    run = verdict.json(f"run -r rubric.json {CASES}")
    assert [each["labelled"] for each in (run["criteria"]["polite"], run["verdicts"], run["outcomes"])] == [2, 1, 1]


def test_only_the_fields_that_the_question_reads_are_compared(verdict):
    write_rubric(
        yes_no("polite", inputs=["reply"], examples={"yes": ["Soon"]}),
        yes_no("clear", examples={"yes": ["When?\n\nSoon"]}),
        fields=[{"key": "question"}, {"key": "reply"}],
    )
    Path("cases.csv").write_text("reply,question,polite,clear\nSoon,When?,y,y\nSoon,Why?,y,y\nNo,Soon,y,y\n")
    criteria = verdict.json("run -r rubric.json -d cases.csv")["criteria"]
    assert (criteria["polite"]["labelled"], criteria["clear"]["labelled"]) == (1, 2)


def test_a_check_of_nothing_but_examples_does_not_pass(verdict):
    write_rubric(yes_no("polite", examples={"yes": ["easy one"]}))
    write_cases(("easy one", {"expected": {"polite": "yes"}}))
    refusal = verdict(f"check -r rubric.json {CASES} --min-agreement 0.1", exit_code=1)
    assert "the labelled cases are examples in the rubric" in refusal.output


def test_copying_a_mistake_is_no_fix_and_removing_it_no_regression(verdict):
    write_version(file="plain.json")
    write_version(*HARD, file="taught.json")
    for sides in ("--base plain.json --head taught.json", "--base taught.json --head plain.json"):
        diff = verdict.json(f"diff {sides} {CASES}")
        assert (diff["examples"], diff["counts"]["fixed"], diff["regressions"], diff["counts"]["changed"]) == (
            2,
            0,
            0,
            2,
        )
    assert [each["text"] for each in diff["differences"]] == ["criterion polite: 2 examples removed from yes"]


def test_it_stays_left_out_under_a_new_threshold_and_corrected_labels(verdict, jev):
    write_version(*HARD, file="base.json")
    write_version(*HARD, aggregation={"passThreshold": 60})
    head = verdict.json(f"diff --base base.json --head rubric.json {CASES}")["head"]["runId"]
    assert (verdict.json(f"run -r rubric.json {CASES}")["examples"], len(jev.requests)) == (2, 4)
    write_cases(*((text, {"expected": {"polite": "no"}}) for text in ("hard one", "easy one")), path="fixed.jsonl")
    assert "hard one" not in verdict("rescore", head, "-d", "fixed.jsonl").stdout
    assert verdict.json("calibrate rubric.json")["leftOut"]["examples"] == 2


def test_calibration_leaves_out_that_questions_rating(verdict):
    write_version(*HARD)
    verdict(f"run -r rubric.json {CASES}")
    found = verdict.json("calibrate rubric.json")
    assert (found["pairs"], found["leftOut"]["examples"]) == (6, 2)


def test_copying_hard_cases_does_not_open_a_protected_environment(verdict, team):
    write_version()
    verdict("env protect prod --min-agreement 0.9 --cases cases.jsonl")
    verdict("push rubric.json")
    verdict(f"run -r rubric.json {CASES} --report")
    assert "its agreement is 75%" in verdict("promote rubric.json --env prod --yes", exit_code=3).stderr

    write_version(*HARD)
    assert "2 examples are part of this version, so the server holds" in verdict("push rubric.json").stderr
    assert "a report counts them as not matching" in verdict(f"run -r rubric.json {CASES} --report").stderr
    refusal = verdict("promote rubric.json --env prod --yes", exit_code=3).stderr
    assert "its agreement is 50%" in refusal
    assert "has 2 of the pinned cases as examples" in refusal


def test_copying_a_case_that_prod_gets_right_hides_no_regression(verdict, team):
    write_version()
    verdict("version freeze rubric.json")
    verdict("promote rubric.json --env prod --yes")
    verdict("env protect prod --max-regressions 0 --cases cases.jsonl")
    write_version("easy one", "another")
    verdict("version freeze rubric.json")
    verdict(f"diff --base rubric --env prod --head rubric.json {CASES} --report")
    assert "1 of 4 cases regressed" in verdict("promote rubric.json --env prod --yes", exit_code=3).stderr
    plan = verdict("promote rubric.json --env prod --dry-run").output
    assert "criterion polite: 2 examples added to yes" in plan
    assert "so the server, and every service that fetches it, will hold their text" in plan
