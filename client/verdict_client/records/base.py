"""What every record is made of."""

import secrets
from typing import Literal

import msgspec


def new_id(prefix: Literal["ev", "run"]) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


class Record(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """Immutable, and camelCase as JSON."""


class Fault(Record, frozen=True, kw_only=True):
    """An error kept as data."""

    code: str
    message: str
