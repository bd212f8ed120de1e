"""Assembles the application, behind a check that keeps other sites and other users out."""

from http import HTTPStatus

import anyio
from litestar import Litestar, Response, Router
from litestar.datastructures import Headers
from litestar.di import Provide
from litestar.enums import ScopeType
from litestar.exceptions import HTTPException
from litestar.response.base import ASGIResponse
from litestar.types import ASGIApp, Receive, Scope, Send

from verdict_client.gateway.loopback import is_other_user, require_own_origin
from verdict_client.store.database import Store
from verdict_client.watch import inbox, pages
from verdict_client.watch.rendering import render, static_file
from verdict_client.watch.runs.routes import run_router
from verdict_shared.errors import NotAllowed, StorageError, VerdictError
from verdict_shared.web.problems import AnyRequest, to_problem, validation_faults
from verdict_shared.web.rendering import HEADERS

# Room for the longest comment, percent-encoded.
MAX_BODY_BYTES = 200_000

_TITLES = {400: "That cannot be shown", 404: "Nothing is here", 503: "The store cannot be read"}


def create_app(store: Store) -> ASGIApp:
    # In a router, because Litestar wraps a sync handler in a thread twice if a second one is added for its path.
    router = Router("/", route_handlers=[*pages.ROUTES, *inbox.ROUTES])
    app = Litestar(
        route_handlers=[router, run_router(store), static_file],
        dependencies={
            "store": Provide(lambda: store, sync_to_thread=False),
            "context": Provide(lambda: pages.PageContext(store), sync_to_thread=True),
        },
        exception_handlers={Exception: _problem_page},
        request_max_body_size=MAX_BODY_BYTES,
        openapi_config=None,
        logging_config=None,
    )
    return _with_access_check(app)


def _problem_page(request: AnyRequest, error: Exception) -> Response[str]:
    """Render an error without reading the store, which may be what failed."""
    problem, _ = to_problem(request, error)
    status = 503 if isinstance(error, StorageError) else 404 if problem.code.endswith("_not_found") else problem.status
    if isinstance(error, VerdictError):
        detail = str(error)
    elif validation_faults(error):
        detail = " ".join(f"{each}." for each in problem.problems)
    elif isinstance(error, HTTPException) and status < 500:
        detail = "No page has this address." if status == 404 else error.detail
    else:
        detail = "The terminal that runs `verdict watch` has the cause."
    title = _TITLES.get(status, HTTPStatus(status).phrase)
    return render("problem.html", status, ticks="", waiting=0, code=status, title=title, detail=detail)


def _with_access_check(app: ASGIApp) -> ASGIApp:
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
