"""Who may have a stored answer, what it is evidence of, and two runs that want the same one."""

import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tests.client.rubrics import benchmark, criterion, decision, version, write_cases, write_rubric, yes, yes_no
from tests.support.local_models import write_toy
from verdict_client.engine import preflight
from verdict_client.engine.calls.retrying import Stopped
from verdict_client.engine.providers import local
from verdict_client.engine.providers.local.answers import known_answers
from verdict_client.project.references import ResolvedRubric
from verdict_client.runs.cases import CaseSource, check_cases
from verdict_client.runs.runner import Runner
from verdict_client.store.folder import FolderStore
from verdict_client.workspace.cases.table_cases import Columns

RUN = "run -r rubric.json -d cases.jsonl"
POLITE = yes_no("polite")
LABELLED = [(text, {"expected": {"polite": "yes"}}) for text in "abc"]
STORE = Path(".verdict")


def with_cases(resolved, use):
    with check_cases(resolved.version.rubric, CaseSource(Path("cases.jsonl"), Columns())) as cases:
        return use(resolved, cases)


def run(*criteria, origin=None, store=None, **keys):
    return with_cases(ResolvedRubric(version(*criteria, **keys), origin), Runner(store or FolderStore(STORE)).run)


@pytest.mark.parametrize("title", ["Test", "Another"])
def test_a_rubric_from_a_server_gets_no_answer_that_it_could_not_ask_for(verdict, endpoint, monkeypatch, title):
    scored = criterion("a", benchmark("http", url=endpoint.url))
    write_cases("x")
    assert run(scored).failed == 0
    refused = run(scored, origin="https://hub.example", name=title)
    assert (refused.reused_answers, "was not written on this machine" in refused.first_failures[0].message) == (0, True)
    monkeypatch.setenv("VERDICT_ALLOW", endpoint.origin)
    assert (run(scored, origin="https://hub.example", name=title).failed, len(endpoint.requests)) == (0, 1)


def test_one_tenant_gets_no_answer_of_anothers(verdict, jev):
    write_cases("x")
    stores = [FolderStore(STORE).of_tenant(name) for name in ("one", "two", "one")]
    assert [run(POLITE, store=store).new_calls for store in stores] == [1, 1, 0]


def test_a_case_that_was_asked_until_it_passed_is_no_evidence(team, verdict, jev, calls):
    write_rubric(POLITE)
    write_cases(*LABELLED)
    write_cases(LABELLED[0], path="failing.jsonl")
    jev.answer = lambda state, *_: yes(0.1 if state == "a" and len(jev.requests) != 4 else 0.9)
    assert verdict.json(f"{RUN} --report")["agreed"] == 2
    assert verdict.json("run -r rubric.json -d failing.jsonl --rerun")["agreed"] == 1
    flattering = verdict.json(RUN)
    assert flattering["agreed"] == 3
    assert "asked again on their own" in verdict("report", flattering["runId"], exit_code=2).stderr

    assert [verdict.json(f"{RUN} --dry-run {flag}")["calls"] for flag in ("", "--report")] == [0, 3]
    reported = verdict.json(f"{RUN} --report")
    assert (reported["agreed"], reported["newCalls"], "judged afresh" in reported["warnings"][0]) == (2, 3, True)
    verdict("run -r rubric.json -d failing.jsonl --rerun")
    assert [calls(f"{RUN} --report --max-calls 2", exit_code=code) for code in (7, 0)] == [2, 1]
    write_rubric(POLITE, name="Another title")
    write_cases(*LABELLED, "added")
    assert calls(f"{RUN} --report") == 1


def test_two_runs_at_once_buy_a_shared_answer_once(verdict, jev):
    write_cases(*map(str, range(12)))
    both_started = threading.Barrier(2, timeout=60)

    def start(title):
        runner = Runner(FolderStore(STORE), on_progress=lambda stage, done, total: done or both_started.wait())
        return with_cases(ResolvedRubric(version(POLITE, name=title), None), runner.run)

    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(start, ["One", "Two"]))
    assert (len(jev.requests), sum(each.new_calls for each in runs), sum(each.failed for each in runs)) == (12, 12, 0)


def test_a_killed_process_holds_up_nobody_and_a_damaged_answer_is_asked_again(verdict, jev):
    write_cases("a")
    run(POLITE)
    with closing(sqlite3.connect(STORE / "store.db")) as store, store:
        store.execute("INSERT INTO answer_claims SELECT key, 'gone' FROM answers")
        store.execute("UPDATE answers SET answer = x'00'")
    assert run(POLITE, name="Another").new_calls == 1


