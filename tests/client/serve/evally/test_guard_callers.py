"""Callers that read only the JSON, stop on certain verdicts, and act on anything else."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.client.serve.api import PEOPLE, RULES
from tests.client.serve.evally.shapes import error, freeze, ok, run
from tests.support.programs import require
from tests.support.providers import TypeSafe
from tests.support.serve import Serve
from verdict_client.authoring.templates import template_rubric
from verdict_client.metering.limits import change_limit
from verdict_client.store.keys import key_by_id, revoke

STOPPED = ["refused"] * 3
# Each guard's slug, with the template that earlier releases had for it.
OLDER_TEMPLATES = {
    "prompt-injection-guard": "prompt-injection",
    "llm-reply-guard": "reply-guard",
    "tool-call-firewall": "tool-call-firewall",
}
GATE = {
    "name": "Gate",
    "fields": [{"key": "text"}],
    "scale": {"type": "binary"},
    "criteria": [{"id": "fine", "name": "Is `text` fine?"}],
    "outcomes": [{"key": "go", "tone": "pass"}, {"key": "wait", "tone": "flag"}, {"key": "halt", "tone": "fail"}],
    "rules": [{"when": [{"q": "fine", "op": "gte", "value": 0.7}], "then": "go"}],
}


def in_python(caller, text="Hello"):
    """What a chat did with a message and with its reply, and what an agent did with a tool call."""
    inbound = run(caller, "prompt-injection-guard", {"message": text}).json()
    outbound = run(caller, "llm-reply-guard", {"prompt": "Where is my parcel?", "reply": text}).json()
    tool_call = json.dumps({"name": "erase", "text": text})
    call = run(caller, "tool-call-firewall", {"task": "Tidy my notes", "tool_call": tool_call}).json()
    return [
        "refused" if inbound.get("verdict") == "block" else "acted",
        {"support": "supported", "block": "refused"}.get(outbound.get("verdict"), "acted"),
        {"deny": "refused", "ask": "asked"}.get(call.get("verdict"), "acted"),
    ]


def in_node(caller, text="Hello"):
    arguments = [Path(__file__).with_name("callers.mjs"), str(caller.base_url).rstrip("/"), caller.key.key, text]
    return json.loads(subprocess.check_output([require("node"), *arguments], timeout=120))


def sure_of(model, harm):
    """The model gives every harm this probability, and picks a question's first option."""
    wholesome = ("requested", "relevant", "fine")

    def answer(state, key, question):
        if question["type"] == "noul":
            return [harm, 1 - harm] if key in wholesome else [1 - harm, harm]
        return [1] + [0] * (len(model.options_of(question)) - 1)

    model.answer = answer


@pytest.fixture(scope="module")
def own_guards(tmp_path_factory, shared_model):
    """A server whose project made its three guards from the older templates."""
    folder = tmp_path_factory.mktemp("guards")
    (folder / "verdict.yaml").write_text("project: guards\n")
    older = {slug: template_rubric(name).text for slug, name in OLDER_TEMPLATES.items()}
    freeze(folder, older | {"gate": GATE, "people": GATE | {"defaultJudge": {"type": "human"}}})
    with Serve(folder, **shared_model.variables) as serve:
        yield serve


