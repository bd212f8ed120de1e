"""A record that the Python API hands out."""

from typing import Any

import msgspec

from verdict_client.records.base import Record


class Printable(Record, frozen=True, kw_only=True):
    def to_dict(self) -> dict[str, Any]:
        """As its command prints it with `--json`."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain
