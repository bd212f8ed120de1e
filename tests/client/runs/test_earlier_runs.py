"""What an earlier release judged is not passed off as what this one would find."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.client.engine.inputs.samples import pdf, words
from tests.client.rubrics import BINARY, benchmark, criterion, write_cases, write_rubric, yes, yes_no
from verdict_client.engine.inputs import pdf as pdf_reader
from verdict_shared.errors import InvalidInput

RUN = "run -r rubric.json -d cases.jsonl"
REFUSES = criterion("refuses", benchmark("keywords", keywords=["can't"]), scale=BINARY)


def backdate(**summary):
    """Stores the run as a release did whose keywords found nothing."""
    with closing(sqlite3.connect(".verdict/store.db")) as store, store:
        for rowid, judged in store.execute("SELECT rowid, judged FROM run_cases").fetchall():
            case = json.loads(judged)
            del case["answers"]["textRules"]
            for answer in case["answers"]["bySeat"].values():
                answer |= {"value": 0.0} if "value" in answer else {}
            store.execute("UPDATE run_cases SET judged = ? WHERE rowid = ?", [json.dumps(case).encode(), rowid])
        stored = json.loads(store.execute("SELECT summary FROM runs").fetchone()[0]) | summary
        del stored["repeats"], stored["classification"]
        store.execute("UPDATE runs SET summary = ?", [json.dumps(stored).encode()])


@pytest.fixture
def run(verdict, jev):
    jev.answer = lambda *_: yes(1)
    write_rubric(REFUSES, yes_no("polite"), aggregation={"passThreshold": 100})
    write_cases(("I can\u2019t", {"expected": {"refuses": "yes"}}))
    run = verdict.json(RUN)
    assert (run["passed"], run["agreed"], len(jev.requests)) == (1, 1, 1)
    backdate(passed=0, agreed=0)
    return run


def test_a_run_is_worked_out_again_with_no_call(verdict, jev, run):
    for _ in range(2):
        again = verdict.json(RUN)
        assert all(again[key] == run[key] for key in ("runId", "passed", "agreed", "answeredAt", "calls"))
        assert (again["reused"], again["newCalls"], len(jev.requests)) == (True, 0, 1)


@pytest.mark.parametrize(
    "command",
    [
        "report {} --dry-run",
        "rescore {} -d cases.jsonl",
        "diff --base {0} --head {0}",
        "publish rubric.json --slug reply --license MIT --dry-run --run {}",
    ],
)
def test_its_answers_are_no_evidence_until_then(verdict, run, command):
    assert "whose text rules gave other answers" in verdict(command.format(run["runId"]), exit_code=2).stderr
    verdict(RUN)
    verdict(command.format(run["runId"]))


def test_a_diff_does_not_credit_the_head_with_the_new_rules(verdict, jev, run):
    write_rubric(REFUSES, yes_no("polite"), aggregation={"passThreshold": 90})
    diff = verdict.json(f"diff --base {run['runId']} --head rubric.json -d cases.jsonl")
    assert (diff["base"]["meanScore"], diff["head"]["meanScore"], len(jev.requests)) == (100, 100, 1)


def test_a_run_of_models_alone_is_scored_again_wherever_it_is_used(verdict, jev):
    jev.answer = lambda *_: yes(0)
    write_rubric(yes_no("polite"), aggregation={"passThreshold": 100})
    write_cases(("No.", {"expected": {"polite": "yes"}}))
    run_id = verdict.json(RUN)["runId"]
    backdate(passed=1, meanScore=100)
    assert verdict.json(f"diff --base {run_id} --head {run_id}")["base"]["meanScore"] == 0
    assert (verdict.json(RUN)["passed"], len(jev.requests)) == (0, 1)


def test_an_answer_about_a_file_that_is_now_refused_does_not_stand(verdict, jev, monkeypatch):
    def refuse(body):
        raise InvalidInput("the PDF has a scan")

    Path("scan.pdf").write_bytes(pdf(words("Stamp")))
    write_rubric(yes_no("polite"))
    write_cases(("scan", {"inputs": [{"type": "file", "path": "scan.pdf"}]}))
    verdict(RUN)
    backdate()
    monkeypatch.setattr(pdf_reader, "pdf_to_text", refuse)
    assert "the PDF has a scan" in verdict(RUN, exit_code=1).stderr
