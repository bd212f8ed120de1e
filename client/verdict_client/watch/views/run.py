"""A run's totals, as its own page and the home page show them."""

from typing import NamedTuple

from verdict_client.records import Run
from verdict_client.runs.results import upgrade_summary
from verdict_client.runs.storage import load_summary
from verdict_client.store import versions
from verdict_client.store.database import Store
from verdict_client.watch import queries
from verdict_shared.rubric.schema import Rubric


class RunView(NamedTuple):
    """`previous` is the last run before this one by a rubric of the same title."""

    run: Run
    rubric: Rubric
    previous: Run | None


def load_run_view(store: Store, run_id: str) -> RunView:
    run = upgrade_summary(store, load_summary(store, run_id))
    return RunView(run, versions.require(store, run.version_id).rubric, queries.run_before(store, run.run_id))
