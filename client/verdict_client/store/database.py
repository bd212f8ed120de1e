"""Opens the store, and brings it to the current format."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from verdict_client.files import ELSEWHERE, holding, make_ignored_folder, shown
from verdict_client.store.schema import STEPS
from verdict_shared.errors import InvalidInput


class Store:
    """Holds no connection between uses, so it is safe across threads and `fork()`."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "store.db"

    def exists(self) -> bool:
        return self.path.exists()

    @contextmanager
    def connect(self, *, shared: bool = False) -> Iterator[sqlite3.Connection]:
        """A connection that commits on success, `shared` if threads take turns on it. It creates a missing store."""
        make_ignored_folder(self.path.parent)
        try:
            with closing(sqlite3.connect(self.path, timeout=30, check_same_thread=not shared)) as connection:
                if _format_of(connection) != len(STEPS):
                    self._upgrade(connection)
                with connection:
                    yield connection
        except sqlite3.DatabaseError as error:
            is_damaged = getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
            remedy = "Move it aside: `verdict version freeze` restores versions." if is_damaged else ELSEWHERE
            message = f"Cannot use the local store {shown(self.path)}: {error}. {remedy}"
            raise InvalidInput(message, code="unusable_store") from None

    def _upgrade(self, connection: sqlite3.Connection) -> None:
        # A file lock, because SQLite does not wait for others when it changes the journal mode.
        with holding(self.path.with_suffix(".lock")), connection:
            if (found := _format_of(connection)) > len(STEPS):
                raise InvalidInput(
                    f"{shown(self.path)} has format {found}, from a newer Verdict. Upgrade verdict-rubrics to use it.",
                    code="newer_format",
                )
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("BEGIN IMMEDIATE")
            for step in STEPS[found:]:
                for statement in step:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(STEPS)}")


def _format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
