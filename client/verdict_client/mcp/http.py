"""Streamable HTTP, for `verdict serve` to mount.

Invariants:
- There are no sessions. Every request is checked, before its body is read, and any machine can answer it.
- A tool call sees only the tenant that its own request authenticated as.
"""

import logging
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Any

import anyio
from mcp import types
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import JSONResponse

from verdict_client.gateway.context import MAX_BODY_BYTES, TenantContext
from verdict_client.mcp.server import Request, build_server
from verdict_shared.errors import NotAllowed, NotSignedIn, VerdictError

Authenticate = Callable[[str, Mapping[str, str]], TenantContext]

_TENANT_KEY = "verdict.tenant"
logger = logging.getLogger(__name__)


class McpHttpApp:
    """An ASGI application, which works only while `running()` is open.

    `authenticate` takes a request's method and headers, and returns its tenant. It may block.
    """

    def __init__(self, authenticate: Authenticate) -> None:
        self._authenticate = authenticate
        self._transport = StreamableHTTPSessionManager(
            build_server(_get_tenant, by_owner=False), stateless=True, max_request_body_size=MAX_BODY_BYTES
        )

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._transport.run()

    # Litestar and Starlette each have their own names for ASGI's types.
    async def __call__(self, scope: Any, receive: Any, send: Any, *, offers_templates: bool = False) -> None:
        try:
            tenant = await anyio.to_thread.run_sync(self._authenticate, scope["method"], dict(Headers(scope=scope)))
        except VerdictError as error:
            await _refusal(error)(scope, receive, send)
        else:
            tenant = replace(tenant, offers_templates=offers_templates)
            await self._transport.handle_request({**scope, _TENANT_KEY: tenant}, receive, send)


def _get_tenant(request: Request) -> TenantContext:
    assert request.request  # noqa: S101 - this transport always attaches it
    tenant: TenantContext = request.request.scope[_TENANT_KEY]
    return tenant


def _refusal(error: VerdictError) -> JSONResponse:
    """As a JSON-RPC error, whose message a client can show."""
    if isinstance(error, NotSignedIn):
        return _error(401, types.INVALID_REQUEST, error.message, {"WWW-Authenticate": "Bearer"})
    if isinstance(error, NotAllowed):
        return _error(403, types.INVALID_REQUEST, error.message)
    logger.error("%s", error)
    return _error(503, types.INTERNAL_ERROR, "The server cannot check keys now. Its log says why.")


def _error(status: int, code: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}, status, headers)
