"""`verdict prune`. Everything is stored just before it runs, so `0s` makes all of it old."""

import html
import json
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from litestar.testing import TestClient

from tests.client.flows.samples import choose_by_input, deciding, write, write_reviewed, write_support
from verdict_client import NotFound, decide, evaluate, load_evaluation, load_flow_run, run_flow
from verdict_client.flows.storage import current_flows
from verdict_client.project.context import ProjectContext
from verdict_client.pruning import deleting
from verdict_client.pruning.deleting import apply_prune
from verdict_client.pruning.plan import plan_prune
from verdict_client.review.rating import rate
from verdict_client.store import folder, store_at
from verdict_client.watch.app import create_app

NOT_OF_THE_STORE = ("/builder", "/uploads", "/studies", "/usage")
NOW = timedelta(0)
PLAIN = deciding("allow", "block")
REVIEWED = deciding("send", "hold", review=["hold"])
SCORED = {"name": "Scored", "criteria": [{"id": "kind", "name": "Is kind", "judge": {"type": "decision"}}]}


@pytest.fixture
def place(request, verdict, jev):
    choose_by_input(jev)
    is_postgres = getattr(request, "param", None) == "postgresql"
    return request.getfixturevalue("postgres").new_database() if is_postgres else ".verdict"


on_both_stores = pytest.mark.parametrize("place", ["folder", "postgresql"], indirect=True)


@pytest.fixture
def prune(verdict, place):
    """The default tenant's counts, without those that are zero."""

    def prune(options=""):
        [counts] = verdict.json(f"prune --older-than 0s --yes {options} --store", place)["tenants"]
        return {key: value for key, value in counts.items() if value and key not in ("tenant", "rubrics")}

    return prune


def ids(place, table="evaluations", column="id"):
    with store_at(place).connect() as connection:
        return {row[0] for row in connection.execute(f"SELECT {column} FROM {table}")}


