"""What judging used: calls, tokens and money, as one value that adds up."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

import msgspec

from verdict_client.records.base import Record
from verdict_shared.formatting import counted

# Finer than any price, and coarse enough that a sum shows no floating-point noise.
COST_DECIMALS = 12

R = TypeVar("R", bound=msgspec.Struct)


class Usage(Record, frozen=True, kw_only=True):
    """`calls` are requests, repeated ones included. `inputTokens` include cached ones, and `outputTokens` reasoning.

    `cost` is in US dollars. It and `outputTokens` are null if any part of them is unknown.
    """

    calls: int = 0
    input_tokens: int = 0
    # The defaults are for what was stored before these were counted. A sum starts from `NO_USAGE`.
    output_tokens: int | None = None
    cost: float | None = None

    def __add__(self, other: "Usage") -> "Usage":
        output, cost = self.output_tokens, self.cost
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=None if output is None or other.output_tokens is None else output + other.output_tokens,
            cost=None if cost is None or other.cost is None else round(cost + other.cost, COST_DECIMALS),
        )


NO_USAGE = Usage(output_tokens=0, cost=0.0)


def total_usage(parts: Iterable[Usage]) -> Usage:
    return sum(parts, NO_USAGE)


class FlatUsage(Protocol):
    """A record whose stored form has the fields of `Usage` among its own."""

    @property
    def calls(self) -> int: ...
    @property
    def input_tokens(self) -> int: ...
    @property
    def output_tokens(self) -> int | None: ...
    @property
    def cost(self) -> float | None: ...


def usage_of(record: FlatUsage) -> Usage:
    return Usage(
        calls=record.calls, input_tokens=record.input_tokens, output_tokens=record.output_tokens, cost=record.cost
    )


def with_usage(record: R, usage: Usage) -> R:
    """A `FlatUsage` record, with `usage` in place of its own."""
    return msgspec.structs.replace(record, **msgspec.structs.asdict(usage))


def format_cost(cost: float | None) -> str:
    """To the cent from a dollar up, and otherwise to three digits, since one call may cost a millionth."""
    if cost is None:
        return "unknown"
    if cost >= 1 or not cost:
        return f"${cost:,.2f}"
    whole, _, decimals = f"{float(f'{cost:.3g}'):.{COST_DECIMALS}f}".rstrip("0").partition(".")
    return f"${whole}.{decimals:0<2}"


def describe_usage(usage: Usage, call: str = "call") -> str:
    """As in "2 calls, 600 input tokens, 80 output tokens, cost $0.002"."""
    parts = [counted(usage.calls, call)]
    if usage.calls:
        parts += [counted(usage.input_tokens, "input token")] if usage.input_tokens else []
        parts += [counted(usage.output_tokens, "output token")] if usage.output_tokens else []
        parts += [f"cost {format_cost(usage.cost)}"]
    return ", ".join(parts)
