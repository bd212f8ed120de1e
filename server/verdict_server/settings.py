"""The environment variables that the server reads. An empty one counts as unset."""

import os
from dataclasses import dataclass, field
from typing import Literal, get_args

from verdict_shared.errors import InvalidInput

DEFAULT_DATABASE_URL = "sqlite:///verdict.db"

Publishers = Literal["members", "anyone", "nobody"]


@dataclass(frozen=True)
class Settings:
    database_url: str = field(default=DEFAULT_DATABASE_URL, repr=False)  # it may hold a password
    hub_publishers: Publishers = "members"

    @classmethod
    def from_environment(cls) -> "Settings":
        return cls(database_url=_read("VERDICT_DATABASE_URL") or DEFAULT_DATABASE_URL, hub_publishers=_publishers())


def _publishers() -> Publishers:
    choices: tuple[Publishers, ...] = get_args(Publishers)
    given = (_read("VERDICT_HUB_PUBLISHERS") or "members").lower()
    if chosen := next((choice for choice in choices if choice == given), None):
        return chosen
    raise InvalidInput(f"VERDICT_HUB_PUBLISHERS must be one of: {', '.join(choices)}.")


def _read(variable: str) -> str | None:
    return os.environ.get(variable, "").strip() or None
