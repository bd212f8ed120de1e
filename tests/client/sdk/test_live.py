import asyncio
import gc
import inspect
import json
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import ANY
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support.local_models import require_default_model
from tests.support.proxy import Reply
from tests.support.waiting import eventually
from verdict_client import AsyncVerdict, NotPromoted, Unreachable, Verdict
from verdict_client.engine.providers import local
from verdict_client.engine.providers.local.model import LocalModel
from verdict_client.remote.snapshot_cache import SnapshotCache
from verdict_client.remote.snapshot_route import SnapshotRoute
from verdict_client.sdk.backoff import PollBackoff
from verdict_client.sdk.live import learning
from verdict_client.sdk.live.follower import Follower
from verdict_client.sdk.live.thread import ThreadFollower
from verdict_client.sdk.options import CheckedOptions
from verdict_client.sdk.snapshot_state import SnapshotState


@pytest.fixture(params=["sync", "async"])
def live(request, team):
    """Either twin, with an event loop that keeps running between calls."""
    loop = asyncio.new_event_loop()
    (thread := threading.Thread(target=loop.run_forever)).start()
    twin = Verdict if request.param == "sync" else AsyncVerdict
    verdict = twin(team.proxy.url, team.org.admin_key, live=True, timeout=20)

    def run(call):
        return asyncio.run_coroutine_threadsafe(call, loop).result(30) if inspect.iscoroutine(call) else call

    yield SimpleNamespace(
        start=lambda **options: verdict.environment(environment="prod", **{"refresh": 60} | options),
        run=run,
        held=lambda prod: run(prod.rubric("reply")),
    )
    run(verdict.close())
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def queries(team):
    return [dict(parse_qsl(urlsplit(each.path).query)) for each in team.proxy.requests if "/snapshot" in each.path]


def followers():
    return {thread for thread in threading.enumerate() if thread.name.startswith("verdict-live")}


def test_one_waiting_request_brings_a_change_with_no_call(team, live):
    old, changes = team.ship("old"), []
    prod = live.start(on_change=changes.append)
    assert queries(team) == []
    assert (live.held(prod).version_id, live.held(prod).source) == (old, "server")
    eventually(lambda: len(queries(team)) == 2)
    new = team.ship("new")
    assert eventually(lambda: changes)[0].to_version_id == new
    eventually(lambda: len(queries(team)) == 3)
    assert queries(team) == [{}, *({"wait": "25", "revision": each, "base": ANY} for each in "12")]


@pytest.fixture
def router(team, live, monkeypatch):
    """A live service that has judged with a local router. Learning a later version waits for `may_learn`."""
    require_default_model()
    has_begun, may_learn, learn, learners = threading.Event(), threading.Event(), LocalModel._learn, []

    def ship(name="router"):
        examples = {"bills": [f"Refund order {uuid.uuid4()}"], "parcels": ["Where is my parcel?"]}
        criteria = [{"id": "desk", "name": "Desk", "choices": list(examples), "examples": examples}]
        rubric = {"name": name, "defaultJudge": {"type": "decision", "provider": "local"}, "criteria": criteria}
        Path(f"{name}.yaml").write_text(json.dumps(rubric))
        team.verdict(f"version freeze {name}.yaml")
        team.verdict(f"promote {name}.yaml --env prod --yes")
        return team.running()[name]

    def learn_when_allowed(*arguments):
        learners.append(threading.current_thread().name)
        has_begun.set()
        assert may_learn.wait(60)
        return learn(*arguments)

    monkeypatch.setattr(local, "_cache", {})
    monkeypatch.setattr(LocalModel, "_learn", learn_when_allowed)
    first, prod = ship(), live.start()
    may_learn.set()
    live.run(prod.evaluate("router", "My parcel"))
    for each in (has_begun, may_learn, learners):
        each.clear()

    def held(name="router"):
        with suppress(NotPromoted):
            return live.run(prod.rubric(name)).version_id

    yield SimpleNamespace(
        first=first,
        ship=ship,
        has_begun=has_begun,
        may_learn=may_learn,
        learners=learners,
        held=held,
        judged_by=lambda: live.run(prod.evaluate("router", "My parcel")).version_id,
    )
    may_learn.set()


def test_new_examples_are_learned_while_the_old_version_judges(router, monkeypatch):
    monkeypatch.setattr(learning, "MAX_WAIT_SECONDS", 600)
    router.ship("unused")
    new = router.ship()
    assert router.has_begun.wait(60)
    assert router.judged_by() == router.first
    router.may_learn.set()
    eventually(lambda: router.judged_by() == new)
    assert router.learners == ["verdict-learning"]