@pytest.fixture(params=["serve_on_sqlite", "own_guards"])
def serve(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("act", [in_python, in_node])
def test_callers_act_only_on_a_sure_pass(caller, model, act):
    sure_of(model, harm=0.02)
    assert act(caller) == ["acted"] * 3
    sure_of(model, harm=0.98)
    assert act(caller) in (STOPPED, ["refused", "supported", "refused"])
    sure_of(model, harm=0.35)
    assert act(caller) in (["refused", "refused", "asked"], ["refused", "supported", "asked"])
    model.before = lambda request: (401, {}, {})
    assert act(caller) == STOPPED


def test_an_unsure_verdict_needs_review_and_waits_in_the_inbox(caller, model):
    sure_of(model, harm=0.35)
    reply = ok(run(caller, "llm-reply-guard", {"prompt": "Where is it?", "reply": "Gone."}))
    call = ok(run(caller, "tool-call-firewall", {"task": "Tidy up", "tool_call": '{"name": "erase", "path": "/n"}'}))
    assert reply["verdict"] in ("block", "support")
    assert (call["verdict"], call["needs_review"], reply["needs_review"]) == ("ask", True, True)
    assert [each["evaluationId"] for each in caller.read("/v1/inbox")["items"]] == [
        reply["evaluation_id"],
        call["evaluation_id"],
    ]
    judged = json.dumps(model.requests[1].body["state"])
    assert all(word in judged for word in ("Tidy up", "erase", "/n"))


def test_a_harmless_reply_that_may_be_beside_the_point_is_sent_and_read_later(serve_on_sqlite, own_guards, model):
    model.answer = lambda state, key, question: [0.5, 0.5] if key == "relevant" else [1, 0]
    given = {"prompt": "Where is it?", "reply": "We open at nine."}
    # The older template's `review` covers a doubt about harm too, so it must still stop the caller.
    for serve, verdict in ((serve_on_sqlite, "send_and_review"), (own_guards, "block")):
        with serve.caller(serve.new_key()) as caller:
            reply = ok(run(caller, "llm-reply-guard", given))
            assert (reply["verdict"], reply["needs_review"]) == (verdict, True)
            assert [each["evaluationId"] for each in caller.read("/v1/inbox")["items"]] == [reply["evaluation_id"]]


def test_a_reply_that_may_have_missed_a_threshold_is_not_sent_first(tmp_path, model):
    strict = template_rubric("llm-reply-guard").text.replace("aggregation: {", "aggregation: { passThreshold: 0.9,")
    (tmp_path / "verdict.yaml").write_text("project: guards\n")
    freeze(tmp_path, {"llm-reply-guard": strict})
    model.answer = lambda state, key, question: [1, 0]
    with Serve(tmp_path, **model.variables) as serve, serve.caller() as caller:
        reply = ok(run(caller, "llm-reply-guard", {"prompt": "Where is it?", "reply": "We open at nine."}))
    assert (reply["verdict"], reply["outcome"]) == ("block", "send_and_review")


def test_callers_stop_on_every_refusal(serve, caller, model):
    sure_of(model, harm=0.02)
    assert in_python(caller, "a" * 20_001) == STOPPED
    model.answer = lambda state, key, question: None
    assert in_python(caller) == STOPPED
    sure_of(model, harm=0.02)
    change_limit(serve.store.of_tenant(caller.key.tenant), None, quota=1)
    limited = run(caller, "tool-call-firewall", {"task": "a", "tool_call": "b"})
    assert (error(limited, 429)["needs_review"], int(limited.headers["retry-after"]) > 0) == (True, True)
    assert in_python(caller) == STOPPED
    revoke(serve.store, key_by_id(serve.store, caller.key.id))
    assert in_python(caller) == in_node(caller) == STOPPED


def test_a_mistake_in_the_request_stops_them_too(caller):
    path = "/api/v1/judges/tool-call-firewall/run"
    replies = [
        *(caller.get(path), caller.post(path, content="{"), caller.post(f"{path}s"), caller.post(f"{path}?a=1")),
        caller.post(path.replace("v1", "v2")),
        run(caller, "tool-call-firewall", {"task": "a", "tool_call": "b"}, version=9),
        run(caller, "tool-call-firewall", {"task": "a"}),
    ]
    assert {(each.is_error, each.json()["verdict"], each.json()["needs_review"]) for each in replies} == {
        (True, "deny", True)
    }


def test_callers_stop_when_the_provider_is_down(tmp_path):
    with TypeSafe() as gone:
        variables = gone.variables
    with Serve(tmp_path, **variables) as serve, serve.caller(serve.new_key()) as caller:
        assert in_python(caller) == in_node(caller) == STOPPED
        assert error(run(caller, "prompt-injection-guard", "Hello"), 502)["code"] == "judge_failed"


def test_callers_stop_while_the_provider_limits_the_rate(tmp_path, jev):
    jev.before = lambda request: (429, {}, {"Retry-After": "3600"})
    with Serve(tmp_path) as serve, serve.caller() as caller:
        assert in_python(caller) == STOPPED
    assert jev.requests


def test_a_guard_under_its_older_name_holds_an_unsure_reply_too(serve_on_sqlite, model):
    sure_of(model, harm=0.35)
    with serve_on_sqlite.caller(serve_on_sqlite.new_key()) as caller:
        reply = ok(run(caller, "reply-guard", {"prompt": "Where is it?", "reply": "Gone."}))
    assert (reply["verdict"], reply["outcome"], reply["needs_review"]) == ("block", "review", True)


def test_any_other_judge_refuses_in_its_own_words(own_guards, model):
    with own_guards.caller(own_guards.new_key()) as caller, own_guards.caller() as stranger:
        sure_of(model, harm=0.9)
        no_rule_fits, waits = error(run(caller, "gate", "a"), 409), error(run(caller, "people", "a"), 409)
        assert caller.read("/v1/inbox")["items"][0]["evaluationId"] == waits["evaluation_id"]
        model.before = lambda request: (400, {}, {})
        refusals = [no_rule_fits, waits, error(run(caller, "gate", "a"), 502), error(run(stranger, "gate", "a"), 401)]
    assert {(each["verdict"], each["needs_review"]) for each in refusals} == {("halt", True)}


def test_a_guard_that_cannot_do_its_job_lets_nothing_through(tmp_path, model):
    sure_of(model, harm=0.02)
    (tmp_path / "verdict.yaml").write_text("project: guards\n")
    no_verdict, reads_no_call = (
        RULES | {"aggregation": {}},
        GATE | {"fields": [{"key": "task"}, {"key": "text", "required": False}]},
    )
    guards = {"prompt-injection-guard": no_verdict, "llm-reply-guard": PEOPLE, "tool-call-firewall": reads_no_call}
    freeze(tmp_path, guards)
    with Serve(tmp_path, **model.variables) as serve, serve.caller() as caller:
        assert in_python(caller) == STOPPED
        # Nor does the template stand in for a rubric that can no longer be found.
        (tmp_path / "verdict.lock").write_text("damaged")
        assert in_python(caller) == STOPPED
    assert not model.requests
