"""Requests that were queued. A job has the id of what it makes, and holds the inputs only until it ends."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple

import msgspec

from verdict_client.metering import reservations
from verdict_client.records import Answers, Fault, Record
from verdict_client.serve.queue import schedule
from verdict_client.store import outbox
from verdict_client.store.database import Connection
from verdict_client.store.outbox import QueueTask
from verdict_client.store.rows import decode, version_filter

Stage = Literal["open", "done", "dead_lettered"]
JobKind = Literal["evaluation", "flow_run", "lines", "rank", "decision"]


class JobRollout(Record, frozen=True, kw_only=True):
    """The step of a rollout at which a job was accepted, and whether its key chose the candidate. Never the key."""

    id: str
    revision: int
    percent: float
    stable_version_id: str
    is_chosen: bool


class StoredJob(Record, frozen=True, kw_only=True):
    """`origin` is where its version came from, and `name` its rubric's. `next_attempt_at` is None during an attempt.

    Only the task with `task_number` may run it. `attempts` also counts the reruns of a task whose worker died.
    `extra_attempts` are those that it has earned by making progress. Only evaluations and lines have one version.
    """

    id: str
    kind: JobKind = "evaluation"
    version_id: str = ""
    origin: str | None = None
    name: str | None = None
    subject: str | None = None
    batch_id: str | None = None
    metadata: dict[str, Any] = msgspec.field(default_factory=dict)
    rollout: JobRollout | None = None
    stage: Stage = "open"
    task_number: int = msgspec.field(default=1, name="turn")
    attempts: int = 0
    extra_attempts: int = 0
    last_error: Fault | None = None
    next_attempt_at: datetime | None

    @property
    def max_attempts(self) -> int:
        return schedule.MAX_ATTEMPTS + self.extra_attempts


class JobProgress(NamedTuple):
    """`inputs` is JSON: an evaluation's inputs, or another kind's arguments. Those save their progress in parts.

    `judge_inputs` is the JSON of an evaluation's inputs as they were read, saved with the first answer.
    """

    inputs: bytes
    judge_inputs: bytes | None
    answers: Answers


def add(connection: Connection, job: StoredJob, inputs: bytes) -> None:
    """Add the job and its first task. Save its version first."""
    connection.execute(
        "INSERT INTO jobs (id, version_id, title, stage, job, inputs) VALUES"
        " (:id, :version, COALESCE((SELECT title FROM versions WHERE id = :version), ''), :stage, :job, :inputs)",
        {"version": job.version_id, "inputs": inputs, **_row(job)},
    )
    outbox.add(connection, QueueTask(kind="job", about=job.id))


def find(connection: Connection, job_id: str) -> StoredJob | None:
    row = connection.execute("SELECT job FROM jobs WHERE id = ?", [job_id]).fetchone()
    return decode(row[0], StoredJob) if row else None


def load_progress(connection: Connection, job_id: str) -> JobProgress:
    """The job must be open."""
    row = connection.execute("SELECT inputs, evidence, answers FROM jobs WHERE id = ?", [job_id]).fetchone()
    return JobProgress(row[0], row[1], decode(row[2], Answers) if row[2] else Answers())


def save_progress(connection: Connection, job_id: str, answers: Answers, judge_inputs: bytes | None) -> None:
    """If `judge_inputs` is None, the saved ones stay."""
    connection.execute("UPDATE jobs SET answers = ? WHERE id = ?", [msgspec.json.encode(answers), job_id])
    if judge_inputs:
        connection.execute("UPDATE jobs SET evidence = ? WHERE id = ?", [judge_inputs, job_id])


def load_parts(connection: Connection, job_id: str) -> dict[str, bytes]:
    return {row[0]: row[1] for row in connection.execute("SELECT name, part FROM job_parts WHERE job_id = ?", [job_id])}


def save_parts(connection: Connection, job_id: str, parts: Mapping[str, bytes]) -> None:
    """A row each, so that saving one of 2,000 lines' answers does not write the others again."""
    for name, part in parts.items():
        connection.execute(
            "INSERT INTO job_parts (job_id, name, part) VALUES (?, ?, ?)"
            " ON CONFLICT (job_id, name) DO UPDATE SET part = excluded.part",
            [job_id, name, part],
        )


def update(connection: Connection, job: StoredJob) -> None:
    connection.execute("UPDATE jobs SET stage = :stage, job = :job WHERE id = :id", _row(job))
    if job.stage != "open":
        connection.execute("UPDATE jobs SET inputs = NULL, evidence = NULL, answers = NULL WHERE id = ?", [job.id])
        connection.execute("DELETE FROM job_parts WHERE job_id = ?", [job.id])
        reservations.release(connection, job.id)


def change_version(connection: Connection, job: StoredJob) -> None:
    """Update a job that has another version now, and forget the earlier one's progress. Save the version first."""
    connection.execute(
        "UPDATE jobs SET version_id = :version, title = (SELECT title FROM versions WHERE id = :version),"
        " stage = :stage, job = :job, evidence = NULL, answers = NULL WHERE id = :id",
        {"version": job.version_id, **_row(job)},
    )


def count_open(connection: Connection) -> int:
    return int(connection.execute("SELECT count(*) FROM jobs WHERE stage = 'open'").fetchone()[0])


def newest(
    connection: Connection,
    stage: Stage,
    limit: int,
    *,
    before: int | None,
    version_ids: Collection[str] | None = None,
    only_evaluations: bool = False,
) -> list[tuple[int, StoredJob]]:
    """Each job comes with its row number, which grows in the order that jobs were accepted."""
    given = {"stage = ?": stage, "number < ?": before, "substr(id, 1, 3) = ?": "ev_" if only_evaluations else None}
    wanted = {condition: value for condition, value in given.items() if value is not None}
    where = " AND ".join([version_filter(version_ids), *wanted])
    query = f"SELECT number, job FROM jobs WHERE {where} ORDER BY number DESC LIMIT ?"  # noqa: S608 - ours
    rows = connection.execute(query, [*(version_ids or ()), *wanted.values(), limit])
    return [(row[0], decode(row[1], StoredJob)) for row in rows]


def _row(job: StoredJob) -> dict[str, object]:
    return {"id": job.id, "stage": job.stage, "job": msgspec.json.encode(job)}
