"""`lines`, `rank` and `decide` over REST."""

import pytest

from tests.client.serve.api import DIRECT, RULES, on_both_stores, refusal, rubric_of

ELSEWHERE = rubric_of("Elsewhere", polite={"type": "decision", "apiKeyEnv": "SOME_OTHER_KEY"})


def ask(caller, route, **changes):
    return caller.post(f"/v1/{route}", json=DIRECT[route] | changes)


def test_lines_are_judged_and_kept_for_the_tenant(caller):
    rubric = RULES | {"fields": [{"key": "order"}, {"key": "reply"}]}
    result = ask(caller, "lines", rubric=rubric, text="Sorry. No.\n\nSorry!", by="sentence", fixed={"order": "refund"})
    judged = result.json()["lines"]

    assert [(each["line"], each["passed"]) for each in judged] == [(1, True), (1, False), (3, True)]
    assert caller.read("/v1/evaluations")["items"] == [each["evaluation"] for each in reversed(judged)]


def test_items_are_ranked(caller, model):
    model.answer = lambda state, key, question: [float(level == state["items"][key]["n"]) for level in range(5)]
    result = ask(caller, "rank", items=[{"n": 1}, {"n": 4}, {"n": 2}], topK=2, question="Is it big?").json()
    assert [(each["index"], each["level"]) for each in result["ranking"]] == [(1, "exact"), (2, "partial")]


@on_both_stores
def test_decisions_are_logged_failures_too_and_paged_for_their_tenant_alone(serve, caller, model):
    model.answer = lambda state, key, question: {"type": "refusal"} if state == "b" else [0.25, 0.75]
    made = [ask(caller, "decide", state=state).json() for state in ("a\x00", "b", {"type": "file", "path": "a.txt"})]
    first = caller.read("/v1/decisions", limit=2)
    rest = caller.read("/v1/decisions", limit=2, cursor=first["next"])

    assert [each["answers"]["late"]["answer"] for each in made] == [True, None, True]
    assert [each["id"] for each in first["items"] + rest["items"]] == [each["id"] for each in reversed(made)]
    assert (rest["next"], caller.read(f"/v1/decisions/{made[1]['id']}")) == (None, made[1])
    assert model.requests[2].body["state"] == {"type": "file", "path": "a.txt"}
    with serve.caller(serve.new_key()) as other, serve.caller() as stranger:
        assert other.read("/v1/decisions")["items"] == []
        for decision_id in (made[0]["id"], "ev_1", "dec_%00"):
            assert refusal(other.get(f"/v1/decisions/{decision_id}")) == (404, "decision_not_found")
        assert {ask(stranger, route).status_code for route in DIRECT} == {401}


@pytest.mark.parametrize(
    ("route", "changes", "expected"),
    [
        ("lines", {"async": "yes"}, (400, "invalid_request")),
        ("lines", {"text": {"type": "file", "path": "reply.json"}}, (400, "invalid_request")),
        ("lines", {"field": "none"}, (400, "invalid_fields")),
        ("lines", {"text": "a\n" * 2001}, (413, "too_large")),
        ("lines", {"rubric": ELSEWHERE}, (403, "endpoint_not_allowed")),
        ("rank", {"top_k": 1}, (400, "invalid_request")),
        ("rank", {"items": ["a"] * 2001}, (413, "too_large")),
        ("rank", {"model": "local"}, (400, "model_cannot_rank")),
        ("decide", {"apiKeyEnv": "SOME_OTHER_KEY"}, (400, "invalid_request")),
        ("decide", {"model": "local:./model"}, (403, "folder_not_allowed")),
        ("decide", {"questions": {"a": 1, "b": {}}}, (400, "invalid_questions")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_refused_with_nothing_asked_or_kept(caller, model, route, changes, expected):
    assert refusal(ask(caller, route, **changes)) == expected
    assert model.requests == caller.read("/v1/evaluations")["items"] == caller.read("/v1/decisions")["items"] == []


def test_a_store_that_cannot_be_written_costs_no_answer(serve, caller, model):
    with serve.store.of_tenant(caller.key.tenant).connect() as connection:
        for table in ("evaluations", "decisions"):
            connection.execute(
                f"CREATE TRIGGER no_{table} BEFORE INSERT ON {table} BEGIN SELECT RAISE(FAIL, 'full'); END"
            )
    judged, decision = ask(caller, "lines").json(), ask(caller, "decide").json()

    assert (judged["lines"][0]["evaluation"]["status"], judged["kept"]) == ("completed", False)
    assert (decision["status"], decision["logged"]) == ("completed", False)
