"""Assembles the application, behind a check that keeps other sites and other users out."""

from http import HTTPStatus

from litestar import Litestar, Response, Router
from litestar.di import Provide
from litestar.exceptions import HTTPException
from litestar.types import ASGIApp, ControllerRouterHandler

from verdict_client.batches.running import BatchRunner
from verdict_client.project.context import ProjectContext
from verdict_client.watch import inbox, pages
from verdict_client.watch.access import (
    PASSWORD_CHALLENGE,
    NeedsPassword,
    project_router,
    provide_is_owner,
    with_access_check,
)
from verdict_client.watch.batches.routes import batch_router
from verdict_client.watch.builder import routes as builder
from verdict_client.watch.rendering import render, static_file
from verdict_client.watch.runs.routes import run_router
from verdict_client.watch.studies.routes import study_router
from verdict_client.watch.usage import routes as usage
from verdict_shared.errors import StorageError, VerdictError
from verdict_shared.web.problems import AnyRequest, to_problem, validation_faults

# Room for the longest comment, percent-encoded.
MAX_BODY_BYTES = 200_000

_TITLES = {400: "That cannot be shown", 404: "Nothing is here", 503: "The store cannot be read"}


def create_app(context: ProjectContext, password: str) -> ASGIApp:
    """`password` admits a caller to the project where the system cannot tell who connected."""
    store = context.store
    # Whatever reads the project's files, writes one or asks a judge.
    project_routes: list[ControllerRouterHandler] = [*builder.ROUTES]
    project_routes += usage.ROUTES
    project_routes += [batch_router(), study_router()]
    batch_runner = BatchRunner(store)
    # In a router, because Litestar wraps a sync handler in a thread twice if a second one is added for its path.
    router = Router("/", route_handlers=[*pages.ROUTES, *inbox.ROUTES])
    app = Litestar(
        route_handlers=[router, run_router(store), project_router(context, password, project_routes), static_file],
        dependencies={
            "batch_runner": Provide(lambda: batch_runner, sync_to_thread=False),
            "is_owner": provide_is_owner(password),
            "store": Provide(lambda: store, sync_to_thread=False),
            "context": Provide(lambda: pages.PageContext(store), sync_to_thread=True),
        },
        exception_handlers={Exception: _problem_page},
        on_shutdown=[batch_runner.close],
        request_max_body_size=MAX_BODY_BYTES,
        openapi_config=None,
        logging_config=None,
    )
    return with_access_check(app)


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
    page = render("problem.html", status, ticks="", waiting=0, code=status, title=title, detail=detail)
    if isinstance(error, NeedsPassword):
        page.headers.update(PASSWORD_CHALLENGE)
    return page
