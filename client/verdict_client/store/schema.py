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
        # kept holds the answers too, so that they can be scored again. Only one in the inbox has its inputs.
        """CREATE TABLE evaluations (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            version_id TEXT NOT NULL,
            run_id TEXT,
            in_inbox INTEGER NOT NULL,
            kept BLOB NOT NULL,
            inputs BLOB
        )""",
        "CREATE INDEX evaluations_in_inbox ON evaluations (number) WHERE in_inbox",
        "CREATE INDEX evaluations_by_version ON evaluations (version_id, run_id)",
        # asking is a hash of the conditions, less the labels. summary is NULL until the run finishes.
        """CREATE TABLE runs (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            version_id TEXT NOT NULL,
            asking TEXT NOT NULL,
            cases_hash TEXT NOT NULL,
            rerun INTEGER NOT NULL,
            seed TEXT REFERENCES runs (id),
            seconds REAL NOT NULL DEFAULT 0,
            conditions BLOB NOT NULL,
            summary BLOB,
            questions BLOB NOT NULL
        )""",
        "CREATE INDEX runs_by_asking ON runs (asking)",
        """CREATE TABLE run_cases (
            run INTEGER NOT NULL REFERENCES runs,
            position INTEGER NOT NULL,
            judged BLOB NOT NULL,
            PRIMARY KEY (run, position)
        )""",
    ),
)
