"""Reads evaluations and batches as the API shows them, whether they are judged or still queued."""

import re
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import UNSET, UnsetType

from verdict_client.gateway.context import NotSavedFlag
from verdict_client.judging.batches import rank
from verdict_client.records import (
    NO_USAGE,
    Aggregate,
    Batch,
    Evaluation,
    Fault,
    Record,
    StoredEvaluation,
    outstanding_waits,
)
from verdict_client.records.by_id import ById
from verdict_client.serve.queue import jobs
from verdict_client.serve.queue.jobs import Stage, StoredJob
from verdict_client.store import evaluations
from verdict_client.store.database import Connection, Store
from verdict_shared.errors import Conflict, NotFound


class Job(Record, frozen=True, kw_only=True):
    """`attempts` are those begun. `nextAttemptAt` is null while one runs, and once the job has ended."""

    attempts: int
    max_attempts: int
    last_error: Fault | None
    next_attempt_at: datetime | None
    dead_lettered: bool


class ServedEvaluation(Evaluation, frozen=True, kw_only=True):
    """An evaluation, with a `job` if it was queued. While it is `queued` or `running` it has no results."""

    status: Literal["queued", "running", "completed", "pending_human", "dismissed", "failed"]  # type: ignore[assignment]
    job: Job | UnsetType = UNSET
    kept: NotSavedFlag | UnsetType = UNSET


class ServedPlacing(Record, frozen=True, kw_only=True):
    """Equal scores share a `rank`. A subject whose evaluation is not complete, or has no total, has none."""

    rank: int | None
    subject: str
    evaluation: ServedEvaluation


class ServedBatch(Record, frozen=True, kw_only=True):
    """It is `running` while any subject is queued, and `completed` once no subject waits for anything."""

    batch_id: str
    version_id: str
    status: Literal["running", "pending_human", "completed"]
    ranking: tuple[ServedPlacing, ...]
    kept: NotSavedFlag | UnsetType = UNSET


def load_evaluation(store: Store, evaluation_id: str) -> ServedEvaluation:
    with store.connect() as connection:
        return _find(connection, evaluation_id)


def require_judged(store: Store, evaluation_id: str) -> None:
    if load_evaluation(store, evaluation_id).status in ("queued", "running"):
        raise Conflict(f"{evaluation_id} is still in the queue.", code="not_judged_yet")


def load_batch(store: Store, batch_id: str) -> ServedBatch:
    if not is_id(batch_id, "batch"):
        raise not_found("batch", batch_id)
    batch = evaluations.load_batch(store, batch_id)
    with store.connect() as connection:
        return rank_batch(batch, {subject: _find(connection, member) for subject, member in batch.members.items()})


def rank_batch(batch: Batch, members: Mapping[str, ServedEvaluation]) -> ServedBatch:
    statuses = {each.status for each in members.values()}
    waits_for_people = "pending_human" in statuses
    return ServedBatch(
        batch_id=batch.id,
        version_id=batch.version_id,
        status="running" if statuses & {"queued", "running"} else "pending_human" if waits_for_people else "completed",
        ranking=tuple(
            ServedPlacing(rank=each.rank, subject=each.subject, evaluation=members[each.subject])
            for each in rank(batch.version_id, members, batch.id).ranking
        ),
    )


def list_newest(
    store: Store, limit: int, *, before: int | None, version_ids: Collection[str] | None, stage: Stage | None
) -> list[tuple[int, ServedEvaluation]]:
    """Judged evaluations or, with a `stage`, those whose job is at that stage. Each comes with its cursor."""
    with store.connect() as connection:
        if stage:
            queued = jobs.newest(
                connection, stage, limit, before=before, version_ids=version_ids, only_evaluations=True
            )
            return [(number, _find(connection, job.id)) for number, job in queued]
        judged = evaluations.newest(connection, limit, before=before, version_ids=version_ids)
        return [
            (number, _from_stored(stored, jobs.find(connection, stored.evaluation.id))) for number, stored in judged
        ]


def to_served(evaluation: Evaluation, job: StoredJob | None = None) -> ServedEvaluation:
    return ServedEvaluation(**msgspec.structs.asdict(evaluation), job=to_job_status(job) if job else UNSET)


def _from_stored(stored: StoredEvaluation, job: StoredJob | None) -> ServedEvaluation:
    served = to_served(stored.evaluation, job)
    # Dismissing an audit takes nothing from a result that was complete.
    is_unfinished = stored.dismissed and outstanding_waits(stored.evaluation)
    return msgspec.structs.replace(served, status="dismissed") if is_unfinished else served


def _find(connection: Connection, evaluation_id: str) -> ServedEvaluation:
    if is_id(evaluation_id, "ev"):
        # Read the job first. If it has ended its evaluation exists, whatever happens between the two reads.
        job = jobs.find(connection, evaluation_id)
        if job and job.stage == "open":
            return _from_open_job(job)
        if stored := evaluations.find(connection, evaluation_id):
            return _from_stored(stored, job)
    raise not_found("evaluation", evaluation_id)


def _from_open_job(job: StoredJob) -> ServedEvaluation:
    return ServedEvaluation(
        id=job.id,
        version_id=job.version_id,
        status="queued" if job.next_attempt_at else "running",
        error=None,
        aggregate=Aggregate(),
        criteria=ById(),
        checks=ById(),
        usage=NO_USAGE,
        job=to_job_status(job),
    )


def to_job_status(job: StoredJob) -> Job:
    return Job(
        attempts=job.attempts,
        max_attempts=job.max_attempts,
        last_error=job.last_error,
        next_attempt_at=job.next_attempt_at,
        dead_lettered=job.stage == "dead_lettered",
    )


def is_id(given: str, prefix: str) -> bool:
    """Only a whole id will do, since its start would let a caller find other callers' results."""
    return bool(re.fullmatch(rf"{prefix}_[0-9a-f]{{24}}", given))


def not_found(noun: str, given: str) -> NotFound:
    return NotFound(f"There is no {noun.replace('_', ' ')} {given[:80]!r}.", code=f"{noun}_not_found")
