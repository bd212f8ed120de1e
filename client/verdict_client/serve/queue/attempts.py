"""One attempt at a queued evaluation.

Invariants:
- A task may run twice, even at the same time. Only the attempt that began last may write, so a job ends once.
- An answer is saved as it arrives, with the inputs as they were read, and is never asked for again.
- A candidate judges no further attempt once its rollout is aborted or lowered. The stable version starts over.
"""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from verdict_client.engine.calls.retrying import Stopped, Transient
from verdict_client.engine.dispatch import Dispatcher, ask_judges
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.plan import judging_plan
from verdict_client.engine.scoring.evaluation import score_answers
from verdict_client.gateway.context import TenantContext
from verdict_client.judging.evaluate import (
    JudgedSubject,
    insert_version,
    permissions_for,
    to_stored_evaluation,
    to_stored_inputs,
)
from verdict_client.judging.store_options import StoreOptions
from verdict_client.judging.telemetry import emit_evaluation
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Answers, Fault
from verdict_client.sdk.rollouts.assignment import Assignment
from verdict_client.serve.queue import jobs, schedule
from verdict_client.serve.queue.job_inputs import JobInputs
from verdict_client.serve.queue.jobs import JobRollout, Stage, StoredJob
from verdict_client.store import evaluations, outbox, versions
from verdict_client.store.database import Connection
from verdict_client.store.outbox import QueueTask
from verdict_shared.errors import InvalidInput, VerdictError

logger = logging.getLogger(__name__)

_TRANSIENT = (Transient.code, "input_unavailable")
_WORKER_LOST = Fault(code="worker_lost", message="The worker stopped during an attempt.")
_UNEXPECTED = Fault(code="internal_error", message="The server failed unexpectedly. Its log has the cause.")
_NO_INPUTS = JudgeInputs(())


def attempt_job(tenant: TenantContext, task: QueueTask, stop: threading.Event) -> None:
    """End the job, or schedule its next attempt. If this raises, the same task must run again."""
    with tenant.store.writing() as connection:
        job = jobs.find(connection, task.about)
        if job is None or job.stage != "open" or job.task_number != task.number:
            return
        was_lost, is_exhausted = job.next_attempt_at is None, job.attempts >= schedule.MAX_ATTEMPTS
        last_error = _WORKER_LOST if was_lost else job.last_error
        job = replace(job, attempts=job.attempts + (not is_exhausted), last_error=last_error, next_attempt_at=None)
        jobs.update(connection, job)
        progress = jobs.load_progress(connection, job.id)
    resolved = ResolvedRubric(versions.require(tenant.store, job.version_id), job.origin, job.name)
    inputs = JobInputs(progress, resolved.version, tenant.access)
    attempt = _Attempt(tenant, job, resolved, inputs, progress.answers, are_inputs_saved=bool(progress.judge_inputs))
    if is_exhausted:  # so that an input which kills its worker does not go on to kill them all
        attempt.fail(_WORKER_LOST)
    else:
        if job.rollout:
            attempt.follow_rollout(job.rollout)
        attempt.judge(stop)
    attempt.finish()


