"""Bad requests get a clear refusal, and the OpenAPI document is true."""

import http.client
import json
import re

import jsonschema
import pytest

from tests.client.engine.outcomes.guard_rubric import deciding
from tests.client.serve.api import DIRECT, PEOPLE, RULES, on_both_stores, order, refusal
from verdict_client.gateway.context import MAX_BODY_BYTES


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        (b"", "invalid_request", "empty"),
        (b"{", "invalid_request", "truncated"),
        (b"\xff", "invalid_request", "UTF-8"),
        (b'{"rubric": "reply", "inputs": "\\ud800"}', "invalid_request", "surrogate"),
        (b'{"rubric": "reply", "inputs": {"a": ' + b"[" * 50_000, "invalid_request", "recursion"),
        ({"rubric": "reply"}, "invalid_request", "`inputs`"),
        ({"rubric": "reply", "inputs": "a", "asynch": True}, "invalid_request", "`asynch`"),
        ({"rubric": "reply", "inputs": "a", "async": "true"}, "invalid_request", "$.async"),
        ({"rubric": "reply", "inputs": []}, "invalid_input", "nothing to judge"),
        ({"rubric": "reply", "inputs": [], "async": True}, "invalid_input", "nothing to judge"),
        ({"rubric": "reply", "inputs": {"type": "text"}, "async": True}, "invalid_input", "`text`"),
        ({"rubric": "reply", "inputs": "a", "webhook": "hooks"}, "invalid_webhook", "http://"),
        ({"rubric": "reply", "inputs": "a", "webhook": ""}, "invalid_webhook", "http://"),
        ({"rubric": RULES | {"critera": []}, "inputs": "a"}, "invalid_rubric", "critera"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_body_is_refused_and_leaves_nothing(caller, body, code, words):
    reply = caller.post("/v1/evaluations", content=body if isinstance(body, bytes) else json.dumps(body))

    assert refusal(reply) == (400, code)
    assert words in reply.text
    assert caller.read("/v1/evaluations")["items"] == caller.read("/v1/evaluations", job="open")["items"] == []


@on_both_stores
def test_a_bad_path_or_parameter_is_refused(caller):
    expected = {
        "/v1/evaluations?limit=0": (400, "invalid_request"),
        "/v1/evaluations?limit=1001": (400, "invalid_request"),
        "/v1/evaluations?cursor=x": (400, "invalid_request"),
        "/v1/evaluations?job=x": (400, "invalid_request"),
        "/v1/evaluations?rubric=%00": (404, "rubric_not_found"),
        "/v1/evaluations/ev_%00": (404, "evaluation_not_found"),
        "/v1/batches/batch_1": (404, "batch_not_found"),
        "/v1/rubrics/reply/calibration?limit=0": (400, "invalid_request"),
        "/v1/rubrics/reply/calibration?target=nan": (400, "invalid_request"),
        "/v1/rubrics/verdict.lock/calibration": (404, "rubric_not_found"),
        "/v1/nothing": (404, "route_not_found"),
        "/v1/batches": (405, "method_not_allowed"),
    }
    assert {path: refusal(caller.get(path)) for path in expected} == expected


def test_a_body_that_is_declared_too_large_is_refused_unread(caller):
    connection = http.client.HTTPConnection(caller.base_url.host, caller.base_url.port, timeout=30)
    headers = {"Authorization": caller.headers["Authorization"], "Content-Length": MAX_BODY_BYTES + 1}
    connection.request("POST", "/v1/evaluations", headers=headers)
    reply = connection.getresponse()
    assert (reply.status, json.load(reply)["code"]) == (413, "too_large")
    connection.close()


def test_a_body_that_turns_out_too_large_is_refused(caller):
    chunks = (b" " * 1_000_000 for _ in range(MAX_BODY_BYTES // 1_000_000 + 1))
    assert refusal(caller.post("/v1/evaluations", content=chunks)) == (413, "too_large")


@pytest.mark.parametrize(("count", "shared", "status"), [(1, 1, 400), (201, 1, 400), (200, 400_000, 413)])
def test_a_batch_has_limits(caller, count, shared, status):
    body = {"rubric": "reply", "subjects": dict.fromkeys(map(str, range(count)), "a"), "inputs": "a" * shared}
    assert refusal(caller.post("/v1/batches", json=body))[0] == status


def test_every_route_replies_as_the_openapi_document_says(serve, caller, receiver):
    with serve.caller() as stranger:
        document = stranger.read("/openapi.json")
        unsigned = order(stranger)
    waiting = order(caller, PEOPLE, queued=True, webhook=receiver.url)
    one = caller.outcome(waiting.json())["id"]
    batch = caller.post("/v1/batches", json={"rubric": "reply", "subjects": {"a": "a", "b": "b"}})
    rating = {"criterion": "polite", "label": "yes", "rater": "ada"}
    held = caller.evaluate(RULES | deciding(fallback="hold"), "a")
    stage = {"rubric": held["versionId"], "routes": {"send": "deliver", "hold": "escalate", "block": "drop"}}
    flow = {"name": "Guard", "entries": {"in": "guard"}, "stages": {"guard": stage}}
    routed = caller.post("/v1/flow-runs", json={"flow": flow, "inputs": "a"})
    direct = {route: caller.post(f"/v1/{route}", json=body) for route, body in DIRECT.items()}
    queued = [caller.post(f"/v1/{route}", json=body | {"async": True}) for route, body in DIRECT.items()]
    replies = [
        *(*queued, caller.get("/v1/jobs"), *(caller.get(each.headers["location"]) for each in queued)),
        *(routed, caller.get(f"/v1/flow-runs/{routed.json()['id']}"), caller.get("/v1/flows")),
        *(*direct.values(), caller.get("/v1/decisions"), caller.get(f"/v1/decisions/{direct['decide'].json()['id']}")),
        caller.post(f"/v1/evaluations/{held['id']}/ratings", json=rating | {"criterion": "outcome", "label": "send"}),
        caller.get("/v1/reviews"),
        *(unsigned, waiting, batch, order(caller), order(caller, inputs=1), caller.get(batch.headers["location"])),
        *map(caller.get, ["/healthz", "/v1/evaluations", f"/v1/evaluations/{one}", "/v1/inbox", f"/v1/inbox/{one}"]),
        *map(caller.get, ["/v1/rubrics", "/v1/rubrics/reply/calibration", "/v1/inbox?limit=0", "/v1/batches/none"]),
        caller.post(f"/v1/evaluations/{one}/ratings", json=rating),
        caller.post(f"/v1/evaluations/{one}/reaggregations", json={"rubric": PEOPLE}),
        caller.post(f"/v1/evaluations/{one}/shadow", json={"rubric": RULES, "inputs": "Sorry"}),
        caller.post("/v1/preflight", json={"rubric": RULES}),
    ]
    for each in queued:
        caller.outcome(each.json())
        replies.append(caller.get(each.headers["location"]))

    def check(body, described, media_type):
        schema = described["content"][media_type]["schema"] | {"components": document["components"]}
        jsonschema.Draft202012Validator(schema).validate(body)

    seen = set()
    for reply in replies:
        [path] = [each for each in document["paths"] if re.fullmatch(re.sub("{.*?}", "[^/]+", each), reply.url.path)]
        operation = document["paths"][path][reply.request.method.lower()]
        check(reply.json(), operation["responses"][str(reply.status_code)], reply.headers["content-type"])
        seen.add(operation["operationId"])
    assert len(seen) == sum(map(len, document["paths"].values()))
    check(receiver.events(1)[0], document["webhooks"]["evaluation"]["post"]["requestBody"], "application/json")


def test_a_repeated_key_is_refused_so_that_no_subject_is_lost(caller):
    reply = caller.post("/v1/batches", content='{"rubric": "reply", "subjects": {"a": "1", "b": "2", "a": "3"}}')
    assert refusal(reply) == (400, "invalid_request")
    assert "'a' more than once" in reply.json()["detail"]


def test_a_misspelt_filter_is_refused(caller):
    reply = caller.get("/v1/evaluations", params={"rubrc": "reply"})
    assert refusal(reply) == (400, "invalid_request")
    assert "rubric, job, limit, cursor" in reply.json()["detail"]


def test_the_number_of_inputs_is_limited(caller):
    assert order(caller, inputs=["Sorry"] * 1000).status_code == 201
    assert refusal(order(caller, inputs=["Sorry"] * 1001, queued=True)) == (413, "too_large")


def test_a_posted_rubrics_problems_have_paths_and_no_lines(caller):
    (problem,) = order(caller, RULES | {"colour": "red"}).json()["problems"]
    assert ("colour" in str(problem), "line" in problem) == (True, False)
