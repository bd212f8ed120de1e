"""The `examples` of criteria and checks: which answer each key stands for, and their one canonical form.

An example is the text of the inputs that its question reads, in the order of `fields`, with a blank line between them.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from verdict_shared.caching import cached_property
from verdict_shared.documents.sections import KeyPath, show_number
from verdict_shared.formatting import counted
from verdict_shared.normalisation import caseless
from verdict_shared.rubric.judges import HumanJudge, ModelJudge
from verdict_shared.rubric.labels import UnreadableLabel, read_label
from verdict_shared.rubric.levels import criterion_levels, distance_sort_key
from verdict_shared.rubric.scales import BinaryScale, Scale
from verdict_shared.rubric.schema import Check, Criterion, Examples, Rubric

# An option's id, or a value on the scale.
ExampleAnswer = str | float


@dataclass(frozen=True)
class ExampleOwner:
    """A criterion, or a check as a binary criterion, with its place in the rubric."""

    path: KeyPath
    criterion: Criterion
    scale: Scale

    @property
    def is_check(self) -> bool:
        return self.path[0] == "checks"

    @cached_property
    def answers(self) -> tuple[ExampleAnswer, ...]:
        """What a decision model is offered, in its order: the options, no and yes, or the levels' values."""
        if self.criterion.choices:
            return tuple(choice.id for choice in self.criterion.choices)
        if isinstance(self.scale, BinaryScale):
            return self.scale.bounds
        return tuple(sorted(level.value for level in criterion_levels(self.criterion, self.scale)))

    def nearest(self, answer: ExampleAnswer) -> ExampleAnswer:
        """One of `answers`. A number may lie between two levels."""
        if isinstance(answer, str):
            return answer
        return min(self.answers, key=lambda level: distance_sort_key(float(level), answer))

    def counts(self) -> Counter[ExampleAnswer]:
        """How many examples each of `answers` has."""
        return Counter(self.nearest(answer) for answer, texts in self.by_answer().items() for _ in texts)

    def name_of(self, answer: ExampleAnswer) -> str:
        """For people: its key, but with a level such as ten ninths rounded."""
        key = self.key_for(answer)
        return show_number(round(answer, 6)) if not isinstance(answer, str) and key == show_number(answer) else key

    def read_answer(self, key: str) -> ExampleAnswer:
        """The answer that a key of `examples` stands for. Keys are read as the labels of cases are."""
        if self.is_check and key.strip().casefold() in ("pass", "fail"):
            # A check may pass on a no.
            raise UnreadableLabel(key, "use yes or no, the answer to the check's question")
        if any(choice.id == key for choice in self.criterion.choices or ()):
            return key
        if (answer := read_label(self.criterion, self.scale, key)) is None:
            raise UnreadableLabel(key, "write the answer that these are examples of")
        return answer

    def key_for(self, answer: ExampleAnswer) -> str:
        """The one spelling of an answer: an option's id, a level's label, or else a number."""
        if isinstance(answer, str):
            return answer
        levels = () if isinstance(self.scale, BinaryScale) else criterion_levels(self.criterion, self.scale)
        labels = [level.label for level in levels if level.value == answer and level.label and level.label.strip()]
        labels += [label for label, value in self.scale.points.items() if value == answer and label.strip()]
        # A label may be shared by two levels, or look like another level's number.
        key = next((label for label in labels if self.read_answer(label) == answer), show_number(answer))
        while self.read_answer(key) != answer:
            key = f"-0{key[1:]}" if key.startswith("-") else f"0{key}"
        return key

    def by_answer(self) -> dict[ExampleAnswer, tuple[str, ...]]:
        """Each answer's texts, trimmed, sorted and without repeats, since none of that changes their meaning."""
        return {
            self.read_answer(key): tuple(sorted({text.strip() for text in texts}))
            for key, texts in self.criterion.examples.items()
            if texts
        }

    def canonical(self) -> Examples:
        return {self.key_for(answer): texts for answer, texts in self.by_answer().items()}


def check_as_criterion(check: Check) -> Criterion:
    sides = {"no": check.criteria.false, "yes": check.criteria.true}
    anchors = {side: meaning for side, meaning in sides.items() if meaning}
    return Criterion(
        id=check.id, name=check.question, anchors=anchors, threshold=check.threshold, examples=check.examples
    )


def example_owners(rubric: Rubric) -> Iterator[ExampleOwner]:
    """Every criterion and then every check, whether or not it has examples."""
    for index, criterion in enumerate(rubric.criteria):
        yield ExampleOwner(("criteria", index), criterion, rubric.scale_for(criterion))
    for index, check in enumerate(rubric.checks):
        yield ExampleOwner(("checks", index), check_as_criterion(check), BinaryScale())


def is_taught(rubric: Rubric, owner: ExampleOwner) -> bool:
    """Whether a model or a person may answer the question. A benchmark reads no examples."""
    tops = (rubric.checks_judge or rubric.default_judge,) if owner.is_check else rubric.judges_for(owner.criterion)
    return any(isinstance(judge, ModelJudge | HumanJudge) for top in tops for judge in rubric.judges_reached_from(top))


def count_examples(rubric: Rubric) -> int:
    questions: tuple[Criterion | Check, ...] = (*rubric.criteria, *rubric.checks)
    return sum(len(texts) for question in questions for texts in question.examples.values())


def who_holds_examples(rubric: Rubric, holder: str) -> str | None:
    """A notice for whoever sends a rubric somewhere, since examples are often customers' own words."""
    if not (count := count_examples(rubric)):
        return None
    return f"{counted(count, 'example')} {'is' if count == 1 else 'are'} part of this version, so {holder} their text"


def with_canonical_examples(rubric: Rubric) -> Rubric:
    if not any(each.examples for each in rubric.criteria) and not any(each.examples for each in rubric.checks):
        return rubric
    examples = (owner.canonical() for owner in example_owners(rubric))
    return replace(
        rubric,
        criteria=tuple(replace(criterion, examples=next(examples)) for criterion in rubric.criteria),
        checks=tuple(replace(check, examples=next(examples)) for check in rubric.checks),
    )


def comparable(text: str) -> str:
    """Equal for texts that differ only in letter case, spacing and typography. No id depends on it."""
    return " ".join(caseless(text).split())
