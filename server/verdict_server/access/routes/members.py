"""Members."""

from typing import Annotated

from litestar import Router, delete, get, post
from litestar.params import JSONBody, PathParameter

from verdict_server.access.guard import CurrentCaller, needs
from verdict_server.access.service import members
from verdict_server.api.parameters import DEFAULT_LIMIT, CurrentDatabase, Cursor, Limit, position
from verdict_shared.wire.access import MEMBER_ID_PATTERN, Member, NewMember
from verdict_shared.wire.base import Page

PathMemberId = Annotated[str, PathParameter(pattern=MEMBER_ID_PATTERN)]


@post("/members", status_code=200, **needs("admin", 413))
async def add_member(database: CurrentDatabase, caller: CurrentCaller, data: JSONBody[NewMember]) -> Member:
    """Make a GitHub login a member, or replace a member's rights. Repeating this is harmless."""
    return await members.add(database, caller, data)


@get("/members", **needs("admin"))
async def list_members(
    database: CurrentDatabase, caller: CurrentCaller, cursor: Cursor = None, limit: Limit = DEFAULT_LIMIT
) -> Page[Member]:
    """The org's members who reach no further than the caller, oldest first."""
    return await members.list_members(database, caller, position(cursor), limit)


@delete("/members/{member_id:str}", status_code=200, **needs("admin", 404))
async def remove_member(database: CurrentDatabase, caller: CurrentCaller, member_id: PathMemberId) -> Member:
    """End a membership, and with it the member's keys and the keys made with those."""
    return await members.remove(database, caller, member_id)


router = Router("/", route_handlers=[add_member, list_members, remove_member])
