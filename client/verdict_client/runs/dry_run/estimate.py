"""Counts the calls that some runs would make after reuse, and estimates their tokens and cost."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import msgspec

from verdict_client.engine.calls.reported_usage import ReportedUsage
from verdict_client.engine.cost.pricing import Tariff
from verdict_client.engine.plan import JudgingPlan, judging_plan
from verdict_client.engine.preflight import refused_seats, unanswerable_questions
from verdict_client.engine.questions import JudgeQuery
from verdict_client.engine.slots import ModelChoice
from verdict_client.project.references import ResolvedRubric
from verdict_client.records.base import PublicRecord, Record
from verdict_client.records.usage import NO_USAGE, Usage, total_usage, usage_of
from verdict_client.runs.cases import CheckedCases
from verdict_client.runs.dry_run.experience import find_experience
from verdict_client.runs.dry_run.requests import RequestPlanner
from verdict_client.runs.retakes import Retakes
from verdict_client.runs.reuse.unanswered import Unanswered
from verdict_client.runs.runner import Runner


class PlannedRun(NamedTuple):
    """A run that a command would make, and the runner that would make it. With `times`, it is a series of repeats."""

    runner: Runner
    resolved: ResolvedRubric
    cases: CheckedCases
    choice: ModelChoice | None = None
    times: int | None = None


class ModelEstimate(Record, frozen=True, kw_only=True):
    """`remedy` says how to make its price known, if it is not."""

    model: str
    at_least: Usage
    at_most: Usage
    remedy: str | None


class Estimate(PublicRecord, frozen=True, kw_only=True):
    """The `calls` are certain, apart from retries. Their tokens and cost are estimates.

    `atMost` adds the calls that depend on answers: criteria behind a check that may abort, and escalations.
    `basedOn` are the earlier runs whose tokens were used. Without any, tokens are guessed from the texts' length.
    `refused` says which questions the local model will not answer, and why. They count as no call.
    """

    dry_run: Literal[True] = True
    calls: int
    input_tokens: int
    output_tokens: int | None
    cost: float | None
    at_most: Usage
    models: tuple[ModelEstimate, ...]
    based_on: tuple[str, ...]
    refused: tuple[str, ...]

    @property
    def at_least(self) -> Usage:
        return usage_of(self)


def estimate_runs(runs: Iterable[PlannedRun]) -> Estimate:
    """An answer that two of the runs would share is counted once."""
    totals, seen = _Totals(), set[int]()
    for run in runs:
        totals.add_run(run, _unanswered(run, seen))
    models = tuple(
        ModelEstimate(
            model=tariff.name,
            at_least=totals.certain.get(tariff, NO_USAGE),
            at_most=most,
            remedy=tariff.remedy if most.cost is None else None,
        )
        for tariff, most in totals.possible.items()
    )
    return Estimate(
        **msgspec.structs.asdict(total_usage(each.at_least for each in models)),
        at_most=total_usage(each.at_most for each in models),
        models=models,
        based_on=tuple(totals.based_on),
        refused=tuple(totals.refused),
    )


def _unanswered(run: PlannedRun, seen: set[int]) -> Iterator[Unanswered]:
    """A run that asks afresh takes nothing from the runs before it, but a later one may reuse its answers."""
    runner, resolved, cases, choice, times = run
    afresh = replace(runner, rerun=True)
    if not (times or runner.rerun or (runner.for_evidence and runner.has_interrupted_rerun(resolved, cases, choice))):
        yield from runner.unanswered(resolved, cases, choice, seen, retakes=(retakes := Retakes()))
        if not (runner.for_evidence and retakes.are_partial):
            return
    for number in range(runner.runs_left(resolved, cases, times or 1, choice)):
        own = set[int]()
        yield from afresh.unanswered(resolved, cases, choice, own, resuming=number == 0)
        seen |= own


class _Totals:
    def __init__(self) -> None:
        self.certain: dict[Tariff, Usage] = {}
        self.possible: dict[Tariff, Usage] = {}
        self.based_on: dict[str, None] = {}
        self.refused: dict[str, None] = {}

    def add_run(self, run: PlannedRun, unanswered: Iterable[Unanswered]) -> None:
        plan = judging_plan(run.resolved.version, run.choice)
        planner, experience = RequestPlanner(plan), find_experience(run.runner.store, plan, run.cases)
        cost_of = functools.lru_cache(maxsize=4096)(_cost_of)
        refused = refused_seats(plan)
        self.refused |= {f"{names}: {error}": None for names, error in unanswerable_questions(plan)}
        for case in unanswered:
            if experience.run_id:
                self.based_on[experience.run_id] = None
            for number, queries in enumerate([case.queries, *case.later]):
                is_certain = number == 0 or _is_sure_to_follow(plan, queries)
                for request in planner.requests([each for each in queries if each.key not in refused], case.inputs):
                    read = round(request.input_tokens * experience.input_factor)
                    written = round(request.output_tokens * experience.output_factor)
                    cost = cost_of(request.tariff, read, written, experience.cost_per_token)
                    usage = Usage(calls=1, input_tokens=read, output_tokens=written, cost=cost)
                    for total in (self.possible, self.certain) if is_certain else (self.possible,):
                        total[request.tariff] = total.get(request.tariff, NO_USAGE) + usage


def _is_sure_to_follow(plan: JudgingPlan, queries: Sequence[JudgeQuery]) -> bool:
    """Criteria wait for the checks, but only one that aborts can keep them from being asked."""
    may_abort = any(check.action == "abort" for check in plan.version.rubric.checks)
    return not (may_abort or any(query.takes_over_from for query in queries))


def _cost_of(tariff: Tariff, read: int, written: int, paid_per_token: float | None) -> float | None:
    """Today's price comes before what was paid earlier."""
    cost = tariff.cost_of(ReportedUsage(input_tokens=read, output_tokens=written))
    return paid_per_token * (read + written) if cost is None and paid_per_token is not None else cost
