"""Finds the project and environment that a request names, within the caller's org."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from verdict_server.access.caller import Caller
from verdict_server.db import Database, Row
from verdict_server.registry.tables import environments, projects
from verdict_shared.errors import NotFound


@dataclass(frozen=True)
class Transaction:
    """Work on one project."""

    connection: AsyncConnection
    caller: Caller
    project: Row

    @property
    def live_environments(self) -> sa.ColumnElement[bool]:
        return sa.and_(environments.c.project_id == self.project.id, environments.c.deleted_at.is_(None))

    async def environment(self, name: str) -> Row:
        query = environments.select().where(self.live_environments, environments.c.name == name)
        if row := (await self.connection.execute(query)).first():
            return row
        raise NotFound(
            f"Project {self.project.name!r} has no environment {name!r}. "
            f"An admin makes it with `verdict env create {name}`.",
            code="environment_not_found",
        )


@dataclass(frozen=True)
class Scope:
    """A caller, and the project that they ask about."""

    database: Database
    caller: Caller
    project: str

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[Transaction]:
        async with self.database.read() as connection:
            yield await self._begin(connection, lock=False)

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[Transaction]:
        """Holds the project's row lock, so changes to a project happen one after another."""
        async with self.database.write() as connection:
            yield await self._begin(connection, lock=True)

    async def _begin(self, connection: AsyncConnection, *, lock: bool) -> Transaction:
        query = projects.select().where(
            projects.c.org_id == self.caller.org_id, projects.c.name == self.project, projects.c.deleted_at.is_(None)
        )
        if row := (await connection.execute(query.with_for_update() if lock else query)).first():
            return Transaction(connection, self.caller, row)
        raise NotFound(
            f"There is no project {self.project!r}. An admin makes it with `verdict project create {self.project}`.",
            code="project_not_found",
        )
