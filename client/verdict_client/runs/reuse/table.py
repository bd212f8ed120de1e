"""The store's tables of reusable answers, of the questions being asked, and of the models behind each alias."""

import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

import msgspec

from verdict_client.records.answers import Answer
from verdict_client.records.base import Record
from verdict_client.records.runs import AnswerOrigin


class StoredAnswer(Record, frozen=True, kw_only=True):
    answer: Answer
    origin: AnswerOrigin


_DECODER = msgspec.json.Decoder(StoredAnswer)


class AnswerTable:
    """Any thread may use it. `lock` guards the `connection`, which a run shares."""

    def __init__(self, connection: sqlite3.Connection, lock: threading.RLock) -> None:
        self._connection = connection
        self._lock = lock

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction, during which no other thread or process writes. Every write below needs one."""
        with self._lock, self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def get(self, key: str) -> StoredAnswer | None:
        with self._lock:
            rows = self._connection.execute("SELECT answer FROM answers WHERE key = ?", [key]).fetchall()
        try:
            return _DECODER.decode(rows[0][0]) if rows else None
        except (msgspec.DecodeError, UnicodeError):  # asking again replaces a damaged answer
            return None

    def put(self, answers: Iterable[StoredAnswer], *, replace: bool) -> None:
        rows = ((each.origin.key, msgspec.json.encode(each)) for each in answers)
        verb = "INSERT OR REPLACE" if replace else "INSERT OR IGNORE"
        self._connection.executemany(f"{verb} INTO answers (key, answer) VALUES (?, ?)", rows)

    def names_of(self, model: str) -> frozenset[str] | None:
        """The names that this model answers under, or None if it has never answered."""
        with self._lock:
            rows = self._connection.execute("SELECT names FROM model_names WHERE model = ?", [model]).fetchall()
        return frozenset(msgspec.json.decode(rows[0][0], type=list[str])) if rows else None

    def set_names(self, model: str, names: Collection[str]) -> None:
        insert = "INSERT OR REPLACE INTO model_names (model, names) VALUES (?, ?)"
        self._connection.execute(insert, [model, msgspec.json.encode(sorted(names))])

    def holders_of(self, keys: Iterable[str]) -> set[str]:
        query = "SELECT holder FROM answer_claims WHERE key = ?"
        with self._lock:
            return {row[0] for key in keys for row in self._connection.execute(query, [key])}

    def claim(self, keys: Iterable[str], holder: str) -> None:
        insert = "INSERT OR IGNORE INTO answer_claims (key, holder) VALUES (?, ?)"
        self._connection.executemany(insert, ((key, holder) for key in keys))

    def release(self, keys: Iterable[str], holder: str) -> None:
        delete = "DELETE FROM answer_claims WHERE key = ? AND holder = ?"
        self._connection.executemany(delete, ((key, holder) for key in keys))

    def release_all(self, holder: str) -> None:
        self._connection.execute("DELETE FROM answer_claims WHERE holder = ?", [holder])
