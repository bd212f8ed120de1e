"""OpenAI's Chat Completions API, which many other servers speak too."""

from typing import Annotated, Any, cast

import httpx2
import msgspec
import openai
from openai.types.chat import ChatCompletionContentPartParam

from verdict_client.engine.calls.reported_usage import read_chat_usage
from verdict_client.engine.inputs.exhibits import Image, as_data_url
from verdict_client.engine.judges.llm.prompt import Prompt
from verdict_client.engine.judges.llm.vendors import PLACEHOLDER_KEY, Completion, ending_for
from verdict_shared.rubric.judges import LlmJudge


class _Part(msgspec.Struct):
    type: str = "text"
    text: str | None = None
    refusal: str | None = None


class _Message(msgspec.Struct):
    content: str | list[str | _Part] | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Reply(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    model: str | None = None
    usage: Any = None
    service_tier: Any = None


def send(url: str, http: httpx2.Client, judge: LlmJudge, model: str, prompt: Prompt) -> bytes:
    client = openai.OpenAI(api_key=PLACEHOLDER_KEY, base_url=url, http_client=http, timeout=http.timeout, max_retries=0)
    return client.chat.completions.with_raw_response.create(
        model=model,
        messages=[{"role": "system", "content": prompt.system}, {"role": "user", "content": _content(prompt)}],
        response_format={
            "type": "json_schema",
            "json_schema": {"name": "judgement", "strict": True, "schema": prompt.schema},
        },
        reasoning_effort=cast(Any, judge.effort) or openai.omit,  # each server has its own levels
        extra_body=judge.options,
    ).http_response.content


def read(body: bytes) -> Completion:
    reply = msgspec.json.decode(body, type=_Reply)
    choice = reply.choices[0]
    content = choice.message.content if isinstance(choice.message.content, list) else [choice.message.content or ""]
    parts = [_Part(text=part) if isinstance(part, str) else part for part in content]
    refusal = choice.message.refusal or "".join(part.refusal or "" for part in parts)
    return Completion(
        ending="refused" if refusal else ending_for(choice.finish_reason),
        reason=choice.finish_reason,
        text=refusal or "".join(part.text or "" for part in parts if part.type in ("text", "output_text")),
        model=reply.model,
        usage=read_chat_usage(msgspec.structs.asdict(reply)),
    )


def _content(prompt: Prompt) -> str | list[ChatCompletionContentPartParam]:
    """Plain text where that will do, since servers for text-only models may take nothing else."""
    texts = [part for part in prompt.parts if isinstance(part, str)]
    return "\n\n".join(texts) if len(texts) == len(prompt.parts) else [_part(part) for part in prompt.parts]


def _part(part: str | Image) -> ChatCompletionContentPartParam:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": as_data_url(part)}}
