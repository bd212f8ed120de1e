"""From an upload to its export, over HTTP, with the calls counted at a stand-in."""

import csv
import html
import io
import json
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from litestar.testing import TestClient

from tests.client.engine.test_cost import report_usage, write_prices
from tests.client.rubrics import write_rubric, yes_as_written, yes_no
from tests.client.watch.reading import addresses, assert_says, main_text
from tests.support.waiting import eventually
from verdict_client.authoring.templates import template_cases
from verdict_client.batches.uploads import MAX_UPLOAD_BYTES
from verdict_client.project.context import ProjectContext
from verdict_client.watch.app import create_app

TABLE = "Message,Polite,Note\nThanks 0.9,yes,=1+1\nGo away 0.1,no,private\nWell 0.8,no,\n"
LONG = "text\n" + "".join(f"case {number} 0.9\n" for number in range(40))


@contextmanager
def watching():
    with TestClient(create_app(ProjectContext(), "pw"), base_url="http://127.0.0.1") as client:
        client.auth = ("", "pw")
        yield client


@pytest.fixture(autouse=True)
def _project(verdict, jev):
    jev.answer = yes_as_written
    write_prices({"typesafe:*": {"input": 10, "output": 0}})
    report_usage(jev, {"input_tokens": 1000, "output_tokens": 4})  # a cent a call
    write_rubric(yes_no("polite"))


@pytest.fixture
def web():
    with watching() as client:
        yield client


def upload(web, content=TABLE, name="table.csv", rubric="rubric.json"):
    return web.post("/uploads", files={"file": (name, content)}, data={"rubric": rubric})


def fields(page):
    """What a browser would send from the page's last form."""
    form = page.text.rpartition("<form")[2]
    found = dict(re.findall(r'<input type="hidden" name="([^"]*)" value="([^"]*)"', form))
    for name, options in re.findall(r'<select name="([^"]*)">(.*?)</select>', form, re.DOTALL):
        found[name] = "".join(re.findall(r'value="([^"]*)" selected', options))
    return {html.unescape(name): html.unescape(value) for name, value in found.items()}


def submit(web, page, **changes):
    return web.post(page.url.path, data=fields(page) | changes)


def ended(web, page):
    assert "/batches/" in page.url.path, page.text
    eventually(lambda: ">Running<" not in web.get(page.url).text, seconds=60)
    return web.get(page.url)


def exported(web, page, name):
    reply = web.get(f"{page.url}/{name}.csv")
    assert reply.headers["content-disposition"].startswith("attachment")
    return list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"))))


@contextmanager
def calls_held(jev):
    """Each call is held until the block ends. It gives an event that the first call sets."""
    arrived, released = threading.Event(), threading.Event()

    def hold(request):
        arrived.set()
        released.wait(60)

    jev.before = hold
    try:
        yield arrived
    finally:
        released.set()


def test_a_batch_is_a_run_with_its_rows_text_and_an_export(web, jev, verdict):
    setup = upload(web)
    assert_says(setup, "Rows 3 With labels 3 Calls to make 3 Estimated cost $0.0")
    assert jev.requests == []

    done = ended(web, submit(web, setup))
    assert_says(done, "Finished 3 rows · 3 calls", "2/3")
    assert not any(b"private" in request.content for request in jev.requests)
    disagreements = web.get(addresses(done, "show=disagreed")[0])
    assert_says(disagreements, "3 cases from table.csv", "Well 0.8", "table.csv:4")
    assert "Go away" not in main_text(disagreements)
    assert addresses(disagreements, "/batches/") == [done.url.path]
    assert addresses(done, "show=all")[0][6:16] in verdict("runs").stdout

    rows = [
        [row[key] for key in ("Message", "Note", "row", "polite answer", "agrees")]
        for row in exported(web, done, "table")
    ]
    assert rows == [
        ["Thanks 0.9", "'=1+1", "2", "yes", "true"],
        ["Go away 0.1", "private", "3", "no", "true"],
        ["Well 0.8", "", "4", "yes", "false"],
    ]
    answers = exported(web, done, "answers")
    assert [(row["text"], row["file"], row["label"]) for row in answers][-1] == ("Well 0.8", "table.csv", "no")


def test_the_estimate_leaves_out_what_a_command_paid_for(web, verdict):
    Path("cases.csv").write_text("text\nThanks 0.9\nWell 0.8\n")
    verdict("run -r rubric.json -d cases.csv")
    assert_says(upload(web), "Calls to make 1 ")


