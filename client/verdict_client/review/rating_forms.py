"""Builds the form on which one person rates one question. Only a review shows what was answered before."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from verdict_client.engine.plan import judging_plan
from verdict_client.engine.questions import Question
from verdict_client.judging.evaluation_text import rule_in_words
from verdict_client.judging.given_ratings import given_ratings
from verdict_client.records import (
    REVIEW_SLOT,
    Label,
    StoredEvaluation,
    StoredInput,
    Vote,
    Wait,
    every_rating,
    inbox_waits,
    is_blind,
    ruled_outcome,
    valid_votes,
)
from verdict_client.review.rating import find_question, slot_for
from verdict_client.store import evaluations, versions
from verdict_client.store.database import Store
from verdict_shared.documents.sections import show_number
from verdict_shared.errors import InvalidInput, NotFound
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.scales import NumericScale


class QuestionRef(NamedTuple):
    """One question about one evaluation."""

    evaluation_id: str
    criterion: str

    def __str__(self) -> str:
        return f"{self.evaluation_id}/{self.criterion}"

    @classmethod
    def parse(cls, text: str) -> Self:
        evaluation_id, _, criterion = text.partition("/")
        return cls(evaluation_id, criterion)


class AnswerChoice(NamedTuple):
    """An answer to pick. `label` is the text to pass to `rate`."""

    name: str
    description: str | None
    value: Label
    label: str


class RuledOutcome(NamedTuple):
    """The outcome that a reviewer is to confirm or correct."""

    outcome: str
    why: str


@dataclass(frozen=True)
class RatingForm:
    """`wait` is set if the rater still owes this rating. Otherwise `own_vote` is the one to correct, if any.

    If it is `label_only`, the rating changes no result, and that is what to pass to `rate`.
    `inputs` are those that the question is about, numbered from 1. A `free_scale` accepts any number in its range.
    """

    evaluation_id: str
    rubric: str
    subject: str
    run_id: str | None
    metadata: dict[str, Any]
    criterion: str
    question: Question
    instructions: str | None
    choices: list[AnswerChoice]
    free_scale: NumericScale | None
    inputs: dict[int, StoredInput]
    wait: Wait | None
    own_vote: Vote | None
    ruled: RuledOutcome | None
    label_only: bool

    def label_at(self, index: int) -> str:
        """Forms send a choice's index, since its name may hold characters that a browser would alter."""
        if not 0 <= index < len(self.choices):
            raise InvalidInput("That answer is not on offer.")
        return self.choices[index].label

    @property
    def ref(self) -> QuestionRef:
        return QuestionRef(self.evaluation_id, self.criterion)

    @property
    def is_open(self) -> bool:
        return bool(self.wait or self.own_vote)

    @property
    def own_answer(self) -> str | None:
        return answer_name(self.question, self.own_vote.label) if self.own_vote else None


def answer_name(question: Question, label: Label) -> str:
    named = (choice.name for choice in _answer_choices(question) if choice.value == label)
    return next(named, label if isinstance(label, str) else show_number(label))


def rating_form_for(
    store: Store, evaluation_id: str, criterion: str, rater: str, if_absent: StoredEvaluation | None = None
) -> RatingForm:
    """`criterion` is a criterion's or a check's id, or `outcome`. `if_absent` is as for `rate`."""
    try:
        stored, stored_inputs = evaluations.load(store, evaluation_id), evaluations.load_inputs(store, evaluation_id)
    except NotFound:
        if not if_absent:
            raise
        stored, stored_inputs = if_absent, []
    plan = judging_plan(versions.require(store, stored.evaluation.version_id))
    try:
        name, question = find_question(plan, stored, criterion, rater)
    except InvalidInput as error:
        raise NotFound(error.message, code="question_not_found") from None
    slot_key = slot_for(question, stored, rater)
    counts = isinstance(slot_key, str)
    slot = next((each for each in question.every_slot() if each.key == slot_key), question.slots[0])
    wait = next((each for each in open_waits(stored, rater) if each.criterion == criterion), None)
    own = (each.vote for each in given_ratings(plan, stored) if each.question == name and each.vote.is_by(rater))
    own_vote = None if wait else next(own, None)
    shows_ruling = question is plan.review and counts and not is_blind(stored)
    ruled = ruled_outcome(stored.evaluation) if shows_ruling else None
    input_names = set(question.criterion.inputs)
    inputs = enumerate(stored_inputs, start=1)
    return RatingForm(
        evaluation_id=stored.evaluation.id,
        rubric=plan.version.rubric.name,
        subject=stored.subject,
        run_id=stored.run_id,
        metadata=stored.metadata,
        criterion=name,
        question=question,
        instructions=slot.instructions,
        choices=_answer_choices(question),
        free_scale=_free_scale(question),
        inputs={number: each for number, each in inputs if not input_names or input_names & set(each.names)},
        wait=wait,
        own_vote=own_vote,
        ruled=RuledOutcome(ruled, rule_in_words(plan.version.rubric, stored.evaluation)) if ruled else None,
        label_only=not counts,
    )


def load_image(store: Store, evaluation_id: str, number: int) -> tuple[bytes, str]:
    """The bytes and media type of the input with this number, from 1. Most are stored only while it waits."""
    given = dict(enumerate(evaluations.load_inputs(store, evaluation_id), start=1)).get(number)
    if not (given and given.image and given.media_type):
        raise NotFound("The store holds no such image.", code="image_not_found")
    return given.image, given.media_type


def open_waits(stored: StoredEvaluation, rater: str) -> list[Wait]:
    """One wait for each question that the rater can add a rating to. As in `rate`, a second slot must name them."""
    rated = _votes_by(stored, rater)
    found: dict[str, Wait] = {}
    for wait in inbox_waits(stored):
        if wait.is_open_to(rater) and (wait.raters or wait.criterion not in rated):
            earlier = found.get(wait.criterion)
            found[wait.criterion] = earlier if earlier and (earlier.raters or not wait.raters) else wait
    return list(found.values())


def _votes_by(stored: StoredEvaluation, rater: str) -> dict[str, tuple[str, Vote]]:
    """By criterion or check, the slot and the vote that a new rating from `rater` would replace."""
    asked = [(each.id, each.ratings) for each in stored.evaluation.checks]
    asked += [(each.id, each.ratings) for each in stored.evaluation.criteria]
    names = {rating.seat: name for name, ratings in asked for rating in every_rating(ratings)} | {REVIEW_SLOT: OUTCOME}
    found: dict[str, tuple[str, Vote]] = {}
    for slot, votes in valid_votes(stored).items():
        for vote in votes:
            if slot in names and vote.is_by(rater):
                found.setdefault(names[slot], (slot, vote))
    return found


def _answer_choices(question: Question) -> list[AnswerChoice]:
    if question.kind == "choice":
        return [AnswerChoice(option.id, option.description, option.id, option.id) for option in question.options]
    words = {value: word for word, value in question.scale.points.items()}
    return [
        AnswerChoice(
            name=level.label or words.get(level.value) or show_number(round(level.value, 3)),
            description=level.description or None,
            value=level.value,
            label=words.get(level.value) or repr(level.value),
        )
        for level in question.levels
    ]


def _free_scale(question: Question) -> NumericScale | None:
    """The question's scale, if it allows numbers other than its levels."""
    scale = question.scale
    if question.kind == "choice" or not isinstance(scale, NumericScale):
        return None
    has_every_step = scale.step and round((scale.max - scale.min) / scale.step) < len(question.levels)
    return None if has_every_step else scale
