"""Finds a row by the start of its id, and reads the record in it."""

import re
from typing import Any, Literal, TypeVar

import msgspec

from verdict_client.store.database import Store
from verdict_shared.errors import InvalidInput, NotFound

T = TypeVar("T")

_PREFIXES = {"runs": "run", "evaluations": "ev"}


def only_row(store: Store, table: Literal["runs", "evaluations"], columns: str, prefix: str) -> tuple[Any, ...]:
    rows, noun = [], table.removesuffix("s")
    if store.exists() and re.fullmatch(f"{_PREFIXES[table]}_[0-9a-f]+", prefix):
        with store.connect() as connection:
            query = f"SELECT {columns} FROM {table} WHERE id GLOB ? LIMIT 2"  # noqa: S608 - the names are ours
            rows = connection.execute(query, [f"{prefix}*"]).fetchall()
    if not prefix.startswith(start := f"{_PREFIXES[table]}_"):
        raise InvalidInput(f"{prefix[:80]!r} is no {noun}'s id, which starts with {start}.", code=f"{noun}_not_found")
    if not rows:
        raise NotFound(f"This machine holds no {noun} {prefix[:80]}.", code=f"{noun}_not_found")
    if len(rows) > 1:
        raise InvalidInput(f"More than one {noun} starts with {prefix}. Give more digits.", code=f"ambiguous_{noun}")
    return tuple(rows[0])


def decode(stored: bytes, record: type[T]) -> T:
    try:
        return msgspec.json.decode(stored, type=record)
    except (msgspec.DecodeError, UnicodeError):
        raise InvalidInput(
            "A stored record is damaged. If it is a run's, pass --rerun to make a new one.", code="damaged_record"
        ) from None
