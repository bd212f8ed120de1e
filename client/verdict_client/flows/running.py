"""Runs one item through a flow: judges a stage, and follows its outcome to the next stage or to a lane.

Invariants:
- Only the stages on its path are judged.
- A stage that gives no outcome ends the run in `SAFE_LANE`, whatever its routes say.
- So does an outcome that waits for review, unless it leads to one of `HOLDING_LANES`, where nothing acts on the item.
"""

import functools
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from verdict_client.engine.cost.meter import current_meter
from verdict_client.engine.dispatch import Dispatcher
from verdict_client.engine.inputs.conversion import as_list
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.inputs.fields import as_field_inputs, assign_fields
from verdict_client.engine.inputs.reading import InputReader
from verdict_client.engine.permissions import OWN_INPUTS, InputAccess
from verdict_client.flows import storage, waits
from verdict_client.flows.file import longest_path, reached_from
from verdict_client.flows.loading import Flow
from verdict_client.flows.records import (
    HOLDING_LANES,
    SAFE_LANE,
    FlowRun,
    FlowShape,
    FlowStatus,
    FlowStep,
    VersionSource,
)
from verdict_client.flows.rubrics import SelectedRubric
from verdict_client.judging.evaluate import (
    JudgedSubject,
    insert_evaluation,
    insert_version,
    judge_subject,
    rejected_subject,
)
from verdict_client.judging.evaluation_text import explain_outcome
from verdict_client.judging.store_options import WITH_TEXT, StoreOptions
from verdict_client.judging.telemetry import emit_evaluation
from verdict_client.records import Evaluation, Fault, Inputs, JsonInput, new_id
from verdict_client.records.inputs import InputLike, is_field_mapping
from verdict_client.records.usage import total_usage
from verdict_client.store import webhooks
from verdict_client.store.database import Connection, Store
from verdict_shared.documents.problems import suggest
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.frozen import Version
from verdict_shared.rubric.schema import Field, Rubric

# Gives a stage's inputs as this version reads them, or raises `InvalidInput`.
ReadStage = Callable[[Version], JudgeInputs]
# Judges the stage of this name, with its own version or with one that has the same outcomes.
JudgeStage = Callable[[str, ReadStage], JudgedSubject]


@dataclass(frozen=True, slots=True)
class RoutedItem:
    """A flow run, with the shape that it followed and what each step was judged from.

    If the run waits for a person, the stages `ahead` of its last may yet judge its `inputs`.
    """

    shape: FlowShape
    run: FlowRun
    judged: Sequence[JudgedSubject]
    ahead: Mapping[str, SelectedRubric] = field(default_factory=dict)
    inputs: JudgeInputs = field(default_factory=lambda: JudgeInputs(()))