def test_an_unknown_price_is_not_zero_and_takes_no_limit_on_cost(web, jev):
    write_prices({})
    write_rubric(yes_no("polite", {"type": "decision", "model": "unlisted"}))
    setup = upload(web)
    assert_says(setup, "Estimated cost Unknown", "To see the cost")
    refused = submit(web, setup, max_cost="1")
    assert (refused.status_code, "Limit the calls instead" in refused.text, jev.requests) == (400, True, [])


@pytest.mark.parametrize(("limit", "said"), [({"max_calls": "5"}, "5 calls"), ({"max_cost": "0.05"}, "$0.05")])
def test_a_limit_is_spent_once_however_often_the_form_is_sent(web, jev, limit, said):
    setup = upload(web, LONG)
    with ThreadPoolExecutor(4) as pool:
        pages = list(pool.map(lambda _: submit(web, setup, **limit), range(4)))
    ended(web, pages[0])
    stopped = ended(web, submit(web, setup, **limit))
    assert_says(stopped, f"It reached your limit of {said}.", "Calls to make 35")
    assert len(jev.requests) == 5

    assert_says(ended(web, submit(web, stopped)), "Finished 40 rows")
    assert len(jev.requests) == 40


@pytest.mark.parametrize("limit", [{"max_calls": "-1"}, {"max_calls": "1.5"}, {"max_cost": "nan"}, {"attempt": ""}])
def test_a_limit_that_cannot_be_read_starts_nothing(web, limit):
    assert submit(web, upload(web), **limit).status_code == 400
    assert addresses(web.get("/uploads"), "/batches/") == []


@pytest.mark.parametrize("change", ["rubric", "file", "columns"])
def test_only_what_the_estimate_showed_can_start(web, jev, change):
    setup = upload(web)
    if change == "rubric":
        write_rubric(yes_no("polite", description="Reworded"))
    elif change == "file":
        next(Path(".verdict").rglob("table.csv")).write_text(TABLE + "More 0.9,yes,\n")
    refused = submit(web, setup, **({"labels.polite": ""} if change == "columns" else {}))
    assert (refused.status_code, "This is the new estimate" in refused.text, jev.requests) == (409, True, [])
    assert_says(ended(web, submit(web, refused)), "Finished")


def test_a_stopped_batch_resumes_after_a_restart_with_the_version_that_it_had(jev):
    with watching() as web:
        with calls_held(jev) as arrived:
            running = submit(web, upload(web, LONG))
            assert arrived.wait(60)
            assert web.post(f"{running.url.path.partition('/batches')[0]}/delete").status_code == 409
            assert web.get(f"{running.url}/table.csv").status_code == 409
            assert_says(web.post(f"{running.url}/stop"), "It stops once the calls in flight have ended.")
        assert_says(ended(web, running), "You stopped it.")
    assert len(jev.requests) < 40

    write_rubric(yes_no("polite", description="Reworded"))
    with watching() as web:
        assert_says(ended(web, submit(web, web.get(running.url))), "Finished 40 rows")
    assert len(jev.requests) == 40


def test_errors_are_tried_again_only_when_asked(web, jev):
    jev.before = lambda request: (400, {"error": "No"}, {}) if b"Well" in request.content else None
    failed = ended(web, submit(web, upload(web)))
    assert_says(failed, "1 error", "Calls to make 1 ", "Try the errors again")
    assert [bool(row["error"]) for row in exported(web, failed, "table")] == [False, False, True]
    jev.before = lambda request: None
    assert_says(ended(web, submit(web, failed)), "Finished")


def test_waiting_rows_go_to_the_inbox(web):
    write_rubric(yes_no("polite"), outcomes=[{"key": "hold", "tone": "flag", "review": True}], fallback="hold")
    done = ended(web, submit(web, upload(web, "text,outcome\nLabelled 0.9,hold\nWaits 0.9,\n")))
    inbox = main_text(web.get("/inbox"))
    assert ("Waits 0.9" in inbox, "Labelled" in inbox) == (True, False)
    assert [row["outcome (judged)"] for row in exported(web, done, "table")] == ["hold", "hold"]


