"""The `http` benchmark: asks a scoring endpoint.

Nothing that the endpoint sends is repeated in an error, because it may echo the key.
"""

from typing import Any

import msgspec

from verdict_client.engine.calls.destinations import read_key
from verdict_client.engine.calls.refusals import refusal
from verdict_client.engine.calls.retrying import CallFailed, RetryingCall
from verdict_client.engine.calls.transport import post
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.permissions import Permissions, url_origin
from verdict_client.records import Answer
from verdict_shared.documents.writing import to_plain
from verdict_shared.rubric.judges import HttpBenchmark
from verdict_shared.rubric.scales import Scale
from verdict_shared.rubric.schema import Criterion

CALL_SECONDS = 30.0
MAX_REPLY_BYTES = 1_000_000


class _Scored(msgspec.Struct):
    normalized: Any = None
    score: Any = None


def authorize(judge: HttpBenchmark, permissions: Permissions) -> dict[str, str]:
    """The header that carries the judge's key. The variable is not read unless the call is allowed."""
    permissions.require(judge.url, judge.api_key_env)
    return {"Authorization": f"Bearer {read_key(judge.api_key_env)}"} if judge.api_key_env else {}


def judge_http(
    judge: HttpBenchmark,
    inputs: JudgeInputs,
    criterion: Criterion,
    scale: Scale,
    permissions: Permissions,
    call: RetryingCall,
) -> Answer:
    headers = judge.headers | authorize(judge, permissions)
    body = msgspec.json.encode(request_body(inputs, criterion, scale))
    origin = url_origin(judge.url)

    def attempt() -> bytes:
        reply = post(judge.url, headers, body, seconds=CALL_SECONDS, max_bytes=MAX_REPLY_BYTES)
        if not reply.ok:
            raise refusal(origin, reply.status, reply.headers, body=b"")
        return reply.body

    value = _read_score(origin, call.persist(origin, attempt))
    return Answer(value=value, detail=f"{origin} gave {value:g}")


def request_body(inputs: JudgeInputs, criterion: Criterion, scale: Scale) -> dict[str, Any]:
    return {
        "criterion": {"id": criterion.id, "name": criterion.name, "description": criterion.description},
        "scale": to_plain(scale),
        "evidence": [
            {"type": each.type, "label": each.label, "tags": each.tags, "text": each.text}
            | ({"data": each.data} if each.type == "json" else {})
            for each in inputs.exhibits
        ],
        "text": inputs.text,
    }


def _read_score(origin: str, body: bytes) -> float:
    try:
        reply = msgspec.json.decode(body, type=_Scored)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise CallFailed(f"{origin} sent a reply that is not a JSON object") from None
    value = reply.score if reply.normalized is None else reply.normalized
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise CallFailed(f"{origin} sent no `normalized` or `score` that is a number from 0 to 1")
    return float(value)
