"""Turns a criterion or a check into the question that judges are asked."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec.structs import replace

from verdict_client.engine.providers.protocol import Option
from verdict_client.engine.slots import JudgeSlot, SlotBuilder
from verdict_client.records import REVIEW_SLOT
from verdict_shared.documents.sections import show_number
from verdict_shared.rubric.examples import ExampleAnswer, ExampleOwner, check_as_criterion
from verdict_shared.rubric.judges import DecisionJudge, HumanJudge
from verdict_shared.rubric.levels import criterion_levels, nearest_level
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.scales import BinaryScale, Scale
from verdict_shared.rubric.schema import Check, Choice, Criterion, Level, Rater, Rubric

QuestionKind = Literal["noul", "choice", "score"]


@dataclass(frozen=True, slots=True)
class Question:
    """A criterion with everything that it inherits. A check is asked as a binary criterion.

    `levels` go from the lowest. `options` are what a decision model is offered, and `names` what results call them.
    `labels` are those of the levels, by value. Unless it `asks_a_decision_model`, its result has no confidence.
    """

    criterion: Criterion
    context: str | None
    scale: Scale
    levels: tuple[Level, ...]
    rater: Rater
    kind: QuestionKind
    options: tuple[Option, ...]
    names: tuple[str, ...]
    slots: tuple[JudgeSlot, ...]
    labels: Mapping[float, str] = field(default_factory=dict)
    asks_a_decision_model: bool = True

    def label_for(self, score: float) -> str | None:
        """The label of the nearest level."""
        if score in self.labels or not self.labels:
            return self.labels.get(score)
        return nearest_level(self.levels, score).label

    def text_for(self, slot: JudgeSlot) -> str:
        parts = (self.context, self.criterion.name, self.criterion.description, slot.instructions)
        return "\n\n".join(part.strip() for part in parts if part and part.strip()) or self.criterion.id

    def evidence_prompt(self, slot: JudgeSlot) -> str:
        """The extra question that picks the evidence. Its options are the sentences of the `evidence` field."""
        lead = f"Which sentence of `{self.criterion.inputs}` best shows the answer to the question below?"
        return f"{lead}\n\n{self.text_for(slot)}"

    def every_slot(self) -> Iterator[JudgeSlot]:
        return (slot for top in self.slots for slot in top.walk())

    @property
    def wording(self) -> tuple[object, ...]:
        """Everything about the question that a judge sees. Stored answers are valid while this is unchanged."""
        own = self.criterion
        offered = self.scale, own.anchors, own.levels, own.choices
        examples = [own.examples] if own.examples else []
        return self.context, own.name, own.description, *offered, own.inputs, own.evidence, *examples


class JudgeQuery(NamedTuple):
    """One question for one judge, and the key under which its answer is stored.

    It is asked only if every slot that it `takes_over_from` gave an answer of low confidence.
    """

    question: Question
    slot: JudgeSlot
    key: str
    takes_over_from: tuple[JudgeSlot, ...] = ()


def possible_queries(
    question: Question, slots: Iterable[JudgeSlot], takes_over_from: tuple[JudgeSlot, ...] = ()
) -> Iterator[JudgeQuery]:
    for slot in slots:
        yield from (JudgeQuery(question, slot, key, takes_over_from) for key in slot.answer_keys)
        yield from possible_queries(question, slot.members, takes_over_from)
        if slot.escalation:
            yield from possible_queries(question, [slot.escalation], (*takes_over_from, slot))


def criterion_question(rubric: Rubric, criterion: Criterion, builder: SlotBuilder) -> Question:
    slots = builder.slots(rubric.judges_for(criterion), criterion.id)
    rater = criterion.rater or rubric.aggregation.rater
    return _question(criterion, rubric.context, rubric.scale_for(criterion), rater, slots)


def check_question(rubric: Rubric, check: Check, builder: SlotBuilder) -> Question:
    # No criterion's id holds a colon, and the quotes keep a slash in this one from looking like a slot's.
    slots = builder.slots((rubric.checks_judge or rubric.default_judge,), f"check:{check.id!r}")
    return _question(check_as_criterion(check), None, BinaryScale(), "majority", slots)


def review_question(rubric: Rubric) -> Question:
    """The question for a reviewer: which outcome is right?"""
    choices = tuple(Choice(id=outcome.key, description=outcome.label) for outcome in rubric.outcomes)
    criterion = Criterion(id=OUTCOME, name="Which outcome is right?", choices=choices)
    slot = JudgeSlot(REVIEW_SLOT, "review", HumanJudge(), "", (), None)
    return _question(criterion, None, rubric.scale, "majority", (slot,))


def _question(
    criterion: Criterion, context: str | None, scale: Scale, rater: Rater, slots: tuple[JudgeSlot, ...]
) -> Question:
    levels = tuple(sorted(criterion_levels(criterion, scale), key=lambda level: level.value))
    kind: QuestionKind
    if criterion.choices:
        kind, options = "choice", tuple(Option(choice.id, choice.description) for choice in criterion.choices)
    elif isinstance(scale, BinaryScale):
        kind, options = "noul", _binary_options(scale, levels)
    else:
        kind, options = "score", _level_options(levels)
    if criterion.examples:
        options = _with_examples(options, ExampleOwner(("criteria",), criterion, scale))
    names = tuple(scale.points) if kind == "noul" else tuple(option.id for option in options)
    labels = {level.value: level.label for level in levels if level.label is not None}
    asks_a_model = any(isinstance(slot.judge, DecisionJudge) for top in slots for slot in top.walk())
    return Question(criterion, context, scale, levels, rater, kind, options, names, slots, labels, asks_a_model)


def _with_examples(options: tuple[Option, ...], owner: ExampleOwner) -> tuple[Option, ...]:
    shown: dict[ExampleAnswer, list[str]] = {answer: [] for answer in owner.answers}
    for answer, texts in owner.by_answer().items():
        shown[owner.nearest(answer)] += texts
    return tuple(
        replace(option, examples=tuple(sorted(texts))) for option, texts in zip(options, shown.values(), strict=True)
    )


def _binary_options(scale: BinaryScale, levels: tuple[Level, ...]) -> tuple[Option, ...]:
    """A model answers true or false, so the author's own labels go into the options' descriptions."""
    described = {level.value: level.description for level in levels}
    labels = ("", "") if scale == BinaryScale() else scale.labels
    return tuple(
        Option(side, ": ".join(filter(None, (labels[value], described.get(value)))) or None)
        for value, side in enumerate(("false", "true"))
    )


def _level_options(levels: tuple[Level, ...]) -> tuple[Option, ...]:
    names = [level.label or show_number(round(level.value, 6)) for level in levels]
    if len(set(names)) < len(names):
        names = [show_number(level.value) for level in levels]
    return tuple(Option(name, level.description or None) for name, level in zip(names, levels, strict=True))
