"""Sends a prompt until the service completes it or there is no point. Importing this is slow."""

import msgspec

from verdict_client.engine.calls.errand import CallFailed, Errand
from verdict_client.engine.judges.llm.dialect import Completion, Dialect
from verdict_client.engine.judges.llm.endpoints import Endpoint
from verdict_client.engine.judges.llm.prompt import Prompt
from verdict_client.engine.judges.llm.relay import relay_to
from verdict_client.engine.permissions import origin_of
from verdict_shared.rubric.judges import LlmJudge


def complete(endpoint: Endpoint, judge: LlmJudge, model: str, prompt: Prompt, errand: Errand) -> Completion:
    dialect, origin = _dialect_of(judge), origin_of(endpoint.url)
    with relay_to(endpoint) as http:
        body = errand.persist(origin, lambda: dialect.send(endpoint.url, http, judge, model, prompt))
    try:
        completion = dialect.read(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise CallFailed(
            f"what {origin} sent is not a reply of the {judge.provider} API; check the judge's provider and the URL",
            code="malformed_answer",
        ) from None
    errand.input_tokens += completion.input_tokens
    return completion


def _dialect_of(judge: LlmJudge) -> Dialect:
    """Only the SDK in use is imported."""
    if judge.provider == "anthropic":
        from verdict_client.engine.judges.llm import anthropic_messages

        return anthropic_messages
    from verdict_client.engine.judges.llm import openai_chat

    return openai_chat
