"""The /mcp route, which is authenticated like the REST API. At /api/mcp it offers the templates too.

The MCP library is optional and slow to import, so it is loaded when the first agent calls.
"""

import importlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup, TaskStatus
from litestar import asgi
from litestar.handlers import ASGIRouteHandler
from litestar.types import Receive, Scope, Send

from verdict_client.extras import require_extra
from verdict_client.serve.authentication import Authenticator
from verdict_client.serve.evally.errors import is_evally_request
from verdict_shared.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from verdict_client.mcp.http import McpHttpApp


class McpRoute:
    """The route works only while `running()` is open."""

    _tasks: TaskGroup

    def __init__(self, authenticator: Authenticator) -> None:
        self._authenticator = authenticator
        self._starting = anyio.Lock()
        self._app: McpHttpApp | None = None

    def route(self) -> ASGIRouteHandler:
        @asgi(["/mcp", "/api/mcp"], copy_scope=True)
        async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
            app = self._app or await self._start()
            await app(scope, receive, send, offers_templates=is_evally_request(scope))

        return mcp

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with anyio.create_task_group() as self._tasks:
            yield
            self._tasks.cancel_scope.cancel()

    async def _start(self) -> "McpHttpApp":
        try:
            require_extra("mcp", "MCP on this server", "mcp")
        except InvalidInput as error:
            raise NotFound(error.message, code=error.code) from None
        async with self._starting:
            if self._app is None:
                module = await anyio.to_thread.run_sync(importlib.import_module, "verdict_client.mcp.http")
                app: McpHttpApp = module.McpHttpApp(self._authenticator.authenticate)
                await self._tasks.start(_keep_running, app)
                self._app = app
            return self._app


async def _keep_running(app: "McpHttpApp", task_status: TaskStatus[None]) -> None:
    """Runs in a task of its own, since the application must outlive the request that started it."""
    async with app.running():
        task_status.started()
        await anyio.sleep_forever()
