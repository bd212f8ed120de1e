"""Reads JSON bodies strictly. Litestar's own conversion would take "1" for 1 and "true" for true."""

from typing import Any

import msgspec
from litestar import Request

from verdict_server.api.problems import in_words
from verdict_shared.errors import InvalidInput


class StrictRequest(Request[Any, Any, Any]):
    async def json(self) -> Any:
        declared = self.route_handler.parsed_fn_signature.parameters["data"].annotation
        try:
            return msgspec.json.decode(await self.body(), type=declared)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InvalidInput(
                f"The request's body is not valid: {in_words(str(error))}", code="invalid_request"
            ) from None
