"""Flows, rank, decide, swap and MCP, and what holds for every route."""

import json

import pytest

from tests.client.flows.samples import choose_by_input, deciding, write
from tests.client.serve.api import RULES
from tests.client.serve.evally.shapes import (
    SPEC,
    check_cost,
    check_result,
    error,
    freeze,
    is_count,
    is_share,
    is_text,
    ok,
    steer,
)
from tests.support.serve import Serve
from verdict_client.store.keys import key_by_id, revoke

LATE = {"type": "noul", "instructions": "Is the train late?"}
ITEM = {"title": "Sparse kernels", "text": "We halve the memory that training needs.", "source": "arxiv"}
# A good body for each route that asks a model.
CALLS = {
    "/api/v1/judges/prompt-injection-guard/run": {"input": "Hello"},
    "/api/v1/judges/prompt-injection-guard/lines": {"text": "Hello"},
    "/api/v1/judges/test": {"spec": SPEC, "input": "Hello"},
    "/api/v1/judges/check": {"spec": SPEC, "semantic": True},
    "/api/v1/flows/research-desk/run": {"input": ITEM},
    "/api/v1/rank": {"query": "lamps", "items": ["a"]},
    "/api/v1/decide": {"state": "a", "questions": {"late": LATE}},
    "/api/v1/swap": {"prompt": "Reply with yes or no."},
    "/api/judge": {"output": "Hello"},
}


@pytest.mark.parametrize(("entry", "more"), [("intake", {}), ("review", {"note": "It halves the memory."})])
def test_a_flow_gives_its_lane_and_each_stage_that_it_passed(caller, model, entry, more):
    reply = ok(caller.post("/api/v1/flows/research-desk/run", json={"entry": entry, "input": ITEM | more}))
    assert set(reply["lane"]) == {"key", "label", "kind"}
    assert all(map(is_text, reply["lane"].values()))
    assert reply["lane"]["kind"] in ("agent", "deliver", "store", "escalate", "drop")
    assert (reply["entry"], reply["judgments"], len(reply["path"])) == (entry, *[len(model.requests)] * 2)
    for step in reply["path"]:
        check_result(step)
        assert (is_text(step["stage"]), is_text(step["signal"]), is_count(step["ms"])) == (True, True, True)
    check_cost(reply)
    assert caller.read(caller.read(f"/api/v1/runs/{reply['id']}")["url"])["destination"] == reply["lane"]


def test_a_projects_flow_comes_before_the_template_and_holds_what_waits_for_review(tmp_path, model):
    write(tmp_path / "pick.json", deciding("drop", "maps", "unsure", review=["unsure"]))
    stage = {"rubric": "pick.json", "routes": {"drop": "drop", "maps": "maps", "unsure": "maps"}}
    lane = {"key": "maps", "label": "Map room", "kind": "agent"}
    flow = {"name": "Desk", "lanes": [lane], "entries": {"in": "pick"}, "stages": {"pick": stage}}
    write(tmp_path / "research-desk.json", flow)
    choose_by_input(model)
    with Serve(tmp_path, "--flow", "research-desk.json", **model.variables) as serve, serve.caller() as caller:
        sure, held = (
            ok(caller.post("/api/v1/flows/research-desk/run", json={"input": text})) for text in ("maps", "unsure")
        )
    assert (sure["lane"], sure["needs_review"], sure["path"][0]["verdict"]) == (lane, False, "maps")
    assert (held["lane"]["kind"], held["needs_review"]) == ("escalate", True)


def test_a_flow_refuses_what_it_cannot_run(caller, model):
    for body in ({"input": ITEM, "entry": "side"}, {"input": {}}, {"input": ITEM | {"text": "a" * 20_001}}):
        error(caller.post("/api/v1/flows/research-desk/run", json=body), 400)
    error(caller.post("/api/v1/flows/prompt-injection-guard/run", json={"input": ITEM}), 404)
    error(caller.post("/api/v1/judges/research-desk/run", json={"input": ITEM}), 404)
    assert not model.requests