def route(
    flow: Flow,
    inputs: Inputs,
    entry: str | None,
    *,
    access: InputAccess = OWN_INPUTS,
    allow: Sequence[str] | None = None,
    dispatcher: Dispatcher | None = None,
    judge_stage: JudgeStage | None = None,
    run_id: str | None = None,
    reader: InputReader | None = None,
) -> RoutedItem:
    """Runs the flow, and stores nothing. Inputs that the first stage cannot take raise; later faults are in the run.

    A `judge_stage` brings its own `allow` and `dispatcher`, and a `reader` its own `access`.
    """
    started_at, start = datetime.now(UTC), time.perf_counter()
    shape = flow.shape
    judge_stage = judge_stage or functools.partial(_judge_stage, flow, dispatcher or Dispatcher(), allow)
    entry = _choose_entry(shape, entry)
    current = shape.entries[entry]
    flow_inputs = _FlowInputs(flow, current, inputs, reader or InputReader(access))

    path: list[FlowStep] = []
    judged: list[JudgedSubject] = []
    with current_meter().admitting(longest_path(shape, current)):
        while current in shape.stages:
            (resolved, source), begun = flow.rubrics[current], time.perf_counter()
            try:
                judged.append(judge_stage(current, functools.partial(flow_inputs.for_stage, current)))
            except _InputsRefused as error:
                if not path:
                    raise InvalidInput(f"Stage {current!r}: {error.message}", code=error.code) from None
                # Not refused at the start, since an item that takes another way needs none of this stage's fields.
                judged.append(rejected := rejected_subject(resolved, flow_inputs.shared, Fault.of(error)))
                emit_evaluation(resolved, rejected.answers, rejected.evaluation)
            path.append(to_step(current, judged[-1].evaluation, source, _seconds_since(begun)))
            current = next_stage_or_lane(shape, path[-1]) or SAFE_LANE

    status, why = run_status(shape, path[-1], judged[-1].resolved.version.rubric)
    run = FlowRun(
        id=run_id or new_id("flow"),
        flow=shape.name,
        entry=entry,
        lane=shape.all_lanes[current].kind,
        destination=shape.all_lanes[current],
        status=status,
        error=why,
        path=tuple(path),
        environment=shape.environment,
        revision=flow.revision,
        started_at=started_at,
        seconds=_seconds_since(start),
        usage=total_usage(each.evaluation.usage for each in judged),
    )
    ahead = reached_from(shape, shape.stages[path[-1].stage].routes.values()) if status == "pending_human" else ()
    return RoutedItem(shape, run, judged, {stage: flow.rubrics[stage] for stage in ahead}, flow_inputs.shared)


def inputs_at_entry(flow: Flow, inputs: Inputs, entry: str | None) -> tuple[str, Inputs]:
    """The entry that `route` would take, and the inputs as it would read them. Nothing is fetched."""
    entry = _choose_entry(flow.shape, entry)
    reached = reached_from(flow.shape, [flow.shape.entries[entry]])
    return entry, _shared_inputs(inputs, [flow.rubrics[stage].resolved.version.rubric.fields for stage in reached])


def failed_at_entry(flow: Flow, entry: str, why: Fault, run_id: str) -> RoutedItem:
    """The run of an item that was accepted, and whose inputs then could not be read."""

    def reject(stage: str, _read: ReadStage) -> JudgedSubject:
        return rejected_subject(flow.rubrics[stage].resolved, JudgeInputs(()), why)

    return route(flow, "(unread)", entry, judge_stage=reject, run_id=run_id)


def to_step(stage: str, evaluation: Evaluation, source: VersionSource | None, seconds: float) -> FlowStep:
    return FlowStep(
        stage=stage,
        outcome=evaluation.outcome,
        version_id=evaluation.version_id,
        source=source,
        seconds=seconds,
        evaluation=evaluation,
    )


def _choose_entry(shape: FlowShape, given: str | None) -> str:
    if given is None and len(shape.entries) == 1:
        return next(iter(shape.entries))
    if given is None:
        raise InvalidInput(f"This flow has several entries; {suggest('', shape.entries)}", code="invalid_entry")
    if not (isinstance(given, str) and given in shape.entries):
        message = f"This flow has no entry {str(given)[:100]!r}; {suggest(str(given), shape.entries)}"
        raise InvalidInput(message, code="invalid_entry")
    return given


def save_flow_run(
    store: Store,
    routed: RoutedItem,
    options: StoreOptions = WITH_TEXT,
    *,
    served: bool = False,
    key_id: str | None = None,
) -> None:
    """Stores the run and its evaluations in one transaction.

    If it was `served`, only the queue may judge its later stages, which count against the caller's `key_id`.
    """
    with store.writing() as connection:
        insert_flow_run(connection, routed, options, served=served, key_id=key_id)


