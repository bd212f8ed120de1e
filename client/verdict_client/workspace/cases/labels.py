"""Holds a case's labels against the rubric, so that one it cannot read is refused before any judge runs."""

import re
import unicodedata
from collections.abc import Sequence
from typing import TypeVar, get_args

from verdict_client.records import Labels, LabelSource, Split
from verdict_client.workspace.cases.written import HumanLabels, Label, WrittenCase
from verdict_shared.documents.report import Report, suggest
from verdict_shared.documents.sections import KeyPath, show_number
from verdict_shared.rubric.scales import BinaryScale, Scale, value_on
from verdict_shared.rubric.schema import Criterion, Rubric

MAX_WARNINGS = 20

_SOURCES: tuple[LabelSource, ...] = get_args(LabelSource)
_SPLITS: tuple[Split, ...] = get_args(Split)
# Not with three decimals, since 1,250 may be a thousand and more.
_DECIMAL_COMMA = re.compile(r"-?[0-9]+,[0-9]{1,2}")

Word = TypeVar("Word", bound=str)


class LabelReader:
    """Adds what it cannot read to `report`, and the criteria that the rubric lacks to `warnings`."""

    def __init__(self, rubric: Rubric, report: Report, warnings: list[str]) -> None:
        self._rubric = rubric
        self._report = report
        self._warnings = warnings
        self._criteria = {criterion.id: criterion for criterion in rubric.criteria}
        self._options = {each.id: [choice.id for choice in each.choices] for each in rubric.criteria if each.choices}
        self._unknown: set[str] = set()

    def read(self, case: WrittenCase, line: int) -> Labels:
        human = case.human or HumanLabels()
        if case.expected is not None and human.criteria is not None:
            self._report.add((), "gives both `expected` and `human.criteria`; keep one", line=line)
        expected = {}
        for name, label in (case.expected or human.criteria or {}).items():
            if name not in self._criteria:
                self._warn_of(name, line)
            elif (value := self._label(self._criteria[name], _as_text(label), line)) is not None:
                expected[name] = value
        passed = self._on_scale(BinaryScale(labels=("fail", "pass")), _as_text(human.passed), ("passed",), line)
        return Labels(
            expected=expected,
            passed=None if passed is None else bool(passed),
            source=self._one_of(_SOURCES, _as_text(case.label_source), ("labelSource",), line) or "unknown",
            split=self._one_of(_SPLITS, _as_text(case.split), ("split",), line),
        )

    def _label(self, criterion: Criterion, text: str, line: int) -> str | float | None:
        if criterion.choices:
            return self._one_of(self._options[criterion.id], text, (criterion.id,), line)
        levels = criterion.levels or ()
        if named := [level for level in levels if level.label and _folded(level.label) == _folded(text)]:
            return named[0].value
        return self._on_scale(self._rubric.scale_of(criterion), text, (criterion.id,), line)

    def _on_scale(self, scale: Scale, text: str, path: KeyPath, line: int) -> float | None:
        if not text.strip():
            return None
        value = value_on(scale, text)
        if value is None and _DECIMAL_COMMA.fullmatch(text):
            value = value_on(scale, text.replace(",", "."))
        if value is None:
            low, high = map(show_number, scale.bounds)
            decimals = ", with a point before its decimals" * ("," in text)
            remedy = suggest(text, scale.points) if scale.points else f"use a number from {low} to {high}{decimals}"
            self._report.add(path, f"cannot read the label {text[:100]!r}; {remedy}", line=line)
        return value

    def _one_of(self, words: Sequence[Word], text: str, path: KeyPath, line: int) -> Word | None:
        """The word as it is spelled, else the only one that differs just in case and spaces."""
        if not text.strip():
            return None
        found = [word for word in words if word == text] or [word for word in words if _folded(word) == _folded(text)]
        if len(found) == 1:
            return found[0]
        self._report.add(path, f"cannot read the label {text[:100]!r}; {suggest(text, words)}", line=line)
        return None

    def _warn_of(self, name: str, line: int) -> None:
        if name not in self._unknown and len(self._unknown) < MAX_WARNINGS:
            self._unknown.add(name)
            self._warnings.append(
                f"{self._report.file}:{line}: the rubric has no criterion {name[:100]!r}, "
                f"so its labels are ignored; {suggest(name, self._criteria)}"
            )


def _as_text(label: Label) -> str:
    match label:
        case None:
            return ""
        case bool():
            return str(label).lower()
        case float():
            return show_number(label)
    return str(label)


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
