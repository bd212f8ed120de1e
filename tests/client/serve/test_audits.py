"""`serve --audit`, `--keep-inputs`, and a request's `metadata`."""

import pytest

from tests.client.flows.samples import choose_by_input, deciding
from tests.client.serve.api import RULES, order, refusal
from tests.client.serve.test_flows import one_stage
from tests.support.serve import Serve
from verdict_client.store import evaluations
from verdict_client.watch.views.evaluation import load_evaluation_view

TRACE = {"trace_id": "4bf92f35"}


@pytest.fixture(scope="module")
def serve(tmp_path_factory, shared_model):
    options = "--audit", "1", "--keep-inputs"
    with Serve(tmp_path_factory.mktemp("audits"), *options, adjusted=True, **shared_model.variables) as serve:
        yield serve


def test_every_way_of_judging_is_audited_and_stores_its_metadata(serve, caller, model):
    choose_by_input(model)
    subjects = {"a": "Sorry", "b": "No"}
    guard = caller.evaluate(deciding("allow", "block"), "allow", metadata=TRACE)["versionId"]
    caller.outcome(caller.queue(RULES, "Sorry", metadata=TRACE))
    caller.batch(RULES, subjects, metadata=TRACE)
    caller.outcome(caller.batch(RULES, subjects, queued=True, metadata=TRACE))
    caller.post("/v1/lines", json={"rubric": RULES, "text": "Sorry", "metadata": TRACE})
    caller.post("/v1/flow-runs", json={"flow": one_stage(guard), "inputs": "block", "metadata": TRACE})
    caller.evaluate(RULES, "Sorry")

    assert [each["metadata"] for each in caller.read("/v1/inbox")["items"]] == [TRACE] * 8 + [{}]
    assert all(each.record.keeps_inputs for each in evaluations.inbox(serve.store.of_tenant(caller.key.tenant)))
    assert refusal(order(caller, metadata={"long": "x" * 5000}))[0] == 413


def test_an_audit_neither_delays_a_webhook_nor_shows_the_rater_an_answer(caller, receiver):
    result = caller.evaluate(RULES, "Sorry", webhook=receiver.url)
    assert receiver.events(1)[0]["data"] == result
    early = caller.rate(result["id"], "polite", "no")
    assert (early["criteria"], early["aggregate"]["score"]) == ([], None)
    assert caller.rate(result["id"], "helpful", "no") == result


def test_a_services_members_of_one_name_are_unrelated_unless_one_edits_the_other(serve, caller):
    def member(text):
        ranking = caller.batch(RULES, {"a": text, "b": "No"})["ranking"]
        return next(each["evaluation"]["id"] for each in ranking if each["subject"] == "a")

    ids = [member(text) for text in ("My card is lost", "Your parcel is late", "Sorry, your parcel is late")]
    found = (load_evaluation_view(serve.store.of_tenant(caller.key.tenant), each).previous for each in ids)
    assert [each and each.stored.evaluation.id for each in found] == [None, None, ids[1]]
