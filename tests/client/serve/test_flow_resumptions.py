"""The queue takes on a served run that waited for a person."""

import pytest

from tests.client.flows.samples import choose_by_input, deciding, path_taken, reviewed_flow
from tests.client.serve.api import on_both_stores
from tests.support.waiting import eventually
from verdict_client.metering.limits import change_limit


@pytest.fixture
def flow(caller, model):
    choose_by_input(model)
    rubrics = deciding("send", "hold", review=["hold"]), deciding("billing", "other")
    return reviewed_flow(*(caller.evaluate(rubric, "hi")["versionId"] for rubric in rubrics))


@pytest.fixture
def waiting(caller, model, flow):
    run = caller.post("/v1/flow-runs", json={"flow": flow, "inputs": "hold, other"}).json()
    assert run["status"] == "pending_human"
    model.requests.clear()
    return run


def waited_for(run):
    return run["path"][-1]["evaluation"]["id"]


def ended(caller, run):
    return eventually(
        lambda: (now := caller.read(f"/v1/flow-runs/{run['id']}"))["status"] != "pending_human" and now, 90
    )


@on_both_stores
def test_a_rater_with_no_key_leaves_it_to_the_queue_which_counts_it(verdict, serve, caller, waiting, model):
    verdict(f"rate {waited_for(waiting)} outcome hold --rater ada --tenant {caller.key.tenant} --store", serve.place)
    assert (path_taken(ended(caller, waiting)), len(model.requests)) == (["check: hold", "route: other", "agent"], 1)
    with serve.store.of_tenant(caller.key.tenant).connect() as connection:
        counted = connection.execute("SELECT key_id, sum(judgments) FROM usage_days GROUP BY key_id")
        assert list(counted) == [(caller.key.id, 4)]


def test_a_run_that_needs_no_other_judge_has_ended_when_the_rating_is_answered(caller, waiting):
    caller.rate(waited_for(waiting), "outcome", "send")
    assert path_taken(caller.read(f"/v1/flow-runs/{waiting['id']}")) == ["check: send", "deliver"]


def test_a_queued_runs_webhook_tells_of_its_end_and_not_of_its_wait(caller, flow, receiver):
    body = {"flow": flow, "inputs": "hold, other", "async": True, "webhook": receiver.url}
    run = caller.outcome(caller.post("/v1/flow-runs", json=body).json())
    caller.rate(waited_for(run), "outcome", "hold")
    event = receiver.events(1)[0]
    assert (event["type"], event["data"]["destination"]["key"]) == ("flow_run.completed", "general")


def test_the_queue_tries_again_after_an_outage(caller, waiting, model):
    model.before = lambda request: (503, {}, {}) if len(model.requests) <= 1 else None
    caller.rate(waited_for(waiting), "outcome", "hold")
    assert (ended(caller, waiting)["status"], len(model.requests)) == ("completed", 2)


def test_a_stage_that_was_half_answered_in_an_outage_counts_once(serve, caller, model):
    choose_by_input(model)
    second = deciding("billing", "other", checks=[{"id": "kind", "question": "Is it kind?"}])
    versions = (
        caller.evaluate(each, "hi")["versionId"] for each in (deciding("send", "hold", review=["hold"]), second)
    )
    run = caller.post("/v1/flow-runs", json={"flow": reviewed_flow(*versions), "inputs": "hold, other"}).json()
    outages = [(503, {}, {})]
    model.before = lambda request: outages.pop() if outages and b"Which?" in request.content else None
    caller.rate(waited_for(run), "outcome", "hold")
    assert (ended(caller, run)["status"], outages) == ("completed", [])
    with serve.store.of_tenant(caller.key.tenant).connect() as connection:
        assert list(connection.execute("SELECT sum(judgments) FROM usage_days")) == [(4,)]


def test_a_used_up_quota_puts_the_stage_off_and_does_not_fail_it(serve, caller, waiting, model):
    store = serve.store.of_tenant(caller.key.tenant)
    change_limit(store, None, quota=3)
    caller.rate(waited_for(waiting), "outcome", "hold")

    def is_put_off():
        with store.connect() as connection:
            return connection.execute("SELECT tasks FROM flow_waits").fetchone()[0] > 1

    eventually(is_put_off, 90)
    assert (caller.read(f"/v1/flow-runs/{waiting['id']}")["status"], model.requests) == ("pending_human", [])
    change_limit(store, None, quota=None)
    caller.rate(waited_for(waiting), "outcome", "hold")  # rather than wait for the next try
    assert ended(caller, waiting)["status"] == "completed"
