"""Judges one subject, stores its evaluation, and scores a stored one again under a new policy."""

import contextvars
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime

from verdict_client import settings
from verdict_client.engine.answer_reuse import AnswerReuse, outdated_keys
from verdict_client.engine.dispatch import Dispatcher, ask_judges
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.inputs.reading import read_inputs
from verdict_client.engine.permissions import OWN_INPUTS, Permissions
from verdict_client.engine.plan import judging_plan
from verdict_client.engine.preflight import blocker_messages
from verdict_client.engine.scoring.evaluation import score_answers
from verdict_client.engine.slots import ModelChoice
from verdict_client.judging.store_options import DRAFT, WITH_TEXT, StoreOptions
from verdict_client.judging.telemetry import emit_evaluation
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Answers, Evaluation, Fault, Inputs, StoredEvaluation, StoredInput, new_id
from verdict_client.store import evaluations, versions
from verdict_client.store.database import Connection, Store
from verdict_shared.errors import InvalidInput
from verdict_shared.formatting import excerpt
from verdict_shared.names import short_id
from verdict_shared.rubric.frozen import Version

EXCERPT_CHARS = 60
_SUBJECTS_AT_ONCE = 8


@dataclass(frozen=True, slots=True)
class JudgedSubject:
    """An evaluation, with the rubric, inputs and answers that it was made from, and the `seconds` that it took.

    `choice` is the model that was asked in place of the rubric's own.
    """

    resolved: ResolvedRubric
    judge_inputs: JudgeInputs
    answers: Answers
    evaluation: Evaluation
    seconds: float = 0.0
    choice: ModelChoice | None = None


def judge(
    resolved: ResolvedRubric,
    inputs: Inputs,
    allow: Sequence[str] | None = None,
    dispatcher: Dispatcher | None = None,
    *,
    choice: ModelChoice | None = None,
) -> JudgedSubject:
    """Judges one subject, and stores nothing. Unreadable inputs raise; a judge's error is part of the evaluation.

    `allow` lists the endpoints and keys that the rubric may use, and defaults to VERDICT_ALLOW.
    """
    judge_inputs = read_inputs(inputs, OWN_INPUTS, resolved.version.rubric.fields)
    return judge_subject(resolved, judge_inputs, dispatcher or Dispatcher(), allow, choice=choice)


def judge_subject(
    resolved: ResolvedRubric,
    judge_inputs: JudgeInputs,
    dispatcher: Dispatcher,
    allow: Sequence[str] | None = None,
    *,
    choice: ModelChoice | None = None,
) -> JudgedSubject:
    started, plan = time.perf_counter(), judging_plan(resolved.version, choice)
    answers = ask_judges(plan, judge_inputs, permissions_for(resolved.origin, allow), dispatcher)
    evaluation = score_answers(plan, answers, new_id("ev"))
    emit_evaluation(resolved, answers, evaluation)
    return JudgedSubject(resolved, judge_inputs, answers, evaluation, time.perf_counter() - started, choice)


def rejected_subject(resolved: ResolvedRubric, judge_inputs: JudgeInputs, why: Fault) -> JudgedSubject:
    """A failed evaluation, the same as for an input that does not fit the rubric's `inputSchema`."""
    answers = Answers(rejection=why)
    evaluation = score_answers(judging_plan(resolved.version), answers, new_id("ev"))
    return JudgedSubject(resolved, judge_inputs, answers, evaluation)


def judge_in_parallel(
    resolved: ResolvedRubric,
    subjects: Sequence[JudgeInputs],
    allow: Sequence[str] | None = None,
    stop: threading.Event | None = None,
) -> list[JudgedSubject]:
    """All are admitted, or none. No judge is asked once `stop` is set, and it is set on the way out."""
    dispatcher = Dispatcher(calls_at_once=1, stop=stop or threading.Event())
    context = contextvars.copy_context()  # it has the caller's span

    def judge_one(judge_inputs: JudgeInputs) -> JudgedSubject:
        return context.copy().run(judge_subject, resolved, judge_inputs, dispatcher, allow)

    with dispatcher.meter.admitting(len(subjects)), ThreadPoolExecutor(_SUBJECTS_AT_ONCE) as pool:
        try:
            return list(pool.map(judge_one, subjects))
        finally:
            dispatcher.stop.set()


def save_evaluation(store: Store, judged: JudgedSubject, options: StoreOptions = WITH_TEXT) -> None:
    with store.writing() as connection:
        insert_version(connection, judged.resolved)
        insert_evaluation(connection, judged, options=options)


