"""Sends a prompt until the service completes it or there is no point."""

import msgspec

from verdict_client.engine.calls.errand import CallFailed, Errand, Transient
from verdict_client.engine.judges.llm.connection import MAX_REPLY_BYTES, http_client
from verdict_client.engine.judges.llm.dialect import Completion, Dialect
from verdict_client.engine.judges.llm.endpoints import Endpoint
from verdict_client.engine.judges.llm.prompt import Prompt
from verdict_client.engine.permissions import origin_of
from verdict_shared.rubric.judges import LlmJudge


def complete(endpoint: Endpoint, judge: LlmJudge, model: str, prompt: Prompt, errand: Errand) -> Completion:
    dialect, origin = _dialect_of(judge), origin_of(endpoint.url)

    def attempt() -> bytes:
        try:
            response = dialect.send(endpoint.url, http_client(endpoint), judge, model, prompt)
        except ConnectionError as error:
            raise Transient(f"{origin} gave no reply ({endpoint.redact(str(error))[:200]})") from None
        if not response.is_success:
            raise CallFailed(f"{origin} answered {response.status_code}: {endpoint.redact(response.text)[:300]}")
        if len(response.content) > MAX_REPLY_BYTES:
            raise CallFailed(f"{origin} sent a reply longer than {MAX_REPLY_BYTES:,} bytes")
        return response.content

    body = errand.persist(origin, attempt)
    try:
        completion = dialect.read(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise CallFailed(
            f"what {origin} sent is not a reply of the {judge.provider} API; check the judge's provider and address",
            code="malformed_answer",
        ) from None
    errand.input_tokens += completion.input_tokens
    return completion


def _dialect_of(judge: LlmJudge) -> Dialect:
    """Each SDK takes about a second to import, so only the one in use is."""
    if judge.provider == "anthropic":
        from verdict_client.engine.judges.llm import anthropic_messages

        return anthropic_messages
    from verdict_client.engine.judges.llm import openai_chat

    return openai_chat
