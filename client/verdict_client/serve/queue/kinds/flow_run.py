"""A queued run of a flow. It keeps the graph and the versions that it was accepted with, so any worker can run it."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from verdict_client.engine.inputs.exhibits import Exhibit, JudgeInputs
from verdict_client.engine.inputs.reading import InputReader
from verdict_client.flows.loading import Flow
from verdict_client.flows.records import FlowShape, VersionSource
from verdict_client.flows.rubrics import SelectedRubric
from verdict_client.flows.running import ReadStage, RoutedItem, failed_at_entry, insert_flow_run, route
from verdict_client.judging.evaluate import JudgedSubject
from verdict_client.judging.telemetry import emit_evaluation
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Record
from verdict_client.sdk.rollouts.participant import can_route
from verdict_client.serve.queue.job_attempt import Attempt, AttemptResult
from verdict_client.serve.queue.jobs import JobRollout
from verdict_client.serve.queue.saved_answers import SavedAnswers
from verdict_client.store import versions
from verdict_shared.rubric.frozen import Version

_FETCHED = "fetched"


class StageVersion(Record, frozen=True, kw_only=True):
    """A stage's stable version, and the `rollout` that it was in when the run was accepted."""

    version_id: str
    origin: str | None
    name: str | None
    source: VersionSource | None
    rollout: JobRollout | None


class FlowRunArguments(Record, frozen=True, kw_only=True):
    """`key_id` is the caller's key, which also pays for the stages that follow a rating."""

    shape: FlowShape
    revision: int | None
    stages: dict[str, StageVersion]
    entry: str
    inputs: Any
    key_id: str | None


def attempt_flow_run(attempt: Attempt) -> AttemptResult:
    return _QueuedRun(attempt).judge()


class _QueuedRun:
    _routed: RoutedItem

    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self._answers = attempt, SavedAnswers(attempt)
        self._arguments = attempt.arguments(FlowRunArguments)
        rubrics = {
            stage: SelectedRubric(
                ResolvedRubric(versions.require(attempt.tenant.store, each.version_id), each.origin, each.name),
                each.source,
            )
            for stage, each in self._arguments.stages.items()
        }
        self._flow = Flow(self._arguments.shape, rubrics, snapshot=None)
        # A page may change, and every stage must judge the same content.
        self._are_inputs_saved = _FETCHED in attempt.parts
        fetched = msgspec.json.decode(attempt.parts.get(_FETCHED, b"{}"), type=dict[str, Sequence[Exhibit]])
        self._reader = InputReader(attempt.tenant.access, fetched)
        self._reports: list[Callable[[], None]] = []

    def judge(self) -> AttemptResult:
        attempt = self._attempt
        if attempt.refusal and self._are_inputs_saved:  # the stages that were answered stand
            self._route()
        elif fault := attempt.fault_of(self._route):
            self._routed = failed_at_entry(self._flow, self._arguments.entry, fault, attempt.job.id)
            [rejected] = self._routed.judged
            self._reports = [lambda: emit_evaluation(rejected.resolved, rejected.answers, rejected.evaluation)]
        run = msgspec.structs.replace(self._routed.run, revision=self._arguments.revision)
        routed, options = dataclasses.replace(self._routed, run=run), attempt.tenant.store_options
        return AttemptResult(
            faults=[fault for each in routed.judged for fault in each.answers.faults.values()],
            has_failed=run.status == "failed",
            has_advanced=self._answers.has_advanced,
            save_progress=self._answers.save_progress,
            save=lambda connection: insert_flow_run(
                connection, routed, options, served=True, key_id=self._arguments.key_id
            ),
            report=self._report,
        )

    def _route(self) -> None:
        inputs, entry, run_id = self._arguments.inputs, self._arguments.entry, self._attempt.job.id
        self._routed = route(
            self._flow, inputs, entry, reader=self._reader, judge_stage=self._judge_stage, run_id=run_id
        )

    def _judge_stage(self, stage: str, read_stage: ReadStage) -> JudgedSubject:
        if not self._are_inputs_saved:
            self._answers.save_with_next_answer(_FETCHED, self._reader.fetched)
            self._are_inputs_saved = True

        def read(version: Version) -> list[JudgeInputs]:
            return [read_stage(version)]

        resolved, accepted = self._flow.rubrics[stage].resolved, self._arguments.stages[stage].rollout
        assignment = self._attempt.resume_rollout(resolved, accepted) if accepted else None
        if assignment and can_route(self._flow, stage, assignment):
            resolved = assignment.choose(read)
        judged = self._answers.judge(stage, resolved, read_stage(resolved.version))

        def report() -> None:
            emit_evaluation(resolved, judged.answers, judged.evaluation)
            if assignment:
                assignment.record([judged], read)

        self._reports.append(report)
        return judged

    def _report(self) -> None:
        for report in self._reports:
            report()
