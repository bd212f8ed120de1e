"""A candidate that judges beside the stable version, in the background."""

import contextvars
import gc
import subprocess
import sys
import threading
import weakref
from pathlib import Path

import pytest

from tests.client.flows.samples import NAMED, deciding
from tests.client.sdk.rollouts.samples import Shadows, counted, drain, fields, judged_by, scored_at, wanting
from tests.support.waiting import eventually
from verdict_client import NotFound, load_evaluation
from verdict_client.engine.calls import retrying
from verdict_client.sdk.rollouts import shadow, shadow_queue
from verdict_client.sdk.rollouts.buckets import SubjectKey

MODEL = {"type": "decision"}


@pytest.fixture
def shadows():
    return Shadows()


@pytest.fixture
def release(endpoint, monkeypatch):
    """The endpoint answers only once this is set, and one thread judges."""
    monkeypatch.setattr(shadow_queue, "MAX_THREADS", 1)
    released = threading.Event()
    endpoint.answer = lambda request: released.wait(60) and request.reply({"normalized": 0})
    yield released
    released.set()


@pytest.fixture
def blocked(prod, participant, endpoint, release, shadows):
    """A service whose first shadow is waiting for the endpoint."""
    prod.ship(wanting("old"))
    prod.shadow(scored_at(endpoint))
    service = participant(allow=[endpoint.origin], on_shadow=shadows)
    assert service.evaluate("reply", "old, and first").aggregate.passed
    eventually(lambda: endpoint.requests, 60)
    return service


def test_the_caller_gets_the_stable_result_and_on_shadow_gets_both(prod, service):
    request_id, seen = contextvars.ContextVar("request_id"), Shadows()
    stable, candidate = prod.ship(wanting("old")), prod.shadow(wanting("new"))
    request_id.set(7)
    result = service(rollouts=True, on_shadow=lambda *both: seen(both, request_id.get())).evaluate("reply", "old")
    (first, second), context = seen.next()
    assert (first, first.version_id, first.aggregate.passed, context) == (result, stable, True, 7)
    assert (second.version_id, second.aggregate.passed) == (candidate, False)


def test_flips_are_counted_each_way_for_the_sample(prod, participant):
    prod.ship(wanting("old"))
    candidate, service = prod.shadow(wanting("new"), 50), participant()
    keys = [f"user-{number}" for number in range(40)]
    for key in keys:
        for text in ("old", "old", "new", "old and new"):
            service.evaluate("reply", text, key=key)
    sampled, step = sum(SubjectKey(key, "").is_chosen("reply", candidate, 50) for key in keys), counted(service)

    assert 0 < sampled < 40
    assert (step.stable.evaluations, step.candidate.evaluations) == (160, 4 * sampled)
    assert (step.shadow.compared, step.shadow.to_fail, step.shadow.to_pass) == (4 * sampled, 2 * sampled, sampled)


def test_a_change_of_policy_costs_no_call_even_when_the_judge_fails(prod, participant, model, shadows):
    rubric = judged_by(tone=MODEL)
    prod.ship(rubric)
    prod.shadow(rubric | {"aggregation": {"passThreshold": 0}})
    service = participant(on_shadow=shadows)
    service.evaluate("reply", "Hello")
    assert [(each.aggregate.passed, each.usage.calls) for each in shadows.next()] == [(False, 1), (True, 0)]
    model.before = lambda request: (401, {"detail": "no"}, {})
    service.evaluate("reply", "Hello")
    assert ([each.status for each in shadows.next()], len(model.requests)) == (["failed", "failed"], 2)


def test_only_a_new_question_is_asked(prod, participant, model, shadows):
    prod.ship(judged_by(tone=MODEL))
    prod.shadow(judged_by(tone=MODEL, brevity=MODEL))
    participant(on_shadow=shadows).evaluate("reply", "Hello")
    assert shadows.next()[1].status == "completed"
    assert [(b"tone" in each.content, b"brevity" in each.content) for each in model.requests] == [
        (True, False),
        (False, True),
    ]


