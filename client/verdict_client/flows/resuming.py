"""Takes a stored run on from the stage where it waited for a person.

Invariants:
- It follows the same rules as `running`, with the versions and the inputs that the run began with.
- A stage is stored in the transaction that checks that the run still leads there. So each joins the path once, however
  many processes try. A correction leads the run elsewhere until the next stage is stored, and after that stops it.
- A run that has ended never changes.
- A model's rating leads an item to no stage, and to no lane where something acts on it.
"""

import functools
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from verdict_client.engine.calls.retrying import Stopped, Transient
from verdict_client.engine.dispatch import Dispatcher
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.inputs.fields import assign_fields
from verdict_client.flows import storage, waits
from verdict_client.flows.records import SAFE_LANE, FlowRun, FlowShape, FlowStatus
from verdict_client.flows.rubrics import SelectedRubric
from verdict_client.flows.running import is_holding_lane, next_stage_or_lane, run_status, to_step
from verdict_client.flows.waits import Claim, FlowWait
from verdict_client.judging.evaluate import (
    JudgedSubject,
    insert_evaluation,
    judge_subject,
    rejected_subject,
    why_unrunnable,
)
from verdict_client.judging.telemetry import emit_evaluation
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Fault, StoredEvaluation, valid_votes
from verdict_client.records.usage import total_usage
from verdict_client.store import evaluations, flow_waits, versions, webhooks
from verdict_client.store.database import Connection, Store
from verdict_shared.errors import InvalidInput, RateLimited

# At one stage. Then it fails, so that neither an outage nor an input that kills its worker holds a run for ever.
MAX_ATTEMPTS = 6
CLAIM_TIME = timedelta(minutes=10)

_WORKER_LOST = Fault(code="worker_lost", message="No attempt at this stage came to an end.")


@dataclass(frozen=True, kw_only=True)
class Resumer:
    """A process that takes runs on. It may take over a claim with its own `name`, which only a crash can have left."""

    judge: Callable[[ResolvedRubric, JudgeInputs], JudgedSubject]
    allow: Sequence[str] | None = None
    is_queue: bool = False
    name: str = field(default_factory=lambda: secrets.token_hex(8))

    @classmethod
    def here(cls, allow: Sequence[str] | None = None) -> "Resumer":
        """Judges with this process's own keys."""
        return cls(judge=lambda resolved, inputs: judge_subject(resolved, inputs, Dispatcher(), allow), allow=allow)


class Resumed(NamedTuple):
    """`held_up` says why a run that needs nothing more from a person has not ended.

    Another try may help after `failures` at a stage, or once the claim of another process lapses at `claimed_until`.
    """

    run: FlowRun
    held_up: str | None = None
    failures: int = 0
    claimed_until: datetime | None = None


class _Attempt(NamedTuple):
    """At the `stage` that follows the last step of `run`."""

    run: FlowRun
    stage: str
    rubric: SelectedRubric
    inputs: JudgeInputs
    wait: FlowWait


def resume(store: Store, run_id: str, resumer: Resumer) -> Resumed:
    """Takes the run as far as it can go now. One that has ended, or still waits for a person, is returned as it is."""
    while True:
        with store.writing() as connection:
            attempt = _begin_attempt(connection, run_id, resumer)
        if isinstance(attempt, Resumed):
            return attempt
        try:
            judged = _judge(attempt, resumer)
        except BaseException as error:
            with store.writing() as connection:
                _release(connection, attempt, counts=not isinstance(error, RateLimited | Stopped | KeyboardInterrupt))
            raise
        with store.writing() as connection:
            _release(connection, attempt)
            if (fault := _passing_fault(judged)) and attempt.wait.attempts < MAX_ATTEMPTS:
                return Resumed(attempt.run, f"Stage {attempt.stage!r}: {fault.message}", attempt.wait.attempts)
            _add_step(connection, attempt, judged)


