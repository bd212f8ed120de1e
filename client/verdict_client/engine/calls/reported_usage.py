"""What one reply says that it used, read from any of the APIs that judges speak."""

from typing import Any

import msgspec

_MAX_COUNT = 2**32


class ReportedUsage(msgspec.Struct, frozen=True, kw_only=True):
    """None stands for what the reply does not say. `cost` is in US dollars, and `model` is the one that answered.

    `input_tokens` include those read from a cache or written to one, and `output_tokens` include reasoning.
    """

    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None
    model: str | None = None
    service_tier: str | None = None

    def __post_init__(self) -> None:
        """A plug-in makes these too, and a wrong number would spoil every total that it is added to."""
        counts = self.input_tokens, self.output_tokens, self.cached_tokens, self.cache_write_tokens
        if any(as_count(count) is None for count in counts if count is not None):
            raise ValueError("a count of tokens must be an int that is not negative")
        if self.cached_tokens + self.cache_write_tokens > (self.input_tokens or 0):
            raise ValueError("input_tokens must include the cached tokens")
        if self.cost is not None and as_dollars(self.cost) is None:
            raise ValueError("a cost must be a number that is not negative")


def read_decision_usage(reply: dict[str, Any]) -> ReportedUsage:
    """System One, and OpenAI's Decisions API."""
    return _read_inclusive(reply, "input_tokens", "output_tokens")


def read_chat_usage(reply: dict[str, Any]) -> ReportedUsage:
    """Chat Completions."""
    return _read_inclusive(reply, "prompt_tokens", "completion_tokens")


def read_messages_usage(reply: dict[str, Any]) -> ReportedUsage:
    """Anthropic's Messages API, which counts cached tokens apart from the other input."""
    usage = _object(reply.get("usage"))
    fresh = as_count(usage.get("input_tokens"))
    cached, written = (as_count(usage.get(f"cache_{kind}_input_tokens")) or 0 for kind in ("read", "creation"))
    read = None if fresh is None else as_count(fresh + cached + written)
    return ReportedUsage(
        input_tokens=read,
        output_tokens=as_count(usage.get("output_tokens")),
        cached_tokens=cached if read else 0,
        cache_write_tokens=written if read else 0,
        cost=_read_cost(usage),
        model=_text(reply.get("model")),
    )


def _read_inclusive(reply: dict[str, Any], input_key: str, output_key: str) -> ReportedUsage:
    usage = _object(reply.get("usage"))
    read, written, total = (as_count(usage.get(key)) for key in (input_key, output_key, "total_tokens"))
    if read is not None and total is not None:
        written = max(written or 0, total - read)  # some servers count reasoning in the total alone
    details = _object(usage.get(f"{input_key}_details"))
    cached = min(as_count(details.get("cached_tokens")) or 0, read or 0)
    return ReportedUsage(
        input_tokens=read,
        output_tokens=written,
        cached_tokens=cached,
        cache_write_tokens=min(as_count(details.get("cache_write_tokens")) or 0, (read or 0) - cached),
        cost=_read_cost(usage),
        model=_text(reply.get("model")),
        service_tier=_text(reply.get("service_tier")),
    )


def _read_cost(usage: dict[str, Any]) -> float | None:
    """OpenRouter's. With the user's own key for the vendor, `cost` is only its fee, and the vendor bills the rest."""
    cost = as_dollars(usage.get("cost"))
    if cost is None or usage.get("is_byok") is not True:
        return cost
    upstream = as_dollars(_object(usage.get("cost_details")).get("upstream_inference_cost"))
    return None if upstream is None else as_dollars(cost + upstream)


def as_count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < _MAX_COUNT else None


def as_dollars(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if 0 <= value < _MAX_COUNT else None


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str | None:
    return value[:200] if isinstance(value, str) else None
