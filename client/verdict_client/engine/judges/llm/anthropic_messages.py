"""Anthropic's Messages API."""

from typing import Any, cast

import anthropic
import httpx2
import msgspec
from anthropic.types import ImageBlockParam, OutputConfigParam, TextBlockParam

from verdict_client.engine.calls.reported_usage import read_messages_usage
from verdict_client.engine.inputs.exhibits import Image, as_base64
from verdict_client.engine.judges.llm.prompt import Prompt
from verdict_client.engine.judges.llm.vendors import PLACEHOLDER_KEY, Completion, ending_for
from verdict_shared.rubric.judges import LlmJudge

_MAX_TOKENS = 16_000  # the API requires a limit, and thinking counts towards it


class _Block(msgspec.Struct):
    type: str
    text: str = ""


class _Message(msgspec.Struct):
    content: list[_Block]
    stop_reason: str | None = None
    model: str | None = None
    usage: Any = None


def send(url: str, http: httpx2.Client, judge: LlmJudge, model: str, prompt: Prompt) -> bytes:
    client = anthropic.Anthropic(
        api_key=PLACEHOLDER_KEY,
        base_url=url,
        http_client=http,
        timeout=http.timeout,
        max_retries=0,
        open_telemetry=False,  # a span could record a reply before the key is taken out of it
    )
    output: OutputConfigParam = {"format": {"type": "json_schema", "schema": prompt.schema}}
    if judge.effort:
        output["effort"] = cast(Any, judge.effort)  # the service knows its levels better than an installed SDK
    try:
        return client.messages.with_raw_response.create(
            model=model,
            max_tokens=_MAX_TOKENS,
            system=prompt.system,
            messages=[{"role": "user", "content": [_block(part) for part in prompt.parts]}],
            output_config=output,
            extra_body=judge.options,
        ).http_response.content
    except anthropic.APIConnectionError as error:  # this SDK wraps whatever `http` raises
        raise (error.__cause__ or error) from None


def read(body: bytes) -> Completion:
    message = msgspec.json.decode(body, type=_Message)
    return Completion(
        ending=ending_for(message.stop_reason),
        reason=message.stop_reason,
        text="".join(block.text for block in message.content if block.type == "text"),
        model=message.model,
        usage=read_messages_usage(msgspec.structs.asdict(message)),
    )


def _block(part: str | Image) -> TextBlockParam | ImageBlockParam:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image", "source": {"type": "base64", "media_type": part.media_type, "data": as_base64(part)}}