def test_problems_are_listed_by_row_and_nothing_can_start(web):
    setup = upload(web, "Tickets\n\ntext,polite\nFine 0.9,yes\n,no\nOdd 0.9,perhaps\n")
    assert_says(setup, "Line 5 text is empty", "Line 6 polite", "Line 3 is read as the header")
    assert "Start the batch" not in setup.text
    assert submit(web, setup).status_code == 400


def test_another_encoding_can_be_chosen(web):
    setup = upload(web, "text\nCafé 0.9\n".encode("cp1252"))
    assert_says(setup, "Line 2 not UTF-8 text; choose its encoding")
    assert_says(web.get(f"{setup.url}&encoding=cp1252"), "Café 0.9", "Start the batch")


def test_a_templates_own_cases_need_no_matching(web):
    setup = upload(web, template_cases("reply-guard").text, "cases.jsonl", "template:reply-guard")
    assert_says(setup, "there is nothing to match", "Start the batch")


def test_inputs_may_not_read_this_machine(web, jev):
    Path("notes.txt").write_text("Mine 0.9")
    of_file = json.dumps({"inputs": [{"type": "file", "path": str(Path("notes.txt").resolve())}]})
    assert_says(upload(web, of_file, "cases.jsonl"), "Line 1", "may not read a file of this machine")

    setup = upload(web, json.dumps({"inputs": [{"type": "url", "url": jev.origin}]}), "cases.jsonl")
    said = main_text(ended(web, submit(web, setup)) if "Start the batch" in setup.text else setup)
    assert ("public" in said or "private" in said, jev.requests) == (True, [])


@pytest.mark.parametrize("rubric", ["../rubric.json", ".hidden/rubric.json", "hub:a/b", "template:none"])
def test_only_the_projects_rubrics_and_templates_can_be_used(web, rubric):
    Path(".hidden").mkdir()
    Path(".hidden/rubric.json").write_text(Path("rubric.json").read_text())
    assert_says(upload(web, rubric=rubric), "Mend the problems")


def test_an_upload_is_private_ignored_by_git_and_can_be_deleted(web):
    subprocess.run(["git", "init", "-q"], check=True)
    done = ended(web, submit(web, setup := upload(web, name="../../table.csv")))
    (kept,) = Path().rglob("table.csv")
    assert (kept.parts[:2], kept.stat().st_mode & 0o077) == ((".verdict", "uploads"), 0)
    assert subprocess.run(["git", "check-ignore", "-q", kept], check=False).returncode == 0

    assert "table.csv" not in main_text(web.post(f"{setup.url.path}/delete"))
    assert [each.name for each in Path(".verdict/uploads").iterdir()] == [".gitignore"]
    assert (web.get(setup.url).status_code, web.get(done.url).status_code) == (404, 404)
    run = main_text(web.get(addresses(done, "show=all")[0]))
    assert ("have no text" in run, "Go away" in run) == (True, False)


@pytest.mark.parametrize(
    ("size", "status", "said"),
    [(0, 400, "is empty"), (MAX_UPLOAD_BYTES + 1, 413, "up to 20 MB"), (MAX_UPLOAD_BYTES + 10**6, 413, "up to 20 MB")],
)
def test_an_empty_or_large_file_is_refused_and_not_kept(web, size, status, said):
    refused = upload(web, b"a" * size)
    assert (refused.status_code, said in refused.text, list(Path().rglob("table.csv"))) == (status, True, [])


def test_an_upload_goes_on_only_to_a_page_of_this_server(web):
    def sent_to(then):
        reply = web.post("/uploads", files={"file": ("a.csv", TABLE)}, data={"then": then}, follow_redirects=False)
        return reply.headers["location"]

    assert sent_to("/studies/new").startswith("/studies/new?upload=")
    assert sent_to("//elsewhere").startswith("/uploads/")


def test_a_record_of_a_newer_release_is_refused(web):
    setup = upload(web)
    next(Path(".verdict").rglob("upload.json")).write_text('{"formatVersion": 2}')
    assert "newer release" in web.get(setup.url).text


def test_only_the_owner_may_upload(web):
    assert web.post("/uploads", files={"file": ("a.csv", TABLE)}, auth=("", "wrong")).status_code == 401


def test_batches_and_leaderboards_lead_to_each_other(web):
    assert_says(web.get("/batches"), "Leaderboards", "To judge every row of a table, see Batches.")
    assert_says(web.get("/uploads"), "are under leaderboards")
