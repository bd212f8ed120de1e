"""Runs in the store. Answers are saved as they arrive, so that an interrupted run can be resumed."""

import sqlite3
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
from blake3 import blake3

from verdict_client.files import file_lock, is_locked
from verdict_client.records import JudgedCase, Run, RunConditions, SentQuestion, new_id
from verdict_client.store.database import Connection, Store
from verdict_client.store.folder import FolderStore
from verdict_client.store.rows import decode, row_by_prefix
from verdict_shared.errors import InvalidInput

SAVE_EVERY_SECONDS = 0.25

_BUSY = "Another verdict command is judging these cases with this version. Try again once it ends."


def load_summary(store: Store, run_id: str) -> Run:
    if not (summary := row_by_prefix(store, "runs", "summary", run_id)[0]):
        raise InvalidInput(f"{run_id} was interrupted. The same `verdict run` finishes it.", code="unfinished_run")
    return decode(summary, Run)


def load_cases(store: Store, run_id: str) -> Generator[JudgedCase, None, None]:
    with require_folder(store).connect() as connection:
        yield from StoredRun(connection, run_id).cases()


def make_labels_current(store: Store, run_id: str, evidence_hash: str, *, replaced_labels: bool = False) -> Run:
    """Mark a finished run's labels as the newest. `evidence_hash` covers the labels as they are now written."""
    summary = load_summary(store, run_id)
    summary = msgspec.structs.replace(
        summary,
        evidence_hash=evidence_hash,
        labelled_at=datetime.now(UTC),
        replaced_labels=summary.replaced_labels or replaced_labels,
    )
    with require_folder(store).connect() as connection:
        StoredRun(connection, run_id).finish(summary)
    return summary


def save_last_diff(store: Store, base: Run, head: Run) -> None:
    """Record the pair for `verdict watch`. Their order in the table does not say which is the base."""
    with store.writing() as connection:
        connection.execute("DELETE FROM last_diff")
        insert = "INSERT INTO last_diff (base, head, newest) SELECT ?, ?, max(number) FROM runs"
        connection.execute(insert, [base.run_id, head.run_id])


class StoredRun:
    """An open run, which any thread may read and write. Cases are keyed by their position in the file.

    `lock` guards the `connection`. `asking` is shared by the runs that differ only in their labels.
    """

    def __init__(self, connection: sqlite3.Connection, run_id: str) -> None:
        query = "SELECT number, asking, conditions, seconds FROM runs WHERE id = ?"
        self.number, self.asking, conditions, self._earlier_seconds = connection.execute(query, [run_id]).fetchone()
        self.id = run_id
        self.conditions = decode(conditions, RunConditions)
        self.connection = connection
        self.lock = threading.RLock()
        self._unsaved: list[tuple[int, int, bytes]] = []
        self._opened_at = self._saved_at = time.monotonic()

    def other(self, run_id: str) -> "StoredRun":
        """Another run, to read while this one is written."""
        other = StoredRun(self.connection, run_id)
        other.lock = self.lock
        return other

    @property
    def seconds(self) -> float:
        """The time spent on this run, including before any interruption."""
        return float(self._earlier_seconds + self._saved_at - self._opened_at)

    def summary(self) -> Run | None:
        """None until the run has finished."""
        row = self.connection.execute("SELECT summary FROM runs WHERE number = ?", [self.number]).fetchone()
        return decode(row[0], Run) if row[0] else None

    def has_cases(self) -> bool:
        query = "SELECT 1 FROM run_cases WHERE run = ? LIMIT 1"
        with self.lock:
            return bool(self.connection.execute(query, [self.number]).fetchone())

    def case_at(self, position: int) -> JudgedCase | None:
        query = "SELECT judged FROM run_cases WHERE run = ? AND position = ?"
        with self.lock:
            row = self.connection.execute(query, [self.number, position]).fetchone()
        return decode(row[0], JudgedCase) if row else None

    def cases(self) -> Generator[JudgedCase, None, None]:
        query = "SELECT judged FROM run_cases WHERE run = ? ORDER BY position"
        with closing(self.connection.execute(query, [self.number])) as rows:
            yield from (decode(row[0], JudgedCase) for row in rows)

    def add(self, position: int, case: JudgedCase, *, at_once: bool = False) -> None:
        with self.lock:
            self._unsaved.append((self.number, position, msgspec.json.encode(case)))
            if at_once or time.monotonic() - self._saved_at > SAVE_EVERY_SECONDS:
                self.save()

    def save(self) -> None:
        with self.lock, self.connection:
            if self._unsaved:
                self._saved_at = time.monotonic()
                insert = "INSERT OR REPLACE INTO run_cases (run, position, judged) VALUES (?, ?, ?)"
                self.connection.executemany(insert, self._unsaved)
                self._unsaved.clear()

    def finish(self, summary: Run) -> None:
        with self.connection:
            update = "UPDATE runs SET summary = ? WHERE number = ?"
            self.connection.execute(update, [msgspec.json.encode(summary), self.number])
            self.connection.execute("UPDATE clock SET ticks = ticks + 1")

    def close(self) -> None:
        self.save()
        with self.connection:
            self.connection.execute("UPDATE runs SET seconds = ? WHERE number = ?", [self.seconds, self.number])


