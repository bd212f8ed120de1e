"""The home page."""

from typing import NamedTuple

from verdict_client.records import Batch, Run, StoredEvaluation
from verdict_client.store.database import Store
from verdict_client.watch.views.evaluation import EvaluationView, load_evaluation_view
from verdict_client.watch.views.leaderboard import Leaderboard, load_leaderboard
from verdict_client.watch.views.recent import (
    RecentPage,
    ResultRecord,
    recent_batches,
    recent_evaluations,
    recent_runs,
    result_time,
)
from verdict_client.watch.views.run import RunView, load_run_view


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
