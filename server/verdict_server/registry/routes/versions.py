"""Versions."""

from typing import Any

from litestar import MediaType, Request, Response, Router, get, put
from litestar.openapi import ResponseSpec

from verdict_server.access.guard import needs
from verdict_server.api.openapi import TakesRubric
from verdict_server.api.parameters import (
    DEFAULT_LIMIT,
    Cursor,
    Limit,
    PathName,
    PathVersionId,
    QueryName,
    QueryVersionPrefix,
    position,
)
from verdict_server.registry.routes.scope import PROJECT, ProjectScope
from verdict_server.registry.service import versions
from verdict_shared.wire.base import Page
from verdict_shared.wire.registry import Upload

_VERSION = PROJECT + "/rubrics/{name:str}/versions/{version_id:str}"
_ALREADY_STORED = {200: ResponseSpec(Upload, generate_examples=False, description="It was already stored.")}


@put(_VERSION, status_code=201, operation_class=TakesRubric, **needs("contributor", 404, 413, also=_ALREADY_STORED))
async def upload_version(
    within: ProjectScope, name: PathName, version_id: PathVersionId, request: Request[Any, Any, Any]
) -> Response[Upload]:
    """Store a version. The server validates it, freezes it again, and requires the same id."""
    upload, is_new = await versions.upload(within, name, version_id, await request.body())
    return Response(upload, status_code=201 if is_new else 200)


@get(_VERSION, **needs("reader", 404))
async def download_version(within: ProjectScope, name: PathName, version_id: PathVersionId) -> Response[Any]:
    """A version's frozen bytes, exactly as they were hashed."""
    return Response(await versions.download(within, name, version_id), media_type=MediaType.JSON)


@get(f"{PROJECT}/versions", **needs("reader", 404))
async def list_versions(
    within: ProjectScope,
    name: QueryName = None,
    prefix: QueryVersionPrefix = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Page[Upload]:
    """The project's uploads, newest first. `prefix` is the start of a version id."""
    return await versions.list_uploads(within, name, prefix, position(cursor), limit)


router = Router("/", route_handlers=[upload_version, download_version, list_versions], tags=["versions"])
