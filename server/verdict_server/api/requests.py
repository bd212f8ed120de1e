"""Reads JSON bodies strictly. Litestar's own conversion would take "1" for 1 and "true" for true."""

from typing import Any

from litestar import Request
from litestar.exceptions import InternalServerException

from verdict_shared.wire.bodies import decode_body, invalid_body


class StrictRequest(Request[Any, Any, Any]):
    async def body(self) -> bytes:
        try:
            return await super().body()
        except InternalServerException:  # which is how Litestar reports a client that hung up
            raise invalid_body("it ended early") from None

    async def json(self) -> Any:
        return decode_body(await self.body(), self.route_handler.parsed_fn_signature.parameters["data"].annotation)
