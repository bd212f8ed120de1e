"""The project's journal: who changed what, when and why."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from verdict_server.db import Row, now, page_of
from verdict_server.registry.service.scope import Scope, Transaction
from verdict_server.registry.tables import environments, events, projects
from verdict_shared.wire.promotions import Event, EventKind, History, PointerWrite

_RAISE_PROJECT = projects.update().where(projects.c.id == sa.bindparam("which"))
_RAISE_ENVIRONMENT = environments.update().where(environments.c.id == sa.bindparam("which"))
_RECORD = events.insert().inline()


class Move(NamedTuple):
    name: str | None
    from_version_id: str | None
    to_version_id: str | None


async def record(
    work: Transaction, environment: Row, kind: EventKind, write: PointerWrite, moves: Sequence[Move]
) -> list[Event]:
    """Raise the project's revision, and journal the moves under it. Call it once, holding the project's lock."""
    revision, connection = work.project.revision + 1, work.connection
    shared = {
        "revision": revision,
        "kind": kind,
        "environment": environment.name,
        "actor": work.caller.actor,
        "key_id": work.caller.key.id,
        "reason": write.reason or None,
        "git_commit": write.git_commit,
        "created_at": now(),
    }
    recorded = [shared | move._asdict() for move in moves]
    owners = {"project_id": work.project.id, "environment_id": environment.id}
    await connection.execute(_RAISE_PROJECT, {"which": work.project.id, "revision": revision})
    await connection.execute(_RAISE_ENVIRONMENT, {"which": environment.id, "revision": revision})
    await connection.execute(_RECORD, [owners | event for event in recorded])
    return [Event(**event) for event in recorded]


async def events_at(work: Transaction, revision: int) -> list[Event]:
    query = events.select().where(events.c.project_id == work.project.id, events.c.revision == revision)
    return [_event(row) for row in sorted(await work.connection.execute(query), key=lambda row: row.id)]


async def event_of(work: Transaction, revision: int, name: str) -> Event:
    return next(event for event in await events_at(work, revision) if event.name == name)


async def list_events(
    scope: Scope, environment: str | None, name: str | None, cursor: int | None, limit: int
) -> History:
    if environment:
        scope.caller.require_reading(environment)
    async with scope.reading() as work:
        query = events.select().where(events.c.project_id == work.project.id)
        if visible := [environment] if environment else scope.caller.readable_environments:
            query = query.where(events.c.environment.in_(visible))
        if name:
            query = query.where(events.c.name == name)
        page = await page_of(work.connection, query, _event, cursor=cursor, limit=limit, newest_first=True)
    return History(events=page.items, next=page.next)


def _event(row: Row) -> Event:
    return Event(**{field: getattr(row, field) for field in Event.__struct_fields__})
