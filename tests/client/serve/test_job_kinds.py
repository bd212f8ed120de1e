"""Flow runs, lines, rankings and decisions take `async`, `webhook` and `Idempotency-Key`, on a real server."""

import threading

import pytest

from tests.client.flows.samples import choose_by_input, deciding, path_taken, reviewed_flow
from tests.client.serve.api import DIRECT, PEOPLE, on_both_stores, refusal, unwritable
from tests.client.serve.receiver import Receiver
from tests.support.serve import Serve
from tests.support.waiting import eventually

EVENTS = {"flow-runs": "flow_run", "lines": "lines", "rank": "rank", "decide": "decision"}


def flow_for(caller, *, review=()):
    """Its stages are `check`, which sends or holds, and then `route`."""
    rubrics = deciding("send", "hold", review=review), deciding("billing", "other")
    return reviewed_flow(*(caller.evaluate(rubric, "send")["versionId"] for rubric in rubrics))


@pytest.fixture
def bodies(caller, model):
    """A good body for each route. Each takes one call."""
    choose_by_input(model)
    found = DIRECT | {"flow-runs": {"flow": flow_for(caller), "inputs": "send"}}
    model.requests.clear()
    return found


def post(caller, route, body, *, queued=False, key=None, **more):
    headers = {"Idempotency-Key": key} if key else {}
    return caller.post(f"/v1/{route}", json=body | {"async": queued} | more, headers=headers)


@on_both_stores
def test_each_is_queued_polled_and_told_of_for_its_tenant_alone(serve, caller, bodies, receiver, model):
    release = threading.Event()
    model.before = lambda request: None if release.wait(60) else (500, {}, {})
    try:
        replies = [post(caller, route, body, queued=True, webhook=receiver.url) for route, body in bodies.items()]
        accepted = [reply.json() for reply in replies]
        assert [(each.status_code, each.headers["location"]) for each in replies] == [
            (202, each["url"]) for each in accepted
        ]
        for each in accepted:
            assert caller.read(each["url"])["status"] in ("queued", "running")
        assert [each["url"] for each in caller.read("/v1/jobs")["items"]] == [each["url"] for each in accepted[::-1]]
        assert caller.read("/v1/evaluations", job="open")["items"] == []
    finally:
        release.set()

    events = {event["data"]["id"]: event for event in receiver.events(4)}
    with serve.caller(serve.new_key()) as other:
        for route, each in zip(bodies, accepted, strict=True):
            result, event = caller.read(each["url"]), events[each["id"]]
            assert (event["type"], event["data"]) == (f"{EVENTS[route]}.completed", result)
            assert (result["usage"]["calls"], result["job"]["deadLettered"]) == (1, False)
            assert (refusal(other.get(each["url"]))[0], refusal(caller.get(each["url"][:-1]))[0]) == (404, 404)
    assert caller.read("/v1/jobs")["items"] == []


@on_both_stores
@pytest.mark.parametrize("queued", [False, True])
def test_a_repeated_key_gets_the_first_result_and_makes_no_call(caller, bodies, model, queued):
    for route, body in bodies.items():
        first = post(caller, route, body, queued=queued, key=route)
        if queued:
            caller.outcome(first.json())
        again = post(caller, route, body, queued=queued, key=route)
        assert (again.status_code, again.json()) == (202 if queued else 200, first.json())
        assert refusal(post(caller, route, body, queued=not queued, key=route)) == (409, "idempotency_key_reused")
    assert len(model.requests) == 4


def test_what_is_judged_at_once_sends_its_webhook_too(caller, bodies, receiver):
    made = [post(caller, route, body, webhook=receiver.url).json() for route, body in bodies.items()]
    assert {each["data"]["id"]: each["data"] for each in receiver.events(4)} == {each["id"]: each for each in made}


def test_what_could_not_be_stored_is_not_bought_again_by_a_repeat(serve, caller, bodies, model):
    with unwritable(serve, caller):
        for route, body in bodies.items():
            first, again = (post(caller, route, body, key=route).json() for _ in range(2))
            assert (first["logged" if route == "decide" else "kept"], again) == (False, first)
    assert len(model.requests) == 4


