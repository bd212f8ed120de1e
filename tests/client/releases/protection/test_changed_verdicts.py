"""A verdict that flips is shown to whoever promotes or approves, although no label notices."""

import json
from pathlib import Path

import msgspec
import pytest

from tests.client.diffs.samples import says
from tests.client.engine.outcomes.guard_rubric import deciding, rule
from tests.client.rubrics import document
from verdict_client.project.context import ProjectContext
from verdict_shared.wire.reports import NewReport

DIFF = "diff --base reply --env prod --head reply -d cases.csv --report"
GATED = {"aggregation": {"passThreshold": 50, "gates": [{"criterion": "polite", "min": 1}]}}
UNGATED = {"aggregation": {"passThreshold": 50}}


@pytest.fixture
def change(team, verdict):
    """Ships a rubric with one policy, and freezes it with another. Only the criteria have labels."""

    def ship_and_freeze(before, after):
        Path("cases.csv").write_text("text,polite,prompt\nsorry soon,yes,yes\nsoon,no,yes\nvery soon,,\nsorry,yes,no\n")
        for policy in (before, after):
            Path("reply.json").write_text(document(says("sorry"), says("soon", "prompt"), **policy))
            verdict("version freeze reply.json")
            if policy is before:
                verdict("promote reply --env prod --yes")

    return ship_and_freeze


def test_removing_a_gate_is_shown_to_the_author_and_the_approver(verdict, change, sign_in):
    change(GATED, UNGATED)
    verdict("env protect prod --min-agreement 1 --max-regressions 0 --cases cases.csv --approvals 1")
    sign_in("ann")
    flipped = "2 verdicts changed: 2 from fail to pass"
    assert flipped in verdict(DIFF).stdout
    assert flipped in verdict("reports reply").stdout
    assert flipped in verdict("promote reply --env prod --dry-run").stdout
    request = verdict.json("promote reply --env prod --yes", exit_code=6)["request"]["id"]
    sign_in("bob")
    shown = verdict(f"approve {request}", answers="n\n", exit_code=1).stderr
    assert all(part in shown for part in ("agreement 100%", "0 regressions", flipped))


def test_outcomes_are_counted_in_each_direction_and_reported_by_their_tones(team, verdict, change):
    change(deciding(rule("block", "polite lt 0.5")), deciding(rule("hold", "prompt lt 0.5")))
    assert verdict.json(DIFF)["changedOutcomes"] == [
        {"base": "block", "baseTone": "fail", "head": "send", "headTone": "pass", "cases": 2},
        {"base": "send", "baseTone": "pass", "head": "hold", "headTone": "flag", "cases": 1},
    ]
    shown = verdict("promote reply --env prod --dry-run").stdout
    assert "3 verdicts changed: 2 from fail to pass, 1 from pass to fail" in shown
    assert "3 outcomes changed: 2 from fail to pass, 1 from pass to flag" in shown
    [report] = [seen.body for seen in team.proxy.requests if seen.path.endswith("/reports") and seen.body]
    assert b"block" not in report


def test_a_report_that_never_counted_them_does_not_say_that_none_changed(team, verdict, change):
    change(GATED, GATED | {"description": "Reworded"})
    verdict(DIFF)
    assert "No verdict or outcome changed" in verdict("promote reply --env prod --dry-run").stdout
    [sent] = [json.loads(seen.body) for seen in team.proxy.requests if seen.path.endswith("/reports") and seen.body]
    del sent["diff"]["changedVerdicts"], sent["diff"]["changedOutcomes"]
    ProjectContext().project.report(msgspec.convert(sent, NewReport))
    shown = verdict("promote reply --env prod --dry-run").stdout
    assert "does not say which verdicts or outcomes changed" in shown
    assert "No verdict" not in shown
