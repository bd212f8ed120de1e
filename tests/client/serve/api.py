"""What these tests share: rubrics, a request, and how a refusal is read."""

from contextlib import contextmanager
from datetime import UTC, date, datetime

import pytest

from verdict_client.metering.limits import change_limit
from verdict_client.metering.report import Payers, usage_report

on_both_stores = pytest.mark.parametrize("serve", ["sqlite", "postgresql"], indirect=True)

SORRY = {"type": "benchmark", "method": "keywords", "keywords": ["sorry"]}
REFUND = {"type": "benchmark", "method": "keywords", "keywords": ["refund"]}


def rubric_of(name, **judges):
    criteria = [{"id": key, "name": f"Is {key}", "judge": judge} for key, judge in judges.items()]
    return {"name": name, "scale": {"type": "binary"}, "criteria": criteria, "aggregation": {"passThreshold": 60}}


RULES = rubric_of("Reply", polite=SORRY, helpful=REFUND)
MODEL = rubric_of("Model", polite={"type": "decision"})
PEOPLE = rubric_of("People", polite={"type": "human"})

LATE = {"late": {"type": "noul", "instructions": "Is it late?"}}
# A good body for each of these routes.
DIRECT = {
    "lines": {"rubric": MODEL, "text": "a"},
    "rank": {"query": "lamps", "items": ["a"]},
    "decide": {"state": "a", "questions": LATE},
}


def refusal(reply):
    """Its status and code."""
    assert reply.headers["content-type"] == "application/problem+json", reply.text
    assert reply.json()["status"] == reply.status_code
    return reply.status_code, reply.json()["code"]


def order(caller, rubric=RULES, inputs="Sorry", *, queued=False, headers=None, **more):
    body = {"rubric": rubric, "inputs": inputs, "async": queued, **more}
    return caller.post("/v1/evaluations", json=body, headers=headers)


@contextmanager
def unwritable(serve, caller):
    """Meanwhile every write to the caller's store fails."""
    store = serve.store.of_tenant(caller.key.tenant)
    with store.connect() as connection:
        connection.execute("ALTER TABLE clock RENAME TO stopped")
    yield
    with store.connect() as connection:
        connection.execute("ALTER TABLE stopped RENAME TO clock")


def set_limit(serve, key, **limits):
    """On the key's whole tenant."""
    change_limit(serve.store.of_tenant(key.tenant), None, **limits)


def usage(serve, key):
    """The report on all that the key's tenant has used, with a row for each key."""
    payers = Payers.find(serve.store, key.tenant if key else None)
    return usage_report(payers, date.min, date.max, "key", datetime.now(UTC))
