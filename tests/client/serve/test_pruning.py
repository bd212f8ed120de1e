"""`verdict prune` beside a running server."""

import threading
from datetime import timedelta

from tests.client.flows.samples import choose_by_input, deciding
from tests.client.serve.api import RULES, on_both_stores, order
from tests.client.serve.test_flows import one_stage
from tests.support.waiting import eventually
from verdict_client.pruning.plan import plan_prune
from verdict_client.store import webhooks

JUDGMENTS = "SELECT sum(judgments) FROM usage_days"
EMPTIED = ("evaluations", "batches", "flow_runs", "results", "decisions", "jobs", "receipts", "job_parts")


def prune(verdict, serve, caller, options=""):
    command = f"prune --older-than 0s --yes --tenant {caller.key.tenant} {options} --store"
    [counts] = verdict.json(command, serve.place)["tenants"]
    return counts


def select(serve, caller, query):
    with serve.store.of_tenant(caller.key.tenant).connect() as connection:
        return list(connection.execute(query))


@on_both_stores
def test_every_kind_goes_with_its_job_and_receipt_and_usage_stays(verdict, serve, caller, model):
    choose_by_input(model)
    guard = caller.evaluate(deciding("allow", "block"), "hi")["versionId"]
    question = {"kind": {"type": "noul", "instructions": "Is it kind?"}}
    bodies = {
        "evaluations": {"rubric": RULES, "inputs": "Sorry"},
        "batches": {"rubric": RULES, "subjects": {"a": "Sorry", "b": "No"}},
        "flow-runs": {"flow": one_stage(guard), "inputs": "block"},
        "lines": {"rubric": RULES, "text": "Sorry\nNo"},
        "rank": {"query": "refunds", "items": ["one", "two"]},
        "decide": {"state": "hi", "questions": question},
    }
    accepted = [
        caller.post(f"/v1/{route}", json=body | {"async": True}, headers={"Idempotency-Key": route}).json()
        for route, body in bodies.items()
    ]
    for each in accepted:
        caller.outcome(each)
    with serve.caller(serve.new_key()) as other:
        others = other.evaluate(RULES, "Sorry")
        eventually(lambda: select(serve, caller, JUDGMENTS) == [(9,)], 60)

        counts = prune(verdict, serve, caller)
        assert [counts[key] for key in ("evaluations", "batches", "flowRuns", "decisions", "results")] == [
            7,
            1,
            1,
            1,
            2,
        ]
        assert other.read(f"/v1/evaluations/{others['id']}") == others
        everyone = plan_prune(serve.store, timedelta(0)).report.tenants
        assert {each.tenant: each.evaluations for each in everyone}[other.key.tenant] == 1
    assert [table for table in EMPTIED if select(serve, caller, f"SELECT 1 FROM {table}")] == []
    assert select(serve, caller, JUDGMENTS) == [(9,)]
    assert {caller.get(each["url"]).status_code for each in accepted} == {404}
    assert caller.read("/v1/evaluations")["items"] == []
    assert order(caller, headers={"Idempotency-Key": "evaluations"}).status_code == 201


def test_a_batch_with_a_member_in_the_queue_stays(verdict, serve, caller, model):
    go_on = threading.Event()
    model.before = lambda request: go_on.wait(90) and None
    rubric = {"name": "Kind", "criteria": [{"id": "kind", "name": "Is kind", "judge": {"type": "decision"}}]}
    accepted = caller.batch(rubric, {"a": "Hi", "b": "Go"}, queued=True)
    try:
        assert prune(verdict, serve, caller)["kept"] == {"queued": 1}
    finally:
        go_on.set()
    assert caller.outcome(accepted)["status"] == "completed"


def test_a_webhook_holds_its_evaluation_back_until_it_is_delivered(verdict, serve, caller, model, outside):
    choose_by_input(model)
    requests, accept = [], threading.Event()

    def refuse_then_hold(request):
        requests.append(request)
        request.reply(b"", 204 if len(requests) > 1 and accept.wait(90) else 500)

    outside.pages["/hook"] = refuse_then_hold
    evaluation = caller.evaluate(deciding("send", "hold", review=["hold"]), "hold", webhook=f"{outside.url}/hook")
    caller.rate(evaluation["id"], "outcome", "send")

    def webhook():
        with serve.store.of_tenant(caller.key.tenant).connect() as connection:
            return webhooks.find(connection, evaluation["id"])

    try:
        eventually(lambda: len(requests) > 1, 90)
        assert prune(verdict, serve, caller, "--include-rated")["kept"] == {"webhook": 1}
    finally:
        accept.set()
    eventually(lambda: webhook().is_sent, 90)
    assert (prune(verdict, serve, caller, "--include-rated")["evaluations"], webhook()) == (1, None)