def test_its_result_reaches_no_store_or_on_pending(prod, participant, shadows, tmp_path):
    prod.ship(wanting("old"))
    candidate, pending = prod.shadow(judged_by(care={"type": "human"})), []
    service = participant(
        on_shadow=shadows, on_pending=pending.append, store=tmp_path / "store", audit=1, keep_inputs=True
    )
    result = service.evaluate("reply", "old")
    waiting = shadows.next()[1]

    assert (waiting.status, counted(service).candidate.waits, pending) == ("pending_human", 1, [])
    assert load_evaluation(result.id, store=tmp_path / "store") == result
    with pytest.raises(NotFound):
        load_evaluation(waiting.id, store=tmp_path / "store")
    assert not any(candidate.encode() in path.read_bytes() for path in (tmp_path / "store").iterdir())


def test_the_caller_may_change_or_delete_its_inputs(prod, participant, endpoint, release):
    prod.ship(wanting("old", fields=fields("text")))
    prod.shadow(scored_at(endpoint) | {"fields": fields("text", "notes")})
    service, file = participant(allow=[endpoint.origin]), Path("reply.txt")
    service.evaluate("reply", {"text": "first", "notes": "holds up the queue"})
    file.write_text("from the file")
    inputs = [{"type": "file", "path": str(file), "label": "text"}, {"notes": ["as given"]}]
    service.evaluate("reply", inputs)
    file.unlink()
    inputs[1]["notes"][0] = "changed"
    release.set()

    assert counted(service).candidate.errors == 0
    assert endpoint.requests[1].body["text"] == 'from the file\n\n[\n  "as given"\n]'


def test_inputs_that_the_candidate_refuses_are_its_error(prod, participant, shadows):
    prod.ship(wanting("old", fields=fields("text", "path")))
    prod.shadow(wanting("old", fields=fields("topic")))
    service = participant(on_shadow=shadows)
    assert service.evaluate("reply", {"text": "old", "path": "a"}).aggregate.passed
    assert "'topic' is missing" in shadows.next()[1].error
    # Fields to the stable version, and a file to the candidate, which must not open it.
    assert service.evaluate("reply", {"type": "file", "text": "old", "path": "reply.json"}).aggregate.passed
    assert shadows.next()[1].status == "failed"
    assert counted(service).shadow.to_error == 2


@pytest.mark.parametrize("limit", [("MAX_WAITING", 3), ("MAX_WAITING_SIZE", 3 * len("old"))])
def test_a_full_queue_drops_and_nobody_waits(blocked, release, monkeypatch, limit):
    monkeypatch.setattr(shadow_queue, *limit)
    assert all(blocked.evaluate("reply", "old").aggregate.passed for _ in range(10))
    release.set()
    step = counted(blocked)
    assert (step.stable.evaluations, step.shadow.compared, step.shadow.dropped) == (11, 4, 7)


def test_what_is_unfinished_at_the_time_limit_is_dropped_and_counts_once(blocked, release, shadows):
    blocked.evaluate("reply", "old")
    drain(blocked, seconds=0)
    release.set()
    last = blocked.evaluate("reply", "old, and last")  # the one thread gets to it after the abandoned one
    step = counted(blocked)
    assert (step.shadow.dropped, step.shadow.compared) == (2, 1)
    assert [stable for stable, _ in shadows.rest()] == [last]


def test_a_signal_handler_may_close_while_its_thread_is_counting(blocked):
    with blocked._state.counts._lock:
        drain(blocked, seconds=0)
    assert counted(blocked).shadow.dropped == 1


def test_an_abort_spends_nothing_on_what_was_queued(prod, blocked, release, endpoint):
    blocked.evaluate("reply", "old")
    prod.step("abort")
    blocked._state.make_due()
    blocked.evaluate("reply", "old")
    release.set()
    assert (counted(blocked).shadow.dropped, len(endpoint.requests)) == (1, 1)


