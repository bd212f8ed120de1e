"""The registry's routes."""

from litestar import Router

from verdict_server.registry.routes import environments, pointers, projects, protection, reports, versions

router = Router(
    "/", route_handlers=[area.router for area in (projects, environments, versions, pointers, reports, protection)]
)
