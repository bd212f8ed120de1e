"""A store in PostgreSQL. It is one schema, so it can share a database with other applications.

Every setting and lock ends with its transaction, and no statement is prepared. So behind a pooler in transaction mode,
nothing of one tenant's is left in a session for the next.
"""

import os
import selectors
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import certifi
import psycopg
from psycopg import sql
from sqlparams import SQLParams

from verdict_client.store.database import Connection, Parameters, Rows, Store
from verdict_client.store.schema import STEPS
from verdict_shared.errors import InvalidInput, StorageError
from verdict_shared.postgres_url import InvalidPostgresUrl, parse_postgres_url

SCHEMA = "verdict_store"
CONNECT_SECONDS = 5
STATEMENT_SECONDS = 30

_NAMED = SQLParams("named", "pyformat")
_POSITIONAL = SQLParams("qmark", "format")


class PostgresStore(Store):
    column_types: ClassVar[Mapping[str, str]] = {
        "serial": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
        "integer": "BIGINT",
        "blob": "BYTEA",
        "text": 'TEXT COLLATE "C"',
        "searchable": "BYTEA",
    }
    row_position = "ctid"

    def __init__(self, url: str, schema: str = SCHEMA) -> None:
        try:
            self._settings = parse_postgres_url(url)
        except InvalidPostgresUrl as error:
            raise InvalidInput(f"The store's URL is not valid: {error}.", code="invalid_store") from None
        super().__init__()
        self.url: str = url
        self._schema = schema

    def __str__(self) -> str:
        return f"{self._schema} in the PostgreSQL database {self._settings.get('dbname', '(default)')}"

    def exists(self) -> bool:
        """The database must already exist, and connecting creates the schema."""
        return True

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        try:
            with self._pool.borrow(self.url, self._open, _is_alive) as connection:
                if self._use_schema(connection) != len(STEPS):
                    self._upgrade(connection)
                yield _PostgresConnection(connection)
                connection.commit()
        except psycopg.Error as error:
            raise StorageError(f"Cannot use the store {self}: {' '.join(str(error).split())}") from None

    def note_deletion(self) -> None:
        """There is nothing to note: see `erase_deleted`."""

    def erase_deleted(self) -> None:
        """The files are the database server's, which reuses the space when it vacuums."""

    def open_connection(self) -> psycopg.Connection[Any]:
        """A new connection to the store's database, which is not pointed at any schema."""
        settings: dict[str, Any] = {"connect_timeout": CONNECT_SECONDS, "fallback_application_name": "verdict"}
        settings |= self._settings
        if settings.get("sslrootcert") == "system" and not os.environ.get("SSL_CERT_DIR"):
            # psycopg's wheels bring their own OpenSSL, which looks for authorities where it was built.
            settings["sslrootcert"] = ssl.get_default_verify_paths().cafile or certifi.where()
        return psycopg.connect(prepare_threshold=None, **settings)

    def _tenant_store(self, name: str) -> "PostgresStore":
        return PostgresStore(self.url, f"{SCHEMA}_{name}")

    def _open(self) -> psycopg.Connection[Any]:
        connection = self.open_connection()
        # Parameters are bound on the client, so that PostgreSQL need not infer the type of one that is null.
        connection.cursor_factory = psycopg.ClientCursor
        return connection

    def _use_schema(self, connection: psycopg.Connection[Any]) -> int:
        """Point this transaction at the store's schema, and return the store's format version."""
        rows = connection.execute(
            "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = %(schema)s AND tablename = 'format'),"
            " set_config('search_path', quote_ident(%(schema)s), true),"
            " set_config('statement_timeout', %(timeout)s, true)",
            {"schema": self._schema, "timeout": f"{STATEMENT_SECONDS}s"},
        )
        if not next(rows)[0]:
            return 0
        return int(next(connection.execute("SELECT version FROM format"))[0])

    def _upgrade(self, connection: psycopg.Connection[Any]) -> None:
        connection.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [self._schema])
        if not (format_version := self._use_schema(connection)):  # another process may have got there first
            connection.execute(sql.SQL("CREATE SCHEMA IF NOT EXISTS {}").format(sql.Identifier(self._schema)))
            connection.execute("CREATE TABLE format AS SELECT 0 AS version")
        for statement in self._upgrade_statements(format_version):
            connection.execute(statement)
        connection.execute("UPDATE format SET version = %s", [len(STEPS)])
        connection.commit()
        self._use_schema(connection)


def _is_alive(idle: psycopg.Connection[Any]) -> bool:
    """A server sends nothing on an idle connection until it closes it, as when it restarts."""
    with selectors.DefaultSelector() as selector:
        selector.register(idle, selectors.EVENT_READ)
        return not selector.select(0)


@dataclass(frozen=True)
class _PostgresConnection:
    """Takes SQLite's placeholders, which psycopg does not."""

    connection: psycopg.Connection[Any]

    def execute(self, statement: str, parameters: Parameters = (), /) -> Rows:
        style = _NAMED if isinstance(parameters, Mapping) else _POSITIONAL
        return self.connection.execute(*style.format(statement, parameters))
