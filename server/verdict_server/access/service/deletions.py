"""Keeps what was granted for a deleted project or environment out of a later one with its name."""

from sqlalchemy.ext.asyncio import AsyncConnection

from verdict_server.access.service.accounts import take_turn
from verdict_server.access.tables import keys, members
from verdict_server.db import now


async def withdraw_access(connection: AsyncConnection, org_id: int, project: str, environment: str | None) -> None:
    """With no environment, the whole project is gone."""
    await take_turn(connection)
    for table, end in ((keys, keys.c.revoked_at), (members, members.c.ended_at)):
        narrowed = table.select().filter_by(org_id=org_id, project=project).where(end.is_(None))
        for row in (await connection.execute(narrowed)).all():
            update = table.update().filter_by(id=row.id)
            if environment is None or row.environments == [environment]:
                await connection.execute(update.values({end: now()}))
            elif environment in (row.environments or ()):
                remaining = [name for name in row.environments if name != environment]
                await connection.execute(update.values(environments=remaining))
