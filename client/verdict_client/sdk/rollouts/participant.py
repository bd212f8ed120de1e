"""Judges for one environment, under whichever rollouts it takes part in. With none, the given version judges.

A name takes part only while it judges with its promoted version, so a pin, a fallback or a held-back version wins.
"""

import threading
from collections.abc import Sequence
from dataclasses import replace

from verdict_client.engine.dispatch import Dispatcher
from verdict_client.engine.inputs.exhibits import Exhibit, JudgeInputs
from verdict_client.engine.inputs.reading import SubjectReader, read_inputs
from verdict_client.engine.permissions import OWN_INPUTS, InputAccess
from verdict_client.engine.plan import judging_plan
from verdict_client.flows.loading import Flow
from verdict_client.flows.running import ReadStage, RoutedItem, route
from verdict_client.judging.evaluate import JudgedSubject, judge_subject
from verdict_client.judging.line_fields import LineFieldMapping, inputs_for_each_line
from verdict_client.judging.lines import JudgedText, judge_lines, split_lines
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Inputs
from verdict_client.remote.snapshots import VerifiedSnapshot
from verdict_client.sdk.rollouts.assignment import Assignment
from verdict_client.sdk.rollouts.buckets import SubjectKey
from verdict_client.sdk.rollouts.candidate import Candidate
from verdict_client.sdk.rollouts.shadow_queue import ShadowQueue
from verdict_client.sdk.snapshot_state import SnapshotState
from verdict_shared.rubric.frozen import Version


class Participant:
    """Each `resolved` is what the environment gave for a name. A rubric that was given otherwise has no place here."""

    def __init__(self, state: SnapshotState) -> None:
        self._state = state
        self._allow = state.options.allow
        self._reported: dict[str, object] = {}
        self._shadows = ShadowQueue()
        state.before_last_counts(self._shadows.drain)

    def assign(self, resolved: ResolvedRubric, key: SubjectKey) -> Assignment | None:
        """None unless `resolved` is the stable version of a rollout that this environment takes part in."""
        return self._assign(self._state.snapshot, resolved, key)

    def assign_stage(self, flow: Flow, stage: str, key: SubjectKey) -> Assignment | None:
        """As `assign`, by the snapshot that the flow was loaded from."""
        resolved, source = flow.rubrics[stage]
        return self._assign(flow.snapshot, resolved, key) if source else None

    def resume(
        self, stable: ResolvedRubric, rollout_id: str, revision: int, percent: float, *, is_chosen: bool
    ) -> Assignment | None:
        """The assignment of a queued subject, which counts in the step at which it was made.

        None if the rollout has since ended or been lowered. The key is gone by now, so it cannot choose again.
        """
        snapshot, name = self._state.snapshot, stable.name or ""
        current = snapshot.rollouts.get(name) if snapshot else None
        if not (current and current.id == rollout_id and current.percent >= percent):
            return None
        candidate = Candidate(self._state, name, replace(current, revision=revision, percent=percent), self._reported)
        return Assignment(stable, candidate, self._shadows, is_chosen=is_chosen) if candidate.is_in_progress() else None

    def judge(
        self,
        resolved: ResolvedRubric,
        inputs: Inputs,
        key: str | None,
        dispatcher: Dispatcher,
        access: InputAccess = OWN_INPUTS,
    ) -> JudgedSubject:
        if not (assignment := self.assign(resolved, SubjectKey(key, inputs))):
            judge_inputs = read_inputs(inputs, access, resolved.version.rubric.fields)
            return judge_subject(resolved, judge_inputs, dispatcher, self._allow)
        reader = SubjectReader(inputs, access)

        def read(version: Version) -> list[JudgeInputs]:
            return [reader.read(version.rubric.fields)]

        chosen = assignment.choose(read)
        judged = judge_subject(chosen, reader.read(chosen.version.rubric.fields), dispatcher, self._allow)
        reader.stop_fetching()
        assignment.record([judged], read)
        return judged

    def judge_lines(
        self,
        resolved: ResolvedRubric,
        text: Exhibit,
        mapping: LineFieldMapping,
        key: str | None,
        stop: threading.Event | None = None,
    ) -> JudgedText:
        """One version judges the whole text, and each line counts as an evaluation."""
        if not (assignment := self.assign(resolved, SubjectKey(key, text.text))):
            return judge_lines(resolved, text, mapping, self._allow, stop)

        def read(version: Version, lines: Sequence[str]) -> list[JudgeInputs]:
            return inputs_for_each_line(judging_plan(version), lines, mapping)

        def split_and_read(version: Version) -> list[JudgeInputs]:
            return read(version, [line.text for line in split_lines(text, mapping.by, version.rubric.language)])

        judged = judge_lines(assignment.choose(split_and_read), text, mapping, self._allow, stop)
        # A shadow gets the stable version's lines, although its own language might split the text elsewhere.
        assignment.record(judged.judged, lambda version: read(version, [line.text for line in judged.result.lines]))
        return judged

    def route(
        self,
        flow: Flow,
        inputs: Inputs,
        entry: str | None,
        key: str | None,
        dispatcher: Dispatcher,
        access: InputAccess = OWN_INPUTS,
    ) -> RoutedItem:
        """One key serves every stage. A shadow judges the stages on the stable path, and routes nothing."""
        subject_key = SubjectKey(key, inputs)

        def judge_stage(stage: str, read_stage: ReadStage) -> JudgedSubject:
            resolved, assignment = flow.rubrics[stage].resolved, self.assign_stage(flow, stage, subject_key)
            if not assignment:
                return judge_subject(resolved, read_stage(resolved.version), dispatcher, self._allow)

            def read(version: Version) -> list[JudgeInputs]:
                return [read_stage(version)]

            chosen = assignment.choose(read) if can_route(flow, stage, assignment) else resolved
            judged = judge_subject(chosen, read_stage(chosen.version), dispatcher, self._allow)
            assignment.record([judged], read)
            return judged

        return route(flow, inputs, entry, access=access, judge_stage=judge_stage)

    def _assign(
        self, snapshot: VerifiedSnapshot | None, resolved: ResolvedRubric, key: SubjectKey
    ) -> Assignment | None:
        if not (snapshot and (name := resolved.name) and (rollout := snapshot.rollouts.get(name))):
            return None
        candidate = Candidate(self._state, name, rollout, self._reported)
        # A pin or a fallback may be a copy of the promoted version. It then has a file, or no origin.
        is_promoted = resolved.version == snapshot.names[name].promoted and resolved.origin and not resolved.file
        if not (is_promoted and candidate.is_in_progress()):
            return None
        is_chosen = key.is_chosen(name, rollout.candidate.id, rollout.percent)
        return Assignment(resolved, candidate, self._shadows, is_chosen=is_chosen)


def can_route(flow: Flow, stage: str, assignment: Assignment) -> bool:
    """As when a flow is loaded, the stage must have a route for each of the candidate's outcomes and for no other."""
    version, routes = assignment.candidate.rollout.candidate, flow.shape.stages[stage].routes
    if isinstance(version, Version) and {outcome.key for outcome in version.rubric.outcomes} != routes.keys():
        reason = f"Its outcomes are not those that the stage {stage!r} of the flow {flow.shape.name!r} routes."
        assignment.candidate.report_unusable([reason])
        return False
    return True
