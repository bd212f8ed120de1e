"""Keeps other sites and other users out.

Every request passes `with_access_check`. One that reads the project's files, writes one or asks a judge is routed by
`project_router`, which also needs proof that it comes from the user who started `verdict watch`. A handler outside it
that only sometimes leads to a judge takes `is_owner`.
"""

import base64
import secrets
from collections.abc import Sequence
from typing import Any

import anyio
from litestar import Request, Router
from litestar.connection import ASGIConnection
from litestar.datastructures import Headers
from litestar.di import NamedDependency, Provide
from litestar.enums import ScopeType
from litestar.handlers import BaseRouteHandler
from litestar.params import SkipValidation
from litestar.response.base import ASGIResponse
from litestar.types import ASGIApp, ControllerRouterHandler, Receive, Scope, Send

from verdict_client.gateway.loopback import is_other_user, is_own_user, require_own_origin
from verdict_client.project.context import ProjectContext
from verdict_shared.errors import NotAllowed, NotSignedIn
from verdict_shared.web.rendering import HEADERS

# A browser sends such a password to this port alone. It would send a cookie to any user's server on 127.0.0.1.
PASSWORD_CHALLENGE = {"WWW-Authenticate": 'Basic realm="verdict watch"'}

# For a handler's parameter named `project`. Only `project_router` provides it.
CurrentProject = NamedDependency[SkipValidation[ProjectContext]]
# For a handler's parameter named `is_owner`.
IsOwner = NamedDependency[bool]


class NeedsPassword(NotSignedIn):
    code = "needs_password"


def with_access_check(app: ASGIApp) -> ASGIApp:
    """Check the origin and the user before routing, so that unknown paths are covered too."""

    async def check_access(scope: Scope, receive: Receive, send: Send) -> None:
        reply = app
        if scope["type"] == ScopeType.HTTP:
            try:
                require_own_origin(scope["method"], Headers.from_scope(scope))
                if await anyio.to_thread.run_sync(is_other_user, scope["client"], scope["server"]):
                    raise NotAllowed("These pages are only for the user who started `verdict watch`.")
            except NotAllowed as error:
                reply = ASGIResponse(body=error.message, status_code=403, media_type="text/plain", headers=HEADERS)
        await reply(scope, receive, send)

    return check_access


def project_router(context: ProjectContext, password: str, handlers: Sequence[ControllerRouterHandler]) -> Router:
    async def require_owner(connection: ASGIConnection[Any, Any, Any, Any], _handler: BaseRouteHandler) -> None:
        if not await _is_owner(connection, password):
            raise NeedsPassword("This page needs the password that `verdict watch` printed. Any user name will do.")

    project = Provide(context.refreshed, sync_to_thread=False)
    return Router("/", route_handlers=handlers, guards=[require_owner], dependencies={"project": project})


def provide_is_owner(password: str) -> Provide:
    async def is_owner(request: Request[Any, Any, Any]) -> bool:
        return await _is_owner(request, password)

    return Provide(is_owner)


async def _is_owner(connection: ASGIConnection[Any, Any, Any, Any], password: str) -> bool:
    if secrets.compare_digest(_given_password(connection.headers), password.encode()):
        return True
    return await anyio.to_thread.run_sync(is_own_user, connection.scope["client"], connection.scope["server"])


def _given_password(headers: Headers) -> bytes:
    try:
        return base64.b64decode(headers.get("authorization", "").removeprefix("Basic ")).partition(b":")[2]
    except ValueError:
        return b""
