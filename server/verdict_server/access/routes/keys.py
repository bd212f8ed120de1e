"""Keys."""

from typing import Annotated

from litestar import Router, delete, get, post
from litestar.params import JSONBody, PathParameter

from verdict_server.access.guard import CurrentCaller, needs
from verdict_server.access.service import keys
from verdict_server.api.parameters import DEFAULT_LIMIT, CurrentDatabase, Cursor, Limit, position
from verdict_shared.names import KEY_ID_PATTERN
from verdict_shared.wire.access import CreatedKey, Key, NewKey
from verdict_shared.wire.base import Page


@get("/whoami", **needs(None))
async def whoami(caller: CurrentCaller) -> Key:
    """The key that made this request."""
    return caller.key


@post("/keys", **needs("admin", 413))
async def create_key(database: CurrentDatabase, caller: CurrentCaller, data: JSONBody[NewKey]) -> CreatedKey:
    """Make a key. It is shown only in this reply."""
    return await keys.create_key(database, caller, data)


@get("/keys", **needs("admin"))
async def list_keys(
    database: CurrentDatabase, caller: CurrentCaller, cursor: Cursor = None, limit: Limit = DEFAULT_LIMIT
) -> Page[Key]:
    """The org's keys that reach no further than the caller's, oldest first."""
    return await keys.list_keys(database, caller, position(cursor), limit)


@delete("/keys/{key_id:str}", status_code=200, **needs("admin", 404))
async def revoke_key(
    database: CurrentDatabase, caller: CurrentCaller, key_id: Annotated[str, PathParameter(pattern=KEY_ID_PATTERN)]
) -> Key:
    """Revoke a key. Repeating this is harmless."""
    return await keys.revoke_key(database, caller, key_id)


router = Router("/", route_handlers=[whoami, create_key, list_keys, revoke_key])
