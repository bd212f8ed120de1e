"""Reports."""

from typing import Annotated

from litestar import Router, get, post
from litestar.params import JSONBody, QueryParameter

from verdict_server.access.guard import needs
from verdict_server.api.parameters import DEFAULT_LIMIT, Cursor, Limit, position
from verdict_server.registry.routes.scope import PROJECT, ProjectScope
from verdict_server.registry.service import reports
from verdict_shared.names import VERSION_PREFIX_PATTERN
from verdict_shared.wire.base import Page
from verdict_shared.wire.reports import NewReport, Report


@post(f"{PROJECT}/reports", **needs("contributor", 404, 413))
async def create_report(within: ProjectScope, data: JSONBody[NewReport]) -> Report:
    """Keep the numbers of a run or a diff. The version need not have been uploaded."""
    return await reports.keep(within, data)


@get(f"{PROJECT}/reports", **needs("reader", 404))
async def list_reports(
    within: ProjectScope,
    version_id: Annotated[str | None, QueryParameter(name="versionId", pattern=VERSION_PREFIX_PATTERN)] = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Page[Report]:
    """Reports, newest first. `versionId` may be a prefix."""
    return await reports.list_reports(within, version_id, position(cursor), limit)


router = Router("/", route_handlers=[create_report, list_reports], tags=["reports"])