def save_draft(store: Store, judged: JudgedSubject) -> None:
    """Stores what a person or an agent is working on, with its text, so that `verdict watch` can show each edit."""
    save_evaluation(store, judged, DRAFT)


def insert_version(connection: Connection, resolved: ResolvedRubric) -> None:
    """Call this before storing an evaluation, which must outlive edits to the rubric file."""
    versions.insert(connection, resolved.version, resolved.origin, resolved.own_name)


def insert_evaluation(
    connection: Connection,
    judged: JudgedSubject,
    subject: str | None = None,
    batch_id: str | None = None,
    *,
    options: StoreOptions = WITH_TEXT,
) -> None:
    stored = to_stored_evaluation(judged, subject, batch_id, options=options)
    evaluations.save(connection, stored, to_stored_inputs(judged.judge_inputs))


def to_stored_evaluation(
    judged: JudgedSubject, subject: str | None = None, batch_id: str | None = None, *, options: StoreOptions = WITH_TEXT
) -> StoredEvaluation:
    return StoredEvaluation(
        evaluation=judged.evaluation,
        answers=judged.answers,
        created_at=datetime.now(UTC),
        subject=subject or _subject_name(judged, with_text=options.may_quote),
        batch_id=batch_id,
        repointed_to=str(judged.choice) if judged.choice else None,
        is_draft=options.is_draft,
        keeps_text=options.with_text,
        keeps_inputs=options.keep_inputs,
        had_lead_in=judged.judge_inputs.lead_in is not None,
        audit=options.draw_audit(judged.resolved.version, judged.evaluation),
        metadata=options.metadata,
        locations=tuple(each.location for each in judged.judge_inputs.exhibits),
    )


def _subject_name(judged: JudgedSubject, *, with_text: bool) -> str:
    """The inputs' names, or else the start of their text.

    It outlives the inputs, so it quotes them only `with_text`.
    """
    exhibits = judged.judge_inputs.exhibits[:10]
    if named := [each.source for each in exhibits if each.is_named]:
        return ", ".join(dict.fromkeys(named))
    start = " ".join(word for each in exhibits if with_text for word in each.text[: 4 * EXCERPT_CHARS].split())
    return excerpt(start, EXCERPT_CHARS) or judged.evaluation.id


def to_stored_inputs(judge_inputs: JudgeInputs) -> list[StoredInput]:
    return [
        StoredInput(
            source=each.source,
            type=each.type,
            label=each.label,
            names=each.names,
            text=each.text,
            media_type=each.image.media_type if each.image else None,
            image=each.image.content if each.image else None,
        )
        for each in judge_inputs.exhibits
    ]


def why_unrunnable(version: Version, *, origin: str | None, allow: Sequence[str] | None = None) -> list[str]:
    """A line for each judge that this machine cannot ask, for want of a provider, an extra, an allowance or a key."""
    plan = judging_plan(version)
    return blocker_messages(plan, permissions_for(origin, allow)) if plan.called else []


def permissions_for(origin: str | None, allow: Sequence[str] | None = None) -> Permissions:
    """`origin` is the server that a version came from, or None if it was written on this machine."""
    if allow is None:
        allow = settings.allowed_endpoints()
    elif isinstance(allow, str):
        allow = allow.split(",") if allow else []
    return Permissions.parse(allow, written_here=origin is None)


def reaggregate(store: Store, evaluation_id: str, version: Version) -> Evaluation:
    """Scores a stored evaluation under another version's policy. It makes no call and stores nothing."""
    stored = evaluations.load(store, evaluation_id)
    old, new = judging_plan(versions.require(store, stored.evaluation.version_id)), judging_plan(version)
    reuse = AnswerReuse(old, new)
    if changed := reuse.changed + ["inputSchema"] * (old.version.rubric.input_schema != version.rubric.input_schema):
        raise InvalidInput(
            f"{short_id(version.id)} differs from {short_id(old.version.id)} in more than its policy, so the stored "
            f"answers will not do for: {', '.join(changed[:20])}. Judge again with `verdict eval`.",
            code="not_a_policy_change",
        )
    if outdated_keys(new, answers := reuse.reuse(stored.answers)):
        raise InvalidInput(
            f"{stored.evaluation.id} was judged by an earlier release, whose text rules gave other answers. "
            "Judge again with `verdict eval`.",
            code="outdated_answers",
        )
    return score_answers(new, answers, stored.evaluation.id)
