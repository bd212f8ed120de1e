"""Makes, checks and revokes keys. Only their hashes are stored."""

import hashlib
import secrets
from datetime import UTC, datetime

import msgspec
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from verdict_server.access.caller import Caller
from verdict_server.access.tables import accounts, keys, orgs
from verdict_server.db import Database, Row, now, page_of, upsert
from verdict_shared.errors import InvalidInput, NotFound, NotSignedIn
from verdict_shared.names import org_of_key
from verdict_shared.wire.access import CreatedKey, Key, NewKey
from verdict_shared.wire.base import Page

_LATEST_EXPIRY = datetime(9000, 1, 1, tzinfo=UTC)

_WITH_ORG = sa.select(keys, orgs.c.name.label("org")).join_from(keys, orgs)


async def authenticate(database: Database, secret: str) -> Caller:
    row = None
    if org_of_key(secret):
        async with database.read() as connection:
            row = (await connection.execute(_WITH_ORG.where(keys.c.hash == _hash(secret)))).first()
    if row is None:
        raise NotSignedIn("This server does not know that key.", code="invalid_key")
    if row.revoked_at:
        raise NotSignedIn(f"The key {row.name!r} was revoked. Ask an admin for a new one.", code="key_revoked")
    if row.expires_at and row.expires_at <= now():
        raise NotSignedIn(f"The key {row.name!r} has expired. Ask an admin for a new one.", code="key_expired")
    return Caller(row.org_id, _key(row))


async def has_keys(database: Database) -> bool:
    async with database.read() as connection:
        return await connection.scalar(sa.select(keys.c.id).limit(1)) is not None


async def create_key(database: Database, caller: Caller, new: NewKey) -> CreatedKey:
    caller.require_making(new)
    return await create_key_as_operator(database, caller.key.org, new, caller.key.handle)


async def create_key_as_operator(database: Database, org: str, new: NewKey, handle: str | None = None) -> CreatedKey:
    """The org is created if it is new."""
    if new.expires_at and not now() < new.expires_at < _LATEST_EXPIRY:
        raise InvalidInput("The expiry (expiresAt) must be in the future, and before 9000.", code="invalid_request")
    secret = f"vk_{org}_{secrets.token_hex(24)}"
    async with database.write() as connection:
        await connection.execute(upsert(connection, orgs).values(name=org, created_at=now()).on_conflict_do_nothing())
        if handle:
            await connection.execute(
                upsert(connection, accounts).values(handle=handle, created_at=now()).on_conflict_do_nothing()
            )
        await connection.execute(
            keys.insert().values(
                public_id=f"key_{secrets.token_hex(8)}",
                org_id=sa.select(orgs.c.id).where(orgs.c.name == org).scalar_subquery(),
                hash=_hash(secret),
                name=new.name,
                role=new.role,
                project=new.project,
                environments=sorted(set(new.environments)) if new.environments else None,
                handle=handle,
                created_at=now(),
                expires_at=new.expires_at,
            )
        )
        row = (await connection.execute(_WITH_ORG.where(keys.c.hash == _hash(secret)))).one()
    return CreatedKey(key=secret, **msgspec.structs.asdict(_key(row)))


async def list_keys(database: Database, caller: Caller, cursor: int | None, limit: int) -> Page[Key]:
    async with database.read() as connection:
        page = await page_of(
            connection, _WITH_ORG.where(keys.c.org_id == caller.org_id), _key, cursor=cursor, limit=limit
        )
    return Page(items=[key for key in page.items if caller.covers(key)], next=page.next)


async def list_keys_as_operator(database: Database, org: str | None) -> list[Key]:
    query = _WITH_ORG.where(orgs.c.name == org) if org else _WITH_ORG
    async with database.read() as connection:
        return [_key(row) for row in await connection.execute(query.order_by(orgs.c.name, keys.c.id))]


async def revoke_key(database: Database, caller: Caller | None, key_id: str) -> Key:
    """Revoking twice is harmless. The operator, who has no `caller`, may revoke any key."""
    query = _WITH_ORG.where(keys.c.public_id == key_id)
    async with database.write() as connection:
        row = (await connection.execute(query)).first()
        if row is None or (caller and not (row.org_id == caller.org_id and caller.covers(_key(row)))):
            raise NotFound(f"There is no key {key_id}. `key list` shows the ids.", code="key_not_found")
        await connection.execute(keys.update().where(keys.c.id == row.id).values(revoked_at=row.revoked_at or now()))
        return _key((await connection.execute(query)).one())


async def withdraw_access(connection: AsyncConnection, org_id: int, project: str, environment: str | None) -> None:
    """Keep the keys that were made for a deleted project or environment out of a later one with its name."""
    narrowed = keys.select().where(keys.c.org_id == org_id, keys.c.project == project, keys.c.revoked_at.is_(None))
    for row in (await connection.execute(narrowed)).all():
        if environment is None or row.environments == [environment]:
            await connection.execute(keys.update().where(keys.c.id == row.id).values(revoked_at=now()))
        elif environment in (row.environments or ()):
            remaining = [name for name in row.environments if name != environment]
            await connection.execute(keys.update().where(keys.c.id == row.id).values(environments=remaining))


def _hash(secret: str) -> str:
    # A key has 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def _key(row: Row) -> Key:
    return Key(
        id=row.public_id,
        org=row.org,
        name=row.name,
        role=row.role,
        project=row.project,
        environments=row.environments,
        handle=row.handle,
        created_at=row.created_at,
        expires_at=row.expires_at,
        revoked_at=row.revoked_at,
    )
