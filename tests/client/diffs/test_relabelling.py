"""`rescore` and `diff --labels`: other labels for answers that are already paid for."""

from pathlib import Path

import pytest

from tests.client.diffs.samples import labelled, nonzero, says
from tests.client.rubrics import write_cases, write_rubric, yes_as_written, yes_no

CORRECTIONS = {
    "whole.jsonl": '{"id": "b 0.2", "inputs": "b 0.2", "expected": {"polite": "no"}}',
    "by-inputs.jsonl": '{"id": "renamed", "inputs": "b 0.2", "expected": {"polite": "no"}}',
    "by-id.jsonl": '{"id": "b 0.2", "expected": {"polite": "no"}}',
    "by-id.csv": "\ufeffCorrections\r\nID;Polite\r\n\r\nb 0.2;No\r\n",
    "by-text.csv": "text,polite\nb 0.2,no\n",
}


@pytest.fixture
def run(verdict, jev):
    jev.answer = yes_as_written
    write_rubric(yes_no("polite"))
    write_cases(labelled("a 0.9", polite="yes"), labelled("b 0.2", polite="yes"))
    run = verdict.json("run -r rubric.json -d cases.jsonl")
    assert (run["agreed"], len(jev.requests)) == (1, 2)
    yield run["runId"]
    assert len(jev.requests) == 2


@pytest.mark.parametrize("name", CORRECTIONS)
def test_rescoring_makes_a_new_run_with_no_calls(verdict, run, name):
    Path(name).write_text(CORRECTIONS[name])
    rescored = verdict.json(f"rescore {run} -d {name}")
    assert (rescored["labelled"], rescored["agreed"], rescored["calls"]) == (2, 2, 0)
    assert verdict.json(f"rescore {run} -d {name}")["runId"] == rescored["runId"] != run
    assert verdict.json("run -r rubric.json -d cases.jsonl")["agreed"] == 1


def test_a_rescored_run_is_the_run_of_the_corrected_file(verdict, run):
    write_cases(labelled("a 0.9", polite="yes"), labelled("b 0.2", polite="no"))
    rescored, again = verdict.json(f"rescore {run} -d cases.jsonl"), verdict.json("run -r rubric.json -d cases.jsonl")
    assert (again["runId"], again["evidenceHash"]) == (rescored["runId"], rescored["evidenceHash"])


def test_labels_from_two_files_are_evidence_for_neither(verdict, run):
    Path("fix.jsonl").write_text(CORRECTIONS["by-id.jsonl"])
    original = verdict.json("run -r rubric.json -d cases.jsonl")["evidenceHash"]
    assert verdict.json(f"rescore {run} -d fix.jsonl")["evidenceHash"] != original


def test_the_same_labels_give_the_same_run(verdict, run):
    result = verdict(f"rescore {run} -d cases.jsonl")
    assert "No label differs" in result.stderr
    assert run in result.stdout


def test_rescoring_asks_nothing_for_a_case_that_failed(verdict, jev):
    write_rubric(yes_no("polite"))
    write_cases(labelled("a", polite="yes"))
    jev.before = lambda request: (400, {}, {})
    run = verdict.json("run -r rubric.json -d cases.jsonl", exit_code=1)["runId"]
    write_cases(labelled("a", polite="no"))
    assert (verdict.json(f"rescore {run} -d cases.jsonl")["failed"], len(jev.requests)) == (1, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"id": "b 0.2", "inputs": "edited", "expected": {"polite": "no"}}', "has other inputs than those"),
        ('{"id": "z", "expected": {"polite": "no"}}', "No case in fix.jsonl has the id or the inputs"),
        ('{"expected": {"polite": "no"}}', "fix.jsonl:1: has no id and no inputs"),
        ('{"id": "b 0.2", "expected": {"polite": "maybe"}}', "fix.jsonl:1: polite"),
    ],
)
def test_labels_that_cannot_apply_are_refused(verdict, run, content, message):
    Path("fix.jsonl").write_text(content)
    assert message in verdict(f"rescore {run} -d fix.jsonl", exit_code=2).stderr
    assert message in verdict(f"diff --base {run} --head {run} --labels fix.jsonl", exit_code=2).stderr


def test_a_case_that_was_never_judged_is_pointed_out(verdict, run):
    Path("fix.csv").write_text("id,polite\nb 0.2,no\ntypo,no\n")
    assert "were not judged, and are left out: typo" in verdict(f"rescore {run} -d fix.csv").stderr


