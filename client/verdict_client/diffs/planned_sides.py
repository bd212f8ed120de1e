"""The runs that `base_and_head.run_sides` would make, for `diff --dry-run`."""

from collections.abc import Callable
from contextlib import ExitStack

from verdict_client.diffs.base_and_head import DiffTarget, open_cases_of_sides
from verdict_client.diffs.causes import rubric_causes
from verdict_client.runs.cases import CaseSource
from verdict_client.runs.dry_run.estimate import PlannedRun
from verdict_client.runs.runner import Runner


def plan_sides(
    runner: Runner,
    base: DiffTarget,
    head: DiffTarget,
    source: CaseSource | None,
    stack: ExitStack,
    warn: Callable[[list[str]], None],
    *,
    repeat: int | None = None,
) -> list[PlannedRun]:
    """A side that is a finished run needs none."""
    old_cases, new_cases = open_cases_of_sides(base, head, source, stack, warn)
    if not (old_cases and new_cases):
        return []
    old = PlannedRun(runner, base.resolved, old_cases, times=repeat)
    new = PlannedRun(runner, head.resolved, new_cases, times=repeat)
    if base.plan.version.id == head.plan.version.id:
        if repeat and not (base.run or head.run):  # one series serves both sides
            return [old._replace(times=2 * repeat)]
    elif rubric_causes(base.plan, head.plan) <= {"policy"} and not (repeat and (base.run or head.run)):
        new = _reusing(new)
    elif (runner.rerun or repeat) and runner.has_interrupted_rerun(head.resolved, new_cases):
        old = _reusing(old)  # the command was interrupted after the base
    return [planned for planned, side in ((old, base), (new, head)) if not side.run]


def _reusing(planned: PlannedRun) -> PlannedRun:
    return planned._replace(runner=planned.runner.reusing(), times=None)