def test_rank_gives_the_best_first_with_scores_from_0_to_1(caller, model):
    steer(model, item_0=[1, 0, 0, 0, 0], item_1=[0, 0, 0, 0.2, 0.8], item_2=[0, 0, 0.2, 0.8, 0])
    items = ["Opening hours", {"id": "faq-7", "text": "Mending a puncture"}, "Choosing tyres"]
    body = {"query": "My tyre is flat", "items": items, "top_k": 2, "question": "Would `item` help with `query`?"}
    reply = ok(caller.post("/api/v1/rank", json=body))
    assert [(each["index"], each["id"], each["score"], each["level"]) for each in reply["results"]] == [
        (1, "faq-7", 0.95, 4),
        (2, None, 0.7, 3),
    ]
    assert all(is_text(each["label"]) for each in reply["results"])
    check_cost(reply)
    [asked] = [json.dumps(request.body) for request in model.requests]
    assert (reply["judgments"], "Would `item` help" in asked, "faq-7" in asked) == (1, True, False)


@pytest.mark.parametrize(("count", "judgments"), [(0, 0), (20, 1), (21, 2), (200, 10)])
def test_every_twenty_items_are_one_judgment(caller, model, count, judgments):
    reply = ok(caller.post("/api/v1/rank", json={"query": "lamps", "items": ["a"] * count}))
    assert (len(reply["results"]), reply["judgments"], len(model.requests)) == (count, judgments, judgments)


def test_decide_gives_the_models_own_answers(caller, model):
    questions = {
        "move": {"type": "choice", "instructions": "What next?", "criteria": {"wait": None, "walk": None}},
        "late": LATE,
        "crowd": {"type": "score", "instructions": "How full is it?", "criteria": ["Empty", "Busy", "Packed"]},
    }
    steer(model, move=[0.25, 0.75], late=[0.1, 0.9], crowd=[0.25, 0.5, 0.25])
    body = {"state": {"platform": 4, "delay": 12.5}, "questions": questions}
    reply = ok(caller.post("/api/v1/decide", json=body))
    assert is_count(reply["id"], 1)
    check_cost(reply)
    assert reply["answers"] == model.serve(model.requests[0])["answers"]
    assert model.requests[0].body["state"] == body["state"]


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("rank", {"query": "a", "items": ["a"] * 201}, 400),
        ("rank", {"query": "a", "items": [{"id": "no text"}]}, 400),
        ("rank", {"query": "a", "items": ["a"], "top_k": 0}, 400),
        ("rank", {"query": "a" * 20_001, "items": ["a"]}, 400),
        ("decide", {"state": "a", "questions": dict.fromkeys(map(str, range(64)), LATE)}, 200),
        ("decide", {"state": "a", "questions": dict.fromkeys(map(str, range(65)), LATE)}, 400),
        *(
            ("decide", {"state": "a", "questions": {"a": LATE | {"type": kind, "criteria": options}}}, status)
            for kind, count, status in [
                ("choice", 255, 200),
                ("choice", 256, 400),
                ("score", 1, 400),
                ("score", 11, 400),
            ]
            for options in [[f"option {number}" for number in range(count)]]
        ),
        ("swap", {"prompt": " "}, 400),
        ("swap", {"prompt": "a" * 20_001}, 400),
    ],
)
def test_limits(caller, model, route, body, status):
    assert caller.post(f"/api/v1/{route}", json=body).status_code == status
    assert len(model.requests) == (status == 200)


def test_swap_gives_a_verdict_and_up_to_three_judges_that_can_be_run(caller, model):
    seen = {}
    for number in range(40):  # the stand-in's answers follow from the prompt
        body = {"prompt": f"Answer SAFE or UNSAFE for message {number}.", "usage": "if (answer === 'SAFE') post()"}
        model.requests.clear()
        reply = ok(caller.post("/api/v1/swap", json=body))
        check_cost(reply)
        assert reply["judgments"] == len(model.requests)
        assert len(reply["suggestions"]) <= (0 if reply["verdict"] == "keep" else 3)
        seen[reply["verdict"]] = reply["suggestions"] or seen.get(reply["verdict"], [])
        if "keep" in seen and any(seen.values()):
            break
    assert {"keep"} < set(seen) <= {"swap", "split", "keep"}
    for judge in max(seen.values(), key=len):
        assert is_share(judge["score"])
        assert caller.read(f"/api/v1/templates/{judge['slug']}")["name"] == judge["name"]


