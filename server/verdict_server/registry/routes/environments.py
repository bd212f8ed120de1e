"""Environments."""

from litestar import Router, delete, get, post
from litestar.params import JSONBody

from verdict_server.access.guard import needs
from verdict_server.api.parameters import DEFAULT_LIMIT, Cursor, Limit, PathName, position
from verdict_server.registry.routes.scope import ENVIRONMENT, PROJECT, ProjectScope
from verdict_server.registry.service import environments
from verdict_shared.wire.base import Page
from verdict_shared.wire.registry import EnvironmentState, NewEnvironment


@post(f"{PROJECT}/environments", **needs("admin", 404, 409, 413))
async def create_environment(within: ProjectScope, data: JSONBody[NewEnvironment]) -> EnvironmentState:
    """Create an environment."""
    return await environments.create_environment(within, data.name)


@get(f"{PROJECT}/environments", **needs("reader", 404))
async def list_environments(
    within: ProjectScope, cursor: Cursor = None, limit: Limit = DEFAULT_LIMIT
) -> Page[EnvironmentState]:
    """The environments that the key may read, oldest first."""
    return await environments.list_environments(within, position(cursor), limit)


@get(ENVIRONMENT, **needs("reader", 404))
async def get_environment(within: ProjectScope, environment: PathName) -> EnvironmentState:
    """An environment's pointers and policy, read from the database."""
    return await environments.get_environment(within, environment)


@delete(ENVIRONMENT, **needs("admin", 404, 409))
async def delete_environment(within: ProjectScope, environment: PathName) -> None:
    """Delete an unprotected environment that runs nothing. Its history stays, and keys narrowed to it lose it."""
    await environments.delete_environment(within, environment)


router = Router(
    "/",
    route_handlers=[create_environment, list_environments, get_environment, delete_environment],
    tags=["environments"],
)
