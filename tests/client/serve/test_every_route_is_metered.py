"""Walks every route and MCP tool. One that is added must be listed here, with the judgments that it makes."""

import re
from typing import NamedTuple

import pytest

from tests.client.flows.samples import deciding
from tests.client.mcp.agent import connected, http
from tests.client.mcp.samples import asking_a_model, cases
from tests.client.serve.api import LATE, MODEL, set_limit, usage
from tests.client.serve.evally.shapes import SPEC
from verdict_client.serve.app import create_app
from verdict_client.serve.request import Service

MCP_ROUTES = ["/mcp", "/api/mcp"]
SWAPPED = "Sort this ticket into billing or bug, and reply with that one word."
FLOW = "flows/research-desk"
GUARD = deciding("allow", "block")


class Call(NamedTuple):
    route: str
    body: dict
    judgments: int = 0


def posts(guard_id):
    stage = {"rubric": guard_id, "routes": {"allow": "agent", "block": "drop"}}
    stages = {"first": stage | {"routes": {"allow": "second", "block": "second"}}, "second": stage}
    flow = {"name": "Twice", "entries": {"in": "first"}, "stages": stages}
    may_be_queued = [
        Call("/v1/evaluations", {"rubric": MODEL, "inputs": "a"}, 1),
        Call("/v1/batches", {"rubric": MODEL, "subjects": {"a": "a", "b": "b"}}, 2),
        Call("/v1/lines", {"rubric": MODEL, "text": "a\nb\nc"}, 3),
        Call("/v1/rank", {"query": "lamps", "items": ["a"] * 21}, 2),
        Call("/v1/decide", {"state": "a", "questions": LATE | {"again": LATE["late"]}}, 1),
        Call("/v1/flow-runs", {"flow": flow, "inputs": "a"}, 2),
    ]
    return [
        *may_be_queued,
        *(call._replace(body=call.body | {"async": True}) for call in may_be_queued),
        Call("/v1/evaluations/{evaluation_id}/shadow", {"rubric": MODEL, "inputs": "a"}, 1),
        Call("/v1/evaluations/{evaluation_id}/ratings", {"criterion": "pick", "label": "allow", "rater": "ada"}),
        Call("/v1/evaluations/{evaluation_id}/reaggregations", {"rubric": GUARD}),
        Call("/v1/preflight", {"rubric": MODEL}),
        Call("/api/v1/judges/{slug}/run", {"input": {"message": "a"}}, 1),
        Call("/api/v1/judges/{slug}/lines", {"lines": ["a", "b"]}, 2),
        Call("/api/v1/judges/test", {"spec": SPEC, "input": {"note": "Left at the door. It is wet."}}, 1),
        Call("/api/v1/judges/check", {"spec": SPEC}),
        Call("/api/v1/judges/check", {"spec": SPEC, "semantic": True}, len(SPEC["questions"])),
        Call("/api/v1/flows/{slug}/run", {"entry": "intake", "input": {"title": "a", "text": "b"}}, 2),
        Call("/api/v1/rank", {"query": "lamps", "items": ["a"] * 41}, 3),
        Call("/api/v1/decide", {"state": "a", "questions": LATE}, 1),
        Call("/api/v1/swap", {"prompt": SWAPPED}, 2),
        Call("/api/judge", {"output": "a", "context": "b", "question": "c"}, 1),
    ]


def tool_calls():
    labelled = cases("kind", {"a": "yes", "b": "no"})
    return [
        Call("run_rubric", {"rubric": MODEL, "inputs": "a"}, 1),
        Call("check_against_humans", {"rubric": asking_a_model(), "cases": labelled}, 2),
        Call("diff", {"base": asking_a_model(), "head": asking_a_model(), "cases": labelled}, 4),
        Call("swap", {"prompt": SWAPPED}, 2),
        Call("find_rubrics", {}),
        Call("read_rubric", {"rubric": "reply"}),
        Call("validate_rubric", {"rubric": MODEL}),
        Call("rubric_schema", {}),
        Call("calibration_report", {"rubric": MODEL}),
        Call("list_environments", {}),
        Call("read_environment", {"environment": "prod"}),
        Call("read_history", {}),
    ]


def routes(*, reading):
    """The paths that take GET, or those that take anything else."""
    return {
        re.sub(r":\w+}", "}", route.path)
        for route in create_app(Service(None, None)).routes
        if ("GET" in route.methods if reading else route.methods - {"GET", "OPTIONS"} or not route.methods)
    }


@pytest.fixture
def walk(serve, caller, model):
    """Holds a call to its figures. `send` returns whether the quota refused it."""

    def last_option(state, key, question):  # with which `swap` goes on to rank templates
        return [0] * (len(model.options_of(question)) - 1) + [1]

    model.answer = last_option

    def check(call, send):
        before, needed = usage(serve, caller.key).total, call.judgments
        model.requests.clear()
        for left in {0, max(needed - 1, 0)}:
            set_limit(serve, caller.key, quota=before.judgments + left)
            assert (send(call), model.requests) == (needed > 0, []), call
        set_limit(serve, caller.key, quota=before.judgments + needed)
        assert not send(call), call
        after = usage(serve, caller.key)
        assert after.total.judgments - before.judgments == call.judgments, call
        assert after.total.calls - before.calls == len(model.requests) >= bool(call.judgments), call
        assert after.limits[0].reserved == 0, call

    return check


def test_no_route_asks_a_judge_beyond_the_quota(serve, caller, model, walk):
    evaluation = caller.evaluate(GUARD, "a")
    names = {"evaluation_id": evaluation["id"], "rubric": "reply", "slug": "prompt-injection-guard", "number": "1"}

    def path_of(route):
        return re.sub(r"{(\w+)}", lambda name: names.get(name[1], "unknown"), route.replace("flows/{slug}", FLOW))

    def send(call):
        reply = caller.post(path_of(call.route), json=call.body)
        if reply.status_code == 429:
            return int(reply.headers["Retry-After"]) > 0
        assert reply.is_success, (call, reply.text)
        if reply.status_code == 202:
            caller.outcome(reply.json())
        return False

    calls = posts(evaluation["versionId"])
    assert routes(reading=False) == {call.route for call in calls} | set(MCP_ROUTES)
    for call in calls:
        walk(call, send)

    set_limit(serve, caller.key, quota=0)
    model.requests.clear()
    assert {caller.get(path_of(route)).status_code for route in routes(reading=True)} <= {200, 404}
    assert model.requests == []


@pytest.mark.parametrize("route", MCP_ROUTES)
def test_no_tool_asks_a_judge_beyond_the_quota(serve, caller, walk, route):
    with connected(http(serve, caller.key, route)) as agent:

        def send(call):
            text = agent.start(call.route, **call.body).result().content[0].text
            assert not text.startswith(("invalid", "server_fault")), (call, text)
            return text.startswith("quota_exceeded")

        calls = tool_calls()
        assert set(agent.tools()) == {call.route for call in calls}
        for call in calls:
            walk(call, send)
