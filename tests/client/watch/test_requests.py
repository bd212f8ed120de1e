"""What `verdict watch` refuses, and how it says so."""

import os
from pathlib import Path

import httpx
import pytest

from tests.client.rubrics import write_cases, write_rubric, yes_no

ADA = {"Cookie": "verdict_rater=ada"}


@pytest.fixture
def waiting(verdict, url):
    write_rubric(yes_no("polite", {"type": "human"}))
    return verdict.json("eval -r rubric.json -i text:Hello")["id"]


def test_other_hosts_and_origins_can_neither_read_nor_rate(verdict, http, url, waiting):
    strangers = [
        {"Host": "elsewhere.example"},
        {"Host": "127.0.0.1.elsewhere.example"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ]
    ballot = f"/inbox/{waiting}?criterion=polite"
    for stranger in strangers:
        replies = [http.get(path, headers=stranger) for path in ("/", "/ticks", "/static/live.js", "/nowhere")]
        replies.append(http.post(ballot, data={"offer": 1}, headers=stranger | ADA))
        assert {reply.status_code for reply in replies} == {403}, stranger
    assert len(verdict.json("inbox")) == 1

    assert http.post(ballot, data={"offer": 1}, headers={"Origin": url} | ADA).status_code == 303
    assert verdict.json("inbox") == []


def test_an_empty_store_has_advice_on_every_page_and_is_not_created(http):
    for path in ("/", "/evaluations", "/batches", "/runs", "/compare", "/calibration", "/inbox"):
        reply = http.get(path)
        assert reply.status_code == 200
        assert 'class="command"' in reply.text or "All caught up" in reply.text
        policy = reply.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
    assert not Path(os.environ["VERDICT_DATA_DIR"]).exists()


def test_a_wrong_address_gets_a_page_with_the_right_status(verdict, http, waiting):
    write_cases("Hello")
    verdict("run -r rubric.json -d cases.jsonl")
    run = verdict.json("run -r rubric.json -d cases.jsonl --rerun")["runId"]
    missing = [
        *("/nowhere", "/static/nothing.js", "/evaluations/ev_0000000000", "/evaluations/%00", "/batches/batch_0"),
        *("/runs/nonsense", f"/compare?base=run_0000000000&head={run}", "/compare?page=2", "/compare?page=0"),
        *("/calibration?rubric=Other", f"/inbox/{waiting}?criterion=other", f"/inbox/{waiting}/images/1"),
    ]
    invalid = [
        *("/compare?show=best", "/compare?page=x", "/calibration?target=2", "/calibration?buckets=1000"),
        *("/calibration?target=nan", "/evaluations?before=-1", f"/runs?before={2**64}", f"/inbox/{waiting}"),
    ]
    replies = {path: http.get(path, headers=ADA) for path in (*missing, *invalid)}
    statuses = {path: reply.status_code for path, reply in replies.items()}
    assert statuses == dict.fromkeys(missing, 404) | dict.fromkeys(invalid, 400)
    assert all('class="problem"' in reply.text for reply in replies.values())


def test_a_faulty_rating_is_refused_and_changes_nothing(verdict, http, waiting):
    ballot = f"/inbox/{waiting}?criterion=polite"
    for form in ({"offer": 2}, {"offer": -1}, {"offer": "x"}, {"number": "7"}, {"comment": "No answer"}):
        assert http.post(ballot, data=form, headers=ADA).status_code == 400, form
    assert http.post(ballot, data={"offer": 1}).status_code == 400
    assert http.post(ballot, data={"offer": 1, "comment": "x" * 300_000}, headers=ADA).status_code == 413
    assert len(verdict.json("inbox")) == 1


def test_a_long_list_is_paged_with_nothing_lost(verdict, http):
    write_rubric(yes_no("polite", {"type": "human"}))
    verdict("compare -r rubric.json", *(f"text:Reply {number}" for number in range(51)))
    for path in ("/evaluations", "/inbox"):
        first = http.get(path).text
        second = http.get(first.partition('rel="next" href="')[2].partition('"')[0]).text
        assert (first.count("text:Reply"), second.count("text:Reply"), 'rel="next"' in second) == (50, 1, False)


def test_a_damaged_store_is_explained_on_the_page_and_at_the_start(verdict, http):
    (store := Path(os.environ["VERDICT_DATA_DIR"])).mkdir()
    (store / "store.db").write_text("This is no database. " * 100)
    reply = http.get("/")
    assert (reply.status_code, "Move it aside" in reply.text) == (503, True)
    assert "Move it aside" in verdict("watch --port 0", exit_code=2).stderr


def test_a_port_that_is_taken_is_a_clear_error(verdict, url):
    assert "Choose another --port" in verdict("watch --port", httpx.URL(url).port, exit_code=2).stderr
