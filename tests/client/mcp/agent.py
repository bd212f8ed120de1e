"""The official MCP client, for tests that are not async."""

import json
import os
from contextlib import asynccontextmanager, contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from tests.support.programs import SCRIPTS


class Agent:
    """The client checks each result against the tool's output schema."""

    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def start(self, tool, on_progress=None, **arguments):
        """A future of the whole result. Cancelling it cancels the call."""
        return self._portal.start_task_soon(self.client.call_tool, tool, arguments, 60, on_progress)

    def call(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert result.is_error, result.structured_content
        return result.content[0].text


@contextmanager
def connected(server, **options):
    """`server` is a transport, or a server to run in this process."""
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, **options)) as client:
        yield Agent(portal, client)


@asynccontextmanager
async def stdio(folder, *options, **variables):
    """Starts `verdict mcp` in `folder`, with the test's variables."""
    command = StdioServerParameters(
        command=str(SCRIPTS / "verdict"), args=["mcp", *options], cwd=folder, env=os.environ | variables
    )
    with (folder / ".mcp.log").open("a") as log:
        async with stdio_client(command, log) as streams:
            yield streams


@asynccontextmanager
async def http(serve, key=None, path="/mcp"):
    headers = {"Authorization": f"Bearer {key.key}"} if key else {}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, verify=False) as client,  # loading certificates is slow
        streamable_http_client(f"{serve.url}{path}", http_client=client) as streams,
    ):
        yield streams
