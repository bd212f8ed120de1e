"""200 queued evaluations all finish, each stored once, although their worker is killed midway."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.serve.api import MODEL
from tests.serve.receiver import Receiver
from tests.support.serve import Serve
from tests.support.waiting import eventually
from verdict_client.web.serve.queue.turns import AT_ONCE

COUNT = 200
ANSWERED_FIRST = 80


@contextmanager
def caught_midway(serve, key, jev, receiver):
    """Gives the ids when some are stored, some are with the model and the rest wait. The model goes on afterwards."""
    numbers, release = itertools.count(), threading.Event()
    jev.before = lambda request: None if next(numbers) < ANSWERED_FIRST or release.wait(120) else (500, {}, {})
    try:
        with serve.caller(key) as caller, ThreadPoolExecutor(8) as pool:
            ids = list(pool.map(lambda n: caller.queue(MODEL, f"Reply {n}", webhook=receiver.url)["id"], range(COUNT)))
        eventually(lambda: len(stored(serve, key)) >= ANSWERED_FIRST // 2 and len(jev.requests) > ANSWERED_FIRST, 90)
        yield ids
        assert len(stored(serve, key)) <= ANSWERED_FIRST
    finally:
        release.set()


def stored(serve, key):
    with serve.store.of_tenant(key.tenant).connect() as connection:
        return [row[0] for row in connection.execute("SELECT id FROM evaluations")]


def check_that_all_finish(serve, key, ids, receiver):
    eventually(lambda: len({each.headers["webhook-id"] for each in list(receiver.requests)}) == COUNT, 120)
    with serve.caller(key) as caller:
        listed = caller.read("/v1/evaluations", limit=1000)["items"]

    assert sorted(stored(serve, key)) == sorted(ids)
    assert {each["status"] for each in listed} == {"completed"}
    assert any(each["job"]["attempts"] > 1 and each["job"]["lastError"]["code"] == "worker_lost" for each in listed)
    assert {each["data"]["id"]: each["data"] for each in receiver.events(COUNT)} == {
        each["id"]: each for each in listed
    }


def test_on_sqlite_after_a_restart(tmp_path, jev, outside):
    with Serve(tmp_path, adjusted=True) as serve:
        key = serve.new_key()
        receiver = Receiver(outside, key.webhook_secret)
        with caught_midway(serve, key, jev, receiver) as ids:
            serve.kill()
        serve.start()
        check_that_all_finish(serve, key, ids, receiver)


def test_on_postgresql_by_a_second_worker_with_no_restart(tmp_path, serve_on_postgresql, model, outside):
    survivor, key = serve_on_postgresql, serve_on_postgresql.new_key()
    receiver = Receiver(outside, key.webhook_secret)
    with (
        Serve(tmp_path, store=survivor.place, adjusted=True, **model.variables) as doomed,
        caught_midway(doomed, key, model, receiver) as ids,
    ):
        # More are with the model than one worker takes, so each of the two holds some.
        eventually(lambda: len(model.requests) > ANSWERED_FIRST + AT_ONCE["job"], 90)
        doomed.kill()
    check_that_all_finish(survivor, key, ids, receiver)
