"""What each key of a tenant has used on each UTC day."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields
from datetime import date

from verdict_client.metering.limits import NO_KEY
from verdict_client.records.usage import COST_DECIMALS, Usage
from verdict_client.store.database import Connection

# Money is stored in whole units, so that sums are exact.
UNITS_IN_A_DOLLAR = 10**COST_DECIMALS
# Far more than any request uses. A provider that reports more must not overflow a column.
_MAX_TOKENS, _MAX_COST = 10**12, 10_000


@dataclass(frozen=True, slots=True)
class Tally:
    """`output_tokens` and `cost_units` are the known parts. The last two count the calls for which they are not."""

    judgments: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_units: int = 0
    calls_without_tokens: int = 0
    calls_without_cost: int = 0

    @classmethod
    def of(cls, usage: Usage) -> "Tally":
        return cls(
            calls=usage.calls,
            input_tokens=min(usage.input_tokens, _MAX_TOKENS),
            output_tokens=min(usage.output_tokens or 0, _MAX_TOKENS),
            cost_units=round(min(usage.cost or 0, _MAX_COST) * UNITS_IN_A_DOLLAR),
            calls_without_tokens=usage.calls if usage.output_tokens is None else 0,
            calls_without_cost=usage.calls if usage.cost is None else 0,
        )

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(getattr(self, name) + getattr(other, name) for name in _COLUMNS))


_COLUMNS = [each.name for each in fields(Tally)]
_ADD = (
    f"INSERT INTO usage_days (day, key_id, {', '.join(_COLUMNS)}) VALUES (?, ?{', ?' * len(_COLUMNS)})"  # noqa: S608
    f" ON CONFLICT (day, key_id) DO UPDATE SET {', '.join(f'{c} = usage_days.{c} + excluded.{c}' for c in _COLUMNS)}"
)
_BETWEEN = f"SELECT day, key_id, {', '.join(_COLUMNS)} FROM usage_days WHERE day BETWEEN ? AND ?"  # noqa: S608


def add(connection: Connection, day: date, key_id: str | None, tally: Tally) -> None:
    connection.execute(_ADD, [day.isoformat(), key_id or NO_KEY, *astuple(tally)])


def between(connection: Connection, first: date, last: date) -> Iterator[tuple[date, str | None, Tally]]:
    """Each day, key and tally. Both days are included."""
    for day, key_id, *counts in connection.execute(_BETWEEN, [first.isoformat(), last.isoformat()]):
        yield date.fromisoformat(day), key_id or None, Tally(*counts)


def judgments_in_month(connection: Connection, today: date, key_id: str | None) -> int:
    """A key's, or with None the whole tenant's."""
    row = connection.execute(
        "SELECT SUM(judgments) FROM usage_days WHERE day BETWEEN :first AND :last AND :key IN ('', key_id)",
        {"first": f"{today:%Y-%m}-01", "last": f"{today:%Y-%m}-31", "key": key_id or NO_KEY},
    ).fetchone()
    return int(row[0] or 0)
