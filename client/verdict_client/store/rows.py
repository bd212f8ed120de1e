"""Helpers for queries: finding a row by a prefix of its id, paging, and decoding the record in a row."""

import re
from collections.abc import Collection
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import msgspec

from verdict_client.store.database import Store
from verdict_shared.errors import InvalidInput, NotFound, StorageError

T = TypeVar("T")

_Table = Literal["runs", "evaluations", "batches", "decisions", "flow_runs", "flow_shapes", "studies"]

_ID_PREFIX_AND_NOUN = {
    "runs": ("run", "run"),
    "evaluations": ("ev", "evaluation"),
    "batches": ("batch", "batch"),
    "decisions": ("dec", "decision"),
    "flow_runs": ("flow", "flow run"),
    "flow_shapes": ("shape", "flow"),
    "studies": ("study", "study"),
}


# Greater than every row's number, so `before=END` asks for the first page.
END = 2**63 - 1


class NumberedRecord(NamedTuple, Generic[T]):
    """A record with its row's number, which grows in the order that rows were saved."""

    number: int
    record: T


def prefix_range(prefix: str) -> tuple[str, str]:
    """The range of the hexadecimal ids with this prefix. Unlike a pattern, it uses an index on either database."""
    return prefix, f"{prefix}g"


def row_by_prefix(store: Store, table: _Table, columns: str, prefix: str) -> tuple[Any, ...]:
    rows, (start, noun) = [], _ID_PREFIX_AND_NOUN[table]
    kind = noun.replace(" ", "_")
    if store.exists() and re.fullmatch(f"{start}_[0-9a-f]+", prefix):
        with store.connect() as connection:
            query = f"SELECT {columns} FROM {table} WHERE id >= ? AND id < ? LIMIT 2"  # noqa: S608 - the names are ours
            rows = list(connection.execute(query, prefix_range(prefix)))
    if not prefix.startswith(f"{start}_"):
        raise InvalidInput(f"{prefix[:80]!r} is no {noun}'s id, which starts with {start}_.", code=f"{kind}_not_found")
    if not rows:
        raise NotFound(f"This machine holds no {noun} {prefix[:80]}.", code=f"{kind}_not_found")
    if len(rows) > 1:
        raise InvalidInput(f"More than one {noun} starts with {prefix}. Give more digits.", code=f"ambiguous_{kind}")
    return tuple(rows[0])


def decode(stored: bytes, record: type[T]) -> T:
    try:
        return msgspec.json.decode(stored, type=record)
    except (msgspec.DecodeError, UnicodeError):
        raise StorageError(
            "A stored record is damaged. If it is a run's, pass --rerun to make a new one.", code="damaged_record"
        ) from None


def version_filter(version_ids: Collection[str] | None) -> str:
    """A WHERE condition with one parameter for each id. None matches every row."""
    return "TRUE" if version_ids is None else f"version_id IN ({', '.join('?' * len(version_ids)) or 'NULL'})"
