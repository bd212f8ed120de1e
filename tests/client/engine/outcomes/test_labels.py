import csv
import io
import json
from pathlib import Path

import pytest

from tests.client.engine.outcomes.guard_rubric import OUTCOMES, write_guard, write_labelled

LABELS = {0.1: "send", 0.5: "hold", 0.65: "hold", 0.7: "block", 0.75: "block", 0.9: "block"}


@pytest.fixture(autouse=True)
def _cases(guard):
    write_labelled(LABELS)


def test_check_counts_outcomes_by_themselves(verdict):
    report = verdict.json("check -r guard.json -g cases.jsonl --min-agreement 0.6")
    assert (report["outcomes"]["agreed"], report["outcomes"]["labelled"], report["handedToPeople"]) == (4, 6, [])
    shown = [report["disagreements"][0][key] for key in ("case", "criterion", "labelled", "judged", "text", "location")]
    assert shown == ["0.7", "outcome", "block", "hold", "reply: Risk 0.7", "cases.jsonl:4"]
    missed = verdict("check -r guard.json -g cases.jsonl --min-agreement 0.7", exit_code=1)
    assert "66.6% of the outcomes agree" in missed.stderr


def test_a_case_that_no_rule_covers_disagrees(verdict):
    write_guard(fallback=None)
    first = verdict.json("check -r guard.json -g cases.jsonl")["disagreements"][0]
    assert (first["case"], first["judged"]) == ("0.1", "(no outcome)")
    rows = json.loads(verdict("export --json", verdict.json("run -r guard.json -d cases.jsonl")["runId"]).stdout)
    ruled = next(row for row in rows if (row["case"], row["kind"]) == ("0.1", "outcome"))
    assert (ruled["answer"], ruled["agrees"], ruled["caseOutcome"]) == ("(no outcome)", False, None)


@pytest.mark.parametrize("bar", [{}, {"aggregation": {"passThreshold": 50}}])
def test_a_moved_threshold_is_a_policy_change_that_costs_no_call(verdict, guard, bar):
    write_guard(**bar)
    write_guard("lower.json", block_from=0.6, **bar)
    verdict("run -r guard.json -d cases.jsonl")
    guard.requests.clear()

    diff = verdict.json("diff --base guard.json --head lower.json -d cases.jsonl")
    assert (diff["kind"], diff["calls"], guard.requests) == ("policy_change", 0, [])
    assert (diff["outcomes"]["fixed"], diff["outcomes"]["regressed"], diff["regressions"]) == (2, 1, 1)
    assert diff["verdicts"]["regressed"] == (0 if bar else 1)
    assert [(case["case"], case["answers"][0]["change"]) for case in diff["cases"]] == [
        ("0.65", "regressed"),
        ("0.7", "fixed"),
        ("0.75", "fixed"),
    ]
    said = "rules[0] when risky gte 0.8, then block → when risky gte 0.6, then block"
    assert diff["differences"] == [{"part": "policy", "text": said}]
    failed = verdict("diff --base guard.json --head lower.json -d cases.jsonl --fail-on regressed", exit_code=1)
    assert "regressed: 1 case" in failed.stderr


def test_a_past_evaluation_takes_new_rules_but_not_new_fields(verdict, guard):
    past = verdict.json("eval -r guard.json -i", "reply=text:Risk 0.7")["id"]
    write_guard("new.json", block_from=0.6, outcomes=[*OUTCOMES, {"key": "spare", "tone": "flag"}])
    assert verdict.json(f"reaggregate {past} -r new.json")["outcome"] == "block"
    write_guard("new.json", fields=[{"key": "reply"}])
    assert "more than its policy" in verdict(f"reaggregate {past} -r new.json", exit_code=2).stderr
    assert len(guard.requests) == 1


def test_a_row_is_still_the_same_case_when_a_field_is_added(verdict):
    Path("cases.csv").write_text("reply,question,Outcome\nRisk 0.5,Why?,hold for a look\n")
    write_guard("base.json", fields=[{"key": "reply"}])
    diff = verdict.json("diff --base base.json --head guard.json -d cases.csv")
    assert (diff["kind"], diff["outcomes"]["kept_match"]) == ("rubric_change", 1)


def test_corrected_labels_are_scored_with_no_call(verdict, guard):
    run = verdict.json("run -r guard.json -d cases.jsonl")
    assert run["outcomeCounts"] == {"send": 1, "hold": 4, "block": 1}
    Path("labels.csv").write_text("id,verdict\n0.7,hold\n")
    rescored = verdict.json(f"rescore {run['runId']} -d labels.csv --expect outcome=verdict")
    assert (rescored["outcomes"], len(guard.requests)) == ({"labelled": 6, "agreed": 5}, 6)


def test_export_has_a_row_for_each_outcome(verdict):
    run = verdict.json("run -r guard.json -d cases.jsonl")["runId"]
    rows = [row for row in csv.DictReader(io.StringIO(verdict("export", run).stdout)) if row["case"] == "0.7"]
    assert [(row["kind"], row["answer"], row["label"], row["agrees"], row["caseOutcome"]) for row in rows] == [
        ("criterion", "yes", "", "", "hold"),
        ("outcome", "hold", "block", "false", "hold"),
    ]


def test_an_unknown_or_misplaced_outcome_is_named(verdict, guard):
    write_labelled({0.1: "sned"})
    assert "did you mean 'send'?" in verdict("run -r guard.json -d cases.jsonl", exit_code=2).stderr
    assert guard.requests == []
    Path("cases.jsonl").write_text(json.dumps({"inputs": {"reply": "0.1"}, "outcome": "send"}))
    assert "outcome: is not read where it stands" in verdict("run -r guard.json -d cases.jsonl", exit_code=2).stderr