def settle_after(store: Store, evaluation_id: str) -> Resumed | None:
    """Does all that needs no judge for the run that waits for this evaluation, if one does."""
    with store.connect() as connection:
        run_id = flow_waits.run_waiting_for(connection, evaluation_id)
    if run_id is None:
        return None
    with store.writing() as connection:
        run, stage = _settle(connection, run_id)
    return Resumed(run, f"Stage {stage!r} has yet to be judged." if stage else None)


def resume_after(store: Store, evaluation_id: str) -> Resumed | None:
    """Call it after a rating or a dismissal. It takes on the run that waits for this evaluation, if one does."""
    settled = settle_after(store, evaluation_id)
    return resume(store, settled.run.id, Resumer.here()) if settled and settled.held_up else settled


def dismiss_run(store: Store, run_id: str) -> bool:
    """Ends a run that has not ended, where it stands, and returns whether it did."""
    run = storage.load(store, run_id)
    with store.writing() as connection:
        if not waits.find(connection, run.id):
            return False
        shape, run = storage.load_with_shape(connection, run.id)
        evaluations.dismiss_in(connection, run.path[-1].evaluation.id)
        why = f"It was dismissed after stage {run.path[-1].stage!r}."
        _end(connection, shape, run, SAFE_LANE, "dismissed", why)
    return True


def _begin_attempt(connection: Connection, run_id: str, resumer: Resumer) -> _Attempt | Resumed:
    run, stage = _settle(connection, run_id)
    if stage is None or not (wait := waits.find(connection, run_id)):
        return Resumed(run)
    rubric, now = waits.load_rubric(connection, wait.stages[stage]), datetime.now(UTC)
    if reason := _why_left_to_others(wait, rubric.resolved, resumer):
        return Resumed(run, f"Stage {stage!r} {reason}")
    if wait.claim and wait.claim.holder != resumer.name and wait.claim.until > now:
        return Resumed(run, f"Stage {stage!r} is being judged by another process.", claimed_until=wait.claim.until)
    wait = replace(wait, attempts=wait.attempts + 1, claim=Claim(holder=resumer.name, until=now + CLAIM_TIME))
    waits.update(connection, run_id, wait)
    return _Attempt(run, stage, rubric, waits.load_inputs(connection, run_id), wait)


def _why_left_to_others(wait: FlowWait, resolved: ResolvedRubric, resumer: Resumer) -> str | None:
    """A rater's missing key must not fail a run that another process could finish."""
    if wait.is_served:
        return None if resumer.is_queue else "is left to the queue of `verdict serve`, which began the run."
    blockers = why_unrunnable(resolved.version, origin=resolved.origin, allow=resumer.allow)
    return f"is left to `verdict flow resume`, since it cannot be judged here: {blockers[0]}" if blockers else None


def _judge(attempt: _Attempt, resumer: Resumer) -> JudgedSubject:
    resolved, fields = attempt.rubric.resolved, attempt.rubric.resolved.version.rubric.fields
    if attempt.wait.attempts > MAX_ATTEMPTS:
        return _rejected(attempt, _WORKER_LOST)
    try:
        inputs = assign_fields(fields, attempt.inputs) if fields else attempt.inputs
    except InvalidInput as error:
        return _rejected(attempt, Fault.of(error))
    return resumer.judge(resolved, inputs)


def _rejected(attempt: _Attempt, why: Fault) -> JudgedSubject:
    rejected = rejected_subject(attempt.rubric.resolved, attempt.inputs, why)
    emit_evaluation(rejected.resolved, rejected.answers, rejected.evaluation)
    return rejected


def _passing_fault(judged: JudgedSubject) -> Fault | None:
    """An error that left the stage with no outcome, and that another attempt may not meet."""
    faults = judged.answers.faults.values() if judged.evaluation.outcome is None else ()
    return next((fault for fault in faults if fault.code == Transient.code), None)