@dataclass
class _Attempt:
    tenant: TenantContext
    job: StoredJob
    resolved: ResolvedRubric
    inputs: JobInputs
    answers: Answers
    judge_inputs: JudgeInputs = _NO_INPUTS
    are_inputs_saved: bool = False
    retry_after: float = 0
    seconds: float = 0
    assignment: Assignment | None = None

    def follow_rollout(self, accepted: JobRollout) -> None:
        """Settle the version, since the rollout may have changed while the job waited."""
        rubrics = self.tenant.rubrics
        version = versions.require(self.tenant.store, accepted.stable_version_id)
        stable = ResolvedRubric(version, self.job.origin, self.job.name)
        if rubrics.rollouts:
            self.assignment = rubrics.rollouts.resume(
                stable, accepted.id, accepted.revision, accepted.percent, is_chosen=accepted.is_chosen
            )
        if self.assignment:
            self._use(self.assignment.choose(self.inputs.read))
        elif not rubrics.is_promoted(self.resolved):  # as a candidate is once its rollout has finished
            self._use(stable)

    def judge(self, stop: threading.Event) -> None:
        try:
            [self.judge_inputs] = self.inputs.read(self.resolved.version)
            plan, permissions = judging_plan(self.resolved.version), permissions_for(self.job.origin)
            dispatcher, start = Dispatcher(stop=stop, retries=False), time.perf_counter()
            self.answers = ask_judges(
                plan, self.judge_inputs, permissions, dispatcher, earlier=self.answers, on_reply=self._on_reply
            )
            self.retry_after, self.seconds = dispatcher.wait_asked, time.perf_counter() - start
        except Stopped:
            raise
        except VerdictError as error:
            self.fail(Fault.of(error))
        except Exception:
            logger.exception("Judging %s failed", self.job.id)
            self.fail(_UNEXPECTED)

    def fail(self, fault: Fault) -> None:
        self.answers = replace(self.answers, rejection=fault)

    def finish(self) -> None:
        faults = list(self.answers.faults.values())
        transient = next((fault for fault in faults if fault.code in _TRANSIENT or fault is _WORKER_LOST), None)
        job = replace(self.job, last_error=transient or next(iter(faults), self.job.last_error))
        if transient and job.attempts < schedule.MAX_ATTEMPTS:
            self._write_if_current(lambda connection: self._schedule_retry(connection, job))
            return
        evaluation = score_answers(judging_plan(self.resolved.version), self.answers, job.id)
        stage: Stage = "dead_lettered" if transient and evaluation.status == "failed" else "done"
        judged = JudgedSubject(self.resolved, self.judge_inputs, self.answers, evaluation, self.seconds)
        options = self.tenant.store_options.with_metadata(job.metadata)
        if self._write_if_current(lambda connection: _end_job(connection, replace(job, stage=stage), judged, options)):
            emit_evaluation(self.resolved, self.answers, evaluation)
            if self.assignment and self.judge_inputs.exhibits:  # inputs that cannot be read say nothing of a version
                self.assignment.record([judged], self.inputs.read)

    def _use(self, resolved: ResolvedRubric) -> None:
        if resolved.version.id == self.job.version_id:
            return
        job = replace(self.job, version_id=resolved.version.id)

        def change(connection: Connection) -> None:
            insert_version(connection, resolved)
            jobs.change_version(connection, job)

        self._write_if_current(change)
        self.job, self.resolved, self.answers, self.are_inputs_saved = job, resolved, Answers(), False

    def _on_reply(self, answers: Answers) -> None:
        self.answers = answers
        try:
            self._write_if_current(self._save_progress)
        except InvalidInput as error:  # the store may be back by the end, and the answers are paid for
            logger.warning("%s", error)
        else:
            self.are_inputs_saved = True

    def _save_progress(self, connection: Connection) -> None:
        needs_saving = self.judge_inputs.exhibits and not self.are_inputs_saved
        parts = {"exhibits": self.judge_inputs.exhibits, "of_fields": self.judge_inputs.of_fields}
        judge_inputs = msgspec.json.encode(parts) if needs_saving else None
        jobs.save_progress(connection, self.job.id, self.answers, judge_inputs)

    def _schedule_retry(self, connection: Connection, job: StoredJob) -> None:
        """Through the outbox and not straight to DBOS, so that the retry commits together with the job's state."""
        due_at = schedule.next_attempt_time(job.attempts, self.retry_after)
        self._save_progress(connection)
        jobs.update(connection, replace(job, task_number=job.task_number + 1, next_attempt_at=due_at))
        outbox.add(connection, QueueTask(kind="job", about=job.id, number=job.task_number + 1, due_at=due_at))

    def _write_if_current(self, change: Callable[[Connection], None]) -> bool:
        """False if a later attempt has begun."""
        with self.tenant.store.writing() as connection:
            if is_current := jobs.find(connection, self.job.id) == self.job:
                change(connection)
        return is_current


def _end_job(connection: Connection, job: StoredJob, judged: JudgedSubject, options: StoreOptions) -> None:
    jobs.update(connection, job)
    evaluation = to_stored_evaluation(judged, job.subject, job.batch_id, options=options)
    evaluations.save(connection, evaluation, to_stored_inputs(judged.judge_inputs))