def insert_flow_run(
    connection: Connection,
    routed: RoutedItem,
    options: StoreOptions = WITH_TEXT,
    *,
    served: bool = False,
    key_id: str | None = None,
) -> None:
    """As `save_flow_run`, in the caller's transaction. A webhook that awaits the run's id is sent once it ends."""
    for each in routed.judged:
        insert_version(connection, each.resolved)
        insert_evaluation(connection, each, options=options)
    storage.save(connection, routed.shape, routed.run)
    if routed.run.status == "pending_human" and routed.shape.resumes:
        waits.add(connection, routed.run, routed.ahead, routed.inputs, options, served=served, key_id=key_id)
    else:
        webhooks.mark_final(connection, routed.run.id)


def _judge_stage(
    flow: Flow, dispatcher: Dispatcher, allow: Sequence[str] | None, stage: str, read: ReadStage
) -> JudgedSubject:
    resolved = flow.rubrics[stage].resolved
    return judge_subject(resolved, read(resolved.version), dispatcher, allow)


class _InputsRefused(InvalidInput):
    """A stage's version cannot take the inputs."""


class _FlowInputs:
    """An item's inputs. They are read once, for every stage that can be reached, into `shared`."""

    def __init__(self, flow: Flow, first: str, inputs: Inputs, reader: InputReader) -> None:
        reached = reached_from(flow.shape, [first])
        self._fields = {stage: flow.rubrics[stage].resolved.version.rubric.fields for stage in reached}
        self._inputs, self._reader = inputs, reader
        self.shared = reader.read(_shared_inputs(inputs, list(self._fields.values())))
        self._reader.stop_fetching()

    def for_stage(self, stage: str, version: Version) -> JudgeInputs:
        fields, judge_inputs = version.rubric.fields, self.shared
        try:
            if fields != self._fields[stage]:  # a candidate may want a key that the first reading dropped
                wanted = self._fields | {stage: fields}
                judge_inputs = self._reader.read(_shared_inputs(self._inputs, list(wanted.values())))
            return assign_fields(fields, judge_inputs) if fields else judge_inputs
        except InvalidInput as error:
            raise _InputsRefused(error.message, code=error.code) from None


def _shared_inputs(inputs: Inputs, wanted: Sequence[Sequence[Field]]) -> Inputs:
    """`wanted` has each stage's fields. A stage with none sees an object whole."""
    fields = [field for each in wanted for field in each or ()]
    if max(map(len, wanted)) == 1:  # one stage's field may be called `text`, and the next one's something else
        inputs = list(map(_as_plain_text, as_list(inputs)))
    if all(wanted) or not fields:
        return as_field_inputs(inputs, fields)
    keys = {field.key for field in fields}
    return [
        JsonInput(dict(given)) if isinstance(given, Mapping) and is_field_mapping(given, keys) else given
        for given in as_list(inputs)
    ]


def _as_plain_text(given: InputLike) -> InputLike:
    match given:
        case {"type": "text", "text": str(text), **rest} if not rest:
            return text
    return given


def next_stage_or_lane(shape: FlowShape, step: FlowStep) -> str | None:
    """Where the step's outcome leads. None if it has no outcome, or one that must be reviewed first."""
    target = None if step.outcome is None else shape.stages[step.stage].routes[step.outcome]
    return None if target and step.evaluation.needs_review and not is_holding_lane(shape, target) else target


def is_holding_lane(shape: FlowShape, target: str) -> bool:
    return target not in shape.stages and shape.all_lanes[target].kind in HOLDING_LANES


def run_status(shape: FlowShape, last: FlowStep, rubric: Rubric) -> tuple[FlowStatus, str | None]:
    if next_stage_or_lane(shape, last):
        return "completed", None
    if last.outcome is not None:
        return "pending_human", f"Stage {last.stage!r} gave {last.outcome!r}, which waits for a person's review."
    if last.evaluation.status == "pending_human":
        return "pending_human", f"Stage {last.stage!r} gave no outcome: it waits for a person."
    why = f"{explain_outcome(rubric, last.evaluation)}."
    return "failed", f"Stage {last.stage!r} gave no outcome: {last.evaluation.error or why}"


def _seconds_since(start: float) -> float:
    return round(time.perf_counter() - start, 4)
