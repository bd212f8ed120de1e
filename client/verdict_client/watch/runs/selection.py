"""Chooses the two runs to compare."""

from collections.abc import Iterable
from typing import NamedTuple

from verdict_client.records import Run
from verdict_client.runs.storage import load_summary
from verdict_client.store.database import Store
from verdict_client.watch import queries
from verdict_client.watch.views.recent import TitledRecord, recent_runs, title_lookup

MAX_OFFERED = 200


class RunSelection(NamedTuple):
    """The runs to choose from, and the ids of the two that are selected."""

    offered: list[TitledRecord[Run]]
    base: str | None
    head: str | None


def select_runs(store: Store, base_id: str | None, head_id: str | None) -> RunSelection:
    """By default, the last diff's runs. Failing that, the head is the newest run, and the base the one before it."""
    if not (base_id or head_id):
        base_id, head_id = queries.last_diff(store) or (None, None)
    base, head = (load_summary(store, each) if each else None for each in (base_id, head_id))
    recent = recent_runs(store, MAX_OFFERED).items
    head = head or _first_other_than(base, recent)
    base = base or (head and queries.run_before(store, head.run_id)) or _first_other_than(head, recent)
    find_title = title_lookup(store)
    offered = {each.record.run_id: each for each in recent}
    offered |= {run.run_id: TitledRecord(find_title(run.version_id), run) for run in (head, base) if run}
    return RunSelection(list(offered.values()), base.run_id if base else None, head.run_id if head else None)


def _first_other_than(excluded: Run | None, runs: Iterable[TitledRecord[Run]]) -> Run | None:
    return next((each.record for each in runs if not excluded or each.record.run_id != excluded.run_id), None)