def require_folder(store: Store) -> FolderStore:
    if not isinstance(store, FolderStore):
        raise InvalidInput("Runs are kept in a folder, and this store is in PostgreSQL.", code="no_runs_here")
    return store


class InterruptedRerun(NamedTuple):
    """`finished` has the ids of the runs that came before it in its series, if it is one of several."""

    number: int
    finished: list[str]


def find_interrupted_rerun(store: Store, conditions: RunConditions) -> InterruptedRerun | None:
    with require_folder(store).connect() as connection:
        runs = connection.execute(
            "SELECT number, id, rerun, summary IS NULL FROM runs WHERE asking = ? AND cases_hash = ? ORDER BY number",
            [_hash_without_labels(conditions), conditions.cases_hash],
        ).fetchall()
    number, _, place, is_interrupted = runs[-1] if runs else (0, "", 0, False)
    if not (place and is_interrupted):
        return None
    latest = {rerun: run_id for _, run_id, rerun, is_unfinished in runs if 0 < rerun < place and not is_unfinished}
    return InterruptedRerun(number, [latest[each] for each in sorted(latest)])


def is_being_judged(store: Store, asking: str) -> bool:
    """Whether a process has a run with that `asking` open."""
    return is_locked(_lock_path(store, asking))


def _lock_path(store: Store, asking: str) -> Path:
    return require_folder(store).folder / "runs" / f"{asking}.lock"


def _hash_without_labels(conditions: RunConditions) -> str:
    """The `asking` column. Runs that differ only in their labels ask the models the same."""
    return blake3(msgspec.json.encode(msgspec.structs.replace(conditions, cases_hash=""))).hexdigest(length=20)


@contextmanager
def open_run(
    store: Store,
    conditions: RunConditions,
    questions: Sequence[SentQuestion],
    *,
    rerun_number: int | None = None,
    seed: str | None = None,
    replacing: str | None = None,
) -> Iterator[StoredRun]:
    """Opens the latest run with these conditions, or starts one if there is none or it is the one to be `replacing`.

    A rerun has a `rerun_number`, and opens no run but an interrupted rerun. With a `seed`, which is a run's id, only a
    run from that seed is opened. `RunRequest` explains both.
    """
    asking = _hash_without_labels(conditions)
    # One process at a time, since both would write the same rows.
    with require_folder(store).connect() as connection, file_lock(_lock_path(store, asking), _BUSY):
        # With a write-ahead log this survives a killed process, and spares each answer a wait for the disk.
        connection.execute("PRAGMA synchronous = NORMAL")
        latest = connection.execute(
            "SELECT id, rerun AND summary IS NULL FROM runs"
            " WHERE asking = :asking AND cases_hash = :cases AND (:seed IS NULL OR seed = :seed) ORDER BY number DESC",
            {"cases": conditions.cases_hash, "asking": asking, "seed": seed},
        ).fetchone()
        run_id, is_interrupted_rerun = latest or (None, False)
        if run_id is None or run_id == replacing or (rerun_number and not is_interrupted_rerun):
            run_id = new_id("run")
            row = [run_id, conditions.version_id, asking, conditions.cases_hash, rerun_number or 0, seed]
            with connection:
                connection.execute(
                    "INSERT INTO runs (id, version_id, asking, cases_hash, rerun, seed, conditions, questions)"
                    " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    [*row, msgspec.json.encode(conditions), msgspec.json.encode(questions)],
                )
        run = StoredRun(connection, run_id)
        try:
            yield run
        finally:
            run.close()


def finished_runs(connection: Connection) -> Iterator[Run]:
    rows = connection.execute("SELECT summary FROM runs WHERE summary IS NOT NULL ORDER BY number DESC")
    return (decode(row[0], Run) for row in rows)
