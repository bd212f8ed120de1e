"""A store in a folder, on SQLite. It holds inputs and secrets, so only its owner can read it."""

import os
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from verdict_client.files import (
    DATA_DIR_HINT,
    create_private,
    display_path,
    file_lock,
    make_ignored_folder,
    make_private,
)
from verdict_client.store.database import Store
from verdict_client.store.pool import ConnectionPool
from verdict_client.store.schema import STEPS
from verdict_shared.errors import StorageError

# The folder itself may hold other things, such as a whole project.
_OWN_FILES = ("tenants/*/store.db*", "queue.db*", "store.db*")

_BUSY_SECONDS = 30
_CHECKPOINT_TRIES = 20
_CHECKPOINT_SECONDS = 1
_CHECKPOINT_PAUSE_SECONDS = 0.1


class _Connection(sqlite3.Connection):
    # What `_identity` gave when it was first used.
    identity: object = None


class FolderStore(Store):
    column_types: ClassVar[Mapping[str, str]] = {
        "serial": "INTEGER PRIMARY KEY",
        "integer": "INTEGER",
        "blob": "BLOB",
        "text": "TEXT",
        "searchable": "TEXT",
    }
    row_position = "rowid"

    def __init__(self, folder: Path, pool: ConnectionPool[Any] | None = None) -> None:
        super().__init__(pool)
        self.folder = folder
        self._path = folder / "store.db"
        self._unerased = folder / "store.unerased"

    def __reduce__(self) -> tuple[type["FolderStore"], tuple[Path]]:
        """A copy opens its own connections."""
        return type(self), (self.folder,)

    def __str__(self) -> str:
        return display_path(self._path)

    def exists(self) -> bool:
        return self._path.exists()

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._pool.borrow(self._path, self._open, self._reset) as connection:
                if _format_version(connection) != len(STEPS):
                    self._upgrade(connection)
                connection.identity = connection.identity or self._identity()
                with connection:
                    yield connection
        except sqlite3.DatabaseError as error:
            is_damaged = getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
            remedy = "Move it aside: `verdict version freeze` restores versions." if is_damaged else DATA_DIR_HINT
            raise StorageError(f"Cannot use the local store {self}: {error}. {remedy}") from None

    def note_deletion(self) -> None:
        self._unerased.touch()

    def erase_deleted(self) -> None:
        """Writes the database anew. Zeroing what a delete frees would miss the copies that earlier updates left."""
        if not self._unerased.exists():
            return
        with self.connect() as connection:
            connection.execute("VACUUM")
        # Until then, the old pages are in the database's file and in its log.
        if not any(self._empty_log() for _ in range(_CHECKPOINT_TRIES)):
            raise StorageError(f"Another process is still reading {self}.")
        self._unerased.unlink(missing_ok=True)

    def _empty_log(self) -> bool:
        """Writers wait while this waits for readers, so it gives up soon."""
        time.sleep(_CHECKPOINT_PAUSE_SECONDS)
        with self.connect() as connection:
            connection.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_SECONDS * 1000}")
            is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            connection.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
        return not is_busy

    def _tenant_store(self, name: str) -> "FolderStore":
        return FolderStore(self.folder / "tenants" / name)

    def _open(self) -> _Connection:
        make_ignored_folder(self.folder)
        if not self._path.exists():
            # Under the lock, because closing a file drops every lock that SQLite holds on it in this process.
            with file_lock(self._path.with_suffix(".lock")):
                create_private(self._path)
        elif self._path.stat().st_mode & 0o077:
            make_private(file for pattern in _OWN_FILES for file in self.folder.glob(pattern))
        # A run's threads share a connection under a lock, and any thread may close an abandoned reader's.
        return sqlite3.connect(self._path, timeout=_BUSY_SECONDS, check_same_thread=False, factory=_Connection)

    def _reset(self, idle: _Connection) -> bool:
        """False if the store was moved, deleted or replaced since, when what `idle` wrote would be lost."""
        if not idle.identity or idle.identity != self._identity():
            return False
        idle.execute("PRAGMA synchronous = FULL")  # a run lowers it
        return True

    def _identity(self) -> object:
        """This process, and the files that the store's path leads to now."""
        try:
            files = os.stat(self._path), os.stat(f"{self._path}-wal")  # noqa: PTH116 - pathlib is slow
        except OSError:
            return None
        return os.getpid(), [(file.st_dev, file.st_ino, file.st_mode) for file in files]

    def _upgrade(self, connection: sqlite3.Connection) -> None:
        # A file lock, because SQLite does not wait for others when it changes the journal mode.
        with file_lock(self._path.with_suffix(".lock")), connection:
            statements = self._upgrade_statements(_format_version(connection))
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("BEGIN IMMEDIATE")
            for statement in statements:
                connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(STEPS)}")


def _format_version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
