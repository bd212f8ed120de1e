"""Takes a rating of a stored evaluation, or of a run's case.

Invariants:
- Only a rating that the evaluation waits for, or a correction of one, scores it again or sends a webhook.
- Any other rating is a label beside the judges' answer. The result stays as its caller received it.
- A rating that was meant to count, and cannot, is refused. It never becomes a label unless the rater says so.
"""

from datetime import UTC, datetime
from typing import get_args

import msgspec

from verdict_client.engine.plan import JudgingPlan, judging_plan
from verdict_client.engine.questions import Question
from verdict_client.engine.scoring.evaluation import score_answers
from verdict_client.judging.given_ratings import questions_by_name
from verdict_client.records import (
    Aggregate,
    Evaluation,
    Label,
    LabelSource,
    StoredEvaluation,
    Vote,
    outstanding_waits,
    ruled_outcome,
    valid_votes,
)
from verdict_client.store import evaluations, versions
from verdict_client.store.database import Store
from verdict_shared.documents.problems import suggest
from verdict_shared.errors import Conflict, InvalidInput, NotAllowed, VerdictError
from verdict_shared.rubric.labels import read_label, read_outcome

MAX_RATER_CHARS = 100
MAX_COMMENT_CHARS = 10_000

_LABEL_REMEDY = "To record a label that leaves the result as it is, give --label-only (`labelOnly` in the API)."


def rate(
    store: Store,
    evaluation_id: str,
    name: str,
    label: str,
    rater: str,
    comment: str | None = None,
    shown: str | None = None,
    *,
    source: LabelSource = "human",
    label_only: bool = False,
    if_absent: StoredEvaluation | None = None,
) -> Evaluation:
    """Records a rating of the criterion or check `name`, or of `outcome`. It replaces the rater's earlier rating.

    `shown` is the rules' outcome as the reviewer saw it. The review is refused if that has changed. `source` says what
    kind of rater this is. `if_absent` is stored first if the store lacks the evaluation, as it lacks most of a run's.
    """
    rater = rater.strip()
    if not (0 < len(rater) <= MAX_RATER_CHARS and rater.isprintable()):
        raise InvalidInput(f"A rater's name is 1 to {MAX_RATER_CHARS} printable characters.")
    if comment and len(comment) > MAX_COMMENT_CHARS:
        raise InvalidInput(f"A comment is at most {MAX_COMMENT_CHARS:,} characters.")
    if source not in get_args(LabelSource):
        raise InvalidInput(f"There is no label source {source!r}; {suggest(str(source), get_args(LabelSource))}")
    found = (if_absent or evaluations.load(store, evaluation_id)).evaluation
    plan = judging_plan(versions.require(store, found.version_id))

    def add_rating(stored: StoredEvaluation) -> StoredEvaluation:
        key, question = find_question(plan, stored, name, rater)
        slot = None if label_only else slot_for(question, stored, rater)
        if isinstance(slot, VerdictError):
            raise slot
        ruled = ruled_outcome(stored.evaluation) if question is plan.review else None
        if shown is not None:
            _check_outcome_unchanged(plan, ruled, shown)
        value, now = _read(plan, question, label), datetime.now(UTC)
        vote = Vote(rater=rater, label=value, comment=comment or None, source=source, at=now)
        if slot is None:
            return _with_label(stored, key, vote)
        return _with_vote(plan, stored, slot, msgspec.structs.replace(vote, ruled=ruled))

    return evaluations.update(store, found.id, add_rating, if_absent).evaluation


def without_answers(evaluation: Evaluation) -> Evaluation:
    """What a rater is told while an audit is open: its status and waits, and nothing that a judge answered."""
    hidden = {"criteria": (), "checks": (), "outcome": None, "rule": None, "review": None}
    return msgspec.structs.replace(evaluation, aggregate=Aggregate(), **hidden)


