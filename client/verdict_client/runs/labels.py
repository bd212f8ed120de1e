"""Compares an evaluation with its case's labels."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from verdict_client.records import CriterionResult, Evaluation, JudgedCase, Label, Labels, Rating, ruled_outcome
from verdict_shared.documents.sections import show_number
from verdict_shared.rubric.levels import criterion_levels, nearest_level
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.schema import Level, Rubric

ScoredCase = tuple[JudgedCase, Evaluation]
ScoredCases = Iterable[ScoredCase]

# A place in a confusion matrix: the option that was labelled, and the one that was judged, or None if undecided.
Cell = tuple[str, str | None]

NO_OUTCOME = "(no outcome)"
VERDICTS = ("pass", "fail")


class LabelComparison(NamedTuple):
    """A label and the judges' answer, which is None if they did not decide. No `criterion` means the verdict.

    `cell` has the same two as options, so a number between two levels is the nearer one there.
    """

    criterion: str | None
    labelled: str
    judged: str | None
    agreed: bool
    cell: Cell

    def __str__(self) -> str:
        return f"{self.criterion + ': ' if self.criterion else ''}labelled {self.labelled}, judged {self.judged}"


def chosen_answer(result: CriterionResult | Rating) -> Label | None:
    return result.score if result.choice is None else result.choice


def judged_verdict(evaluation: Evaluation) -> bool | None:
    """The judges' verdict, or None if an error forced it or a person has yet to rate."""
    return evaluation.aggregate.passed if evaluation.status == "completed" else None


def judged_outcome(evaluation: Evaluation) -> str | None:
    """The rules' outcome, to compare with the expected one. A completed evaluation without one counts as wrong."""
    return ruled_outcome(evaluation) or (NO_OUTCOME if evaluation.status == "completed" else None)


def first_error(evaluation: Evaluation) -> str | None:
    """The evaluation's first error. An optional criterion's counts too, since it leaves the results incomplete."""
    errors = (f"{result.id}: {result.error}" for result in evaluation.criteria if result.error)
    return evaluation.error or next(errors, None)


def verdict_word(passed: bool) -> str:
    return "pass" if passed else "fail"


class CriterionLevels:
    """The levels of a rubric's criteria, used to compare and name answers and labels."""

    def __init__(self, rubric: Rubric) -> None:
        self._levels = {
            criterion.id: criterion_levels(criterion, rubric.scale_for(criterion)) for criterion in rubric.criteria
        }
        self._level_names = {name: _level_names(levels) for name, levels in self._levels.items()}
        self._choices = {each.id: [choice.id for choice in each.choices] for each in rubric.criteria if each.choices}
        self._has_outcomes = bool(rubric.outcomes)

    def options(self, criterion: str) -> list[str]:
        """The names of a criterion's choices, or else of its levels."""
        return self._choices.get(criterion) or list(self._level_names[criterion].values())

    def option(self, criterion: str, label: Label) -> str:
        """Which of `options` an answer or a label counts as."""
        if isinstance(label, str):
            return label
        return self._level_names[criterion][nearest_level(self._levels[criterion], label).value]

    def nearest(self, criterion: str, label: Label) -> Label:
        """The nearest level's value, or an option unchanged. Two answers agree when this is equal."""
        return label if isinstance(label, str) else nearest_level(self._levels[criterion], label).value

    def word(self, criterion: str, label: Label) -> str:
        if isinstance(label, str):
            return label
        return nearest_level(self._levels[criterion], label).label or show_number(label)

    def compare(self, labels: Labels, evaluation: Evaluation) -> Iterator[LabelComparison]:
        for result in evaluation.criteria:
            if (label := labels.expected.get(name := result.id)) is None:
                continue
            wanted = self.option(name, label)
            if (answer := chosen_answer(result)) is None:
                yield LabelComparison(name, self.word(name, label), None, False, (wanted, None))
            else:
                given = self.option(name, answer)
                words = self.word(name, label), self.word(name, answer)
                yield LabelComparison(name, *words, wanted == given, (wanted, given))
        if labels.passed is not None:
            verdict = judged_verdict(evaluation)
            cell = verdict_word(labels.passed), None if verdict is None else verdict_word(verdict)
            yield LabelComparison(None, *cell, verdict == labels.passed, cell)
        if self._has_outcomes and (label := labels.expected.get(OUTCOME)) is not None:
            cell = str(label), judged_outcome(evaluation)
            yield LabelComparison(OUTCOME, *cell, cell[1] == label, cell)


def _level_names(levels: Sequence[Level]) -> dict[float, str]:
    """By value. Levels whose labels do not tell them apart are named by their values."""
    names = {level.value: level.label or show_number(level.value) for level in levels}
    return names if len(set(names.values())) == len(names) else {value: repr(value) for value in names}
