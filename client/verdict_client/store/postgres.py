"""A store in PostgreSQL. It is a schema, so it can share a database with other things."""

import functools
import re
import selectors
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from verdict_client.extras import require_extra
from verdict_client.store.database import Connection, Parameters, Rows, Store
from verdict_client.store.schema import STEPS
from verdict_shared.errors import InvalidInput

if TYPE_CHECKING:
    import psycopg

SCHEMA = "verdict_store"
CONNECT_SECONDS = 5
STATEMENT_SECONDS = 30

_TYPES = {
    "INTEGER PRIMARY KEY": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    "INTEGER": "BIGINT",
    "BLOB": "BYTEA",
    "TEXT": 'TEXT COLLATE "C"',
}


class PostgresStore(Store):
    def __init__(self, url: str, schema: str = SCHEMA) -> None:
        if not url.startswith(("postgresql://", "postgres://")):
            raise InvalidInput("A store is a folder, or a URL that starts with postgresql://.", code="invalid_store")
        require_extra("web", "A store in PostgreSQL", "psycopg")
        import psycopg

        try:
            urlsplit(url)
            self._settings = psycopg.conninfo.conninfo_to_dict(url)
        except (psycopg.Error, ValueError):  # whose message may repeat the password
            message = "The store's URL is not postgresql://USER:PASSWORD@HOST/DATABASE. Percent-encode the password."
            raise InvalidInput(message, code="invalid_store") from None
        super().__init__()
        self.url = url
        self._schema = schema

    def __str__(self) -> str:
        return f"{self._schema} in the PostgreSQL database {self._settings.get('dbname', '(default)')}"

    def exists(self) -> bool:
        """The database must, and connecting makes the rest."""
        return True

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        import psycopg

        try:
            with self._spares.lend(self.url, self._open, _is_quiet) as connection:
                if self._enter(connection) != len(STEPS):
                    self._upgrade(connection)
                yield _Translating(connection)
                connection.commit()
        except psycopg.Error as error:
            cause = " ".join(str(error).split())
            raise InvalidInput(f"Cannot use the store {self}: {cause}", code="unusable_store") from None

    def _of_tenant(self, name: str) -> "PostgresStore":
        return PostgresStore(self.url, f"{SCHEMA}_{name}")

    def _open(self) -> "psycopg.Connection[Any]":
        import psycopg

        settings: dict[str, Any] = {"connect_timeout": CONNECT_SECONDS} | self._settings
        # Bound on the client, so that PostgreSQL need not work out the type of a parameter that is null.
        return psycopg.connect(cursor_factory=psycopg.ClientCursor, **settings)

    def _enter(self, connection: "psycopg.Connection[Any]") -> int:
        """Points this transaction at the store, and gives the store's format."""
        entering = connection.execute(
            "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = %(schema)s AND tablename = 'format'),"
            " set_config('search_path', quote_ident(%(schema)s), true),"
            " set_config('statement_timeout', %(timeout)s, true)",
            {"schema": self._schema, "timeout": f"{STATEMENT_SECONDS}s"},
        )
        if not next(entering)[0]:
            return 0
        return int(next(connection.execute("SELECT version FROM format"))[0])

    def _upgrade(self, connection: "psycopg.Connection[Any]") -> None:
        from psycopg import sql

        connection.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [self._schema])
        if not (found := self._enter(connection)):  # another process may have got there first
            connection.execute(sql.SQL("CREATE SCHEMA IF NOT EXISTS {}").format(sql.Identifier(self._schema)))
            connection.execute("CREATE TABLE format AS SELECT 0 AS version")
        for statement in self._steps_from(found):
            connection.execute(re.sub("|".join(_TYPES), lambda each: _TYPES[each[0]], statement))
        connection.execute("UPDATE format SET version = %s", [len(STEPS)])
        connection.commit()
        self._enter(connection)


def _is_quiet(idle: "psycopg.Connection[Any]") -> bool:
    """A server says nothing on an idle connection until it ends it, as when it restarts."""
    with selectors.DefaultSelector() as selector:
        selector.register(idle, selectors.EVENT_READ)
        return not selector.select(0)


class _Translating:
    def __init__(self, connection: "psycopg.Connection[Any]") -> None:
        self._connection = connection

    def execute(self, statement: str, parameters: Parameters = (), /) -> Rows:
        return self._connection.execute(_with_percent_signs(statement), parameters)


@functools.lru_cache(maxsize=256)
def _with_percent_signs(statement: str) -> str:
    return re.sub(r":(\w+)", r"%(\1)s", statement.replace("%", "%%").replace("?", "%s"))
