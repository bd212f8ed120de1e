"""Where a generative judge's requests go, and with which key."""

import os
from dataclasses import dataclass, field
from urllib.parse import urldefrag

from verdict_client.engine.calls.keys import optional_key, read_key
from verdict_client.engine.permissions import Permissions
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.endpoints import url_problem
from verdict_shared.rubric.judges import LlmJudge


@dataclass(frozen=True, slots=True)
class Vendor:
    default_model: str
    url: str
    url_variable: str
    key_variable: str


VENDORS = {
    "anthropic": Vendor("claude-sonnet-5-6", "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    "openai": Vendor("gpt-6.2-sol", "https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
}


@dataclass(frozen=True, slots=True)
class Endpoint:
    """The `query` is kept apart from the `url`, since the SDKs would put a path after it."""

    provider: str
    url: str
    query: str
    key: str | None = field(repr=False)
    named_by_rubric: bool


def endpoint_of(judge: LlmJudge, permissions: Permissions) -> Endpoint:
    """The vendor's key goes only where this machine says, never to a rubric's `baseUrl`."""
    vendor = VENDORS[judge.provider]
    url = judge.base_url or _url_on_this_machine(vendor)
    if judge.base_url or judge.api_key_env:
        permissions.require(url, judge.api_key_env)
    key: str | None
    if judge.api_key_env:
        key = read_key(judge.api_key_env)
    elif judge.base_url:
        key = None
    elif url == vendor.url:
        key = read_key(vendor.key_variable, judge.provider)
    else:
        key = optional_key(vendor.key_variable)  # a server of one's own may want none
    base, _, query = urldefrag(url).url.partition("?")
    return Endpoint(judge.provider, base, query, key, named_by_rubric=bool(judge.base_url))


def _url_on_this_machine(vendor: Vendor) -> str:
    url = os.environ.get(vendor.url_variable, "").strip().rstrip("/") or vendor.url
    if problem := url_problem(url, f"put the key in {vendor.key_variable}"):
        raise InvalidInput(f"{vendor.url_variable}: {problem}", code="invalid_endpoint")
    return url