def test_what_a_run_would_ask_is_what_it_asks(verdict, jev):
    unsure = decision(minConfidence=0.99, onLowConfidence="human", escalateTo=decision(model="jev-preview"))
    resolved = ResolvedRubric(version(yes_no("polite", unsure), checks=[{"id": "safe", "question": "Safe?"}]), None)

    def unanswered(**keys):
        found = with_cases(resolved, lambda *given: list(Runner(FolderStore(STORE), **keys).unanswered(*given)))
        return [[[query.key for query in queries] for queries in (each.queries, *each.later)] for each in found]

    rounds = [["check:'safe'/0"], ["polite/0"], ["polite/0/up"]]
    write_cases("a", ("a", {"id": "again"}))
    assert unanswered() == [rounds]
    assert with_cases(resolved, Runner(FolderStore(STORE)).run).new_calls == 3
    assert (unanswered(), unanswered(rerun=True)) == ([], [rounds])


def test_a_series_of_fresh_runs_goes_on_where_it_stopped(verdict, jev):
    def afresh(stop):
        runner = Runner(FolderStore(STORE), concurrency=1, stop=stop)
        return with_cases(ResolvedRubric(version(POLITE), None), lambda *given: runner.run_afresh(*given, 3))

    write_cases("a", "b")
    stop = threading.Event()
    jev.before = lambda request: stop.set() if len(jev.requests) == 3 else None
    with pytest.raises(Stopped):
        afresh(stop)
    assert (len({each.run_id for each in afresh(None)}), len(jev.requests)) == (3, 6)
    assert [each.new_calls for each in afresh(None)] == [2, 2, 2]


def as_an_earlier_release_left_it():
    with closing(sqlite3.connect(STORE / "store.db")) as store, store:
        for rowid, judged in store.execute("SELECT rowid, judged FROM run_cases").fetchall():
            case = {key: value for key, value in json.loads(judged).items() if key != "origins"}
            store.execute("UPDATE run_cases SET judged = ? WHERE rowid = ?", [json.dumps(case).encode(), rowid])
        store.executescript(
            "DELETE FROM answers; DELETE FROM model_names; INSERT INTO earlier_runs SELECT number, 0 FROM runs"
        )


def test_an_earlier_releases_newest_answers_are_not_bought_again(verdict, jev, calls):
    write_rubric(POLITE)
    write_cases(*LABELLED)
    jev.answer = lambda *_: yes(0.1)
    verdict(RUN)
    jev.answer = lambda *_: yes(0.9)
    newest = verdict.json(f"{RUN} --rerun")
    as_an_earlier_release_left_it()
    assert verdict.json(RUN)["runId"] == newest["runId"]

    write_rubric(POLITE, name="Another title")
    write_cases("new", *LABELLED[::-1])
    again = verdict.json(RUN)
    assert (again["newCalls"], again["agreed"], again["answeredAt"]) == (1, 3, newest["answeredAt"])
    write_rubric(POLITE | {"description": "Reworded"})
    assert calls() == 4


def test_an_earlier_releases_answers_are_outdated_by_a_move(verdict, jev):
    write_rubric(POLITE)
    write_cases(*LABELLED)
    verdict(RUN)
    as_an_earlier_release_left_it()
    jev.model = "jev-2.0.0"
    write_cases("new")
    verdict(RUN)
    write_cases(*LABELLED)
    assert verdict.json(RUN)["models"] == [{"asked": "typesafe:jev-latest", "answered": "jev-2.0.0"}]


def test_what_the_local_model_once_guessed_is_not_lent_to_another_version(verdict, tmp_path, monkeypatch):
    write_toy(tmp_path / "toy")
    guessed = yes_no("polite", decision(provider="local", model="./toy"))
    write_rubric(guessed)
    write_cases("red")
    with monkeypatch.context() as earlier_release:
        for module in (local, preflight):
            earlier_release.setattr(module, "known_answers", lambda kind, options: known_answers("choice", options))
        old = verdict.json(RUN)["runId"]
    as_an_earlier_release_left_it()

    write_rubric(guessed, name="Another title")
    assert verdict.json(f"diff --base {old} --head rubric.json -d cases.jsonl")["head"]["errors"] == 1
    for keys in ({}, {"name": "A third title"}):
        write_rubric(guessed, **keys)
        assert "the local model needs examples" in verdict(RUN, exit_code=1).stderr
