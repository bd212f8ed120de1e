"""The base classes of records, and their ids."""

import os
from typing import Any, Literal, Self

import msgspec

from verdict_shared.errors import VerdictError


def new_id(prefix: Literal["ev", "run", "batch", "dec", "flow", "lines", "rank"]) -> str:
    return f"{prefix}_{os.urandom(12).hex()}"


class Record(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """Immutable, and camelCase as JSON."""


class Fault(Record, frozen=True, kw_only=True):
    """An error, stored as data."""

    code: str
    message: str

    @classmethod
    def of(cls, error: VerdictError) -> Self:
        return cls(code=error.code, message=error.message)


class PublicRecord(Record, frozen=True, kw_only=True):
    """A record that the SDK returns."""

    def to_dict(self) -> dict[str, Any]:
        """As its command prints it with `--json`."""
        return as_json_values(self)


def as_json_values(record: Record) -> dict[str, Any]:
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(record))
    return plain
