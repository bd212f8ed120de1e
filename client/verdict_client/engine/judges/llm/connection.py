"""The HTTP client under an SDK, which has the last word on what is sent and on how much is read."""

import functools
import os
import time
from collections.abc import Iterator

import httpx2

from verdict_client.engine.judges.llm.endpoints import Endpoint

TIMEOUT_SECONDS = 300.0
MAX_REPLY_BYTES = 8 * 2**20

# The API requires the first, and the SDKs read the second back to tell what to return.
_SDK_HEADERS = ("anthropic-version", "x-stainless-raw-response")


@functools.lru_cache(maxsize=32)
def http_client(endpoint: Endpoint) -> httpx2.Client:
    """Threads share it, and its connections."""

    def set_headers(request: httpx2.Request) -> None:
        if endpoint.named_by_rubric:
            # The SDKs add headers from the environment, under any name. Those are meant for this machine's endpoint.
            request.headers = httpx2.Headers(_essential_headers(request))
        request.headers["Accept-Encoding"] = "identity"
        request.headers.pop("Authorization", None)
        if endpoint.key:
            request.headers["Authorization"] = f"Bearer {endpoint.key}"

    return httpx2.Client(
        follow_redirects=False,
        timeout=httpx2.Timeout(TIMEOUT_SECONDS, connect=10),
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=256),
        event_hooks={"request": [set_headers], "response": [_bound]},
    )


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=http_client.cache_clear)  # or two processes would read one connection


def _essential_headers(request: httpx2.Request) -> dict[str, str]:
    headers = {
        "Host": request.url.netloc.decode(),
        "Content-Type": "application/json",
        "Content-Length": str(len(request.content)),
        "Accept": "application/json",
        "User-Agent": "verdict-rubrics",
    }
    return headers | {name: value for name, value in request.headers.items() if name in _SDK_HEADERS}


def _bound(response: httpx2.Response) -> None:
    response.headers.pop("Content-Encoding", None)  # none was asked for, and unpacking would get round the limit
    if isinstance(response.stream, httpx2.SyncByteStream):
        response.stream = _BoundedStream(response.stream)


class _BoundedStream(httpx2.SyncByteStream):
    """The SDKs read a reply whole, and their timeout starts again with every byte.

    Past the size limit it just ends, since an SDK would take an error for a lost connection, which is tried again.
    """

    def __init__(self, stream: httpx2.SyncByteStream) -> None:
        self._stream = stream

    def __iter__(self) -> Iterator[bytes]:
        size, deadline = 0, time.monotonic() + TIMEOUT_SECONDS
        for chunk in self._stream:
            if time.monotonic() > deadline:
                raise httpx2.ReadTimeout("timed out")
            yield chunk
            if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                return

    def close(self) -> None:
        self._stream.close()
