"""`--report` and `verdict report`."""

import json
from pathlib import Path

import pytest

from tests.client.diffs.samples import labelled, says
from tests.client.rubrics import BROKEN, criterion, decision, write_cases, write_rubric, yes_as_written, yes_no
from verdict_client.releases.protection import pin_cases
from verdict_client.workspace.cases.table_cases import Columns

MARKER = "zqxmarkerzqx"


def reports(team):
    return [json.loads(seen.body) for seen in team.proxy.requests if seen.path.endswith("/reports") and seen.body]


def test_a_run_reports_what_became_of_each_label(team, verdict, jev):
    jev.answer = yes_as_written
    write_rubric(
        yes_no("polite", decision(minConfidence=0.5, onLowConfidence="human")), aggregation={"passThreshold": 50}
    )
    write_cases(*(labelled(text, polite="yes", passed=True) for text in ("a 0.9", "b 0.95", "c 0.1", "d 0.6")), "e 1")
    run = verdict.json("run -r rubric.json -d cases.jsonl --report")
    tally = {"agreed": 2, "disagreed": 1, "undecided": 1}
    numbers = {
        "versionId": run["versionId"],
        "casesHash": pin_cases("cases.jsonl", Columns(), None).hash,
        "ownJudges": True,
        "cases": 5,
        "repeats": 0,
        "errors": 0,
        "askedHuman": 1,
        "answers": tally,
        "verdicts": tally,
        "models": [{"asked": "typesafe:jev-latest", "answered": "jev-1.14.0"}],
        "calls": 5,
        "inputTokens": run["inputTokens"],
    }
    assert reports(team) == [{"run": numbers}] == [verdict.json(f"report {run['runId']} --dry-run")]
    assert verdict.json(f"report {run['runId'][:10]}")["run"] == numbers


def test_higher_scores_without_labels_are_not_reported_as_better(team, diff):
    write_cases(*(f"old {number}" for number in range(6)))
    assert diff(says("new"), says("old"), "--json --report")["conclusion"] == "better"
    diff(says("old"), says("new"), "--report")
    assert [each["diff"]["conclusion"] for each in reports(team)] == ["inconclusive", "worse"]


def test_a_diff_is_reported_even_when_it_fails(team, diff):
    write_cases(labelled("old", polite="yes"))
    result = diff(says("old"), says("new"), "--json --report --fail-on regressed", exit_code=1)
    (sent,) = reports(team)
    assert (sent["run"]["versionId"], sent["run"]["answers"]["disagreed"]) == (result["head"]["versionId"], 1)
    assert (sent["diff"]["base"]["versionId"], sent["diff"]["regressions"]) == (result["base"]["versionId"], 1)
    assert sent["diff"]["counts"] == result["counts"]


def test_a_marker_in_cases_ids_labels_and_answers_is_in_no_report(team, verdict, diff, jev):
    def refuse_one(request):
        return (400, {"detail": MARKER}, {}) if b"fails" in request.content else None

    jev.before = refuse_one
    base = criterion(f"c{MARKER}", decision(), choices=[f"{MARKER}1", f"{MARKER}2"])
    write_cases(*(labelled(f"{MARKER} {word}", **{f"c{MARKER}": f"{MARKER}2"}) for word in ("works", "fails")))
    result = diff(base, base | {"description": MARKER}, "--json --report")
    verdict("run -r head.json -d cases.jsonl --report", exit_code=1)
    assert "opens no protected environment" in verdict("report", result["base"]["runId"]).stderr
    assert MARKER in json.dumps(result["cases"])
    assert [sent["run"]["errors"] for sent in reports(team)] == [1, 1, 1]
    assert MARKER not in repr(team.proxy.requests)


def test_an_optional_criterions_error_is_reported_as_one(team, verdict):
    write_rubric(says("x"), criterion("extra", BROKEN, optional=True))
    write_cases("a")
    verdict("run -r rubric.json -d cases.jsonl --report")
    assert reports(team)[0]["run"]["errors"] == 1


def test_another_models_run_is_marked_as_such(team, verdict, jev):
    write_rubric(yes_no("polite"))
    write_cases("a")
    run_id = verdict.json("run -r rubric.json -d cases.jsonl --models jev-preview")["models"][0]["runId"]
    assert verdict.json("report", run_id)["run"]["ownJudges"] is False
    assert "cannot go with" in verdict("run -r rubric.json -d cases.jsonl --models jev --report", exit_code=2).stderr


@pytest.mark.parametrize("command", ["run -r rubric.json", "diff --base rubric.json --head rubric.json"])
def test_no_call_is_paid_for_if_there_is_nowhere_to_report(verdict, jev, command):
    write_rubric(yes_no("polite"))
    write_cases("a")
    assert "No server is named" in verdict(f"{command} -d cases.jsonl --report", exit_code=4).stderr
    assert jev.requests == []


@pytest.mark.parametrize(
    ("content", "same"),
    [
        ("\ufeffMarch\r\n\r\nID;Polite;Text\r\n1;YES;sorry\r\n;;\r\n2;;go\r\n", True),
        ('{"id": 1, "inputs": "sorry", "expected": {"polite": "yes"}}\n{"id": 2, "inputs": "go"}', True),
        ("id,text,polite\n1,sorry,no\n2,go,\n", False),
        ("id,text,polite\n1,sorry!,yes\n2,go,\n", False),
        ("id,text,polite\n1,sorry,yes\n", False),
    ],
)
def test_the_cases_hash_follows_cases_and_labels_and_not_their_layout_or_the_rubric(verdict, content, same):
    Path("clean.csv").write_text("id,text,polite\n1,sorry,yes\n2,go,\n")
    Path("other").write_text(content)
    pinned = pin_cases("clean.csv", Columns(), None).hash
    for rubric in (says("sorry"), says("sorry", "unlabelled")):
        write_rubric(rubric)
        assert (verdict.json("run -r rubric.json -d other")["evidenceHash"] == pinned) == same
