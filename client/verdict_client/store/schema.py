"""The store's tables. The format version is the number of steps applied, so a released step never changes."""

STEPS: tuple[tuple[str, ...], ...] = (
    (
        # origin is the server that a version came from, or NULL if it was written on this machine.
        """CREATE TABLE versions (
            id TEXT PRIMARY KEY,
            frozen BLOB NOT NULL,
            origin TEXT
        )""",
        """CREATE TABLE names (
            name TEXT NOT NULL,
            version_id TEXT NOT NULL REFERENCES versions,
            PRIMARY KEY (name, version_id)
        )""",
        # Each rating in an evaluation holds its judge's answer, so it can be scored again.
        """CREATE TABLE evaluations (
            id TEXT PRIMARY KEY,
            version_id TEXT NOT NULL,
            created_at TEXT NOT NULL,
            evaluation BLOB NOT NULL
        )""",
        # summary is NULL until the run finishes. A run is complete when it has finished with no fault to retry.
        """CREATE TABLE runs (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            version_id TEXT NOT NULL,
            cases_hash TEXT NOT NULL,
            rerun INTEGER NOT NULL,
            complete INTEGER NOT NULL DEFAULT 0,
            summary BLOB
        )""",
        "CREATE INDEX runs_by_cases ON runs (version_id, cases_hash)",
        """CREATE TABLE run_cases (
            run INTEGER NOT NULL REFERENCES runs,
            position INTEGER NOT NULL,
            judged BLOB NOT NULL,
            PRIMARY KEY (run, position)
        )""",
    ),
)
