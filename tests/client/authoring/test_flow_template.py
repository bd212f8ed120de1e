"""The flow research-desk."""

import shlex
from pathlib import Path

import pytest

from tests.support.providers import TypeSafe
from tests.support.team import files_under
from verdict_client import run_flow

FLOW = "flows/research-desk.yaml"
STAGES = ["research-screen", "research-routing", "research-fact-check", "research-novelty"]
ITEM = {"title": "Smaller indexes", "text": "We shrank a search index by a third."}
INPUTS = {"intake": ITEM | {"source": "arxiv"}, "review": ITEM | {"note": "The index is a third smaller."}}

YES, NO, UNSURE = [0.02, 0.98], [0.98, 0.02], [0.5, 0.5]
ALL_WELL = {
    "on_topic": YES,
    "substantial": YES,
    "desk": [1, 0, 0, 0],
    "supported": YES,
    "overstates": NO,
    "adds": YES,
}


def answering(**changes):
    return lambda state, key, question: (ALL_WELL | changes).get(key) or [1] + [0] * (len(question["criteria"]) - 1)


def test_init_writes_the_flow_with_each_stages_rubric_and_cases(verdict):
    stages = [path for name in STAGES for path in (f"rubrics/{name}.yaml", f"cases/{name}.jsonl")]
    assert verdict.json("init --template research-desk")["created"] == [FLOW, *stages, "verdict.yaml"]
    assert verdict("template show research-desk").stdout == Path(FLOW).read_text()
    assert verdict.json(f"flow check {FLOW}")["warnings"] == []


def test_the_next_steps_work_as_typed(verdict, jev):
    jev.answer = answering()
    _, *steps = verdict("init --template research-desk").stderr.strip().splitlines()
    _, intake, review = (verdict("", *shlex.split(step)[1:]).stdout for step in steps)
    assert "papers" in intake
    assert "briefing" in review


def test_a_stage_that_was_edited_stops_init_from_writing_anything(verdict):
    verdict("init --template research-novelty")
    Path("rubrics/research-novelty.yaml").write_text("name: Mine\n")
    before = files_under(Path())
    assert "`verdict template show research-novelty`" in verdict("init --template research-desk", exit_code=2).stderr
    assert files_under(Path()) == before


def test_asking_for_its_cases_names_the_stages(verdict):
    assert ", ".join(STAGES) in verdict("template show research-desk --cases", exit_code=2).stderr


@pytest.mark.parametrize(
    ("entry", "answers", "lane", "kind", "requests"),
    [
        ("intake", {}, "papers", "agent", 2),
        ("intake", {"desk": [0, 1, 0, 0]}, "tools", "agent", 2),
        ("intake", {"desk": [0, 0, 1, 0]}, "industry", "agent", 2),
        ("intake", {"desk": [0.5, 0.5, 0, 0]}, "editor", "escalate", 2),
        ("intake", {"on_topic": NO}, "drop", "drop", 1),
        ("intake", {"on_topic": UNSURE}, "editor", "escalate", 1),
        ("review", {}, "briefing", "deliver", 2),
        ("review", {"adds": NO}, "archive", "store", 2),
        ("review", {"adds": UNSURE}, "editor", "escalate", 2),
        ("review", {"overstates": YES}, "rewrite", "agent", 1),
        ("review", {"supported": UNSURE}, "editor", "escalate", 1),
    ],
)
def test_an_item_reaches_its_lane(verdict, jev, entry, answers, lane, kind, requests):
    verdict("init --template research-desk")
    jev.answer = answering(**answers)
    run = run_flow(FLOW, INPUTS[entry], entry=entry)
    assert (run.destination.key, run.destination.kind, len(jev.requests)) == (lane, kind, requests)


@pytest.mark.parametrize("entry", INPUTS)
def test_nothing_is_handed_on_while_the_provider_is_down(verdict, jev, quick_retries, monkeypatch, entry):
    verdict("init --template research-desk")
    with TypeSafe() as stopped:
        monkeypatch.setenv("TYPESAFE_BASE_URL", stopped.url)
    run = run_flow(FLOW, INPUTS[entry], entry=entry)
    assert (run.status, run.lane) == ("failed", "escalate")