def test_a_shadow_gives_way_at_a_rate_limit(prod, participant, endpoint, monkeypatch):
    monkeypatch.setattr(retrying, "_paces", {})
    prod.ship(wanting("old"))
    prod.shadow(scored_at(endpoint))
    service, pace = participant(allow=[endpoint.origin]), retrying.pace_for(endpoint.origin)
    endpoint.answer = lambda request: request.reply({}, 429, Retry_After=20)
    service.evaluate("reply", "old")
    drain(service)
    assert (len(endpoint.requests), pace.reserve_call()) == (1, 0)

    pace.record_rate_limit(pause=600)  # as a caller's own request would
    service.evaluate("reply", "old")
    step = counted(service)
    assert (len(endpoint.requests), step.shadow.dropped, step.candidate.errors) == (1, 2, 0)


def test_a_failing_callback_or_engine_harms_nothing(prod, participant, monkeypatch, caplog):
    def fail(*arguments):
        raise ValueError("in the callback")

    def crash(resolved, inputs, *rest):
        raise SystemExit(inputs.text)

    prod.ship(wanting("old"))
    prod.shadow(wanting("new"))
    service = participant(on_shadow=fail)
    with monkeypatch.context() as patched:
        patched.setattr(shadow, "judge_shadow", crash)
        assert service.evaluate("reply", "old and secret").aggregate.passed
        drain(service)
    assert all(service.evaluate("reply", "old").aggregate.passed for _ in range(20))

    step = counted(service)
    assert (step.shadow.dropped, step.shadow.compared) == (1, 20)
    assert [word for word in ("SystemExit", "in the callback", "secret") if word in caplog.text] == [
        "SystemExit",
        "in the callback",
    ]


def test_each_line_is_shadowed(prod, participant, shadows):
    prod.ship(wanting("old"))
    prod.shadow(wanting("new", fields=fields("line")))
    service = participant(on_shadow=shadows)
    result = service.lines("reply", "old\nnew\nneither")
    assert counted(service).shadow.flipped == 2
    passed = {stable.id: candidate.aggregate.passed for stable, candidate in shadows.rest()}
    assert [passed[line.evaluation.id] for line in result.lines] == [False, True, False]


def test_a_stage_is_shadowed_and_routed_by_the_stable_version(prod, participant, model, shadows):
    prod.ship(deciding("allow", "block"), "guard")
    prod.ship(deciding("billing", "other"), "route")
    prod.shadow(deciding("allow", "block", "legal"), name="guard")
    run = participant(on_shadow=shadows).run_flow(NAMED, "legal")
    assert (run.lane, [each.outcome for each in shadows.next()]) == ("agent", ["allow", "legal"])


def test_idle_threads_keep_no_environment_alive(prod, participant):
    prod.ship(wanting("old"))
    prod.shadow(wanting("new"))
    (service := participant()).evaluate("reply", "old")
    drain(service)
    state = weakref.ref(service._state)
    del service
    eventually(lambda: gc.collect() >= 0 and state() is None, 60)


FORKING = """
import os, sys, threading
from verdict_client import Verdict
from verdict_client.sdk.reporting import reporter
from verdict_client.sdk.rollouts import shadow_queue

shadow_queue.MAX_THREADS, reporter.FINISHING_SECONDS = 1, 60
parent, entered, release = os.getpid(), threading.Event(), threading.Event()

def on_shadow(stable, candidate):
    if os.getpid() == parent:
        entered.set(); release.wait()
    print("parent" if os.getpid() == parent else "child", candidate.aggregate.passed, flush=True)

prod = Verdict(rollouts=True, on_shadow=on_shadow, timeout=60).environment(environment="prod")
prod.evaluate("reply", "old"); entered.wait(); prod.evaluate("reply", "old")
if os.fork() == 0:
    prod.evaluate("reply", "new"); prod.close(); os._exit(0)
os.wait(); release.set()
"""


def test_a_forked_child_judges_only_its_own_shadows_and_closing_or_exiting_waits_for_them(prod):
    prod.ship(wanting("old"))
    prod.shadow(wanting("new"))
    printed = subprocess.run(
        [sys.executable, "-c", FORKING], stdout=subprocess.PIPE, text=True, timeout=120, check=True
    )
    assert printed.stdout.splitlines() == ["child True", "parent False", "parent False"]