def find_question(plan: JudgingPlan, stored: StoredEvaluation, name: str, rater: str) -> tuple[str, Question]:
    """The question that a rater means by `name`, and its key in `questions_by_name`."""
    questions = questions_by_name(plan)
    if name not in questions:
        raise InvalidInput(f"The rubric has no criterion {name[:100]!r}; {suggest(name, questions)}")
    # A wait names a check by its id alone, even if a criterion has the same one.
    named = [(key, questions[key]) for key in (f"check:{name}", name) if key in questions]
    waited = {wait.seat for wait in outstanding_waits(stored.evaluation) if wait.is_open_to(rater)}
    counting = [(slot, each) for each in named if isinstance(slot := slot_for(each[1], stored, rater), str)]
    return min(counting, key=lambda each: each[0] not in waited)[1] if counting else named[-1]


def slot_for(question: Question, stored: StoredEvaluation, rater: str) -> str | VerdictError | None:
    """The slot in which this rating would count, or why it cannot, or None if it is simply a label.

    It is a slot that names the rater, else one that they have rated, else one open to anyone. So one person fills two
    slots of a criterion only where the rubric asks for that.
    """
    name, slots = question.criterion.id, {slot.key for slot in question.every_slot()}
    waits = [wait for wait in outstanding_waits(stored.evaluation) if wait.seat in slots]
    voted = {slot: votes for slot, votes in valid_votes(stored).items() if slot in slots}
    candidates = [
        *(wait.seat for wait in waits if wait.raters and wait.is_open_to(rater)),
        *(slot for slot, votes in voted.items() if any(vote.is_by(rater) for vote in votes)),
        *(wait.seat for wait in waits if not wait.raters),
    ]
    if candidates and not stored.dismissed:
        return candidates[0]
    if not (waits or voted) or any(vote.is_by(rater) for vote in stored.labels.get(name, ())):
        return None
    if stored.dismissed:
        message = f"{stored.evaluation.id} was taken out of the inbox, so a rating can no longer change it."
        return Conflict(f"{message} {_LABEL_REMEDY}", code="dismissed")
    if waits:
        named = ", ".join(dict.fromkeys(each for wait in waits for each in wait.raters))
        message = f"{name} may be rated only by {named}, and not by {rater}."
        return NotAllowed(f"{message} {_LABEL_REMEDY}", code="not_a_rater")
    raters = ", ".join(vote.rater for votes in voted.values() for vote in votes)
    return Conflict(f"{name} has all the ratings that it needs, from {raters}. {_LABEL_REMEDY}", code="already_rated")


def _read(plan: JudgingPlan, question: Question, label: str) -> Label:
    if question is plan.review:
        value: Label | None = read_outcome(plan.version.rubric, label)
    else:
        value = read_label(question.criterion, question.scale, label)
    if value is None:
        raise InvalidInput("The label is empty.")
    return value


def _with_label(stored: StoredEvaluation, key: str, new: Vote) -> StoredEvaluation:
    others = (vote for vote in stored.labels.get(key, ()) if not vote.is_by(new.rater))
    return msgspec.structs.replace(stored, labels=stored.labels | {key: (*others, new)})


def _with_vote(plan: JudgingPlan, stored: StoredEvaluation, slot: str, new: Vote) -> StoredEvaluation:
    # An outcome has one review, so a new one replaces every earlier one, lapsed or not.
    others = (vote for vote in stored.answers.votes.get(slot, ()) if not (new.ruled or vote.is_by(new.rater)))
    answers = msgspec.structs.replace(stored.answers, votes=stored.answers.votes | {slot: (*others, new)})
    evaluation = score_answers(plan, answers, stored.evaluation.id)
    return msgspec.structs.replace(stored, answers=answers, evaluation=evaluation)


def _check_outcome_unchanged(plan: JudgingPlan, ruled: str | None, shown: str) -> None:
    if ruled is None:
        raise InvalidInput("Only a review of the outcome says what was `ruled`.")
    if read_outcome(plan.version.rubric, shown) != ruled:
        raise Conflict(f"The rules now give {ruled!r}, and not {shown[:100]!r}. Look again.", code="ruling_changed")
