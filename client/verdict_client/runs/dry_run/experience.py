"""Corrects guesses of tokens by what the same models used in an earlier run."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from verdict_client.engine.cost.token_guess import output_tokens
from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.preflight import models_asked
from verdict_client.engine.questions import JudgeQuery
from verdict_client.records import JudgedCase, RunConditions
from verdict_client.records.usage import total_usage
from verdict_client.runs.cases import CheckedCases
from verdict_client.runs.dry_run.requests import RequestPlanner
from verdict_client.runs.results import plan_of_run
from verdict_client.runs.storage import load_cases
from verdict_client.store.database import Store
from verdict_client.store.rows import decode
from verdict_shared.errors import InvalidInput, VerdictError

_RUNS_SEARCHED = 20
_CASES_SEARCHED = 2_000
_CASES_USED = 200


class Experience(NamedTuple):
    """The real tokens for each guessed one, in the run `run_id`.

    `cost_per_token` is for each input or output token, and known only for a run that asked one judge.
    """

    run_id: str | None = None
    input_factor: float = 1.0
    output_factor: float = 1.0
    cost_per_token: float | None = None


def find_experience(store: Store, plan: JudgingPlan, cases: CheckedCases) -> Experience:
    """From the latest run, finished or not, that paid for answers from the models that `plan` asks."""
    for run_id, conditions in itertools.islice(_runs_asking(store, tuple(models_asked(plan))), _RUNS_SEARCHED):
        stored = itertools.islice(load_cases(store, run_id), _CASES_SEARCHED)
        paid = (case for case in stored if case.answers.input_tokens and not case.answers.faults)
        if sample := {case.digest: case for case in itertools.islice(paid, _CASES_USED)}:
            try:
                return _learn(run_id, plan_of_run(store, conditions), sample, cases)
            except VerdictError:  # its version no longer opens
                continue
    return Experience()


def _runs_asking(store: Store, models: tuple[str, ...]) -> Iterator[tuple[str, RunConditions]]:
    with store.connect() as connection:
        rows = list(connection.execute("SELECT id, conditions FROM runs ORDER BY number DESC"))
    runs = ((run_id, decode(conditions, RunConditions)) for run_id, conditions in rows)
    return (run for run in runs if run[1].models_asked == models)


def _learn(run_id: str, plan: JudgingPlan, sample: dict[str, JudgedCase], cases: CheckedCases) -> Experience:
    usage = total_usage(case.answers.usage for case in sample.values())
    guessed = sum(output_tokens(query.slot.judge) for case in sample.values() for query in _bought(plan, case))
    tokens = usage.input_tokens + (usage.output_tokens or 0)
    return Experience(
        run_id,
        _input_factor(plan, sample, cases),
        usage.output_tokens / guessed if guessed and usage.output_tokens is not None else 1.0,
        usage.cost / tokens if usage.cost is not None and len(plan.called) == 1 else None,
    )


def _input_factor(plan: JudgingPlan, sample: dict[str, JudgedCase], cases: CheckedCases) -> float:
    """A run keeps no text, so only the cases that are also in `cases` can be measured."""
    planner, left = RequestPlanner(plan), dict(sample)
    checks = {query.key for query in plan.check_queries}
    real = guessed = 0.0
    for checked in cases:
        if not left:
            break
        if case := left.pop(checked.digest, None):
            try:
                inputs = cases.load_inputs(checked)
            except InvalidInput:
                continue
            rounds: dict[tuple[bool, int], list[JudgeQuery]] = {}
            for query in _bought(plan, case):
                rounds.setdefault((query.key in checks, len(query.takes_over_from)), []).append(query)
            real += case.answers.input_tokens
            guessed += sum(each.input_tokens for asked in rounds.values() for each in planner.requests(asked, inputs))
    return real / guessed if guessed else 1.0


def _bought(plan: JudgingPlan, case: JudgedCase) -> Iterator[JudgeQuery]:
    for query in (*plan.check_queries, *plan.criterion_queries):
        origin = case.origins.get(query.key)
        if query.key in case.answers.by_seat and not (origin and origin.reused):
            yield query
