"""Quotas and rates on real servers: under load, in the queue, and when things go wrong."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.client.flows.samples import choose_by_input, deciding
from tests.client.mcp.agent import connected, http
from tests.client.mcp.samples import asking_a_model, cases
from tests.client.serve.api import MODEL, RULES, order, refusal, rubric_of, set_limit, unwritable, usage
from tests.support.serve import Serve
from tests.support.waiting import eventually
from verdict_client.store.keys import make_key

SPENT = 429, "quota_exceeded"
PREVIEW = {"type": "decision", "model": "jev-preview"}


def two_guards(version_id):
    """A flow that ends after its first stage if that blocks."""
    stages = {
        "first": {"rubric": version_id, "routes": {"allow": "second", "block": "drop"}},
        "second": {"rubric": version_id, "routes": {"allow": "agent", "block": "drop"}},
    }
    return {"name": "Twice", "entries": {"in": "first"}, "stages": stages}


def fail_twice(model, judge):
    failures = iter([(500, {}, {})] * 2)
    model.before = lambda request: next(failures, None) if request.body["model"] == judge["model"] else None


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def workers(request, shared_model, tmp_path_factory):
    """Two processes on one store, which no other test uses."""
    folder = tmp_path_factory.mktemp("workers")
    store = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    with ExitStack() as stack:
        yield [stack.enter_context(Serve(folder, store=store, **shared_model.variables)) for _ in range(2)]


def at_once(workers, key, count, send):
    """The replies to that many requests, which take turns between the workers."""
    ready = threading.Barrier(count)

    def one(number):
        with workers[number % 2].caller(key) as caller:
            ready.wait(60)
            return send(caller, number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(one, range(count)))


@pytest.mark.parametrize("queued", [False, True], ids=["judged", "queued"])
def test_64_concurrent_requests_against_a_quota_of_10_make_10_judgments(workers, model, queued):
    key = workers[0].new_key()
    set_limit(workers[0], key, quota=10)
    replies = at_once(workers, key, 64, lambda caller, number: order(caller, MODEL, f"Text {number}", queued=queued))

    assert Counter(reply.status_code for reply in replies) == {202 if queued else 201: 10, 429: 54}
    assert {refusal(reply) for reply in replies if reply.is_error} == {SPENT}
    with workers[1].caller(key) as caller:
        eventually(lambda: len(caller.read("/v1/evaluations")["items"]) == 10, 90)
    report = usage(workers[0], key)
    assert (len(model.requests), report.total.judgments, report.limits[0].reserved) == (10, 10, 0)


def test_a_request_that_two_workers_judge_at_once_counts_once(workers, model):
    key, both_asked = workers[0].new_key(), threading.Barrier(2)
    model.before = lambda request: both_asked.wait(60) and None
    replies = at_once(workers, key, 2, lambda caller, _: order(caller, MODEL, headers={"Idempotency-Key": "one"}))

    assert len({reply.json()["id"] for reply in replies}) == 1
    total = usage(workers[0], key).total
    assert (total.judgments, total.calls) == (1, 2)


@pytest.mark.parametrize("queued", [False, True], ids=["judged", "queued"])
def test_a_repeated_idempotency_key_is_answered_after_the_quota_is_spent(serve, caller, queued):
    set_limit(serve, caller.key, quota=1)
    first, again = (order(caller, queued=queued, headers={"Idempotency-Key": "one"}) for _ in range(2))
    assert first.json()["id"] == again.json()["id"]
    caller.outcome({"url": first.headers["Location"]})
    assert usage(serve, caller.key).total.judgments == 1


def test_a_limit_is_in_force_at_once_and_holds_only_its_own_key(serve, caller, verdict):
    sibling = make_key(serve.store, caller.key.tenant, "sibling")
    caller.evaluate(RULES, "Sorry")
    verdict("serve limit set --quota 1 --key", caller.key.id, "--store", serve.place)
    assert refusal(refused := order(caller)) == SPENT
    assert 0 < int(refused.headers["Retry-After"]) <= 31 * 86_400 + 1
    for key in (sibling, serve.new_key()):
        with serve.caller(key) as other:
            other.evaluate(RULES, "Sorry")

    verdict("serve limit remove --key", caller.key.id, "--store", serve.place)
    verdict("serve limit set --rate 1 --tenant", caller.key.tenant, "--store", serve.place)
    refused = caller.post("/v1/lines", json={"rubric": RULES, "text": "a\nb"})
    assert (refusal(refused), refused.headers["Retry-After"]) == ((429, "rate_exceeded"), "60")
    caller.evaluate(RULES, "Sorry")


def test_tokens_and_money_are_those_of_the_evaluations(tmp_path, model):
    (tmp_path / "verdict.yaml").write_text('project: shop\nprices:\n  "typesafe:*": {input: 2, output: 10}\n')
    with Serve(tmp_path, **model.variables) as serve, serve.caller() as caller:
        paid = [caller.evaluate(MODEL, text)["usage"] for text in ("Sorry", "So very sorry about that")]
        total = usage(serve, None).total
    assert total.input_tokens == sum(each["inputTokens"] for each in paid)
    assert 0 < total.cost == pytest.approx(sum(each["cost"] for each in paid))


def test_what_was_admitted_and_not_judged_is_given_back(serve, caller, model):
    choose_by_input(model)
    guard = caller.evaluate(deciding("allow", "block"), "hi")["versionId"]
    ends_early = {"flow": two_guards(guard), "inputs": "block"}
    set_limit(serve, caller.key, quota=3)

    assert order(caller, MODEL, []).status_code == 400
    assert (
        caller.evaluate(MODEL | {"inputSchema": {"type": "object"}}, {"type": "json", "data": [1]})["status"]
        == "failed"
    )
    model.before = lambda request: (401, {}, {})
    assert caller.evaluate(MODEL, "Sorry")["status"] == "failed"
    assert caller.post("/v1/rank", json={"query": "lamps", "items": ["a"]}).json()["status"] == "failed"
    model.before = lambda request: (500, {}, {})
    assert caller.outcome(caller.queue(MODEL, "Sorry"))["job"]["deadLettered"]
    model.before = lambda request: None
    assert caller.post("/v1/flow-runs", json=ends_early).json()["lane"] == "drop"

    [limit] = usage(serve, caller.key).limits
    assert (limit.used, limit.reserved, limit.left) == (2, 0, 1)
    assert refusal(caller.post("/v1/flow-runs", json=ends_early)) == SPENT  # it might need two


def test_a_job_that_takes_several_attempts_is_one_judgment(serve, caller, model):
    rubric = rubric_of("Two", a={"type": "decision"}, b=PREVIEW)
    fail_twice(model, PREVIEW)
    set_limit(serve, caller.key, quota=1)
    done = caller.outcome(caller.queue(rubric, "Sorry"))

    [row] = usage(serve, caller.key).rows
    assert (done["status"], done["job"]["attempts"]) == ("completed", 3)
    assert (row.key_id, row.judgments, row.calls) == (caller.key.id, 1, 4)
    assert row.input_tokens == done["usage"]["inputTokens"]


def test_a_queued_flow_counts_a_stage_once_and_gives_back_those_that_it_skips(serve, caller, model):
    choose_by_input(model)
    rubric = deciding("allow", "block")
    rubric["criteria"] += [rubric["criteria"][0] | {"id": "again", "judge": PREVIEW}]
    flow = two_guards(caller.evaluate(rubric, "hi")["versionId"])
    fail_twice(model, PREVIEW)
    accepted = caller.post("/v1/flow-runs", json={"flow": flow, "inputs": "block", "async": True}).json()
    assert (caller.outcome(accepted)["lane"], usage(serve, caller.key).total.judgments) == ("drop", 2)


def test_a_group_of_items_that_had_to_be_split_is_one_judgment(serve, caller, model):
    too_long = 400, {"detail": {"error_type": "max_tokens_exceeded"}}, {}
    model.before = lambda request: too_long if len(request.body["questions"]) > 5 else None
    set_limit(serve, caller.key, quota=2)
    ranked = caller.post("/v1/rank", json={"query": "lamps", "items": [f"Item {n}" for n in range(21)]})
    assert (ranked.json()["status"], usage(serve, caller.key).total.judgments) == ("completed", 2)


def test_a_check_pays_only_for_cases_that_have_no_stored_answer(serve, caller, model):
    rubric, labelled = asking_a_model(), cases("kind", {"a": "yes", "b": "no", "c": "no"})
    set_limit(serve, caller.key, quota=3)
    with connected(http(serve, caller.key)) as agent:
        for given in (labelled[:2], labelled, labelled):
            agent.call("check_against_humans", rubric=rubric, cases=given, rerun=False)
        assert agent.refusal("check_against_humans", rubric=rubric, cases=labelled).startswith("quota_exceeded")
    assert (len(model.requests), usage(serve, caller.key).total.judgments) == (3, 3)


def test_a_limited_tenant_is_not_judged_while_its_store_cannot_be_written(serve, caller, model):
    set_limit(serve, caller.key, quota=10)
    with unwritable(serve, caller):
        assert refusal(order(caller, MODEL)) == (503, "server_fault")
    assert model.requests == []
