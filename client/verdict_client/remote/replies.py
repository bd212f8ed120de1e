"""What a reply means. There is no I/O here, so the sync and async callers cannot disagree."""

import functools
import ssl
import time
from dataclasses import dataclass, field
from typing import TypeVar

import httpx
import msgspec

from verdict_shared.errors import (
    Conflict,
    InvalidInput,
    NotAllowed,
    NotFound,
    NotSignedIn,
    RateLimited,
    TooLarge,
    Unreachable,
    VerdictError,
    Withdrawn,
)
from verdict_shared.wire.base import ProblemDetails

T = TypeVar("T")

MAX_REPLY_BYTES = 128_000_000

_ERRORS: dict[int, type[VerdictError]] = {
    400: InvalidInput,
    401: NotSignedIn,
    403: NotAllowed,
    404: NotFound,
    409: Conflict,
    410: Withdrawn,
    413: TooLarge,
    429: RateLimited,
}


@functools.cache
def ssl_context() -> ssl.SSLContext:
    """Shared, because loading the trusted certificates takes longer than most requests."""
    return httpx.create_ssl_context()


@dataclass
class Reply:
    """A reply as it arrives. httpx limits each read; `deadline` also ends one that trickles."""

    server: str
    response: httpx.Response
    deadline: float
    body: bytearray = field(default_factory=bytearray)

    def add(self, chunk: bytes) -> None:
        self.body += chunk
        if time.monotonic() > self.deadline:
            raise httpx.ReadTimeout("timed out")
        if len(self.body) > MAX_REPLY_BYTES:
            raise self.unusable(f"more than {MAX_REPLY_BYTES // 10**6} MB")

    def raise_for_problem(self) -> None:
        if self.response.is_success:
            return
        # Only a problem document is the server's own word. A bare 404 may be a proxy's.
        problem = self.decode(ProblemDetails)
        error = _ERRORS.get(self.response.status_code, Unreachable)
        raise error(problem.detail, code=problem.code, problems=problem.problems)

    def decode(self, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self.body, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            if self.response.has_redirect_location:
                raise self.unusable(f"a redirect to {self.response.headers['location'][:200]}") from None
            raise self.unusable("something that is not a Verdict reply") from None

    def unusable(self, what: str) -> Unreachable:
        return Unreachable(
            f"{self.server} answered HTTP {self.response.status_code} with {what}. "
            "Check the server's URL, and any proxy in between.",
            code="unusable_reply",
        )


def no_reply(server: str, error: Exception) -> Unreachable:
    cause = "it did not answer in time" if isinstance(error, httpx.TimeoutException | TimeoutError) else str(error)
    return Unreachable(f"Cannot reach {server}: {cause.rstrip('.') or 'the connection was lost'}.")
