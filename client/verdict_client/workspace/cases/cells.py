"""A table in any format, as the text that a CSV of it would hold."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal
from typing import NamedTuple

import msgspec

from verdict_client.workspace.cases.written import label_text


class Row(NamedTuple):
    """`cells` has the filled cells, by column. `faults` says why a cell has no value, which matters if it is read."""

    line: int
    cells: dict[int, str]
    faults: dict[int, str]


class Table(NamedTuple):
    """`line` is the header's. `separator` is set for a text file, and `is_nested` if names are dotted paths.

    `sheets` are all the visible ones of a workbook.
    """

    names: list[str]
    rows: Iterator[Row]
    line: int | None = None
    separator: str | None = None
    is_nested: bool = False
    sheet: str | None = None
    sheets: tuple[str, ...] = ()


@dataclass(frozen=True)
class UnreadableValue:
    """Stands for a Python value that JSON cannot hold, which matters only if its column is read."""

    description: str


def cell_text(value: object) -> str:
    """A whole number has no decimals, a date is in ISO form, and a list or an object is JSON."""
    match value:
        case str():
            return value.strip()
        case float() if math.isnan(value):
            return ""
        case UnreadableValue():
            return ""
        case None | int() | float():
            return label_text(value)
        case Decimal():
            return format(value.normalize(), "f")
        case datetime() if value.time() == time() and not value.tzinfo:
            return str(value.date())
        case list() | dict():
            return msgspec.json.encode(value, order="sorted").decode()
    return str(value)


def value_fault(value: object) -> str | None:
    """What is wrong with a value that is, or holds, NaN, an infinity or an `UnreadableValue`."""
    pending = [value]
    while pending:
        match item := pending.pop():
            case dict():
                pending += item.values()
            case list():
                pending += item
            case UnreadableValue():
                return f"{'is' if item is value else 'holds'} {item.description}"
            case float() if not math.isfinite(item):
                word = "NaN" if math.isnan(item) else "an infinite number"
                return f"{'is' if item is value else 'holds'} {word}; write null where there is no value"
    return None
