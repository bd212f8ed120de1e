"""A batch's leaderboard, and the home page."""

from typing import NamedTuple

from verdict_client.judging.batches import RankedSubject, load_ranking
from verdict_client.records import Batch, Run, StoredEvaluation
from verdict_client.store import evaluations, versions
from verdict_client.store.database import Store
from verdict_client.watch import queries
from verdict_client.watch.views.evaluation import EvaluationView, load_evaluation_view
from verdict_client.watch.views.recent import (
    RecentPage,
    ResultRecord,
    recent_batches,
    recent_evaluations,
    recent_runs,
    result_time,
)
from verdict_client.watch.views.run import RunView, load_run_view
from verdict_shared.rubric.schema import Rubric


class LeaderboardEntry(NamedTuple):
    """One subject. `rounds` has its rank in each round, or None where it is still queued.

    `moved` is how many places it rose since the previous round, if both rounds ranked it.
    """

    subject: str
    ranked: RankedSubject | None
    rounds: list[RankedSubject | None]
    moved: int | None


class Leaderboard(NamedTuple):
    """`rounds` are the batches that compared the same subjects, and `batch` is round `number`, counted from 1."""

    batch: Batch
    rubric: Rubric
    number: int
    rounds: list[Batch]
    entries: list[LeaderboardEntry]


def load_leaderboard(store: Store, batch_id: str) -> Leaderboard:
    batch = evaluations.load_batch(store, batch_id)
    rounds = queries.batch_rounds(store, batch.id)
    at = [each.id for each in rounds].index(batch.id)
    rankings = [{ranked.subject: ranked for ranked in load_ranking(store, each).ranking} for each in rounds]
    entries = []
    for subject in dict.fromkeys([*rankings[at], *batch.members]):
        own = [each.get(subject) for each in rankings]
        entries.append(LeaderboardEntry(subject, own[at], own, _places_gained(own[at - 1], own[at]) if at else None))
    return Leaderboard(batch, versions.require(store, batch.version_id).rubric, at + 1, rounds, entries)


def _places_gained(before: RankedSubject | None, after: RankedSubject | None) -> int | None:
    return before.rank - after.rank if before and before.rank and after and after.rank else None


class Overview(NamedTuple):
    """The recent results. Of `evaluation`, `leaderboard` and `run`, only the newest is set, to be shown in full."""

    evaluations: RecentPage[StoredEvaluation]
    batches: RecentPage[Batch]
    runs: RecentPage[Run]
    evaluation: EvaluationView | None = None
    leaderboard: Leaderboard | None = None
    run: RunView | None = None


def load_overview(store: Store, limit: int) -> Overview:
    lists = Overview(recent_evaluations(store, limit), recent_batches(store, limit), recent_runs(store, limit))
    results: list[ResultRecord] = [each.record for each in lists.evaluations.items]
    results += [each.record for each in lists.batches.items]
    results += [each.record for each in lists.runs.items]
    match max(results, key=result_time, default=None):
        case Batch(id=batch_id) | StoredEvaluation(batch_id=str(batch_id)):
            return lists._replace(leaderboard=load_leaderboard(store, batch_id))
        case StoredEvaluation(evaluation=evaluation):
            return lists._replace(evaluation=load_evaluation_view(store, evaluation.id))
        case Run(run_id=run_id):
            return lists._replace(run=load_run_view(store, run_id))
    return lists
