"""What a retry of a flow run, lines, a ranking or a decision asks again, with the tasks run by hand."""

import threading

import pytest

from tests.client.flows.samples import choose_by_input, deciding, path_taken, reviewed_flow
from tests.client.serve.api import LATE, MODEL
from verdict_client.engine.calls.retrying import Stopped
from verdict_client.engine.cost.meter import metered_by
from verdict_client.flows.serving import load_posted_flow
from verdict_client.gateway.context import TenantContext
from verdict_client.gateway.rubrics import RubricCatalog
from verdict_client.judging.line_fields import LineFieldMapping
from verdict_client.metering.admission import LimitReached
from verdict_client.metering.limits import change_limit
from verdict_client.metering.meter import meter_of_job
from verdict_client.network import addresses
from verdict_client.project.context import ProjectContext
from verdict_client.records.base import as_json_values
from verdict_client.serve import submitting
from verdict_client.serve.queue import results, schedule
from verdict_client.serve.queue.attempts import attempt_job
from verdict_client.serve.queue.kinds.direct import RankArguments
from verdict_client.serve.submitting import SubmitOptions
from verdict_client.store import outbox

QUEUED = SubmitOptions(queued=True)
OUTAGE = (503, {}, {})


@pytest.fixture
def tenant(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    context = ProjectContext()
    return TenantContext(context, RubricCatalog(context), context.store)


def attempt(tenant):
    """False if no task is left."""
    tasks = outbox.oldest(tenant.store, 1)
    outbox.remove(tenant.store, tasks)
    for task in tasks:
        with metered_by(meter_of_job(tenant.store, task.about)):
            attempt_job(tenant, task, threading.Event())
    return bool(tasks)


def finish(tenant):
    while attempt(tenant):
        pass


def total(tenant, query):
    with tenant.store.connect() as connection:
        return connection.execute(query).fetchone()[0] or 0


def judgments(tenant):
    return total(tenant, "SELECT sum(judgments) FROM usage_days")


def fail_once(jev, word):
    """The first request that mentions the word gets an outage."""
    outages = [OUTAGE]
    jev.before = lambda request: outages.pop() if word in str(request.body) and outages else None


def queue_flow_run(tenant, jev, inputs):
    choose_by_input(jev)
    rubrics = {"check": deciding("send", "hold"), "route": deciding("billing", "other")}
    flow = load_posted_flow(reviewed_flow("check", "route"), lambda name: tenant.resolve(rubrics[name]), lambda _: None)
    return submitting.submit_flow_run(tenant, lambda: flow, inputs, None, QUEUED)


def queue_lines(tenant, text):
    return submitting.submit_lines(tenant, MODEL, text, LineFieldMapping(), QUEUED)


def test_only_the_line_that_failed_is_asked_again_and_each_is_stored_and_counted_once(tenant, jev):
    fail_once(jev, "second")
    accepted = queue_lines(tenant, "first\nsecond\nthird")
    attempt(tenant)
    assert results.load_lines(tenant.store, accepted.id).status == "queued"
    assert total(tenant, "SELECT count(*) FROM evaluations") == 0
    finish(tenant)

    made = results.load_lines(tenant.store, accepted.id)
    assert (made.status, made.usage.calls, len(jev.requests), judgments(tenant)) == ("completed", 4, 4, 3)
    assert [total(tenant, f"SELECT count(*) FROM {table}") for table in ("evaluations", "job_parts")] == [3, 0]


def test_only_the_items_that_failed_are_asked_again(tenant, jev):
    fail_once(jev, "item_25")
    items = [f"lamp {number}" for number in range(45)]
    accepted = submitting.submit_rank(tenant, RankArguments(query="lamps", items=items), QUEUED)
    finish(tenant)
    made = results.load_ranking(tenant.store, accepted.id)
    assert (len(made.ranking), made.usage.calls, len(jev.requests), judgments(tenant)) == (45, 4, 4, 3)


def test_an_empty_list_is_ranked(tenant, jev):
    accepted = submitting.submit_rank(tenant, RankArguments(query="lamps", items=[]), QUEUED)
    finish(tenant)
    assert results.load_ranking(tenant.store, accepted.id).status == "completed"


def test_a_decision_is_logged_once_under_the_id_that_was_accepted(tenant, jev):
    fail_once(jev, "late")
    accepted = submitting.submit_decision(tenant, "a", LATE, None, QUEUED)
    finish(tenant)
    made = results.load_decision(tenant.store, accepted.id)
    assert (made.id, made.status, made.job.attempts, judgments(tenant)) == (accepted.id, "completed", 2, 1)
    assert total(tenant, "SELECT count(*) FROM decisions") == 1


def test_a_later_stage_is_retried_on_the_page_that_the_first_one_read(tenant, jev, inside, monkeypatch):
    monkeypatch.setattr(addresses, "is_public", lambda address: True)
    fail_once(jev, "billing")
    accepted = queue_flow_run(tenant, jev, {"type": "url", "url": inside.serve("/page", b"hold")})
    attempt(tenant)
    inside.serve("/page", b"hold other")
    finish(tenant)

    made = as_json_values(results.load_flow_run(tenant.store, accepted.id))
    assert path_taken(made) == ["check: hold", "route: billing", "agent"]
    assert (len(inside.requests), len(jev.requests), judgments(tenant)) == (1, 3, 2)


def test_a_run_whose_page_stays_down_is_escalated(tenant, jev, inside, monkeypatch):
    monkeypatch.setattr(addresses, "is_public", lambda address: True)
    accepted = queue_flow_run(tenant, jev, {"type": "url", "url": inside.serve("/page", status=503)})
    finish(tenant)
    made = results.load_flow_run(tenant.store, accepted.id)
    assert (made.status, made.lane, made.job.attempts, made.job.dead_lettered) == ("failed", "escalate", 6, True)
    assert (made.job.last_error.code, jev.requests) == ("input_unavailable", [])


def test_an_attempt_that_gets_further_does_not_count_against_a_long_job(tenant, jev):
    allowance = []

    def answer_one(request):
        try:
            return allowance.pop()
        except IndexError:
            return OUTAGE

    jev.before = answer_one
    accepted = queue_lines(tenant, "a\n" * 9)
    while allowance.append(None) or attempt(tenant):
        pass
    made = results.load_lines(tenant.store, accepted.id)
    assert (made.status, made.job.attempts > schedule.MAX_ATTEMPTS, judgments(tenant)) == ("completed", True, 9)


def test_a_job_that_loses_every_worker_keeps_the_answers_that_it_had(tenant, jev):
    fail_once(jev, "billing")
    accepted = queue_flow_run(tenant, jev, "hold")
    attempt(tenant)
    [task], stop = outbox.oldest(tenant.store, 1), threading.Event()
    stop.set()
    for _ in range(schedule.MAX_ATTEMPTS):
        with pytest.raises(Stopped):
            attempt_job(tenant, task, stop)
    finish(tenant)

    made = results.load_flow_run(tenant.store, accepted.id)
    assert path_taken(as_json_values(made)) == ["check: hold", "route: None", "escalate"]
    assert (made.job.dead_lettered, made.job.last_error.code, len(jev.requests)) == (True, "worker_lost", 2)


def test_of_two_workers_that_take_one_task_only_the_later_one_stores_a_result(tenant, jev):
    accepted = queue_lines(tenant, "a")
    [task] = outbox.oldest(tenant.store, 1)

    def overtake(request):
        jev.before = lambda request: None
        attempt_job(tenant, task, threading.Event())

    jev.before = overtake
    attempt_job(tenant, task, threading.Event())
    assert results.load_lines(tenant.store, accepted.id).status == "completed"
    assert [total(tenant, f"SELECT count(*) FROM {table}") for table in ("evaluations", "job_parts")] == [1, 0]


def test_a_job_is_admitted_whole_when_it_is_accepted_and_a_repeat_is_not_admitted_again(tenant, jev):
    change_limit(tenant.store, None, quota=4)
    keyed = SubmitOptions(queued=True, idempotency_key="once")
    first = submitting.submit_lines(tenant, MODEL, "a\nb\nc", LineFieldMapping(), keyed)
    assert submitting.submit_lines(tenant, MODEL, "a\nb\nc", LineFieldMapping(), keyed) == first
    with pytest.raises(LimitReached):
        queue_flow_run(tenant, jev, "hold")
    with pytest.raises(LimitReached):
        submitting.submit_rank(tenant, RankArguments(query="lamps", items=["a"] * 21), QUEUED)
    submitting.submit_decision(tenant, "a", LATE, None, QUEUED)
    assert jev.requests == []
    finish(tenant)
    assert (judgments(tenant), total(tenant, "SELECT count(*) FROM reservations")) == (4, 0)
