"""The route that lists a tenant's jobs, of every kind."""

from typing import Annotated, Literal

from litestar import get
from litestar.params import QueryParameter

from verdict_client.serve.openapi import problems
from verdict_client.serve.queue import results
from verdict_client.serve.request import DEFAULT_LIMIT, ApiRequest, Cursor, Limit, paginate
from verdict_client.serve.wire import JobPage

_Stage = Annotated[
    Literal["open", "dead_lettered"],
    QueryParameter(description="Those that are still in the queue, or those that used up their attempts."),
]


@get("/jobs", responses=problems())
async def list_jobs(
    request: ApiRequest, stage: _Stage = "open", limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> JobPage:
    """Queued evaluations, flow runs, lines, rankings and decisions, newest first."""
    before = int(cursor) if cursor else None
    found = await request.threads.quick.run(results.list_jobs, request.tenant.store, stage, limit + 1, before)
    items, next_cursor = paginate(found, limit)
    return JobPage(items=items, next=next_cursor)


ROUTES = [list_jobs]
