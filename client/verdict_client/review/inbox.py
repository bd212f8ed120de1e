"""Lists, opens and dismisses the evaluations that wait for a person."""

import functools
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from verdict_client.engine.plan import JudgingPlan, judging_plan
from verdict_client.engine.questions import Question
from verdict_client.files import replace_file
from verdict_client.judging.evaluation_text import explain_outcome
from verdict_client.judging.given_ratings import questions_by_name
from verdict_client.records import AUDIT_SLOT, Record, StoredEvaluation, StoredInput, Wait, inbox_waits, is_blind
from verdict_client.runs.storage import load_summary
from verdict_client.store import evaluations, versions
from verdict_client.store.database import Store
from verdict_shared.documents.sections import show_number
from verdict_shared.errors import NotFound


class InboxItem(Record, frozen=True, kw_only=True):
    """Unless it `canBecomeCase`, its inputs are dropped when it leaves the inbox."""

    evaluation_id: str
    rubric: str
    version_id: str
    created_at: datetime
    subject: str
    run_id: str | None
    metadata: dict[str, Any]
    can_become_case: bool
    waiting: tuple[Wait, ...]


class AskedOfPeople(Wait, frozen=True, kw_only=True):
    """`answers` maps each possible answer to its description. `inputs` are those to look at, numbered from 1.

    A review also has the outcome that the rules gave (`ruled`), and `why`, unless the evaluation is audited.
    """

    question: str
    answers: dict[str, str | None]
    inputs: tuple[int, ...]
    ruled: str | None
    why: str | None


class OpenedItem(InboxItem, frozen=True, kw_only=True):
    """An inbox item in full. What models and other people answered is left out, so that it cannot sway the rater."""

    waiting: tuple[AskedOfPeople, ...]
    inputs: tuple[StoredInput, ...]


def list_inbox(store: Store, rater: str | None = None) -> Iterator[InboxItem]:
    """The waiting items, oldest first. With a `rater`, only what that person may still rate."""
    return (item for _, item in numbered_inbox(store, rater))


def numbered_inbox(store: Store, rater: str | None = None, after: int = 0) -> Iterator[tuple[int, InboxItem]]:
    """Like `list_inbox`, each item with the number to pass as `after` for the next page."""
    rubric_name = functools.cache(lambda version_id: versions.require(store, version_id).rubric.name)
    for number, stored in evaluations.inbox(store, after):
        waiting = tuple(wait for wait in inbox_waits(stored) if rater is None or wait.is_open_to(rater))
        if waiting:
            yield (
                number,
                InboxItem(**_item_fields(stored), rubric=rubric_name(stored.evaluation.version_id), waiting=waiting),
            )


def open_item(store: Store, evaluation_id: str) -> OpenedItem:
    stored = evaluations.load(store, evaluation_id)
    if not evaluations.is_in_inbox(store, stored.evaluation.id):
        raise NotFound(f"{stored.evaluation.id} is not in the inbox.", code="not_in_inbox")
    inputs = evaluations.load_inputs(store, stored.evaluation.id)
    plan = judging_plan(versions.require(store, stored.evaluation.version_id))
    waiting = tuple(_pending_question(plan, wait, stored, inputs) for wait in inbox_waits(stored))
    return OpenedItem(**_item_fields(stored), rubric=plan.version.rubric.name, waiting=waiting, inputs=tuple(inputs))


def save_images(item: OpenedItem, folder: Path) -> dict[int, Path]:
    """Writes the item's images, and returns their paths by input number. No part of a name comes from the input."""
    saved = {}
    for number, each in enumerate(item.inputs, start=1):
        if each.image and each.media_type:
            saved[number] = folder / f"{item.evaluation_id}-{number}.{each.media_type.removeprefix('image/')}"
            replace_file(saved[number], each.image, mode=0o600)
    return saved


def dismiss(store: Store, reference: str) -> int:
    """Takes an evaluation, or all of a run's, out of the inbox unrated. Returns how many."""
    if reference.startswith("run_"):
        return evaluations.dismiss(store, load_summary(store, reference).run_id)
    return evaluations.dismiss(store, evaluations.load(store, reference).evaluation.id)


def _item_fields(stored: StoredEvaluation) -> dict[str, Any]:
    return {
        "evaluation_id": stored.evaluation.id,
        "version_id": stored.evaluation.version_id,
        "created_at": stored.created_at,
        "subject": stored.subject,
        "run_id": stored.run_id,
        "metadata": stored.metadata,
        "can_become_case": stored.can_become_case,
    }


def _pending_question(
    plan: JudgingPlan, wait: Wait, stored: StoredEvaluation, inputs: list[StoredInput]
) -> AskedOfPeople:
    if wait.seat == AUDIT_SLOT:
        question = questions_by_name(plan)[wait.criterion]
        slot = question.slots[0]
    else:
        question, slot = next(each for each in plan.every_slot_and_review() if each[1].key == wait.seat)
    is_review = question is plan.review and not is_blind(stored)
    names = question.criterion.inputs
    return AskedOfPeople(
        **msgspec.structs.asdict(wait),
        question=question.text_for(slot),
        answers=_possible_answers(question),
        inputs=tuple(number for number, each in enumerate(inputs, 1) if not names or set(names) & set(each.names)),
        ruled=stored.evaluation.outcome if is_review else None,
        why=explain_outcome(plan.version.rubric, stored.evaluation) if is_review else None,
    )


def _possible_answers(question: Question) -> dict[str, str | None]:
    if question.kind == "choice":
        return {option.id: option.description for option in question.options}
    return {level.label or show_number(round(level.value, 3)): level.description or None for level in question.levels}
