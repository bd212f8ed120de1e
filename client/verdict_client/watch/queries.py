"""The SQL behind the pages. A store that does not exist reads as empty, and is not created."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from verdict_client.records import Batch, JudgedCase, Record, Run, StoredEvaluation
from verdict_client.store.database import Store
from verdict_client.store.rows import END, NumberedRecord, decode

T = TypeVar("T")

# How far back to look for a run of the same cases.
_EARLIER = 10
_POSITIONS_PER_QUERY = 500

_VERSIONS_LIKE = """SELECT id FROM versions WHERE title = (SELECT title FROM versions WHERE id = ?)
    UNION SELECT version_id FROM names WHERE name IN (SELECT name FROM names WHERE version_id = ?)"""

_PAGE = 200


class SubjectSummary(Record, frozen=True, kw_only=True):
    """The fields of a `StoredEvaluation` that say what was judged. They are much quicker to decode than all of it."""

    subject: str
    batch_id: str | None = None
    locations: tuple[str | None, ...] = ()
    is_draft: bool = False


def evaluations(store: Store, limit: int, before: int = END) -> list[NumberedRecord[StoredEvaluation]]:
    """Newest first, like `batches` and `runs`. A run's cases are left out."""
    query = "SELECT number, kept FROM evaluations WHERE run_id IS NULL AND number < ? ORDER BY number DESC LIMIT ?"
    return _records(store, StoredEvaluation, query, before, limit)


def batches(store: Store, limit: int, before: int = END) -> list[NumberedRecord[Batch]]:
    query = "SELECT number, batch FROM batches WHERE number < ? ORDER BY number DESC LIMIT ?"
    return _records(store, Batch, query, before, limit)


def runs(store: Store, limit: int, before: int = END) -> list[NumberedRecord[Run]]:
    """Only those that finished."""
    query = "SELECT number, summary FROM runs WHERE summary IS NOT NULL AND number < ? ORDER BY number DESC LIMIT ?"
    return _records(store, Run, query, before, limit)


def batches_near(store: Store, batch_id: str, distance: int) -> list[Batch]:
    """Oldest first: the batches within `distance` rows of this one, and all with its very title and subjects."""
    query = """WITH own AS (SELECT number, contest FROM batches WHERE id = ?)
        SELECT number, batch FROM batches WHERE contest = (SELECT contest FROM own)
        OR number BETWEEN (SELECT number FROM own) - ? AND (SELECT number FROM own) + ? ORDER BY number"""
    return [row.record for row in _records(store, Batch, query, batch_id, distance, distance)]


def subjects_before(store: Store, evaluation_id: str, limit: int) -> Iterator[tuple[str, SubjectSummary]]:
    """The ids and subjects of the earlier evaluations under this one's title, newest first. None is a run's case."""
    query = """SELECT number, id, kept FROM evaluations WHERE title = (SELECT title FROM evaluations WHERE id = ?)
        AND run_id IS NULL AND number < ? ORDER BY number DESC LIMIT ?"""
    before = evaluation_number(store, evaluation_id)
    while limit and (page := _rows(store, query, evaluation_id, before, min(limit, _PAGE))):
        yield from ((found, decode(stored, SubjectSummary)) for _, found, stored in page)
        before, limit = page[-1][0], limit - len(page)


def versions_like(store: Store, version_id: str) -> set[str]:
    """The versions of one rubric: those that share this one's title, or a name in the registry."""
    return {row[0] for row in _rows(store, _VERSIONS_LIKE, version_id, version_id)}


def run_before(store: Store, run: Run) -> Run | None:
    """The last run that finished before this one, by the same rubric. One of the same cases is preferred."""
    query = f"""SELECT number, summary FROM runs WHERE version_id IN ({_VERSIONS_LIKE}) AND summary IS NOT NULL
        AND number < (SELECT number FROM runs WHERE id = ?) ORDER BY number DESC LIMIT ?"""  # noqa: S608 - all ours
    earlier = [row.record for row in _records(store, Run, query, run.version_id, run.version_id, run.run_id, _EARLIER)]
    return next((each for each in earlier if each.inputs_hash == run.inputs_hash), earlier[0] if earlier else None)


