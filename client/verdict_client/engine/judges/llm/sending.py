"""Sends a prompt, with retries. Importing this is slow.

The vendor's SDK only writes the request, and `_Relay` sends it like any other call to a judge. So limits, redirects and
refusals work alike for every judge, and an SDK never holds the key or an error that echoes it.
"""

import itertools
from dataclasses import replace

import httpx2
import msgspec

from verdict_client.engine.calls.refusals import holds_error, refusal
from verdict_client.engine.calls.reported_usage import ReportedUsage
from verdict_client.engine.calls.retrying import CallFailed, RequestTooLarge, RetryingCall, Transient
from verdict_client.engine.calls.transport import post
from verdict_client.engine.judges.llm.prompt import Prompt
from verdict_client.engine.judges.llm.vendors import VENDORS, Completion, Dialect, Endpoint
from verdict_client.engine.permissions import url_origin
from verdict_client.engine.text.counting import is_too_few_tokens
from verdict_shared.rubric.judges import LlmJudge

CALL_SECONDS = 300.0
MAX_REPLY_BYTES = 8_000_000
# Replies that may miss the schema before a request is given up. Unlike other failures, each is paid for.
MAX_OFF_SCHEMA = 3

_CONNECTION_HEADERS = ("authorization", "connection", "content-length", "host")
_API_HEADERS = ("anthropic-version",)

# A server cuts a prompt to its window, or as Ollama does to half of that and a few tokens more.
_WINDOW_STEP, _WINDOW_SLACK = 512, 6
_FILLER = "This last line is no part of the inputs, and changes nothing about the question or the reply."


def _relay_client(endpoint: Endpoint) -> httpx2.Client:
    """The client to give an SDK. It has no connections of its own, so it is cheap to make."""
    return httpx2.Client(transport=_Relay(endpoint), timeout=CALL_SECONDS, trust_env=False)


class _Relay(httpx2.BaseTransport):
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        url = f"{request.url}?{self._endpoint.query}" if self._endpoint.query else str(request.url)
        reply = post(url, self._headers_for(request), request.read(), seconds=CALL_SECONDS, max_bytes=MAX_REPLY_BYTES)
        if not reply.ok or holds_error(reply.body):
            key, remedy = self._endpoint.key, self._endpoint.key_remedy
            raise refusal(url_origin(url), reply.status, reply.headers, reply.body, key, remedy)
        return httpx2.Response(200, content=reply.body)

    def _headers_for(self, request: httpx2.Request) -> dict[str, str]:
        if self._endpoint.named_by_rubric:
            # The SDKs add headers from the environment, under any name. Those are meant for this machine's endpoint.
            headers = {name: value for name, value in request.headers.items() if name in _API_HEADERS}
        else:
            headers = {name: value for name, value in request.headers.items() if name not in _CONNECTION_HEADERS}
        if self._endpoint.key:
            headers["authorization"] = f"Bearer {self._endpoint.key}"
        return headers | dict(self._endpoint.account_headers)


def complete(endpoint: Endpoint, judge: LlmJudge, model: str, prompt: Prompt, call: RetryingCall) -> Completion:
    """Raises `RequestTooLarge` if the server read only part of the prompt, which some do without saying so."""
    completion = _ask(endpoint, judge, model, prompt, call)
    counted = completion.usage.input_tokens or 0
    texts = [prompt.system, *(part for part in prompt.parts if isinstance(part, str))]
    is_truncated = is_too_few_tokens(counted, texts)
    is_round = counted >= 2 * _WINDOW_STEP and counted % _WINDOW_STEP < _WINDOW_SLACK
    if is_round and not is_truncated and endpoint.url != VENDORS[judge.provider].address.url:
        # A round count may be chance. If the prompt was truncated, a longer one gets no higher count.
        longer = replace(prompt, parts=(*prompt.parts, _FILLER))
        is_truncated = 0 < (_ask(endpoint, judge, model, longer, call).usage.input_tokens or 0) <= counted
    if is_truncated:
        raise RequestTooLarge(
            f"the server cut the prompt to {counted:,} tokens, so {model} saw only part of it; raise the server's "
            "context length (OLLAMA_CONTEXT_LENGTH for Ollama) or send less"
        )
    return completion


def _ask(endpoint: Endpoint, judge: LlmJudge, model: str, prompt: Prompt, call: RetryingCall) -> Completion:
    dialect, origin = _load_dialect(judge), url_origin(endpoint.url)
    misses = itertools.count(1)

    def attempt() -> Completion:
        with _relay_client(endpoint) as http:
            body = dialect.send(endpoint.url, http, judge, model, prompt)
        try:
            completion = dialect.read(body)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            call.report(ReportedUsage())  # it may have been billed
            raise CallFailed(
                f"what {origin} sent is not a reply of the {judge.provider} API; check the judge's provider and URL",
                code="malformed_answer",
            ) from None
        call.report(completion.usage)
        if completion.ending == "off_schema":
            problem = f"{origin} could not hold {model} to the form asked for"
            if next(misses) < MAX_OFF_SCHEMA:
                raise Transient(problem)
            raise CallFailed(f"{problem}, in {MAX_OFF_SCHEMA} replies", code="malformed_answer")
        return completion

    return call.persist(origin, attempt)


def _load_dialect(judge: LlmJudge) -> Dialect:
    """Only the SDK in use is imported."""
    if judge.provider == "anthropic":
        from verdict_client.engine.judges.llm import anthropic_messages

        return anthropic_messages
    from verdict_client.engine.judges.llm import openai_chat

    return openai_chat
