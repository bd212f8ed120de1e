"""Runs one attempt at a job of any kind, and then ends the job or schedules its next attempt.

Invariants:
- A task may run twice, even at the same time. Only the attempt that began last may write, so a job ends once.
- A job's result is stored in the transaction that ends it, which also queues its webhook if the result is final.
- However a job ends, it has a result of its kind's usual shape.
"""

import threading
from collections.abc import Callable

from msgspec.structs import replace

from verdict_client.engine.calls.retrying import Transient
from verdict_client.gateway.context import TenantContext
from verdict_client.records import Fault
from verdict_client.serve.queue import jobs, schedule
from verdict_client.serve.queue.job_attempt import Attempt, AttemptResult
from verdict_client.serve.queue.jobs import JobKind, Stage, StoredJob
from verdict_client.serve.queue.kinds.direct import attempt_decision, attempt_rank
from verdict_client.serve.queue.kinds.evaluation import attempt_evaluation
from verdict_client.serve.queue.kinds.flow_run import attempt_flow_run
from verdict_client.serve.queue.kinds.lines import attempt_lines
from verdict_client.store import outbox
from verdict_client.store.database import Connection
from verdict_client.store.outbox import QueueTask

_KINDS: dict[JobKind, Callable[[Attempt], AttemptResult]] = {
    "evaluation": attempt_evaluation,
    "flow_run": attempt_flow_run,
    "lines": attempt_lines,
    "rank": attempt_rank,
    "decision": attempt_decision,
}
_TRANSIENT = (Transient.code, "input_unavailable")
_WORKER_LOST = Fault(code="worker_lost", message="The worker stopped during an attempt.")


def attempt_job(tenant: TenantContext, task: QueueTask, stop: threading.Event) -> None:
    """End the job, or schedule its next attempt. If this raises, the same task must run again."""
    with tenant.store.writing() as connection:
        job = jobs.find(connection, task.about)
        if job is None or job.stage != "open" or job.task_number != task.number:
            return
        was_lost, is_exhausted = job.next_attempt_at is None, job.attempts >= job.max_attempts
        last_error = _WORKER_LOST if was_lost else job.last_error
        job = replace(job, attempts=job.attempts + (not is_exhausted), last_error=last_error, next_attempt_at=None)
        jobs.update(connection, job)
        progress, parts = jobs.load_progress(connection, job.id), jobs.load_parts(connection, job.id)
    # So that an input which kills its worker does not go on to kill them all.
    refusal = _WORKER_LOST if is_exhausted else None
    attempt = Attempt(tenant.with_metadata(job.metadata), job, progress, parts, stop, refusal)
    _finish(attempt, _KINDS[job.kind](attempt))


def _finish(attempt: Attempt, result: AttemptResult) -> None:
    transient = next((fault for fault in result.faults if fault.code in _TRANSIENT or fault is _WORKER_LOST), None)
    job = replace(attempt.job, last_error=transient or next(iter(result.faults), attempt.job.last_error))
    if transient and result.has_advanced:  # a long job under a provider's rate limit needs more than a few attempts
        job = replace(job, extra_attempts=job.extra_attempts + 1)
    if transient and job.attempts < job.max_attempts:
        attempt.write_if_current(lambda connection: _schedule_retry(connection, job, attempt, result))
        return
    stage: Stage = "dead_lettered" if transient and result.has_failed else "done"

    def end(connection: Connection) -> None:
        jobs.update(connection, replace(job, stage=stage))
        result.save(connection)

    if attempt.write_if_current(end):
        result.report()


def _schedule_retry(connection: Connection, job: StoredJob, attempt: Attempt, result: AttemptResult) -> None:
    """Through the outbox and not straight to DBOS, so that the retry commits together with the job's state."""
    due_at = schedule.next_attempt_time(max(job.attempts - job.extra_attempts, 1), attempt.dispatcher.wait_asked)
    result.save_progress(connection)
    jobs.update(connection, replace(job, task_number=job.task_number + 1, next_attempt_at=due_at))
    outbox.add(connection, QueueTask(kind="job", about=job.id, number=job.task_number + 1, due_at=due_at))
