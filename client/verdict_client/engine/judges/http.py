"""The `http` benchmark: asks a scoring endpoint.

Nothing that the endpoint sends is repeated in an error, because it may echo the key.
"""

import contextlib
import functools
import os
import re
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from typing import Any

import httpx
import msgspec

from verdict_client.engine.inputs.evidence import Evidence
from verdict_client.engine.permissions import Permissions, origin_of
from verdict_client.records import Answer
from verdict_shared.documents.writing import to_plain
from verdict_shared.errors import InvalidInput, VerdictError
from verdict_shared.rubric.judges import HttpBenchmark
from verdict_shared.rubric.scales import Scale
from verdict_shared.rubric.schema import Criterion

CALL_SECONDS = 30.0
MAX_REPLY_BYTES = 1_000_000


class EndpointFailed(VerdictError):
    """A call was made and gave no usable answer."""

    code = "endpoint_failed"


class _Reply(msgspec.Struct):
    normalized: Any = None
    score: Any = None


def authorize(judge: HttpBenchmark, permissions: Permissions) -> dict[str, str]:
    """The header that carries the judge's key. The variable is not read unless the call is allowed."""
    permissions.require(judge.url, judge.api_key_env)
    if judge.api_key_env is None:
        return {}
    key = os.environ.get(judge.api_key_env, "").strip()
    if not re.fullmatch(r"[ -~]+", key):
        problem = "holds characters that a header cannot carry" if key else "is not set"
        raise InvalidInput(f"{judge.api_key_env} {problem}; set it to the endpoint's key", code="missing_key")
    return {"Authorization": f"Bearer {key}"}


def judge_http(
    judge: HttpBenchmark, evidence: Evidence, criterion: Criterion, scale: Scale, permissions: Permissions
) -> Answer:
    headers = httpx.Headers(judge.headers)
    # A compressed reply could unpack to any size, so none is asked for or unpacked.
    headers.update({"Content-Type": "application/json", "Accept-Encoding": "identity", **authorize(judge, permissions)})
    body = {
        "criterion": {"id": criterion.id, "name": criterion.name, "description": criterion.description},
        "scale": to_plain(scale),
        "evidence": [
            {"type": each.type, "label": each.label, "tags": each.tags, "text": each.text}
            | ({"data": each.data} if each.type == "json" else {})
            for each in evidence.exhibits
        ],
        "text": evidence.text,
    }
    origin = origin_of(judge.url)
    try:
        value = _read_score(_post(judge.url, headers, msgspec.json.encode(body)))
    except EndpointFailed as error:
        raise EndpointFailed(f"{origin} {error.message}") from None
    return Answer(value=value, detail=f"{origin} gave {value:g}")


def _post(url: str, headers: httpx.Headers, body: bytes) -> bytes:
    """Each call has its own connection, so that threads and forked children share nothing."""
    expired = threading.Event()
    try:
        with (
            _hang_up_after(CALL_SECONDS, expired) as trace,
            httpx.Client(verify=_tls_context(), timeout=CALL_SECONDS, follow_redirects=False) as client,
            client.stream("POST", url, headers=headers, content=body, extensions={"trace": trace}) as response,
        ):
            reply = _read_body(response)
        if expired.is_set():  # to a reply with no stated length, hanging up looks like its end
            raise TimeoutError
    except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
        if expired.is_set() or isinstance(error, httpx.TimeoutException):
            raise EndpointFailed(f"did not answer within {CALL_SECONDS:g} s") from None
        cause = str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
        raise EndpointFailed(f"could not be reached ({cause})") from None
    return reply


@contextlib.contextmanager
def _hang_up_after(seconds: float, expired: threading.Event) -> Iterator[Callable[[str, dict[str, Any]], None]]:
    """Gives an httpx `trace` callback. httpx times each read by itself, so a reply that drips would never end."""
    sockets: list[socket.socket] = []

    def trace(event: str, info: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            sockets.append(info["return_value"].get_extra_info("socket").dup())  # TLS detaches the original
            if expired.is_set():
                hang_up()

    def hang_up() -> None:
        expired.set()
        for connection in sockets:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(seconds, hang_up)
    timer.daemon = True
    timer.start()
    try:
        yield trace
    finally:
        timer.cancel()
        timer.join()
        for connection in sockets:
            connection.close()


@functools.cache
def _tls_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _read_body(response: httpx.Response) -> bytes:
    if 300 <= response.status_code < 400:
        raise EndpointFailed(f"answered {response.status_code}, and redirects are not followed; use the final URL")
    if not response.is_success:
        raise EndpointFailed(f"answered {response.status_code}")
    if response.headers.get("Content-Encoding", "identity").lower() != "identity":
        raise EndpointFailed("sent a compressed reply, though asked not to")
    body = bytearray()
    for chunk in response.iter_raw():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise EndpointFailed(f"sent a reply over the limit of {MAX_REPLY_BYTES // 1_000_000} MB")
    return bytes(body)


def _read_score(body: bytes) -> float:
    try:
        reply = msgspec.json.decode(body, type=_Reply)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise EndpointFailed("sent a reply that is not a JSON object") from None
    value = reply.score if reply.normalized is None else reply.normalized
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise EndpointFailed("sent no `normalized` or `score` that is a number from 0 to 1")
    return float(value)
