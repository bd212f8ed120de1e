"""What every record is made of."""

import secrets
from typing import Literal, Self

import msgspec

from verdict_shared.errors import VerdictError


def new_id(prefix: Literal["ev", "run", "batch", "dec", "flow"]) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


class Record(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """Immutable, and camelCase as JSON."""


class Fault(Record, frozen=True, kw_only=True):
    """An error kept as data."""

    code: str
    message: str

    @classmethod
    def of(cls, error: VerdictError) -> Self:
        return cls(code=error.code, message=error.message)
