"""What the hub's routes share."""

from typing import Annotated, Any

from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler
from litestar.params import QueryParameter

from verdict_shared.errors import NotFound

SearchText = Annotated[str, QueryParameter(name="q", max_length=200, description="Words that a card must all have.")]
WithCases = Annotated[bool, QueryParameter(name="cases", description="Only cards that have public cases.")]

# A withdrawn card must not live on in a cache.
NOT_CACHED = {"Cache-Control": "no-store"}
ANONYMOUS = {"limit": "anonymous"}


async def require_hub(connection: ASGIConnection[Any, Any, Any, Any], _: BaseRouteHandler) -> None:
    if connection.app.state.settings.hub_publishers == "nobody":
        raise NotFound("This server has no hub: its operator has switched it off.", code="hub_off")
