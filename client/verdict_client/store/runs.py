"""Runs, written case by case so that an interrupted one keeps what it has."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec

from verdict_client.records import JudgedCase, Run, new_id
from verdict_client.store.database import Store
from verdict_shared.errors import InvalidInput, NotFound

SAVE_EVERY_SECONDS = 0.25

T = TypeVar("T")


def version_id_of(store: Store, run_id: str) -> str:
    """The version that a run judged with. A unique prefix of the run's id will do."""
    return _find(store, run_id)[0]


def summary_of(store: Store, run_id: str) -> Run:
    if not (summary := _find(store, run_id)[1]):
        raise InvalidInput(f"{run_id} was interrupted. The same `verdict run` finishes it.", code="unfinished_run")
    return _decode(summary, Run)


def _find(store: Store, run_id: str) -> tuple[str, bytes | None]:
    rows = []
    if store.exists() and run_id.isascii() and run_id.removeprefix("run_") not in ("", run_id):
        with store.connect() as connection:
            query = "SELECT version_id, summary FROM runs WHERE substr(id, 1, length(:id)) = :id LIMIT 2"
            rows = connection.execute(query, {"id": run_id}).fetchall()
    if not rows:
        raise NotFound(f"This machine holds no run {run_id[:80]}.", code="run_not_found")
    if len(rows) > 1:
        raise InvalidInput(f"More than one run starts with {run_id}. Give more digits.", code="ambiguous_run")
    return rows[0][0], rows[0][1]


class StoredRun:
    """A run that is open for reading and writing. Cases are known by their position in the file."""

    def __init__(self, connection: sqlite3.Connection, number: int, run_id: str) -> None:
        self.id = run_id
        self._connection = connection
        self._number = number
        self._unsaved: list[tuple[int, int, bytes]] = []
        self._saved_at = time.monotonic()

    def summary_if_complete(self) -> Run | None:
        query = "SELECT summary FROM runs WHERE number = ? AND complete"
        row = self._connection.execute(query, [self._number]).fetchone()
        return _decode(row[0], Run) if row else None

    def case_at(self, position: int) -> JudgedCase | None:
        query = "SELECT judged FROM run_cases WHERE run = ? AND position = ?"
        row = self._connection.execute(query, [self._number, position]).fetchone()
        return _decode(row[0], JudgedCase) if row else None

    def cases(self) -> Iterator[JudgedCase]:
        self.save()
        query = "SELECT judged FROM run_cases WHERE run = ? ORDER BY position"
        return (_decode(row[0], JudgedCase) for row in self._connection.execute(query, [self._number]))

    def keep(self, position: int, case: JudgedCase) -> None:
        """Answers that cost a call are saved at once, and the others in batches."""
        self._unsaved.append((self._number, position, msgspec.json.encode(case)))
        if case.answers.calls or time.monotonic() - self._saved_at > SAVE_EVERY_SECONDS:
            self.save()

    def save(self) -> None:
        with self._connection:
            insert = "INSERT OR REPLACE INTO run_cases (run, position, judged) VALUES (?, ?, ?)"
            self._connection.executemany(insert, self._unsaved)
        self._unsaved.clear()
        self._saved_at = time.monotonic()

    def finish(self, summary: Run, *, complete: bool) -> None:
        with self._connection:
            update = "UPDATE runs SET summary = ?, complete = ? WHERE number = ?"
            self._connection.execute(update, [msgspec.json.encode(summary), complete, self._number])


@contextmanager
def open_run(store: Store, version_id: str, cases_hash: str, *, rerun: bool) -> Iterator[StoredRun]:
    """The latest run of this version and these cases, else a new one. A rerun takes up only an interrupted rerun."""
    with store.connect() as connection:
        # With a write-ahead log this survives a killed process, and spares each case a wait for the disk.
        connection.execute("PRAGMA synchronous = NORMAL")
        latest = connection.execute(
            "SELECT number, id, rerun AND summary IS NULL FROM runs WHERE version_id = ? AND cases_hash = ?"
            " ORDER BY number DESC LIMIT 1",
            [version_id, cases_hash],
        ).fetchone()
        if latest and (latest[2] or not rerun):
            run = StoredRun(connection, latest[0], latest[1])
        else:
            with connection:
                insert = "INSERT INTO runs (id, version_id, cases_hash, rerun) VALUES (?, ?, ?, ?)"
                row = connection.execute(insert, [run_id := new_id("run"), version_id, cases_hash, rerun])
            run = StoredRun(connection, row.lastrowid or 0, run_id)
        try:
            yield run
        finally:
            run.save()


def _decode(stored: bytes, record: type[T]) -> T:
    try:
        return msgspec.json.decode(stored, type=record)
    except (msgspec.DecodeError, UnicodeError):
        raise InvalidInput("The stored run is damaged. Pass --rerun to make a new one.", code="damaged_run") from None
