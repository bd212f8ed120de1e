"""What every store provides, whether it is a folder on this machine or a PostgreSQL database that machines share.

Invariants:
- Each tenant has a store of its own, so no query can reach another tenant's rows.
- Every statement is written once, in SQL that both databases accept. Only runs need a folder.

Statements go straight to the driver. SQLAlchemy would add 29 MB to the base install and 0.5 s of imports to every
command that opens a store, and a lookup by key takes 76 microseconds through it against 4 without.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar, Protocol

from verdict_client.store.pool import ConnectionPool
from verdict_client.store.schema import STEPS
from verdict_shared.errors import StorageError
from verdict_shared.names import check_name

DEFAULT_TENANT = "default"
# A PostgreSQL schema's name has room for this many, after its prefix.
MAX_TENANT_CHARS = 48

Parameters = Sequence[Any] | Mapping[str, Any]


class Rows(Iterable[tuple[Any, ...]], Protocol):
    @property
    def rowcount(self) -> int: ...

    def fetchone(self) -> Any: ...


class Connection(Protocol):
    """Parameters are written `?` or `:name`."""

    def execute(self, statement: str, parameters: Parameters = (), /) -> Rows: ...


class Store(ABC):
    """Safe across threads, and across `fork()` unless `keep_connections` was called. `str()` shows no password."""

    # How this database spells the column types that `schema.py` has in braces.
    column_types: ClassVar[Mapping[str, str]]
    # The hidden column with a row's place in its table. Where no row is changed, that is the order of insertion.
    row_position: ClassVar[str]
    # A PostgreSQL store's, with its password. A folder has none.
    url: str | None = None

    def __init__(self, pool: ConnectionPool[Any] | None = None) -> None:
        self._pool = pool or ConnectionPool()

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def connect(self) -> AbstractContextManager[Connection]:
        """A connection that commits on success. It creates a missing store, and upgrades an older one."""

    @abstractmethod
    def _tenant_store(self, name: str) -> "Store": ...

    @abstractmethod
    def note_deletion(self) -> None:
        """Call this before deleting users' text, so that `erase_deleted` has work to do even after a crash."""

    @abstractmethod
    def erase_deleted(self) -> None:
        """Leave nothing that was deleted readable in the store's own files."""

    def keep_connections(self, max_idle: int) -> None:
        """Keep this many connections open between uses, for this store and its tenants' stores together."""
        self._pool.max_idle = max_idle

    def of_tenant(self, name: str) -> "Store":
        """A tenant's store. The default tenant uses this one."""
        if check_name(name, "tenant", MAX_TENANT_CHARS) == DEFAULT_TENANT:
            return self
        store = self._tenant_store(name)
        store._pool = self._pool
        return store

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that other writers wait for, so it may read and then write, and rows are in commit order."""
        with self.connect() as connection:
            connection.execute("UPDATE clock SET ticks = ticks + 1")
            yield connection

    def ticks(self) -> int:
        """A counter that grows with each `writing` transaction, so that a page knows when to refresh."""
        if not self.exists():
            return 0
        with self.connect() as connection:
            return int(connection.execute("SELECT ticks FROM clock").fetchone()[0])

    def _upgrade_statements(self, format_version: int) -> list[str]:
        if format_version > len(STEPS):
            raise StorageError(
                f"{self} has format {format_version}, from a newer Verdict. Upgrade verdict-rubrics to use it.",
                code="newer_format",
            )
        return [statement.format_map(self.column_types) for step in STEPS[format_version:] for statement in step]
