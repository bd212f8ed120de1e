"""The store's tables. The format version is the number of steps applied, so a released step never changes.

A column type in braces is one that SQLite and PostgreSQL spell differently. Each store has its `column_types`.
"""

STEPS: tuple[tuple[str, ...], ...] = (
    (
        # One row. Writers update it first, which orders them and tells `verdict watch` to refresh.
        "CREATE TABLE clock (ticks {integer} NOT NULL)",
        "INSERT INTO clock (ticks) VALUES (0)",
        # origin is the server that a version came from, or NULL if it was written on this machine.
        # title is the rubric's name, which groups its versions.
        """CREATE TABLE versions (
            id {text} PRIMARY KEY,
            title {text} NOT NULL,
            frozen {blob} NOT NULL,
            origin {text}
        )""",
        """CREATE TABLE names (
            name {text} NOT NULL,
            version_id {text} NOT NULL REFERENCES versions,
            PRIMARY KEY (name, version_id)
        )""",
        # kept is a StoredEvaluation. It has the judges' answers, so that they can be scored again.
        """CREATE TABLE evaluations (
            number {serial},
            id {text} NOT NULL UNIQUE,
            version_id {text} NOT NULL,
            title {text} NOT NULL,
            run_id {text},
            in_inbox {integer} NOT NULL,
            kept {blob} NOT NULL,
            inputs {blob} NOT NULL
        )""",
        "CREATE INDEX evaluations_in_inbox ON evaluations (number) WHERE in_inbox = 1",
        "CREATE INDEX evaluations_by_version ON evaluations (version_id, number) WHERE run_id IS NULL",
        "CREATE INDEX evaluations_by_title ON evaluations (title, number) WHERE run_id IS NULL",
        # contest is a hash of the rubric's title and the subjects' names. Its batches are its rounds.
        """CREATE TABLE batches (
            number {serial},
            id {text} NOT NULL UNIQUE,
            contest {text} NOT NULL,
            batch {blob} NOT NULL
        )""",
        "CREATE INDEX batches_by_contest ON batches (contest, number)",
        # asking is a hash of the conditions without the labels. summary is NULL until the run finishes.
        """CREATE TABLE runs (
            number {serial},
            id {text} NOT NULL UNIQUE,
            version_id {text} NOT NULL,
            asking {text} NOT NULL,
            cases_hash {text} NOT NULL,
            rerun {integer} NOT NULL,
            seed {text} REFERENCES runs (id),
            seconds REAL NOT NULL DEFAULT 0,
            conditions {blob} NOT NULL,
            summary {blob},
            questions {blob} NOT NULL
        )""",
        "CREATE INDEX runs_by_asking ON runs (asking)",
        """CREATE TABLE run_cases (
            run {integer} NOT NULL REFERENCES runs,
            position {integer} NOT NULL,
            judged {blob} NOT NULL,
            PRIMARY KEY (run, position)
        )""",
        # At most one row. newest is the number of the last run that there was at the time.
        "CREATE TABLE last_diff (base {text} NOT NULL, head {text} NOT NULL, newest {integer} NOT NULL)",
        # The rest is for `verdict serve`. id is the evaluation's, and the last three are NULL once the job has ended.
        """CREATE TABLE jobs (
            number {serial},
            id {text} NOT NULL UNIQUE,
            version_id {text} NOT NULL,
            title {text} NOT NULL,
            stage {text} NOT NULL,
            job {blob} NOT NULL,
            inputs {blob},
            evidence {blob},
            answers {blob}
        )""",
        "CREATE INDEX jobs_by_stage ON jobs (stage, number)",
        # about is an evaluation's id or a batch's.
        "CREATE TABLE webhooks (about {text} PRIMARY KEY, webhook {blob} NOT NULL)",
        "CREATE TABLE awaited (evaluation_id {text} PRIMARY KEY, about {text} NOT NULL)",
        "CREATE INDEX awaited_by_webhook ON awaited (about)",
        "CREATE TABLE outbox (number {serial}, id {text} NOT NULL UNIQUE, turn {blob} NOT NULL)",
        "CREATE TABLE receipts (key {text} PRIMARY KEY, receipt {blob} NOT NULL)",
        # replaced_at is in Unix seconds, and NULL for the current one.
        "CREATE TABLE webhook_secrets (secret {text} PRIMARY KEY, replaced_at {integer})",
        # These two are used only in the default tenant's store, on behalf of all.
        """CREATE TABLE keys (
            number {serial},
            id {text} NOT NULL UNIQUE,
            digest {text} NOT NULL UNIQUE,
            tenant {text} NOT NULL,
            key {blob} NOT NULL
        )""",
        "CREATE TABLE workers (id {text} PRIMARY KEY, beats {integer} NOT NULL)",
    ),
    (
        # One row for each outcome that is marked for review. chosen is the reviewer's, and NULL until there is one.
        """CREATE TABLE reviews (
            evaluation_id {text} PRIMARY KEY,
            title {text} NOT NULL,
            ruled {text} NOT NULL,
            chosen {text}
        )""",
        "CREATE INDEX reviews_by_title ON reviews (title, ruled, chosen)",
        # The log of `decide`.
        "CREATE TABLE decisions (number {serial}, id {text} NOT NULL UNIQUE, decision {blob} NOT NULL)",
        # id is a hash of the shape, and flow one of its name and environment. last_run is a number in flow_runs.
        """CREATE TABLE flow_shapes (
            id {text} PRIMARY KEY,
            flow {text} NOT NULL,
            shape {blob} NOT NULL,
            runs {integer} NOT NULL,
            last_run {integer} NOT NULL
        )""",
        "CREATE INDEX flow_shapes_by_flow ON flow_shapes (flow, last_run)",
        """CREATE TABLE flow_runs (
            number {serial},
            id {text} NOT NULL UNIQUE,
            shape_id {text} NOT NULL,
            run {blob} NOT NULL
        )""",
        "CREATE INDEX flow_runs_by_shape ON flow_runs (shape_id, number)",
        # How many runs took each edge (way) of a shape.
        """CREATE TABLE flow_traffic (
            shape_id {text} NOT NULL,
            way {blob} NOT NULL,
            runs {integer} NOT NULL,
            PRIMARY KEY (shape_id, way)
        )""",
    ),
    (
        # The evaluations that have a rating, in the order of their latest. {searchable} lets LIKE read a blob.
        "CREATE TABLE rated (number {serial}, evaluation_id {text} NOT NULL UNIQUE)",
        """INSERT INTO rated (evaluation_id)
            SELECT id FROM evaluations WHERE CAST(kept AS {searchable}) LIKE '%"votes":%' ORDER BY number""",
        # progress is NULL once the run has finished. See runs/progress.py.
        "ALTER TABLE runs ADD COLUMN progress {blob}",
        # source is a RunSource: the path of the run's file, and how it was read.
        "CREATE TABLE run_sources (run_id {text} PRIMARY KEY, source {blob} NOT NULL)",
        # The newest answer to each question that a run has sent. key is a hash of all that the judge was sent.
        "CREATE TABLE answers (key {text} PRIMARY KEY, answer {blob} NOT NULL)",
        # The questions that are being asked now. holder is the asking of a run.
        "CREATE TABLE answer_claims (key {text} NOT NULL, holder {text} NOT NULL, PRIMARY KEY (key, holder))",
        # model is a hash of a model's name and server. names are those that it answers under.
        "CREATE TABLE model_names (model {text} PRIMARY KEY, names {blob} NOT NULL)",
        # The runs from before this step. filed is 1 once their answers are in the answers table.
        "CREATE TABLE earlier_runs (run {integer} PRIMARY KEY, filed {integer} NOT NULL)",
        "INSERT INTO earlier_runs (run, filed) SELECT number, 0 FROM runs",
        # lane is the one in run, so that a flow's runs can be listed by lane.
        "ALTER TABLE flow_runs ADD COLUMN lane {text}",
        """UPDATE flow_runs SET lane = CASE
            WHEN CAST(run AS {searchable}) LIKE '%"lane":"agent","status"%' THEN 'agent'
            WHEN CAST(run AS {searchable}) LIKE '%"lane":"deliver","status"%' THEN 'deliver'
            WHEN CAST(run AS {searchable}) LIKE '%"lane":"store","status"%' THEN 'store'
            WHEN CAST(run AS {searchable}) LIKE '%"lane":"drop","status"%' THEN 'drop'
            ELSE 'escalate'
        END""",
        "CREATE INDEX flow_runs_by_lane ON flow_runs (shape_id, lane, number)",
    ),
    (
        # What each key used on each UTC day. Here and below, key_id is empty where there is no key.
        """CREATE TABLE usage_days (
            day {text} NOT NULL,
            key_id {text} NOT NULL,
            judgments {integer} NOT NULL,
            calls {integer} NOT NULL,
            input_tokens {integer} NOT NULL,
            output_tokens {integer} NOT NULL,
            cost_units {integer} NOT NULL,
            calls_without_tokens {integer} NOT NULL,
            calls_without_cost {integer} NOT NULL,
            PRIMARY KEY (day, key_id)
        )""",
        "CREATE TABLE usage_limits (key_id {text} PRIMARY KEY, quota {integer}, rate {integer})",
        # Judgments that are admitted and not yet made. expires_at is in Unix seconds, and NULL for a job's.
        """CREATE TABLE reservations (
            id {text} PRIMARY KEY,
            key_id {text} NOT NULL,
            judgments {integer} NOT NULL,
            expires_at {integer}
        )""",
        "INSERT INTO reservations (id, key_id, judgments) SELECT id, '', 1 FROM jobs WHERE stage = 'open'",
        # The judgments admitted in each second of the last minute, while a rate applies.
        """CREATE TABLE admissions (
            admitted_at {integer} NOT NULL,
            key_id {text} NOT NULL,
            judgments {integer} NOT NULL,
            PRIMARY KEY (admitted_at, key_id)
        )""",
        # The flow runs that wait for a person, at evaluation_id. is_due is 1 once that has changed, and tasks counts
        # those given to the queue. inputs are for the stages ahead. See flows/waits.py.
        """CREATE TABLE flow_waits (
            run_id {text} PRIMARY KEY,
            evaluation_id {text} NOT NULL UNIQUE,
            is_due {integer} NOT NULL,
            tasks {integer} NOT NULL,
            wait {blob} NOT NULL,
            inputs {blob} NOT NULL
        )""",
        # What an open job has read and been answered so far, unless it is an evaluation.
        """CREATE TABLE job_parts (
            job_id {text} NOT NULL,
            name {text} NOT NULL,
            part {blob} NOT NULL,
            PRIMARY KEY (job_id, name)
        )""",
        # The lines and rankings that a caller of `verdict serve` can read again. created_at is in Unix seconds.
        """CREATE TABLE results (
            number {serial},
            id {text} NOT NULL UNIQUE,
            created_at {integer} NOT NULL,
            result {blob} NOT NULL
        )""",
        # study has a study's rows, and heading the little of it that a list shows. See studies/storage.py.
        """CREATE TABLE studies (
            number {serial},
            id {text} NOT NULL UNIQUE,
            heading {blob} NOT NULL,
            study {blob} NOT NULL
        )""",
        # The whole numbers that stand for ids in Evally's API. See serve/evally/numbers.py.
        "CREATE TABLE record_numbers (number {serial}, id {text} NOT NULL UNIQUE)",
        """CREATE TABLE version_numbers (
            name {text} NOT NULL,
            number {integer} NOT NULL,
            version_id {text} NOT NULL,
            PRIMARY KEY (name, number),
            UNIQUE (name, version_id)
        )""",
    ),
)