def test_after_the_last_attempt_each_fails_in_its_usual_shape(caller, bodies, receiver, model):
    model.before = lambda request: (503, {}, {})
    for route, body in bodies.items():
        post(caller, route, body, queued=True, webhook=receiver.url)
    events = {event["type"]: event["data"] for event in receiver.events(4)}
    assert events.keys() == {f"{name}.failed" for name in EVENTS.values()}
    assert events["flow_run.failed"]["lane"] == "escalate"
    listed = caller.read("/v1/jobs", stage="dead_lettered")["items"]
    assert {each["kind"]: (each["job"]["attempts"], each["job"]["lastError"]["code"]) for each in listed} == (
        dict.fromkeys(EVENTS.values(), (6, "judge_unavailable"))
    )


def test_a_bad_request_is_refused_and_not_queued(caller, bodies, inside):
    for route, changes, expected in [
        ("flow-runs", {"entry": "out"}, (400, "invalid_entry")),
        ("flow-runs", {"inputs": {"type": "file", "path": "reply.json"}}, (400, "input_not_allowed")),
        ("lines", {"field": "none"}, (400, "invalid_fields")),
        ("lines", {"text": "a\n" * 2001}, (413, "too_large")),
        ("rank", {"model": "local"}, (400, "model_cannot_rank")),
        ("rank", {"webhook": inside.url}, (400, "webhook_not_allowed")),
        ("decide", {"model": "local:./model"}, (403, "folder_not_allowed")),
        ("decide", {"questions": {"a": 1}}, (400, "invalid_questions")),
    ]:
        assert refusal(post(caller, route, bodies[route], queued=True, **changes)) == expected
    assert caller.read("/v1/jobs")["items"] == []


@pytest.mark.parametrize("queued", [False, True])
def test_the_webhook_of_lines_waits_for_every_rating_and_tells_of_a_correction(caller, receiver, queued):
    made = post(caller, "lines", {"rubric": PEOPLE, "text": "a\nb"}, queued=queued, webhook=receiver.url).json()
    waiting = caller.outcome({"url": f"/v1/lines/{made['id']}"})
    assert waiting["status"] == "pending_human"
    first, second = (line["evaluation"]["id"] for line in waiting["lines"])
    caller.rate(first, "polite", True)
    caller.rate(second, "polite", True)
    [event] = receiver.events(1)
    assert (event["type"], event["data"]["passed"]) == ("lines.completed", True)

    caller.rate(first, "polite", False)
    event = receiver.events(2)[1]
    assert (event["type"], [line["passed"] for line in event["data"]["lines"]]) == ("lines.corrected", [False, True])


def test_the_webhook_of_a_queued_run_is_sent_when_it_has_gone_on_after_the_review(caller, receiver, model):
    choose_by_input(model)
    body = {"flow": flow_for(caller, review=["hold"]), "inputs": "hold billing"}
    waiting = caller.outcome(post(caller, "flow-runs", body, queued=True, webhook=receiver.url).json())
    assert waiting["status"] == "pending_human"
    caller.rate(waiting["path"][0]["evaluation"]["id"], "outcome", "hold")
    [event] = receiver.events(1)
    assert (event["type"], event["data"]["id"]) == ("flow_run.completed", waiting["id"])
    assert path_taken(event["data"]) == ["check: hold", "route: billing", "agent"]


def test_another_worker_finishes_what_a_killed_one_began_and_knows_its_keys(tmp_path, model, outside):
    choose_by_input(model)
    release = threading.Event()
    with Serve(tmp_path, adjusted=True, **model.variables) as serve:
        key = serve.new_key()
        receiver = Receiver(outside, key.webhook_secret)
        try:
            with serve.caller(key) as caller:
                bodies = DIRECT | {"flow-runs": {"flow": flow_for(caller), "inputs": "hold billing"}}

                def queue_all(caller):
                    terms = {"queued": True, "webhook": receiver.url}
                    return [post(caller, route, body, key=route, **terms).json() for route, body in bodies.items()]

                def is_first_stage(request):
                    return "send" in str(request.body)

                model.requests.clear()
                model.before = lambda request: None if is_first_stage(request) or release.wait(120) else (500, {}, {})
                accepted = queue_all(caller)
            eventually(lambda: len(model.requests) >= 5, 60)
            serve.kill()
        finally:
            release.set()
        serve.start()
        events = receiver.events(4)
        with serve.caller(key) as caller:
            assert queue_all(caller) == accepted
    assert {each["type"] for each in events} == {f"{name}.completed" for name in EVENTS.values()}
    assert sum(map(is_first_stage, model.requests)) == 1
