"""Builds the pandas frames of `to_frame()`. pandas is imported only here, on first use."""

import importlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from verdict_client.records import CaseText, JudgedCase
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.cases import CheckedCases
from verdict_client.runs.examples import all_labels
from verdict_client.runs.labels import CriterionLevels, ScoredCase, chosen_answer, first_error, judged_outcome
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.schema import Rubric

# A column's name, its type in pandas, and one case's value. With no type, pandas chooses one for text.
Cell = tuple[str, str | None, object]


@dataclass(frozen=True)
class HeldCases:
    """A result's own copy of its cases' text. `index` is that of the caller's frame."""

    texts: CaseTexts
    is_in_memory: bool = False
    index: Any = None
    inputs_hash: str | None = None

    @classmethod
    def of(cls, cases: CheckedCases, index: Any) -> "HeldCases":
        texts = CaseTexts.of_checked(cases)
        texts.read_file()  # while the cases are open
        return cls(texts, cases.source.records is not None, index, cases.inputs_hash)

    def find(self, case: JudgedCase) -> CaseText | None:
        return self.texts.find(case.id, case.digest)


class FrameRow(NamedTuple):
    """`own_line` is the case's row among those that the caller gave, if it is one of them."""

    own_line: int | None
    cells: Iterable[Cell]


def build_frame(rows: Iterable[FrameRow], held: HeldCases, *, text: bool) -> Any:
    """Cases in memory keep their index, or their position in a list, so that the frame joins to them."""
    try:
        pandas = importlib.import_module("pandas")
    except ImportError:
        raise InvalidInput("to_frame() needs pandas; run: pip install pandas", code="missing_extra") from None
    columns, lines = dict[tuple[str, str | None], list[object]](), list[int | None]()
    for line, cells in rows:
        lines.append(line)
        for name, kind, value in cells:
            columns.setdefault((name, kind), []).append(value)
    frame = pandas.DataFrame({name: pandas.Series(values, dtype=kind) for (name, kind), values in columns.items()})
    positions = [line - 1 for line in lines if line]
    if held.is_in_memory and len(positions) == len(lines):
        frame.index = positions if held.index is None else held.index.take(positions)
    return frame if text else frame.drop(columns="text")


def case_cells(case: JudgedCase, found: CaseText | None) -> Iterator[Cell]:
    yield "case", None, case.id
    yield "text", None, found and found.text
    yield "line", "Int64", found and found.line


def _all_agree(labels: Collection[bool | None]) -> bool | None:
    """None stands for undecided."""
    if False in labels:
        return False
    return True if labels and None not in labels else None


class AnswerCells:
    """The columns of a run's frame. Each of a criterion's ends in another word, so no two can have the same name."""

    def __init__(self, rubric: Rubric) -> None:
        self._rubric = rubric
        self._levels = CriterionLevels(rubric)
        self._choices = {each.id for each in rubric.criteria if each.choices}

    def of(self, scored: ScoredCase) -> Iterator[Cell]:
        case, evaluation = scored
        labels, compared = all_labels(case), list(self._levels.compare(case.labels, evaluation))
        agrees = {each.criterion: None if each.judged is None else each.agreed for each in compared}
        yield "agrees", "boolean", _all_agree(agrees.values())
        for result in evaluation.criteria:
            name = result.id
            yield f"{name}_label", None, self._word(name, labels.expected.get(name))
            yield f"{name}_answer", None, self._word(name, chosen_answer(result))
            if name not in self._choices:
                yield f"{name}_score", "float64", result.score
            yield f"{name}_confidence", "float64", result.confidence
            yield f"{name}_agrees", "boolean", agrees.get(name)
        for check in evaluation.checks:
            yield f"{check.id}_check", "boolean", check.passed
        yield from self._totals(scored, labels.expected, labels.passed)
        yield "is_example", "boolean", bool(case.answers.example_of)
        yield "status", None, evaluation.status
        yield "error", None, first_error(evaluation)

    def _totals(self, scored: ScoredCase, expected: Mapping[str, object], passes: bool | None) -> Iterator[Cell]:
        evaluation = scored[1]
        yield "score", "float64", evaluation.aggregate.score
        if self._rubric.can_pass_or_fail or self._rubric.outcomes:
            yield "expected_passed", "boolean", passes
            yield "judged_passed", "boolean", evaluation.aggregate.passed
        if self._rubric.outcomes:
            yield "expected_outcome", None, expected.get(OUTCOME)
            yield "judged_outcome", None, judged_outcome(evaluation)

    def _word(self, criterion: str, value: str | float | None) -> str | None:
        return None if value is None else self._levels.word(criterion, value)
