"""Transactions that mean the same on SQLite and PostgreSQL."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import asyncpg
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from verdict_shared.errors import InvalidInput, Unreachable
from verdict_shared.wire.base import Page

T = TypeVar("T")
Row = sa.Row[*tuple[Any, ...]]
Select = sa.Select[*tuple[Any, ...]]

WAIT_SECONDS = 15

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# SQLite numbers rows only for a column declared exactly as INTEGER, which has 64 bits there.
Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC. SQLite would otherwise drop the zone."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value.astimezone(UTC) if value else None

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value.replace(tzinfo=UTC) if value else None


def now() -> datetime:
    return datetime.now(UTC)


class DatabaseUnavailable(Unreachable):
    """`__cause__` says why, for the operator. Callers are not told."""

    code = "database_unavailable"


class Database:
    def __init__(self, url: str, *, statement_seconds: float | None = None) -> None:
        """`statement_seconds` limits the wait for each answer from PostgreSQL. A migration needs no limit."""
        self.sqlite_file: Path | None = None
        self._writer: AbstractAsyncContextManager[Any] = nullcontext()
        if url.startswith(("postgresql://", "postgres://")):
            self._engine = _postgresql_engine(url, statement_seconds)
        elif url.startswith("sqlite:///") and url not in ("sqlite:///", "sqlite:///:memory:"):
            self.sqlite_file = Path(url.removeprefix("sqlite:///")).absolute()
            self._engine = _sqlite_engine(self.sqlite_file)
            # SQLite takes one writer at a time and makes the others poll. A queue is fairer and quicker.
            self._writer = asyncio.Lock()
        else:
            raise InvalidInput("VERDICT_DATABASE_URL must be sqlite:///FILE or postgresql://USER@HOST/DATABASE.")

    def read(self) -> AbstractAsyncContextManager[AsyncConnection]:
        """A transaction whose statements all see one moment."""
        return self._transaction({} if self.sqlite_file else {"isolation_level": "REPEATABLE READ"}, "BEGIN")

    @asynccontextmanager
    async def write(self) -> AsyncIterator[AsyncConnection]:
        """A transaction in which a statement that follows a row lock sees all that the lock's last holder did."""
        async with self._writer, self._transaction({}, "BEGIN IMMEDIATE") as connection:
            yield connection

    def check_file(self) -> None:
        """aiosqlite's thread outlives a file that it cannot open, and prints a traceback if the process then ends."""
        if self.sqlite_file:
            try:
                with closing(sqlite3.connect(self.sqlite_file, timeout=WAIT_SECONDS)) as connection:
                    connection.execute("PRAGMA schema_version")
            except sqlite3.Error as error:
                raise DatabaseUnavailable("The server cannot open its database.") from error

    async def close(self) -> None:
        await self._engine.dispose()

    @asynccontextmanager
    async def _transaction(self, options: dict[str, Any], sqlite_begin: str) -> AsyncIterator[AsyncConnection]:
        try:
            async with self._engine.connect() as connection:
                await connection.execution_options(**options)
                async with connection.begin():
                    if self.sqlite_file:
                        await connection.exec_driver_sql(sqlite_begin)
                    yield connection
        except (sa.exc.IntegrityError, sa.exc.DataError):
            raise  # a fault in a statement, not an outage
        except (
            sa.exc.DBAPIError,
            sa.exc.TimeoutError,
            asyncpg.PostgresError,
            asyncpg.InterfaceError,
            OSError,
        ) as error:
            cause = getattr(error, "orig", None) or error
            raise DatabaseUnavailable("The server cannot use its database. Try again shortly.") from cause


def _postgresql_engine(url: str, statement_seconds: float | None) -> AsyncEngine:
    async def connect() -> Any:
        try:
            _check_delimiters(url)
            # asyncpg reads the URL itself, so libpq's parameters, such as sslmode, work.
            return await asyncpg.connect(url, timeout=WAIT_SECONDS, command_timeout=statement_seconds)
        except OSError:
            raise  # a refused certificate is a ValueError too
        except (ValueError, OverflowError):
            # The cause is dropped, because it may quote a piece of the password.
            raise InvalidInput(
                "VERDICT_DATABASE_URL is not a valid PostgreSQL URL. Check its port and parameters, "
                "and percent-encode any of @ / ? # & [ ] in its password."
            ) from None

    return create_async_engine(
        "postgresql+asyncpg://",
        async_creator=connect,
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        pool_size=10,
        max_overflow=5,
        pool_timeout=WAIT_SECONDS,
        hide_parameters=True,
    )


def _check_delimiters(url: str) -> None:
    """With a bare delimiter, the rest of a password would be taken for a host or a database, and quoted in errors."""
    parts = urlsplit(url)
    if parts.netloc.count("@") > 1 or "@" in parts.path + parts.fragment:
        raise ValueError


def _sqlite_engine(file: Path) -> AsyncEngine:
    engine = create_async_engine(
        sa.URL.create("sqlite+aiosqlite", database=str(file)),
        # The driver's own BEGIN comes too late to make reads consistent, so transactions begin explicitly.
        connect_args={"timeout": WAIT_SECONDS, "isolation_level": None},
        pool_timeout=WAIT_SECONDS,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine.sync_engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            connection.cursor().execute(f"PRAGMA {pragma}")

    return engine


def upsert(connection: AsyncConnection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes an ON CONFLICT clause."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


async def page_of(
    connection: AsyncConnection,
    query: Select,
    record: Callable[[Row], T],
    *,
    cursor: int | None,
    limit: int,
    newest_first: bool = False,
) -> Page[T]:
    """One page of a query that selects an `id`, in that column's order."""
    column = query.selected_columns.id
    if cursor is not None:
        query = query.where(column < cursor if newest_first else column > cursor)
    rows: Sequence[Row] = (
        await connection.execute(query.order_by(column.desc() if newest_first else column).limit(limit + 1))
    ).all()
    return Page(
        items=[record(row) for row in rows[:limit]], next=str(rows[limit - 1].id) if len(rows) > limit else None
    )
