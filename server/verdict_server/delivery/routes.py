"""Snapshots."""

from typing import Annotated, Any

from litestar import MediaType, Response, Router, get
from litestar.openapi import ResponseSpec
from litestar.params import HeaderParameter

from verdict_server.access.guard import needs
from verdict_server.api.parameters import PathName
from verdict_server.delivery.service import read_snapshot
from verdict_server.registry.routes.scope import ENVIRONMENT, ProjectScope
from verdict_shared.wire.delivery import Snapshot

_REPLIES = {
    200: ResponseSpec(Snapshot, generate_examples=False, description="The snapshot, with its ETag."),
    304: ResponseSpec(None, description="The snapshot still has that ETag."),
}


@get(f"{ENVIRONMENT}/snapshot", **needs("reader", 404, also=_REPLIES))
async def get_snapshot(
    within: ProjectScope,
    environment: PathName,
    held: Annotated[str | None, HeaderParameter(name="If-None-Match")] = None,
) -> Response[Any]:
    """Every version that the environment runs, in one consistent view."""
    snapshot = await read_snapshot(within, environment)
    headers = {"ETag": snapshot.etag, "Cache-Control": "private, no-cache"}
    # A proxy that compresses marks the tag as weak.
    if {tag.strip().removeprefix("W/") for tag in (held or "").split(",")} & {snapshot.etag, "*"}:
        return Response(b"", status_code=304, headers=headers)
    return Response(snapshot.body, media_type=MediaType.JSON, headers=headers)


router = Router("/", route_handlers=[get_snapshot], tags=["delivery"])
