"""The environment variables that the server reads."""

import os
from dataclasses import dataclass, field

DEFAULT_DATABASE_URL = "sqlite:///verdict.db"


@dataclass(frozen=True)
class Settings:
    database_url: str = field(default=DEFAULT_DATABASE_URL, repr=False)  # it may hold a password

    @classmethod
    def from_environment(cls) -> "Settings":
        return cls(database_url=os.environ.get("VERDICT_DATABASE_URL", "").strip() or DEFAULT_DATABASE_URL)
