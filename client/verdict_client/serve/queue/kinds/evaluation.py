"""A queued evaluation. An answer is saved as it arrives, with the inputs as they were read, and is bought once."""

import time

import msgspec

from verdict_client.engine.dispatch import ask_judges
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.plan import judging_plan
from verdict_client.engine.scoring.evaluation import score_answers
from verdict_client.judging.evaluate import JudgedSubject, insert_evaluation, permissions_for
from verdict_client.judging.telemetry import emit_evaluation
from verdict_client.records import Answers
from verdict_client.serve.queue import jobs
from verdict_client.serve.queue.job_attempt import Attempt, AttemptResult
from verdict_client.serve.queue.job_inputs import JobInputs
from verdict_client.store.database import Connection


def attempt_evaluation(attempt: Attempt) -> AttemptResult:
    return _QueuedEvaluation(attempt).judge()


class _QueuedEvaluation:
    def __init__(self, attempt: Attempt) -> None:
        progress, saved_for = attempt.progress, attempt.rubric().version
        self._attempt = attempt
        self._inputs = JobInputs(progress, saved_for, attempt.tenant.access)
        self._resolved, self._assignment = attempt.follow_rollout(self._inputs.read)
        is_same_version = self._resolved.version.id == saved_for.id
        self._answers = progress.answers if is_same_version else Answers()
        self._are_inputs_saved = is_same_version and bool(progress.judge_inputs)
        self._judge_inputs = JudgeInputs(())
        self._seconds = 0.0

    def judge(self) -> AttemptResult:
        if fault := self._attempt.fault_of(self._ask):
            self._answers = msgspec.structs.replace(self._answers, rejection=fault)
        job, options = self._attempt.job, self._attempt.tenant.store_options
        evaluation = score_answers(judging_plan(self._resolved.version), self._answers, job.id)
        judged = JudgedSubject(self._resolved, self._judge_inputs, self._answers, evaluation, self._seconds)
        return AttemptResult(
            faults=list(self._answers.faults.values()),
            has_failed=evaluation.status == "failed",
            save_progress=self._save_progress,
            save=lambda connection: insert_evaluation(connection, judged, job.subject, job.batch_id, options=options),
            report=lambda: self._report(judged),
        )

    def _ask(self) -> None:
        [self._judge_inputs] = self._inputs.read(self._resolved.version)
        plan, permissions = judging_plan(self._resolved.version), permissions_for(self._attempt.job.origin)
        dispatcher, start = self._attempt.dispatcher, time.perf_counter()
        self._answers = ask_judges(
            plan, self._judge_inputs, permissions, dispatcher, earlier=self._answers, on_reply=self._on_reply
        )
        self._seconds = time.perf_counter() - start

    def _on_reply(self, answers: Answers) -> None:
        self._answers = answers
        self._are_inputs_saved |= self._attempt.try_to_save(self._save_progress)

    def _save_progress(self, connection: Connection) -> None:
        needs_saving = self._judge_inputs.exhibits and not self._are_inputs_saved
        parts = {"exhibits": self._judge_inputs.exhibits, "of_fields": self._judge_inputs.of_fields}
        judge_inputs = msgspec.json.encode(parts) if needs_saving else None
        jobs.save_progress(connection, self._attempt.job.id, self._answers, judge_inputs)

    def _report(self, judged: JudgedSubject) -> None:
        emit_evaluation(judged.resolved, judged.answers, judged.evaluation)
        if self._assignment and judged.judge_inputs.exhibits:  # inputs that cannot be read say nothing of a version
            self._assignment.record([judged], self._inputs.read)
