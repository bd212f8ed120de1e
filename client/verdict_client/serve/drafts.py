"""Judges a posted evaluation or batch, or makes its jobs, under the version that a rollout chooses."""

import functools
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from verdict_client.engine.dispatch import Dispatcher
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.inputs.reading import SubjectReader
from verdict_client.gateway.context import TenantContext
from verdict_client.gateway.prechecks import precheck_inputs
from verdict_client.judging.batches import insert_batch, judge_subjects, new_batch, require_rankable
from verdict_client.judging.evaluate import (
    JudgedSubject,
    insert_version,
    judge_in_parallel,
    to_stored_evaluation,
    to_stored_inputs,
)
from verdict_client.metering.admission import admit_jobs
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Inputs, new_id
from verdict_client.sdk.rollouts.assignment import Assignment
from verdict_client.sdk.rollouts.buckets import SubjectKey
from verdict_client.sdk.rollouts.participant import Participant
from verdict_client.serve.queue import jobs
from verdict_client.serve.queue.job_status import ServedBatch, ServedEvaluation, rank_batch, to_served
from verdict_client.serve.queue.jobs import JobRollout, StoredJob
from verdict_client.store import evaluations
from verdict_client.store.database import Connection
from verdict_shared.errors import RateLimited
from verdict_shared.rubric.frozen import Version

# For each tenant.
MAX_OPEN_JOBS = 10_000


class Draft(NamedTuple):
    """An evaluation or a batch that is ready to `save`. One that is to be queued has no `result`."""

    id: str
    resolved: ResolvedRubric
    evaluation_ids: list[str]
    save: Callable[[Connection], object]
    result: ServedEvaluation | ServedBatch | None = None


def judge_one(
    tenant: TenantContext, resolved: ResolvedRubric, inputs: Inputs, rollouts: Participant | None, key: str | None
) -> Draft:
    if rollouts:
        judged = rollouts.judge(resolved, inputs, key, Dispatcher(), tenant.access)
    else:
        judged = tenant.judge(resolved, inputs)
    stored, texts = to_stored_evaluation(judged, options=tenant.store_options), to_stored_inputs(judged.judge_inputs)
    result = to_served(stored.evaluation)
    return Draft(
        result.id, judged.resolved, [result.id], lambda connection: evaluations.save(connection, stored, texts), result
    )


def judge_batch(
    tenant: TenantContext, resolved: ResolvedRubric, subjects: Mapping[str, Inputs], assignment: Assignment | None
) -> Draft:
    if assignment:
        judged = _judge_in_rollout(tenant, subjects, assignment)
        resolved = next(iter(judged.values())).resolved
    else:
        judged = judge_subjects(resolved, subjects, tenant.access)
    batch = new_batch(resolved.version.id, {name: each.evaluation.id for name, each in judged.items()})
    result = rank_batch(batch, {name: to_served(each.evaluation) for name, each in judged.items()})
    save = functools.partial(insert_batch, batch=batch, judged=judged, options=tenant.store_options)
    return Draft(batch.id, resolved, list(batch.members.values()), save, result)


def _judge_in_rollout(
    tenant: TenantContext, subjects: Mapping[str, Inputs], assignment: Assignment
) -> dict[str, JudgedSubject]:
    readers = [SubjectReader(inputs, tenant.access) for inputs in subjects.values()]

    def read(version: Version) -> list[JudgeInputs]:
        require_rankable(version, subjects)
        return [reader.read(version.rubric.fields) for reader in readers]

    chosen = assignment.choose(read)
    judged = judge_in_parallel(chosen, read(chosen.version))
    for reader in readers:
        reader.stop_fetching()
    assignment.record(judged, read)
    return dict(zip(subjects, judged, strict=True))


def queue_one(
    tenant: TenantContext, stable: ResolvedRubric, inputs: Inputs, rollouts: Participant | None, key: str | None
) -> Draft:
    def precheck(version: Version) -> list[JudgeInputs]:
        precheck_inputs(version, inputs, tenant.access)
        return []  # they are read only when the job runs, which may yet find that the candidate refuses them

    precheck(stable.version)  # whichever is chosen, since an abort would give the job to the stable version
    assignment = rollouts.assign(stable, SubjectKey(key, inputs)) if rollouts else None
    chosen = assignment.choose(precheck) if assignment else stable
    job = _new_job(tenant, chosen, new_id("ev"), assignment)

    def save(connection: Connection) -> None:
        if chosen is not stable:
            insert_version(connection, stable)
        _add_jobs(connection, tenant, [(job, inputs)])

    return Draft(job.id, chosen, [job.id], save)


def queue_batch(
    tenant: TenantContext, resolved: ResolvedRubric, subjects: Mapping[str, Inputs], assignment: Assignment | None
) -> Draft:
    """It takes part only in a shadow. An abort halfway through a percentage would mix two versions in one ranking."""
    shadow = assignment if assignment and assignment.is_shadow else None
    batch = new_batch(resolved.version.id, {name: new_id("ev") for name in subjects})
    queued = [
        (_new_job(tenant, resolved, batch.members[name], shadow, name, batch.id), inputs)
        for name, inputs in subjects.items()
    ]

    def save(connection: Connection) -> None:
        _add_jobs(connection, tenant, queued)
        evaluations.save_batch(connection, batch)

    return Draft(batch.id, resolved, list(batch.members.values()), save)


def _new_job(
    tenant: TenantContext,
    resolved: ResolvedRubric,
    evaluation_id: str,
    assignment: Assignment | None,
    subject: str | None = None,
    batch_id: str | None = None,
) -> StoredJob:
    return StoredJob(
        id=evaluation_id,
        version_id=resolved.version.id,
        origin=resolved.origin,
        name=resolved.name,
        subject=subject,
        batch_id=batch_id,
        metadata=tenant.store_options.metadata,
        rollout=_job_rollout(assignment) if assignment else None,
        next_attempt_at=datetime.now(UTC),
    )


def _job_rollout(assignment: Assignment) -> JobRollout:
    step = assignment.candidate.rollout
    return JobRollout(
        id=step.id,
        revision=step.revision,
        percent=step.percent,
        stable_version_id=assignment.stable.version.id,
        is_chosen=assignment.is_chosen,
    )


def _add_jobs(connection: Connection, tenant: TenantContext, queued: list[tuple[StoredJob, Inputs]]) -> None:
    if jobs.count_open(connection) + len(queued) > MAX_OPEN_JOBS:
        raise RateLimited(f"The queue holds at most {MAX_OPEN_JOBS:,} of a tenant's evaluations.", code="queue_full")
    admit_jobs(connection, tenant.key_id, {job.id: 1 for job, _ in queued})
    for job, inputs in queued:
        jobs.add(connection, job, msgspec.json.encode(inputs))