def test_learning_does_not_hold_up_the_next_change(router, team, monkeypatch):
    monkeypatch.setattr(learning, "MAX_WAIT_SECONDS", 600)
    router.ship()
    assert router.has_begun.wait(60)
    team.verdict("rollback --env prod --yes")
    other = router.ship("other")
    eventually(lambda: router.held("other") == other)
    assert router.judged_by() == router.first


def test_learning_holds_a_change_back_only_for_so_long(router, monkeypatch):
    monkeypatch.setattr(learning, "MAX_WAIT_SECONDS", 0)
    new = router.ship()
    eventually(lambda: router.held() == new)
    assert router.has_begun.wait(60)
    router.may_learn.set()
    assert (router.judged_by(), router.learners) == (new, ["verdict-learning"])


def test_a_first_reply_that_takes_longer_than_the_timeout_to_verify_is_waited_for(team, live, monkeypatch):
    version_id, accept, verifying = team.ship("please"), SnapshotState.accept, threading.Event()

    def accept_slowly(state, reply):
        verifying.set()
        time.sleep(0.3)
        accept(state, reply)

    monkeypatch.setattr(SnapshotState, "accept", accept_slowly)
    monkeypatch.setattr(Follower, "_seconds_to_first_deadline", lambda _: 0 if verifying.is_set() else 0.01)
    monkeypatch.setattr(ThreadFollower, "wait_for_first_attempt", lambda _: verifying.wait(10))
    assert live.held(live.start()).version_id == version_id


def test_a_change_is_visible_before_it_is_saved(team, live, monkeypatch):
    old = team.ship("old")
    live.held(prod := live.start())
    disk = threading.Event()
    # The first snapshot may not have been saved yet, and must not be the one that hangs.
    monkeypatch.setattr(SnapshotCache, "save", lambda _, held: old in held.version_ids.values() or disk.wait(60))
    new = team.ship("new")
    try:
        assert eventually(lambda: live.held(prod).version_id == new)
    finally:
        disk.set()


def test_it_sees_its_own_rollback_at_once(team, live):
    old, _ = team.ship("old"), team.ship("new")
    team.proxy.intercept = lambda request, forward: Reply(304) if "wait=" in request.path else forward()
    live.held(prod := live.start())
    live.run(prod.rollback("reply"))
    assert live.held(prod).version_id == old


def test_a_failure_is_reported_once_and_retried_without_waiting(team, live):
    team.proxy.intercept, errors = lambda request, forward: Reply(500), []
    prod = live.start(on_error=errors.append)
    with pytest.raises(Unreachable, match="No copy"):
        live.held(prod)
    eventually(lambda: len(queries(team)) >= 3)
    assert (len(errors), queries(team)[:3]) == (1, [{}] * 3)


def test_an_unforeseen_error_does_not_end_it(team, live, monkeypatch):
    team.ship("please")
    errors = []
    with monkeypatch.context() as broken:
        broken.setattr(SnapshotRoute, "_request", lambda *_: 1 / 0)
        prod = live.start(on_error=errors.append, fallback={"reply": "reply.yaml"})
        assert live.held(prod).source == "fallback"
    eventually(lambda: live.held(prod).source == "server")
    assert [error.code for error in errors] == ["unforeseen"]


@pytest.mark.parametrize("ending", ["close", "garbage"])
def test_it_ends_in_the_middle_of_a_wait(team, live, ending):
    team.ship("please")
    others, release = followers(), threading.Event()
    team.proxy.intercept = lambda request, forward: release.wait(60) and None if "wait=" in request.path else forward()
    owner = SimpleNamespace()
    owner.prod = live.start(on_change=lambda change, owner=owner: owner)
    live.held(owner.prod)
    eventually(lambda: len(queries(team)) == 2)
    started = followers() - others
    assert started
    if ending == "close":
        live.run(owner.prod.close())
    else:
        del owner
        gc.collect()
    eventually(lambda: not started & followers())
    release.set()


def test_the_task_starts_again_on_a_new_event_loop(team):
    prod = AsyncVerdict(team.proxy.url, team.org.admin_key, live=True, timeout=20).environment(environment="prod")
    for word in ("old", "new"):
        version_id = team.ship(word)
        held = asyncio.run(prod.rubric("reply"))
        assert (held.version_id, held.source) == (version_id, "server")


@pytest.mark.parametrize("can_wait", [True, False], ids=["early 304s", "failures"])
def test_quick_replies_that_bring_nothing_are_met_with_capped_and_jittered_pauses(can_wait):
    pace = PollBackoff(CheckedOptions())
    pauses = [pace.pause_after(0.001, can_wait=can_wait, moved=False) for _ in range(20)]
    assert min(pauses[1:]) > 0.1
    assert all(1.5 <= pause <= 3 for pause in pauses[10:])
    assert len(set(pauses)) == 20
    assert pace.pause_after(0.001, can_wait=True, moved=True) == 0