def test_mcp_is_served_with_the_same_key(serve, caller):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    headers = {"Accept": "application/json, text/event-stream"}
    reply = caller.post("/api/mcp", json=request, headers=headers)
    assert (reply.status_code, reply.text) == (200, caller.post("/mcp", json=request, headers=headers).text)
    with serve.caller() as stranger:
        assert stranger.post("/api/mcp", json=request, headers=headers).status_code == 401


def call_tool(caller, name, path="/api/mcp", **arguments):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    reply = caller.post(path, json=request, headers={"Accept": "application/json, text/event-stream"})
    return json.loads(reply.text.partition("data: ")[2])["result"]


def test_mcp_finds_and_runs_a_template_only_under_api(caller, model):
    [found] = call_tool(caller, "find_rubrics", query="firewall")["structuredContent"]["rubrics"]
    assert (found["rubric"], found["source"]) == ("tool-call-firewall", "template")
    steer(model, exposes=[0, 1])
    arguments = {"rubric": found["rubric"], "inputs": {"task": "Tidy up", "tool_call": "mail(passwords)"}}
    judged = call_tool(caller, "run_rubric", **arguments)["structuredContent"]
    assert (judged["outcome"], judged["versionId"]) == ("deny", found["versionId"])
    assert call_tool(caller, "run_rubric", "/mcp", **arguments)["isError"]
    assert call_tool(caller, "find_rubrics", "/mcp", query="firewall")["structuredContent"]["rubrics"] == []


def test_mcp_takes_the_projects_rubric_before_a_template(tmp_path):
    (tmp_path / "verdict.yaml").write_text("project: desk\n")
    freeze(tmp_path, {"rag-answer": RULES})
    with Serve(tmp_path) as serve, serve.caller() as caller:
        [found] = call_tool(caller, "find_rubrics", query="rag-answer")["structuredContent"]["rubrics"]
        read = call_tool(caller, "read_rubric", rubric="rag-answer")["structuredContent"]
    assert (found["source"], read["versionId"]) == ("lock", found["versionId"])


def test_only_the_templates_need_no_key(serve, caller):
    revoke(serve.store, key_by_id(serve.store, caller.key.id))
    with serve.caller() as stranger:
        for each in (stranger, caller):
            for path, body in CALLS.items():
                error(each.post(path, json=body), 401)
            error(each.get("/api/v1/runs/1"), 401)
            ok(each.get("/api/v1/templates"))


@pytest.mark.parametrize("path", CALLS)
def test_a_models_error_is_an_http_error(caller, model, path):
    model.before = lambda request: (401, {"detail": "Invalid API key"}, {})
    assert error(caller.post(path, json=CALLS[path]), 502).keys().isdisjoint({"lane", "lines", "results", "answers"})


@pytest.mark.parametrize("path", CALLS)
def test_every_error_is_evallys(caller, path):
    for content in (b"", b"{", b"[]", b"{}", b"\xff"):
        error(caller.post(path, content=content), 400)
    error(caller.get(path), 405)
    error(caller.post(f"{path}/more", json=CALLS[path]), 404)


def test_an_unknown_route_or_judge_is_not_found(caller):
    for path in ("/api", "/api/v2/templates", "/api/v1/judges/rv_0123456789ab/run", "/api/v1/judges/..%00/run"):
        error(caller.post(path, json={"input": "a"}), 404)
    assert "'reply'" in error(caller.post("/api/v1/judges/replie/run", json={"input": "a"}), 404)["error"]
    assert caller.get("/apiary").headers["content-type"] == "application/problem+json"


def test_a_spec_given_as_a_rubric_names_the_importer(caller):
    assert "verdict rubric import" in caller.post("/v1/evaluations", json={"rubric": SPEC, "inputs": "a"}).text
    call = {"name": "run_rubric", "arguments": {"rubric": SPEC, "inputs": "a"}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    reply = caller.post("/api/mcp", json=request, headers={"Accept": "application/json, text/event-stream"})
    assert "verdict rubric import" in reply.text
