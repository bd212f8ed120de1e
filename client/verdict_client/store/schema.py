"""The store's tables. The format version is the number of steps applied, so a released step never changes."""

STEPS: tuple[tuple[str, ...], ...] = (
    (
        # origin is the server that a version came from, or NULL if it was written on this machine.
        """CREATE TABLE versions (
            id TEXT PRIMARY KEY,
            frozen BLOB NOT NULL,
            origin TEXT
        )""",
    ),
)
