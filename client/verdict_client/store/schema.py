"""The store's tables. The format version is the number of steps applied, so a released step never changes.

They are written for SQLite, and `postgres.py` swaps the types that PostgreSQL spells differently.
"""

STEPS: tuple[tuple[str, ...], ...] = (
    (
        # One row, which every change that a page could show updates first.
        "CREATE TABLE clock (ticks INTEGER NOT NULL)",
        "INSERT INTO clock (ticks) VALUES (0)",
        # origin is the server that a version came from, or NULL if it was written on this machine.
        # title is the rubric's name, by which its versions are known to belong together.
        """CREATE TABLE versions (
            id TEXT PRIMARY KEY,
            title TEXT NOT NULL,
            frozen BLOB NOT NULL,
            origin TEXT
        )""",
        """CREATE TABLE names (
            name TEXT NOT NULL,
            version_id TEXT NOT NULL REFERENCES versions,
            PRIMARY KEY (name, version_id)
        )""",
        # kept holds the answers too, so that they can be scored again.
        """CREATE TABLE evaluations (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            version_id TEXT NOT NULL,
            title TEXT NOT NULL,
            run_id TEXT,
            in_inbox INTEGER NOT NULL,
            kept BLOB NOT NULL,
            inputs BLOB NOT NULL
        )""",
        "CREATE INDEX evaluations_in_inbox ON evaluations (number) WHERE in_inbox = 1",
        "CREATE INDEX evaluations_by_version ON evaluations (version_id, number) WHERE run_id IS NULL",
        "CREATE INDEX evaluations_by_title ON evaluations (title, number) WHERE run_id IS NULL",
        # contest is a hash of the rubric's title and the subjects' names. Its batches are its rounds.
        """CREATE TABLE batches (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            contest TEXT NOT NULL,
            batch BLOB NOT NULL
        )""",
        "CREATE INDEX batches_by_contest ON batches (contest, number)",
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
        # At most one row. newest is the number of the last run that there was at the time.
        "CREATE TABLE last_diff (base TEXT NOT NULL, head TEXT NOT NULL, newest INTEGER NOT NULL)",
        # The rest is for `verdict serve`. id is the evaluation's, and the last three are NULL once the job has ended.
        """CREATE TABLE jobs (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            version_id TEXT NOT NULL,
            title TEXT NOT NULL,
            stage TEXT NOT NULL,
            job BLOB NOT NULL,
            inputs BLOB,
            evidence BLOB,
            answers BLOB
        )""",
        "CREATE INDEX jobs_by_stage ON jobs (stage, number)",
        # about is an evaluation's id or a batch's.
        "CREATE TABLE webhooks (about TEXT PRIMARY KEY, webhook BLOB NOT NULL)",
        "CREATE TABLE awaited (evaluation_id TEXT PRIMARY KEY, about TEXT NOT NULL)",
        "CREATE INDEX awaited_by_webhook ON awaited (about)",
        "CREATE TABLE outbox (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, turn BLOB NOT NULL)",
        "CREATE TABLE receipts (key TEXT PRIMARY KEY, receipt BLOB NOT NULL)",
        # replaced_at is in Unix seconds, and NULL for the current one.
        "CREATE TABLE webhook_secrets (secret TEXT PRIMARY KEY, replaced_at INTEGER)",
        # These two are used only in the default tenant's store, on behalf of all.
        """CREATE TABLE keys (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            digest TEXT NOT NULL UNIQUE,
            tenant TEXT NOT NULL,
            key BLOB NOT NULL
        )""",
        "CREATE TABLE workers (id TEXT PRIMARY KEY, beats INTEGER NOT NULL)",
    ),
    (
        # One row for each outcome that is marked for review. chosen is the reviewer's, and NULL until there is one.
        """CREATE TABLE reviews (
            evaluation_id TEXT PRIMARY KEY,
            title TEXT NOT NULL,
            ruled TEXT NOT NULL,
            chosen TEXT
        )""",
        "CREATE INDEX reviews_by_title ON reviews (title, ruled, chosen)",
        # The log of `decide`.
        "CREATE TABLE decisions (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, decision BLOB NOT NULL)",
        # id is a hash of the shape, and flow one of its name and environment. last_run is a number in flow_runs.
        """CREATE TABLE flow_shapes (
            id TEXT PRIMARY KEY,
            flow TEXT NOT NULL,
            shape BLOB NOT NULL,
            runs INTEGER NOT NULL,
            last_run INTEGER NOT NULL
        )""",
        "CREATE INDEX flow_shapes_by_flow ON flow_shapes (flow, last_run)",
        """CREATE TABLE flow_runs (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            shape_id TEXT NOT NULL,
            run BLOB NOT NULL
        )""",
        "CREATE INDEX flow_runs_by_shape ON flow_runs (shape_id, number)",
        # How many runs took each way through a shape.
        """CREATE TABLE flow_traffic (
            shape_id TEXT NOT NULL,
            way BLOB NOT NULL,
            runs INTEGER NOT NULL,
            PRIMARY KEY (shape_id, way)
        )""",
    ),
)
