"""Judges what was posted, or makes its jobs, under the version that a rollout chooses."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from msgspec import UNSET
from msgspec.structs import asdict, replace

from verdict_client.engine.dispatch import Dispatcher
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.inputs.reading import SubjectReader, named_exhibit
from verdict_client.flows.file import longest_path
from verdict_client.flows.loading import Flow
from verdict_client.flows.running import inputs_at_entry, insert_flow_run, route
from verdict_client.gateway.context import TenantContext
from verdict_client.gateway.prechecks import precheck_inputs
from verdict_client.judging import lines
from verdict_client.judging.batches import insert_batch, judge_subjects, new_batch, require_rankable
from verdict_client.judging.evaluate import (
    JudgedSubject,
    insert_version,
    judge_in_parallel,
    to_stored_evaluation,
    to_stored_inputs,
)
from verdict_client.judging.rank import ITEMS_IN_A_REQUEST
from verdict_client.metering.admission import admit_jobs
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Inputs, new_id
from verdict_client.sdk.rollouts.assignment import Assignment
from verdict_client.sdk.rollouts.buckets import SubjectKey
from verdict_client.sdk.rollouts.participant import Participant
from verdict_client.serve.queue import jobs, results
from verdict_client.serve.queue.job_status import ServedBatch, ServedEvaluation, rank_batch, to_served
from verdict_client.serve.queue.jobs import JobKind, JobRollout, StoredJob
from verdict_client.serve.queue.kinds.direct import DecisionArguments, RankArguments
from verdict_client.serve.queue.kinds.flow_run import FlowRunArguments, StageVersion
from verdict_client.serve.queue.kinds.lines import LinesArguments
from verdict_client.serve.queue.results import ServedDecision, ServedFlowRun, ServedLines, ServedRanking
from verdict_client.store import evaluations
from verdict_client.store.database import Connection
from verdict_shared.errors import InvalidInput, RateLimited
from verdict_shared.rubric.frozen import Version

# For each tenant.
MAX_OPEN_JOBS = 10_000

Result = ServedEvaluation | ServedBatch | ServedFlowRun | ServedLines | ServedRanking | ServedDecision


class Draft(NamedTuple):
    """What a request made, ready to `save`. One that is to be queued has no `result`.

    `resolved` is its one version, if it has one. Its webhook is sent once all the `awaited` ids are final.
    """

    id: str
    resolved: ResolvedRubric | None
    awaited: list[str]
    save: Callable[[Connection], object] | None
    result: Result | None = None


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


def judge_flow_run(tenant: TenantContext, flow: Flow, inputs: Inputs, entry: str | None, key: str | None) -> Draft:
    if rollouts := tenant.rubrics.rollouts:
        routed = rollouts.route(flow, inputs, entry, key, Dispatcher(), tenant.access)
    else:
        routed = route(flow, inputs, entry, access=tenant.access)
    save = functools.partial(
        insert_flow_run, routed=routed, options=tenant.store_options, served=True, key_id=tenant.key_id
    )
    return Draft(routed.run.id, None, [routed.run.id], save, ServedFlowRun(**asdict(routed.run)))


def queue_flow_run(tenant: TenantContext, flow: Flow, inputs: Inputs, entry: str | None, key: str | None) -> Draft:
    entry, first_inputs = inputs_at_entry(flow, inputs, entry)
    first = flow.shape.entries[entry]
    try:
        precheck_inputs(flow.rubrics[first].resolved.version, first_inputs, tenant.access)
    except InvalidInput as error:
        raise type(error)(f"Stage {first!r}: {error.message}", code=error.code) from None
    rollouts, subject_key, stages = tenant.rubrics.rollouts, SubjectKey(key, inputs), {}
    for stage, (resolved, source) in flow.rubrics.items():
        assignment = rollouts.assign_stage(flow, stage, subject_key) if rollouts else None
        stages[stage] = StageVersion(
            version_id=resolved.version.id,
            origin=resolved.origin,
            name=resolved.name,
            source=source,
            rollout=_job_rollout(assignment) if assignment else None,
        )
    arguments = FlowRunArguments(
        shape=flow.shape, revision=flow.revision, stages=stages, entry=entry, inputs=inputs, key_id=tenant.key_id
    )
    job = _job_without_version(tenant, "flow_run", new_id("flow"))
    return _queued(
        tenant, job, arguments, longest_path(flow.shape, first), [each.resolved for each in flow.rubrics.values()]
    )


def judge_lines(
    tenant: TenantContext,
    resolved: ResolvedRubric,
    arguments: LinesArguments,
    rollouts: Participant | None,
    key: str | None,
    *,
    is_read_later: bool,
) -> Draft:
    """Its evaluations are always stored. The whole result is too, if it `is_read_later`."""
    text, options, lines_id = named_exhibit("the text", arguments.text), tenant.store_options, new_id("lines")
    if rollouts:
        judged = rollouts.judge_lines(resolved, text, arguments.mapping, key)
    else:
        judged = lines.judge_lines(resolved, text, arguments.mapping)
    waits = any(line.evaluation.status == "pending_human" for line in judged.result.lines)
    result = results.to_served_lines(judged.result, waits_for_people=waits)
    if not is_read_later:
        return Draft(lines_id, None, [], functools.partial(lines.insert_lines, text=judged, options=options), result)
    save = functools.partial(results.save_lines, lines_id=lines_id, text=judged, options=options)
    return Draft(lines_id, None, [lines_id], save, replace(result, id=lines_id))


def queue_lines(
    tenant: TenantContext,
    stable: ResolvedRubric,
    arguments: LinesArguments,
    rollouts: Participant | None,
    key: str | None,
) -> Draft:
    # Whichever is chosen, since an abort would give the job to the stable version.
    stable_lines, _ = arguments.read(stable.version)
    assignment = rollouts.assign(stable, SubjectKey(key, arguments.text)) if rollouts else None
    chosen = assignment.choose(lambda version: arguments.read(version)[1]) if assignment else stable
    job = replace(_new_job(tenant, chosen, new_id("lines"), assignment), kind="lines")
    return _queued(tenant, job, arguments, len(stable_lines), [stable, chosen])


def judge_ranking(arguments: RankArguments, *, is_read_later: bool) -> Draft:
    """Nothing is stored unless it `is_read_later`."""
    ranked, rank_id = arguments.rank(), new_id("rank")
    save = functools.partial(results.save_ranking, rank_id=rank_id, ranked=ranked) if is_read_later else None
    return Draft(rank_id, None, [rank_id], save, ServedRanking(**asdict(ranked), id=rank_id if save else UNSET))


def queue_ranking(tenant: TenantContext, arguments: RankArguments) -> Draft:
    arguments.check()
    requests = math.ceil(len(arguments.items) / ITEMS_IN_A_REQUEST)
    return _queued(tenant, _job_without_version(tenant, "rank", new_id("rank")), arguments, requests)


def judge_decision(arguments: DecisionArguments) -> Draft:
    decision = arguments.decide()
    result = ServedDecision(**asdict(replace(decision, logged=True)))
    return Draft(decision.id, None, [decision.id], functools.partial(results.save_decision, decision=decision), result)


def queue_decision(tenant: TenantContext, arguments: DecisionArguments) -> Draft:
    arguments.check()
    return _queued(tenant, _job_without_version(tenant, "decision", new_id("dec")), arguments, 1)


def _queued(
    tenant: TenantContext, job: StoredJob, arguments: object, judgments: int, rubrics: Sequence[ResolvedRubric] = ()
) -> Draft:
    def save(connection: Connection) -> None:
        for resolved in rubrics:
            insert_version(connection, resolved)
        _add_jobs(connection, tenant, [(job, arguments)], judgments)

    return Draft(job.id, None, [job.id], save)


def _job_without_version(tenant: TenantContext, kind: JobKind, job_id: str) -> StoredJob:
    return StoredJob(id=job_id, kind=kind, metadata=tenant.store_options.metadata, next_attempt_at=datetime.now(UTC))


def _new_job(
    tenant: TenantContext,
    resolved: ResolvedRubric,
    job_id: str,
    assignment: Assignment | None,
    subject: str | None = None,
    batch_id: str | None = None,
) -> StoredJob:
    return StoredJob(
        id=job_id,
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


def _add_jobs(
    connection: Connection, tenant: TenantContext, queued: Sequence[tuple[StoredJob, object]], judgments: int = 1
) -> None:
    """Each job is admitted for the most `judgments` that it can make."""
    if jobs.count_open(connection) + len(queued) > MAX_OPEN_JOBS:
        raise RateLimited(f"The queue holds at most {MAX_OPEN_JOBS:,} of a tenant's jobs.", code="queue_full")
    admit_jobs(connection, tenant.key_id, {job.id: judgments for job, _ in queued})
    for job, inputs in queued:
        jobs.add(connection, job, msgspec.json.encode(inputs))
