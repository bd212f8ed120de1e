"""The vendors of generative models: their endpoints, and the interface over their two APIs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, Protocol
from urllib.parse import urldefrag

from verdict_client.engine.calls.destinations import Address, env_setting, optional_key, resolve_destination
from verdict_client.engine.calls.reported_usage import ReportedUsage
from verdict_client.engine.judges.llm.prompt import Prompt
from verdict_client.engine.permissions import Permissions
from verdict_shared.rubric.judges import LlmJudge

if TYPE_CHECKING:
    import httpx2

# The SDKs are given this in place of a key, which keeps them from looking for credentials of their own.
PLACEHOLDER_KEY = "unused"

Ending = Literal["finished", "refused", "cut_off", "overflowed", "off_schema", "unknown"]

# Compatible servers pass on their own words, under either API.
_REASONS: dict[Ending, tuple[str, ...]] = {
    "finished": ("stop", "end_turn", "eos", "eos_token", "stop_sequence"),
    "refused": ("refusal", "content_filter", "content_filtered", "guardrail_intervened", "safety", "recitation"),
    "cut_off": (
        *("length", "model_length", "max_tokens", "max_output_tokens", "token_limit", "incomplete", "pause_turn"),
        *("abort", "aborted", "cancelled", "timeout", "time_limit", "repetition", "insufficient_system_resource"),
    ),
    "overflowed": ("model_context_window_exceeded",),
    "off_schema": ("schema_enforcement_failed",),
}


def ending_for(reason: str | None) -> Ending:
    return next((ending for ending, reasons in _REASONS.items() if (reason or "").lower() in reasons), "unknown")


@dataclass(frozen=True, slots=True)
class Vendor:
    """`account_headers` are those that its SDK does not read from the environment, each with its variable."""

    default_model: str
    address: Address
    account_headers: Mapping[str, str] = field(default_factory=dict)


VENDORS = {
    "anthropic": Vendor(
        "claude-sonnet-5-6",
        Address(url="https://api.anthropic.com", url_variable="ANTHROPIC_BASE_URL", key_variable="ANTHROPIC_API_KEY"),
        {"anthropic-workspace-id": "ANTHROPIC_WORKSPACE_ID"},
    ),
    "openai": Vendor(
        "gpt-6.2-sol",
        Address(url="https://api.openai.com/v1", url_variable="OPENAI_BASE_URL", key_variable="OPENAI_API_KEY"),
    ),
}


@dataclass(frozen=True, slots=True)
class Endpoint:
    """The `query` is kept apart from the `url`, since the SDKs would put a path after it."""

    provider: str
    url: str
    query: str
    key: str | None = field(repr=False)
    named_by_rubric: bool
    key_remedy: str | None = None
    account_headers: Mapping[str, str] = field(default_factory=dict)


def resolve_endpoint(judge: LlmJudge, permissions: Permissions) -> Endpoint:
    address = VENDORS[judge.provider].address
    if env_setting(address.url_variable).rstrip("/") not in ("", address.url):
        address = replace(address, needs_key=False)  # a server of one's own may want none
    destination = resolve_destination(judge, address, permissions)
    base, _, query = urldefrag(destination.url).url.partition("?")
    headers = _account_headers(VENDORS[judge.provider], destination.url)
    return Endpoint(judge.provider, base, query, destination.key, bool(judge.base_url), destination.key_remedy, headers)


def _account_headers(vendor: Vendor, url: str) -> dict[str, str]:
    """They go only to the vendor's own address, or to the one that this machine has for it."""
    if url.rstrip("/") not in (vendor.address.url, env_setting(vendor.address.url_variable).rstrip("/")):
        return {}
    return {name: value for name, variable in vendor.account_headers.items() if (value := optional_key(variable))}


@dataclass(frozen=True, slots=True)
class Completion:
    """A reply, whichever API gave it. `reason` is that API's own word for the `ending`."""

    ending: Ending
    reason: str | None
    text: str
    model: str | None
    usage: ReportedUsage


class Dialect(Protocol):
    """A module that speaks one API through its vendor's SDK. Importing one is slow."""

    def send(self, url: str, http: "httpx2.Client", judge: LlmJudge, model: str, prompt: Prompt) -> bytes:
        """The body of the reply to one attempt. A `CallFailed` that `http` raises comes through as it is."""

    def read(self, body: bytes) -> Completion:
        """Raises `msgspec.DecodeError` for what is not a reply of this API."""