def files_holding(text):
    return [path.name for path in Path(".verdict").rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def test_it_shows_what_will_go_and_deletes_only_once_the_user_agrees(verdict, place):
    old, waiting = evaluate(PLAIN, "hi", store=place), evaluate(REVIEWED, "hold", store=place)
    assert "Nothing from before" in verdict("prune --older-than 30d").stdout
    shown = verdict("prune --older-than 0s", answers="n\n", exit_code=1).stdout
    assert all(part in " ".join(shown.split()) for part in ("allow or block 1", "Kept: 1 waiting for a person."))
    assert "pass --yes" in verdict("prune --older-than 0s", exit_code=2).stderr
    dry = verdict.json("prune --older-than 0s --dry-run --yes")
    assert (dry["deleted"], dry["tenants"][0]["rubrics"]) == (False, {"allow or block": 1})
    assert ids(place) == {old.id, waiting.id}
    assert "Deleted 1 evaluation." in verdict("prune --older-than 0s", answers="y\n").stdout
    with pytest.raises(NotFound):
        load_evaluation(old.id, store=place)
    assert [each["evaluationId"] for each in verdict.json("inbox")] == [waiting.id]


@pytest.mark.parametrize("age", ["30", "-1d", "soon", "999999999d"])
def test_a_bad_age_is_refused(verdict, place, age):
    kept = evaluate(PLAIN, "hi", store=place)
    assert "30" in verdict("prune --yes --older-than", age, exit_code=2).stderr
    assert ids(place) == {kept.id}


def test_a_store_that_does_not_exist_is_not_made(verdict):
    assert verdict.json("prune --older-than 1d --store none")["tenants"] == []
    assert not Path("none").exists()


@on_both_stores
def test_ratings_stay_unless_they_are_asked_for(verdict, place, prune):
    reviewed, labelled = evaluate(REVIEWED, "hold", store=place), evaluate(PLAIN, "hi", store=place)
    for evaluation, label in ((reviewed, "send"), (labelled, "block")):
        rate(store_at(place), evaluation.id, "outcome", label, "ada")
    assert prune() == {"kept": {"rated": 2}}
    assert prune("--include-rated") == {"evaluations": 2}
    assert [ids(place, table, "evaluation_id") for table in ("rated", "reviews")] == [set(), set()]
    assert verdict.json("inbox --agreement --store", place) == []


@on_both_stores
def test_a_flow_run_goes_whole_with_its_traffic_and_one_that_waits_can_still_go_on(verdict, place, prune):
    write_support()
    for text in ("billing", "block"):
        run_flow("support.yaml", text, entry="inbound", store=place)
    flow = write_reviewed()
    run_flow(flow, "send", store=place)
    waiting = run_flow(flow, "hold", store=place)
    run_flow(flow, "send", store=place)
    rate(store_at(place), waiting.path[0].evaluation.id, "outcome", "hold", "ada")  # answered, but not yet taken on

    assert prune("--include-rated") == {"evaluations": 5, "flowRuns": 4, "kept": {"waiting": 1}}
    [left], _ = current_flows(store_at(place), 10, 10)
    assert (left.stored.runs, left.recent, sum(each.runs for each in left.traffic)) == (1, [waiting], 2)
    verdict("flow resume --store", place)
    assert load_flow_run(waiting.id, store=place).status == "completed"
    assert prune("--include-rated") == {"evaluations": 2, "flowRuns": 1}
    assert (ids(place, "flow_shapes"), ids(place, "flow_traffic", "way")) == (set(), set())


def test_a_batch_stays_whole_while_one_member_must_and_runs_are_left_alone(verdict, place, prune):
    write("scored.json", SCORED)
    write("cases.jsonl", json.dumps({"id": "one", "text": "hold"}))
    _, rated = (verdict.json("compare -r scored.json", write("a.txt", "Hi"), write("b.txt", "Go")) for _ in range(2))
    rate(store_at(place), rated["ranking"][0]["evaluation"]["id"], "kind", "1", "ada")
    run = verdict.json("run --cases cases.jsonl -r", write("reviewed.json", REVIEWED))
    verdict("inbox --dismiss", run["runId"])
    decide("hi", {"kind": {"type": "noul", "instructions": "Is it kind?"}}, store=place)
    assert prune() == {"evaluations": 2, "batches": 1, "decisions": 1, "kept": {"rated": 1}}
    assert (ids(place, "batches"), len(ids(place))) == ({rated["batchId"]}, 3)
    assert [each["runId"] for each in verdict.json("runs")] == [run["runId"]]


@on_both_stores
def test_it_deletes_only_what_it_listed_and_looks_at_each_again(place, monkeypatch):
    monkeypatch.setattr(deleting, "ROWS_PER_TRANSACTION", 2)
    store = store_at(place)
    rated, *_ = (evaluate(PLAIN, f"hi {number}", store=place) for number in range(5))
    waiting = evaluate(REVIEWED, "hold", store=place)
    plan, ticks = plan_prune(store, NOW, include_rated=True), store.ticks()
    for evaluation, label in ((rated, "block"), (waiting, "send")):
        rate(store, evaluation.id, "outcome", label, "ada")
    later = evaluate(PLAIN, "later", store=place)
    assert (plan.report.tenants[0].evaluations, apply_prune(plan).tenants[0].evaluations) == (5, 4)
    assert (ids(place), store.ticks() - ticks) == ({rated.id, waiting.id, later.id}, 3 + 5)


def test_every_page_of_watch_still_opens(verdict, place, prune):
    write("scored.json", SCORED)
    write_support()
    for text in ("first draft", "second draft", "third draft"):
        verdict("eval -r scored.json -i", write("a.txt", text))
        ranked = verdict.json("compare -r scored.json a.txt", write("b.txt", "Go"))
        run = run_flow("support.yaml", "billing", entry="inbound", store=place)
    rate(store_at(place), ranked["ranking"][0]["evaluation"]["id"], "kind", "1", "ada")
    rate(store_at(place), run.path[1].evaluation.id, "outcome", "other", "ada")
    for options, pages in (("", 10), ("--include-rated", 5)):
        assert prune(options)["evaluations"]
        seen, ahead = set(), ["/"]
        with TestClient(create_app(ProjectContext(), "password"), base_url="http://127.0.0.1") as browser:
            while ahead:
                if (address := ahead.pop()) not in seen and not address.startswith(NOT_OF_THE_STORE):
                    seen.add(address)
                    page = browser.get(address)
                    assert page.status_code == 200, address
                    ahead += map(html.unescape, re.findall(r'<a [^>]*href="(/[^"#]*)', page.text))
        assert len(seen) >= pages


def test_a_damaged_record_stays_and_stops_nothing(place, prune):
    damaged, _ = (evaluate(PLAIN, text, store=place) for text in ("one", "two"))
    with store_at(place).writing() as connection:
        connection.execute("UPDATE evaluations SET kept = ? WHERE id = ?", [b"{", damaged.id])
    assert prune() == {"evaluations": 1, "kept": {"damaged": 1}}


def test_a_webhook_that_does_not_say_if_it_was_sent_holds_its_evaluation_back_for_a_week(place, prune):
    def rated_with_webhook(days, **recorded):
        evaluation = evaluate(REVIEWED, "hold", store=place)
        rate(store_at(place), evaluation.id, "outcome", "send", "ada")
        body = json.dumps({"timestamp": (datetime.now(UTC) - timedelta(days=days)).isoformat()})
        webhook = {"about": evaluation.id, "url": "https://example.com", "turn": 2, "body": body, "isRated": True}
        with store_at(place).writing() as connection:
            row = [evaluation.id, json.dumps(webhook | recorded).encode()]
            connection.execute("INSERT INTO webhooks (about, webhook) VALUES (?, ?)", row)
        return evaluation.id

    rated_with_webhook(8)
    staying = {rated_with_webhook(6), rated_with_webhook(8, isSent=False), rated_with_webhook(8, body=None)}
    assert prune("--include-rated") == {"evaluations": 1, "kept": {"webhook": 3}}
    assert ids(place) == ids(place, "webhooks", "about") == staying


def test_no_deleted_text_is_left_in_the_files_while_another_process_has_them_open(place, prune):
    evaluate(REVIEWED, "hold this one", store=place)
    with closing(sqlite3.connect(".verdict/store.db")) as other:
        other.execute("PRAGMA secure_delete = OFF")  # as most builds of SQLite have it
        evaluate(PLAIN, "card 4111-SECRET " * 2000, store=place, keep_inputs=True)
        with other:
            other.execute("CREATE TABLE copy AS SELECT inputs FROM evaluations")
            other.execute("DROP TABLE copy")
        assert files_holding("4111-SECRET")
        assert prune()["evaluations"] == 1
        assert (files_holding("4111-SECRET"), files_holding("hold this one")) == ([], ["store.db"])


def test_text_that_a_reader_kept_from_being_erased_is_reported_and_erased_next_time(verdict, place, monkeypatch):
    monkeypatch.setattr(folder, "_CHECKPOINT_TRIES", 1)
    monkeypatch.setattr(folder, "_CHECKPOINT_SECONDS", 0)
    evaluate(PLAIN, "card 4111-SECRET", store=place, keep_inputs=True)
    with closing(sqlite3.connect(".verdict/store.db")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM evaluations")
        assert "so prune again" in verdict("prune --older-than 0s --yes", exit_code=1).stderr
        reader.rollback()
        verdict("prune --older-than 0s")
        assert files_holding("4111-SECRET") == []
