"""Where a generative judge's requests go, and with which key."""

import os
from dataclasses import dataclass, field

from verdict_client.engine.permissions import Permissions
from verdict_shared.errors import InvalidInput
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
    provider: str
    url: str
    key: str | None = field(repr=False)
    named_by_rubric: bool

    def redact(self, text: str) -> str:
        return text.replace(self.key, "[key]") if self.key else text


def endpoint_of(judge: LlmJudge, permissions: Permissions) -> Endpoint:
    """The vendor's key goes only where this machine says, never to a rubric's `baseUrl`."""
    vendor = VENDORS[judge.provider]
    url = judge.base_url or os.environ.get(vendor.url_variable, "").strip() or vendor.url
    if judge.base_url or judge.api_key_env:
        permissions.require(url, judge.api_key_env)
    if judge.api_key_env:
        key = _key(judge.api_key_env, required=True)
    elif judge.base_url:
        key = None
    else:
        key = _key(vendor.key_variable, required=url == vendor.url)  # a server of one's own may want none
    return Endpoint(judge.provider, url, key, named_by_rubric=bool(judge.base_url))


def _key(variable: str, *, required: bool) -> str | None:
    if not (key := os.environ.get(variable, "").strip()) and required:
        raise InvalidInput(f"{variable} is not set; set it to the judge's key", code="missing_key")
    return key or None
