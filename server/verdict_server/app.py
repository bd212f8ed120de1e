"""Assembles the HTTP application."""

from functools import partial
from typing import Any

from litestar import Litestar, Request, Response, Router, get
from litestar.datastructures import State
from litestar.di import Provide

from verdict_server.access import routes as access
from verdict_server.access.guard import current_caller, guard
from verdict_server.access.service import has_keys
from verdict_server.api import openapi
from verdict_server.api.addresses import behind_proxies, limit_by_address
from verdict_server.api.limits import RateLimits
from verdict_server.api.parameters import CurrentDatabase
from verdict_server.api.problems import documented, problem_reply
from verdict_server.api.requests import StrictRequest
from verdict_server.db import WAIT_SECONDS, Database
from verdict_server.delivery import routes as delivery
from verdict_server.hub.routes import authors as hub_authors
from verdict_server.hub.routes import pages as hub_pages
from verdict_server.hub.routes import public as hub_public
from verdict_server.registry import routes as registry
from verdict_server.registry.routes.scope import project_scope
from verdict_server.settings import Settings
from verdict_shared.documents.nodes import MAX_BYTES


@get("/healthz", tags=["operation"])
async def health() -> dict[str, str]:
    """The process is up."""
    return {"status": "ok"}


@get("/readyz", tags=["operation"], responses=documented(503))
async def readiness(database: CurrentDatabase) -> dict[str, str]:
    """The database answers."""
    await has_keys(database)
    return {"status": "ok"}


def _problem(request: Request[Any, Any, Any], error: Exception) -> Response[Any]:
    return hub_pages.problem_page(request, error) if hub_pages.is_page(request) else problem_reply(request, error)


def create_app(settings: Settings) -> Litestar:
    """The database must already be migrated."""
    database = Database(settings.database_url, statement_seconds=WAIT_SECONDS)
    keyed = Router(
        "/v1",
        route_handlers=[access.router, registry.router, delivery.router, hub_authors.router],
        guards=[guard],
        dependencies={"caller": Provide(current_caller), "within": Provide(project_scope)},
        security=openapi.SECURITY,
    )
    keyless = Router(
        "/", route_handlers=[access.keyless_router, hub_public.router, hub_pages.router], guards=[limit_by_address]
    )
    return Litestar(
        route_handlers=[keyed, keyless, health, readiness],
        middleware=[partial(behind_proxies, trusted=settings.trusted_proxies)] if settings.trusted_proxies else [],
        state=State({"database": database, "settings": settings, "limits": RateLimits(settings.limits)}),
        dependencies={"database": Provide(lambda: database, sync_to_thread=False)},
        on_shutdown=[database.close],
        request_class=StrictRequest,
        request_max_body_size=MAX_BYTES,
        exception_handlers={Exception: _problem},
        openapi_config=openapi.config(),
        plugins=[openapi.ClosedRequests()],
        logging_config=None,
    )