def _release(connection: Connection, attempt: _Attempt, *, counts: bool = True) -> None:
    if (wait := waits.find(connection, attempt.run.id)) and wait.claim == attempt.wait.claim:
        waits.update(connection, attempt.run.id, replace(wait, claim=None, attempts=wait.attempts - (not counts)))


def _add_step(connection: Connection, attempt: _Attempt, judged: JudgedSubject) -> None:
    """Does nothing if another process stored this stage first, or if a correction has led the run elsewhere."""
    run, stage = _settle(connection, attempt.run.id)
    if stage != attempt.stage or len(run.path) != len(attempt.run.path):
        return
    insert_evaluation(connection, judged, options=attempt.wait.options)
    step = to_step(stage, judged.evaluation, attempt.rubric.source, round(judged.seconds, 4))
    usage, seconds = total_usage([run.usage, judged.evaluation.usage]), round(run.seconds + step.seconds, 4)
    storage.update(connection, replace(run, path=(*run.path, step), usage=usage, seconds=seconds))
    waits.update(connection, run.id, replace(attempt.wait, attempts=0, claim=None))
    _settle(connection, run.id)


def _settle(connection: Connection, run_id: str) -> tuple[FlowRun, str | None]:
    """Brings the run up to date with its last evaluation. Returns it, with the stage to judge next if there is one."""
    shape, run = storage.load_with_shape(connection, run_id)
    *earlier, last = run.path
    if not (waits.find(connection, run_id) and (stored := evaluations.find(connection, last.evaluation.id))):
        return run, None
    last = replace(last, outcome=stored.evaluation.outcome, evaluation=stored.evaluation)
    run, target = replace(run, path=(*earlier, last)), next_stage_or_lane(shape, last)
    end = functools.partial(_end, connection, shape)
    if target and not is_holding_lane(shape, target) and _was_rated_by_a_model(stored):
        return end(run, SAFE_LANE, "failed", f"Stage {last.stage!r} waited for a person, and a model rated it."), None
    if target and (corrected := _corrected_stage(connection, shape, run)):
        return end(run, SAFE_LANE, "failed", f"Stage {corrected!r} was corrected after the run had passed it."), None
    if target:
        run = replace(run, resumed_at=run.resumed_at or datetime.now(UTC))

    status, why = run_status(shape, last, versions.require_in(connection, last.version_id).rubric)
    if target in shape.stages:
        why = f"Stage {last.stage!r} gave {last.outcome!r}, and stage {target!r} has yet to be judged."
    elif status != "pending_human":
        return end(run, target or SAFE_LANE, status, why), None
    elif stored.dismissed:
        return end(run, SAFE_LANE, "dismissed", f"Stage {last.stage!r} was taken out of the inbox unrated."), None
    storage.update(connection, run := replace(run, error=why))
    waits.wait_at(connection, run, is_due=target is not None)
    return run, target


def _corrected_stage(connection: Connection, shape: FlowShape, run: FlowRun) -> str | None:
    """An earlier stage whose outcome, as it stands now, no longer leads to the next one on the path."""
    for step, following in pairwise(run.path):
        if stored := evaluations.find(connection, step.evaluation.id):
            now = replace(step, outcome=stored.evaluation.outcome, evaluation=stored.evaluation)
            if next_stage_or_lane(shape, now) != following.stage:
                return step.stage
    return None


def _was_rated_by_a_model(stored: StoredEvaluation) -> bool:
    return any(vote.source == "ai_unreviewed" for votes in valid_votes(stored).values() for vote in votes)


def _end(
    connection: Connection, shape: FlowShape, run: FlowRun, lane: str, status: FlowStatus, why: str | None
) -> FlowRun:
    destination = shape.all_lanes[lane]
    run = replace(run, lane=destination.kind, destination=destination, status=status, error=why)
    storage.update(connection, run)
    flow_waits.remove(connection, run.id)
    webhooks.mark_final(connection, run.id)
    return run