def runs_since_last_finished(store: Store) -> set[str]:
    query = "SELECT id FROM runs WHERE number > (SELECT coalesce(max(number), 0) FROM runs WHERE summary IS NOT NULL)"
    return {row[0] for row in _rows(store, query)}


def last_diff(store: Store) -> tuple[str, str] | None:
    """The ids of the last diff's base and head runs, unless another run has finished since."""
    query = """SELECT base, head FROM last_diff
        WHERE base != head AND NOT EXISTS (SELECT 1 FROM runs WHERE number > newest AND summary IS NOT NULL)"""
    return next(((base, head) for base, head in _rows(store, query)), None)


def latest_by_title(store: Store) -> list[tuple[str, StoredEvaluation | Run]]:
    """Each rubric title's latest evaluation, and its latest run."""
    of_evaluations = """SELECT title, kept FROM evaluations
        WHERE number IN (SELECT max(number) FROM evaluations WHERE run_id IS NULL GROUP BY title)"""
    of_runs = """SELECT title, summary FROM runs JOIN versions ON versions.id = version_id WHERE number IN (
        SELECT max(number) FROM runs JOIN versions ON versions.id = version_id WHERE summary IS NOT NULL GROUP BY title
    )"""
    return [
        *((title, decode(stored, StoredEvaluation)) for title, stored in _rows(store, of_evaluations)),
        *((title, decode(summary, Run)) for title, summary in _rows(store, of_runs)),
    ]


def latest_by_version(store: Store, title: str) -> list[tuple[str, StoredEvaluation | Run]]:
    """For each version with this title, its latest evaluation, and its latest run."""
    of_evaluations = """SELECT version_id, kept FROM evaluations WHERE number IN (
        SELECT (SELECT max(number) FROM evaluations WHERE version_id = versions.id AND run_id IS NULL)
        FROM versions WHERE title = ?
    )"""
    of_runs = """SELECT version_id, summary FROM runs WHERE number IN (
        SELECT max(number) FROM runs JOIN versions ON versions.id = version_id
        WHERE title = ? AND summary IS NOT NULL GROUP BY version_id
    )"""
    return [
        *((version, decode(stored, StoredEvaluation)) for version, stored in _rows(store, of_evaluations, title)),
        *((version, decode(summary, Run)) for version, summary in _rows(store, of_runs, title)),
    ]


def titles_with_runs_or_ratings(store: Store) -> set[str]:
    query = """SELECT title FROM versions WHERE id IN (SELECT version_id FROM runs)
        UNION SELECT title FROM evaluations WHERE id IN (SELECT evaluation_id FROM rated)"""
    return {title for (title,) in _rows(store, query)}


def evaluation_number(store: Store, evaluation_id: str) -> int:
    """The evaluation's row number, or 0 if the store does not have it."""
    return next((row[0] for row in _rows(store, "SELECT number FROM evaluations WHERE id = ?", evaluation_id)), 0)


def count_inbox(store: Store) -> int:
    return next((row[0] for row in _rows(store, "SELECT count(*) FROM evaluations WHERE in_inbox = 1")), 0)


def cases_at(store: Store, run_id: str, positions: Sequence[int]) -> dict[int, JudgedCase]:
    found: dict[int, JudgedCase] = {}
    for start in range(0, len(positions), _POSITIONS_PER_QUERY):
        part = positions[start : start + _POSITIONS_PER_QUERY]
        query = f"""SELECT position, judged FROM run_cases WHERE run = (SELECT number FROM runs WHERE id = ?)
            AND position IN ({", ".join("?" * len(part))})"""  # noqa: S608 - only placeholders
        found |= {row.number: row.record for row in _records(store, JudgedCase, query, run_id, *part)}
    return found


def _records(store: Store, record: type[T], query: str, *parameters: object) -> list[NumberedRecord[T]]:
    return [NumberedRecord(number, decode(stored, record)) for number, stored in _rows(store, query, *parameters)]


def _rows(store: Store, query: str, *parameters: object) -> list[tuple[Any, ...]]:
    if not store.exists():
        return []
    with store.connect() as connection:
        return list(connection.execute(query, parameters))
