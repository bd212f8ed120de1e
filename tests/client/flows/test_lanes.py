"""Lanes that a flow names."""

import msgspec
import pytest

from tests.client.flows.samples import SUPPORT, write
from verdict_client import InvalidInput, NamedLane, run_flow
from verdict_client.flows import storage
from verdict_client.flows.records import FlowRun
from verdict_client.store import store_at

LANES = """\
lanes:
  - {key: accounts, label: Accounts agent, kind: agent}
  - {key: general, kind: agent}
  - {key: spam, label: Spam folder, kind: drop}
"""
DESKS = SUPPORT.replace("billing: agent, other: escalate", "billing: accounts, other: general")
DESKS = DESKS.replace("block: drop", "block: spam") + LANES


def run(text, entry="inbound"):
    return run_flow("support.yaml", text, entry=entry, store=".verdict")


def shapes():
    return storage.current_flows(store_at(".verdict"), 10, 10)[0]


def test_a_flow_chooses_between_agents_and_lane_is_still_the_kind(verdict, support, model):
    write(support, DESKS)
    assert [(each.lane, each.destination) for each in map(run, ("billing", "other", "block"))] == [
        ("agent", NamedLane(key="accounts", label="Accounts agent", kind="agent")),
        ("agent", NamedLane(key="general", label="general", kind="agent")),
        ("drop", NamedLane(key="spam", label="Spam folder", kind="drop")),
    ]
    assert run("send", "reply").to_dict()["destination"] == {"key": "deliver", "label": "deliver", "kind": "deliver"}
    printed = verdict("flow run support.yaml --entry inbound -i text:billing").stdout
    assert "Lane accounts (Accounts agent, agent), after 2 requests" in printed
    assert [lane["key"] for lane in verdict.json("flow check support.yaml")["lanes"]] == ["accounts", "general", "spam"]


@pytest.mark.parametrize(
    ("target", "ends"), [("spam", ("spam", "completed")), ("accounts", ("escalate", "pending_human"))]
)
def test_the_kind_says_whether_an_unreviewed_outcome_may_lead_there(support, model, target, ends):
    write(support, DESKS.replace("hold: store", f"hold: {target}"))
    held = run("hold", "reply")
    assert (held.destination.key, held.status) == ends


@pytest.mark.parametrize(
    ("lane", "problem"),
    [
        ("{key: Spam, kind: store}", "is the key of an earlier lane"),
        ("{key: drop, kind: agent}", "is kept for the lane of kind drop"),
        ("{key: guard, kind: agent}", "stages.guard: is the name of a lane"),
        ("{key: legal, kind: robot}", "robot"),
        ("{key: legal}", "kind"),
        ("{key: ' ', kind: agent}", "not blank"),
    ],
)
def test_a_bad_lane_is_refused_before_any_judge(support, model, lane, problem):
    write(support, f"{DESKS}  - {lane}\n")
    with pytest.raises(InvalidInput, match=problem):
        run("billing")
    assert model.requests == []


def test_a_lane_with_no_route_is_a_warning(verdict, support):
    write(support, DESKS + "  - {key: legal, kind: agent}\n  - {key: escalate, label: Duty manager, kind: escalate}\n")
    assert verdict.json("flow check support.yaml")["warnings"] == ["no route leads to the lane 'legal'."]


def test_a_new_label_keeps_the_count_and_a_new_kind_starts_another(support, model):
    for text in (DESKS, DESKS.replace("Spam folder", "Junk")):
        write(support, text)
        run("block")
    [flow] = shapes()
    assert ({lane.label: runs for lane, runs in flow.lanes.items() if runs}, flow.others) == ({"Junk": 2}, [])
    write(support, DESKS.replace("kind: drop", "kind: store"))
    run("block")
    assert [(flow.stored.runs, len(flow.others)) for flow in shapes()] == [(1, 1)]


def test_what_was_stored_before_lanes_had_names_is_read_and_counted_alike(support, model):
    stored = run("block").to_dict()
    del stored["destination"]
    assert msgspec.convert(stored, FlowRun).destination == NamedLane(key="drop", label="drop", kind="drop")
    assert list(msgspec.to_builtins(shapes()[0].stored.shape)) == ["name", "environment", "entries", "stages"]
