"""Lists the latest evaluations, batches and runs."""

import functools
from collections.abc import Callable
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

import msgspec

from verdict_client.records import Batch, Run, StoredEvaluation
from verdict_client.store import versions
from verdict_client.store.database import Store
from verdict_client.store.rows import END, NumberedRecord
from verdict_client.watch import queries
from verdict_client.watch.views.items import ItemLookup

T = TypeVar("T", StoredEvaluation, Batch, Run)
ResultRecord = StoredEvaluation | Batch | Run


class TitledRecord(NamedTuple, Generic[T]):
    """`rubric` is the title of the rubric that judged the record."""

    rubric: str
    record: T


class RecentPage(NamedTuple, Generic[T]):
    """A page of records, newest first. `older` is the `before` of the next page, if there is one."""

    items: list[TitledRecord[T]]
    older: int | None


def recent_evaluations(store: Store, limit: int, before: int = END) -> RecentPage[StoredEvaluation]:
    """A service's evaluation is named by its id alone. While the store has its text, it is listed by that."""
    page, lookup = _to_page(store, queries.evaluations(store, limit + 1, before), limit), ItemLookup(store)

    def with_text(stored: StoredEvaluation) -> StoredEvaluation:
        text = lookup.of(stored).text if stored.subject == stored.evaluation.id else None
        return msgspec.structs.replace(stored, subject=text) if text else stored

    return page._replace(items=[each._replace(record=with_text(each.record)) for each in page.items])


def recent_batches(store: Store, limit: int, before: int = END) -> RecentPage[Batch]:
    return _to_page(store, queries.batches(store, limit + 1, before), limit)


def recent_runs(store: Store, limit: int, before: int = END) -> RecentPage[Run]:
    return _to_page(store, queries.runs(store, limit + 1, before), limit)


def rubrics_in_use(store: Store) -> dict[str, str]:
    """The id of the version that judged last under each title, most recent first."""
    found: dict[str, str] = {}
    for title, result in sorted(queries.latest_by_title(store), key=lambda each: result_time(each[1]), reverse=True):
        found.setdefault(title, _version_id(result))
    return found


def title_lookup(store: Store) -> Callable[[str], str]:
    """A function from a version's id to its title, which reads each version once."""
    return functools.cache(lambda version_id: versions.rubric_title(versions.require(store, version_id)))


def result_time(result: ResultRecord) -> datetime:
    return result.finished_at if isinstance(result, Run) else result.created_at


def _version_id(result: ResultRecord) -> str:
    return result.evaluation.version_id if isinstance(result, StoredEvaluation) else result.version_id


def _to_page(store: Store, rows: list[NumberedRecord[T]], limit: int) -> RecentPage[T]:
    find_title = title_lookup(store)
    items = [TitledRecord(find_title(_version_id(row.record)), row.record) for row in rows[:limit]]
    return RecentPage(items, rows[limit - 1].number if len(rows) > limit else None)