def test_a_diff_holds_both_sides_to_the_corrected_labels(diff, run):
    Path("fix.csv").write_text(CORRECTIONS["by-id.csv"])
    base, head = yes_no("polite"), yes_no("polite", threshold=0.1)
    assert nonzero(diff(base, head)["counts"]) == {"kept_match": 1, "fixed": 1}
    result = diff(base, head, "--json --labels fix.csv")
    assert (nonzero(result["counts"]), result["calls"]) == ({"kept_match": 1, "regressed": 1}, 0)


def test_a_relabelling_is_never_called_a_fix(verdict, run):
    write_cases(labelled("a 0.9", polite="yes"), labelled("b 0.2", polite="no"))
    rescored = verdict.json(f"rescore {run} -d cases.jsonl")["runId"]
    result = verdict.json(f"diff --base {run} --head {rescored}")
    assert (result["kind"], nonzero(result["counts"])) == ("same_conditions", {"kept_match": 2})
    assert "labels differ between the runs: 1" in result["warnings"][0]
    assert verdict.json(f"diff --base {run} --head {run} -d cases.jsonl")["counts"] == result["counts"]


def test_the_columns_named_for_the_cases_hold_for_their_labels(verdict):
    write_rubric(says("sorry"))
    Path("cases.csv").write_text("id,message,gold\n1,sorry,no\n")
    Path("fix.csv").write_text("id,gold\n1,yes\n")
    options = "-d cases.csv --labels fix.csv --input-column message --expect polite=gold"
    assert nonzero(verdict.json(f"diff --base rubric.json --head rubric.json {options}")["counts"]) == {"kept_match": 1}


@pytest.mark.parametrize(
    ("corrections", "labelled_and_agreed", "verdicts", "sources"),
    [
        ("id,polite\nsorry,no\n", (4, 3), 2, {"ai_unreviewed": 2}),
        ("id,polite,labelSource\nsorry,no,\n", (4, 3), 2, {"ai_unreviewed": 2}),
        ("id,polite,labelSource\nsorry,no,unknown\n", (4, 3), 2, {"unknown": 1, "ai_unreviewed": 1}),
        ("id,polite,labelSource\nsorry,no,external\n", (4, 3), 2, {"unknown": 1, "ai_unreviewed": 1}),
        (
            "id,polite,prompt,passed,labelSource\nsorry,no,no,yes,external\n",
            (4, 3),
            2,
            {"external": 1, "ai_unreviewed": 1},
        ),
        ("text,polite,labelSource\nsorry,no,ai_unreviewed\n", (4, 3), 2, {"ai_unreviewed": 2}),
        ("id,polite,prompt\nsorry,no,\nsoon,,\n", (4, 3), 2, {"ai_unreviewed": 2}),
        ("id,text,polite\nsorry,sorry,no\nsoon,soon,\n", (1, 0), 0, {"ai_unreviewed": 1}),
    ],
)
def test_only_a_whole_cases_file_takes_labels_away(verdict, corrections, labelled_and_agreed, verdicts, sources):
    write_rubric(says("sorry"), says("soon", "prompt"), aggregation={"passThreshold": 50})
    rows = "sorry,sorry,yes,no,yes,ai_unreviewed\nsoon,soon,no,yes,yes,ai_unreviewed\n"
    Path("cases.csv").write_text(f"id,text,polite,prompt,passed,labelSource\n{rows}")
    Path("fix.csv").write_text(corrections)
    run = verdict.json("run -r rubric.json -d cases.csv")["runId"]
    rescored = verdict.json(f"rescore {run} -d fix.csv")
    assert (rescored["labelled"], rescored["agreed"]) == labelled_and_agreed
    assert (rescored["verdicts"]["labelled"], rescored["labelSources"]) == (verdicts, sources)


def test_corrections_with_no_label_that_the_rubric_reads_are_refused(verdict, run):
    Path("fix.csv").write_text("id,polit\nb 0.2,no\n")
    refusal = verdict(f"rescore {run} -d fix.csv", exit_code=2).stderr
    assert "fix.csv has no label that this rubric reads" in refusal
    assert "polit" in refusal


def test_two_runs_refuse_cases_that_they_did_not_judge(verdict, run):
    write_cases(labelled("a 0.9", polite="no"))
    assert "are not those that" in verdict(f"diff --base {run} --head {run} -d cases.jsonl", exit_code=2).stderr


def test_calibration_goes_by_the_labels_that_were_used_last(verdict, run):
    Path("fix.csv").write_text(CORRECTIONS["by-id.csv"])
    for command, agreed in [
        (f"rescore {run} -d fix.csv", 2),
        ("run -r rubric.json -d cases.jsonl", 1),
        (f"rescore {run} -d fix.csv", 2),
        (f"rescore {run} -d cases.jsonl", 1),
    ]:
        verdict(command)
        assert verdict.json("calibrate rubric.json")["agreed"] == agreed
