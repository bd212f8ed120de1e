"""A run's totals with the ratings that people gave later, as its own page and the home page show them."""

import functools
from collections import Counter, defaultdict
from datetime import datetime
from typing import NamedTuple

import msgspec

from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.scoring.evaluation import score_answers
from verdict_client.judging.given_ratings import GivenRating, given_ratings
from verdict_client.records import Evaluation, Run, StoredEvaluation, outstanding_waits
from verdict_client.runs.progress import RunProgress, unfinished_runs
from verdict_client.runs.results import plan_of_run, score_cases, upgrade_summary
from verdict_client.runs.storage import load_cases, load_summary
from verdict_client.store import evaluations
from verdict_client.store.database import Store
from verdict_client.watch import queries
from verdict_client.watch.views.recent import title_lookup
from verdict_shared.rubric.schema import Rubric

_MAX_CACHED = 4
_MAX_UNFINISHED = 5


class RatedCase(NamedTuple):
    """A case as the judges left it, and as it is `now`. Those differ only if it waited for the ratings."""

    judged: Evaluation
    now: Evaluation
    ratings: list[GivenRating]


class RunView(NamedTuple):
    """`run` is as the judges left it, and `totals` has its counts of cases once those that were `rated` are rescored.

    `rated` is by position. `previous` is the last run before this one by the same rubric.
    """

    run: Run
    plan: JudgingPlan
    totals: Run
    rated: dict[int, RatedCase]
    previous: Run | None

    @property
    def rubric(self) -> Rubric:
        return self.plan.version.rubric


class UnfinishedRun(NamedTuple):
    title: str
    progress: RunProgress


def load_unfinished_runs(store: Store, *, only_news: bool) -> list[UnfinishedRun]:
    """With `only_news`, one that is not running is left out once a later run has finished."""
    found, find_title = unfinished_runs(store, _MAX_UNFINISHED), title_lookup(store)
    news = queries.runs_since_last_finished(store) if only_news and found else None
    shown = (each for each in found if news is None or each.state == "running" or each.run_id in news)
    return [UnfinishedRun(find_title(each.version_id), each) for each in shown]


def load_run_view(store: Store, run_id: str) -> RunView:
    run = load_summary(store, run_id)
    run = _upgraded(store, msgspec.json.encode(run))
    plan = plan_of_run(store, run)
    rated = _rated_cases(store, run, plan)
    return RunView(run, plan, _totals(run, plan.version.rubric, rated), rated, queries.run_before(store, run))


@functools.lru_cache(_MAX_CACHED)
def _upgraded(store: Store, summary: bytes) -> Run:
    """Cached, because a summary from an earlier release is made again from every case."""
    return upgrade_summary(store, msgspec.json.decode(summary, type=Run))


def _rated_cases(store: Store, run: Run, plan: JudgingPlan) -> dict[int, RatedCase]:
    stored_at = {
        position: stored
        for _, stored in evaluations.rated(store, version_ids=[run.version_id])
        for position in _positions(store, run.run_id, run.version_id, run.finished_at).get(stored.evaluation.id, ())
    }
    cases = queries.cases_at(store, run.run_id, list(stored_at))
    found = {}
    for position, (case, judged) in zip(cases, score_cases(plan, cases.values()), strict=True):
        stored: StoredEvaluation = stored_at[position]
        answers = msgspec.structs.replace(case.answers, votes=stored.answers.votes)
        now = score_answers(plan, answers, judged.id) if outstanding_waits(judged) else judged
        found[position] = RatedCase(judged, now, given_ratings(plan, stored))
    return found


@functools.lru_cache(_MAX_CACHED)
def _positions(store: Store, run_id: str, version_id: str, _finished_at: datetime) -> dict[str, list[int]]:
    """By evaluation id, which cases with equal inputs share."""
    found = defaultdict[str, list[int]](list)
    for position, case in enumerate(load_cases(store, run_id)):
        found[case.evaluation_id(version_id)].append(position)
    return dict(found)


def _totals(run: Run, rubric: Rubric, rated: dict[int, RatedCase]) -> Run:
    counts, outcomes = Counter[str](), Counter[str | None]()
    for case in rated.values():
        for sign, evaluation in ((-1, case.judged), (1, case.now)):
            counts["passed"] += sign * (evaluation.aggregate.passed is True)
            counts["asked_human"] += sign * bool(evaluation.waiting)
            counts["needs_review"] += sign * evaluation.needs_review
            outcomes[evaluation.outcome] += sign
    return msgspec.structs.replace(
        run,
        passed=run.passed + counts["passed"],
        asked_human=run.asked_human + counts["asked_human"],
        needs_review=run.needs_review + counts["needs_review"],
        outcome_counts={each.key: run.outcome_counts.get(each.key, 0) + outcomes[each.key] for each in rubric.outcomes},
    )
