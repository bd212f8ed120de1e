"""Cases in Verdict's own form: objects with `inputs` and `expected`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec

from verdict_client.workspace.cases.cells import value_fault
from verdict_client.workspace.cases.labels import label_readers
from verdict_client.workspace.cases.written import (
    MAX_LISTED,
    HumanLabels,
    NumberedObject,
    WrittenCase,
    label_text,
    list_names,
    normalize_name,
)
from verdict_shared.documents.problems import ProblemReport
from verdict_shared.rubric.labels import UnreadableLabel
from verdict_shared.rubric.schema import Rubric

# `pull` and `cases export` write these, to say where a case came from.
_ORIGIN_KEYS = ("origin", "card", "license", "provenance")
_KEYS = frozenset((*WrittenCase.__struct_encode_fields__, *_ORIGIN_KEYS))
_BY_FOLDED = {normalize_name(key): key for key in WrittenCase.__struct_encode_fields__}


def has_inputs(record: dict[str, Any]) -> bool:
    return "inputs" in map(normalize_name, record)


def has_nested_labels(record: dict[str, Any]) -> bool:
    return any(
        isinstance(value, dict) and normalize_name(key) in ("expected", "human") for key, value in record.items()
    )


class CaseKeys:
    """Accounts for each key of a case: it is read, refused as a label outside `expected`, or listed as unused."""

    def __init__(
        self, rubric: Rubric | None, report: ProblemReport, warnings: list[str], is_also_used: Callable[[str], bool]
    ) -> None:
        self._readers = label_readers(rubric) if rubric else {}
        self._labels = {normalize_name(name): name for name in self._readers}
        self._report = report
        self._warnings = warnings
        self._is_also_used = is_also_used
        self._unused: dict[str, None] = {}

    def read(self, records: Iterable[NumberedObject], kind: type[WrittenCase]) -> Iterator[tuple[int, WrittenCase]]:
        """Each case that is well formed, with its line."""
        for line, record in records:
            if case := self._case(_respelt(record), kind, line):
                yield line, case
        if self._unused:
            listed = list_names(self._unused)
            self._warnings.append(f"{self._report.file}: these keys are not used, and reach no judge: {listed}")

    def _case(self, record: dict[str, Any], kind: type[WrittenCase], line: int) -> WrittenCase | None:
        unknown = []
        for path, value, is_known in _entries(record):
            if not is_known:
                unknown.append((path, value))
            elif path[0] not in _ORIGIN_KEYS and (fault := value_fault(value)):
                self._report.add(path, fault, line=line)
                return None
        try:
            case = msgspec.convert(record, kind)
        except msgspec.ValidationError as error:
            self._report.add((), f"not a case: {error}", line=line)
            return None
        for path, value in unknown:
            self._report_unknown_key(case, path, value, line)
        return case

    def _report_unknown_key(self, case: WrittenCase, path: tuple[str, ...], value: object, line: int) -> None:
        name = self._labels.get(normalize_name(path[-1]))
        if name and name not in case.possible_labels and self._is_label(name, value):
            remedy = f'if it is a label, write "expected": {{"{name}": ...}}, and if not, rename it'
            self._report.add(path, f"is not read where it stands; {remedy}", line=line)
        elif len(self._unused) <= MAX_LISTED and not self._is_also_used(".".join(path)):
            self._unused[".".join(path)] = None

    def _is_label(self, name: str, value: object) -> bool:
        try:
            return isinstance(value, str | int | float) and self._readers[name](label_text(value)) is not None
        except UnreadableLabel:
            return False


def _respelt(record: dict[str, Any]) -> dict[str, Any]:
    """Renames the keys that are spelt loosely, such as `label_source`."""
    for key in [key for key in record if key not in _KEYS]:
        if (meant := _BY_FOLDED.get(normalize_name(key))) and meant not in record:
            record[meant] = record.pop(key)
    return record


def _entries(record: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], object, bool]]:
    """The path and value of each key of a case and then of its `human`, and whether the key is known."""
    human = record.get("human")
    for key, value in record.items():
        if key != "human":
            yield (key,), value, key in _KEYS
    for key, value in human.items() if isinstance(human, dict) else ():
        yield ("human", key), value, key in HumanLabels.__struct_encode_fields__
