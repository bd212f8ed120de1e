"""Reads JSON bodies strictly. Litestar's own conversion would take "1" for 1 and "true" for true."""

import re
from typing import Any

import msgspec
from litestar import Request
from litestar.exceptions import InternalServerException

from verdict_server.api.messages import in_words
from verdict_shared.errors import InvalidInput

# A surrogate pair, half of one, or any other escape.
_ESCAPE = re.compile(r"\\ud[89ab]..\\ud[c-f]..|(?P<half>\\ud[89a-f]..)|\\.", re.IGNORECASE)


class StrictRequest(Request[Any, Any, Any]):
    async def body(self) -> bytes:
        try:
            return await super().body()
        except InternalServerException:  # which is how Litestar reports a client that hung up
            raise _invalid("it ended early") from None

    async def json(self) -> Any:
        declared = self.route_handler.parsed_fn_signature.parameters["data"].annotation
        try:
            text = (await self.body()).decode()
            return msgspec.json.decode(text, type=declared)
        except UnicodeDecodeError as error:
            raise _invalid(f"it is not UTF-8 (byte {error.start})") from None
        except msgspec.ValidationError as error:
            raise _invalid(in_words(str(error))) from None
        except (msgspec.DecodeError, RecursionError) as error:
            raise _invalid(_lone_surrogate(text) or str(error)) from None


def _lone_surrogate(text: str) -> str | None:
    """msgspec would call this truncated or malformed."""
    found = next((escape for escape in _ESCAPE.finditer(text) if escape["half"]), None)
    return f"{found[0]} is a lone surrogate, which is half a character (character {found.start()})" if found else None


def _invalid(cause: str) -> InvalidInput:
    return InvalidInput(f"The request's body is not valid: {cause}", code="invalid_request")
