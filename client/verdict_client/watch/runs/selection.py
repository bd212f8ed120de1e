"""Chooses the two runs to compare. Runs of unrelated rubrics are compared only if someone asks for that."""

from collections.abc import Sequence
from typing import NamedTuple

from verdict_client.records import Run
from verdict_client.runs.storage import load_summary
from verdict_client.store.database import Store
from verdict_client.watch import queries
from verdict_client.watch.views.recent import TitledRecord, recent_runs, title_lookup

MAX_OFFERED = 200


class RunSelection(NamedTuple):
    """The runs to choose from, and the two that are selected. They are `related` if they are of one rubric."""

    offered: list[TitledRecord[Run]]
    base: Run | None
    head: Run | None
    related: bool

    @property
    def by_rubric(self) -> dict[str, list[Run]]:
        found: dict[str, list[Run]] = {}
        for title, run in self.offered:
            found.setdefault(title, []).append(run)
        return found


def select_runs(store: Store, base_id: str | None, head_id: str | None) -> RunSelection:
    """By default, the last diff's runs. Failing that, the newest run and the one before it by the same rubric."""
    if not (base_id or head_id):
        base_id, head_id = queries.last_diff(store) or (None, None)
    base, head = (load_summary(store, each) if each else None for each in (base_id, head_id))
    recent = recent_runs(store, MAX_OFFERED).items
    if not head:
        head = _newest_like(store, base, recent) if base else next((each.record for each in recent), None)
    if head and not base:
        base = queries.run_before(store, head)
    find_title = title_lookup(store)
    offered = {each.record.run_id: each for each in recent}
    offered |= {run.run_id: TitledRecord(find_title(run.version_id), run) for run in (head, base) if run}
    related = bool(base and head and base.version_id in queries.versions_like(store, head.version_id))
    return RunSelection(list(offered.values()), base, head, related)


def _newest_like(store: Store, run: Run, recent: Sequence[TitledRecord[Run]]) -> Run | None:
    versions = queries.versions_like(store, run.version_id)
    others = (each.record for each in recent if each.record.run_id != run.run_id)
    return next((each for each in others if each.version_id in versions), None)
