"""Projects."""

from litestar import Router, delete, get, post
from litestar.params import JSONBody

from verdict_server.access.guard import CurrentCaller, needs
from verdict_server.api.parameters import DEFAULT_LIMIT, CurrentDatabase, Cursor, Limit, position
from verdict_server.registry.routes.scope import PROJECT, ProjectScope
from verdict_server.registry.service import projects
from verdict_shared.wire.base import Page
from verdict_shared.wire.registry import NewProject, Project


@post("/projects", **needs("admin", 409, 413))
async def create_project(database: CurrentDatabase, caller: CurrentCaller, data: JSONBody[NewProject]) -> Project:
    """Create a project."""
    return await projects.create_project(database, caller, data.name)


@get("/projects", **needs("reader"))
async def list_projects(
    database: CurrentDatabase, caller: CurrentCaller, cursor: Cursor = None, limit: Limit = DEFAULT_LIMIT
) -> Page[Project]:
    """The projects that the key may read, oldest first."""
    return await projects.list_projects(database, caller, position(cursor), limit)


@get(PROJECT, **needs("reader", 404))
async def get_project(within: ProjectScope) -> Project:
    """One project."""
    return await projects.get_project(within)


@delete(PROJECT, **needs("admin", 404, 409))
async def delete_project(within: ProjectScope) -> None:
    """Delete a project with no pointer set and no policy, and revoke the keys that were narrowed to it."""
    await projects.delete_project(within)


router = Router("/", route_handlers=[create_project, list_projects, get_project, delete_project], tags=["projects"])
