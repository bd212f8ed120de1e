"""Checks a case's labels against the rubric, so that an unreadable one is refused before any judge runs."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar, get_args

from verdict_client.records import Labels, LabelSource
from verdict_client.workspace.cases.written import HumanLabels, WrittenCase, WrittenLabel, label_text
from verdict_shared.documents.problems import ProblemReport, suggest
from verdict_shared.normalisation import caseless
from verdict_shared.rubric.labels import UnreadableLabel, read_label, read_outcome, read_value, read_word
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.scales import BinaryScale
from verdict_shared.rubric.schema import Rubric
from verdict_shared.wire.hub import MAX_SPLIT_CHARS

MAX_WARNINGS = 20

_SOURCES: tuple[LabelSource, ...] = get_args(LabelSource)
_PASSED = "passed"
_VERDICT = BinaryScale(labels=("fail", "pass"))

T = TypeVar("T")


def label_readers(rubric: Rubric) -> dict[str, Callable[[str], str | float | None]]:
    """A parser for each name that can have a label: the criteria's ids, and `outcome` if the rubric has outcomes."""
    readers: dict[str, Callable[[str], str | float | None]] = {
        each.id: partial(read_label, each, rubric.scale_for(each)) for each in rubric.criteria
    }
    return readers | ({OUTCOME: partial(read_outcome, rubric)} if rubric.outcomes else {})


def read_split(text: str) -> str | None:
    """A split's name, in lower case. A stray full stop would silently make it another split."""
    if len(name := " ".join(caseless(text).split()).rstrip(". ")) > MAX_SPLIT_CHARS:
        raise UnreadableLabel(text, f"a split's name has up to {MAX_SPLIT_CHARS} characters")
    return name or None


class LabelReader:
    """Adds what it cannot read to `report`, unless `lenient`, and the criteria that the rubric lacks to `warnings`."""

    def __init__(self, rubric: Rubric | None, report: ProblemReport, warnings: list[str], *, lenient: bool) -> None:
        self._lenient = lenient
        self._report = report
        self._warnings = warnings
        self._readers = label_readers(rubric) if rubric else {}
        self._unknown: set[str] = set()
        self._refusals: dict[tuple[str, str], str] = {}

    def read(self, case: WrittenCase, line: int) -> Labels:
        human = case.human or HumanLabels()
        if case.expected is not None and human.criteria is not None:
            self._report.add((), "gives both `expected` and `human.criteria`; keep one", line=line)
        expected = {}
        for name, label in (case.expected or human.criteria or {}).items():
            if name not in self._readers:
                self._warn_of(name, line)
            elif (value := self._read(self._readers[name], label, name, line)) is not None:
                expected[name] = value
        passed = self._verdict(case, line)
        return Labels(
            expected=expected,
            passed=passed,
            source=self._read(lambda text: read_word(_SOURCES, text), case.label_source, "labelSource", line)
            or "unknown",
            split=self._read(read_split, case.split, "split", line),
        )

    def _verdict(self, case: WrittenCase, line: int) -> bool | None:
        given = [case.passed, case.human.passed if case.human else None]
        if _PASSED not in self._readers:
            given.append(case.possible_labels.get(_PASSED))
        read = (self._read(partial(read_value, _VERDICT), each, _PASSED, line) for each in given if each is not None)
        verdicts = {bool(each) for each in read if each is not None}
        if len(verdicts) > 1:
            self._report.add((_PASSED,), "is given twice, and the two differ; keep one", line=line)
        return next(iter(verdicts), None)

    def _read(self, read: Callable[[str], T | None], label: WrittenLabel, key: str, line: int) -> T | None:
        text = label_text(label)
        if (key, text) not in self._refusals:  # finding a remedy is slow, and a label may be on every line
            try:
                return read(text)
            except UnreadableLabel as error:
                if self._lenient:
                    return None
                self._refusals[key, text] = error.message
        self._report.add_repeatable((key,), self._refusals[key, text], line=line)
        return None

    def _warn_of(self, name: str, line: int) -> None:
        if name != _PASSED and name not in self._unknown and len(self._unknown) < MAX_WARNINGS:
            self._unknown.add(name)
            self._warnings.append(
                f"{self._report.file}:{line}: the rubric has no criterion {name[:100]!r}, "
                f"so its labels are ignored; {suggest(name, self._readers)}"
            )
