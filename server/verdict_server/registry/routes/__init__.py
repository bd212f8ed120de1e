"""The registry's routes."""

from litestar import Router

from verdict_server.registry.routes import environments, pointers, projects, versions

router = Router("/", route_handlers=[projects.router, environments.router, versions.router, pointers.router])
