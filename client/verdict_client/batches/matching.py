"""Matches a table's columns to what a rubric reads: a first guess from their names, which a person then corrects."""

import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from verdict_client.workspace.cases.cells import Row
from verdict_client.workspace.cases.labels import label_readers
from verdict_client.workspace.cases.reading import CasesFile
from verdict_client.workspace.cases.table_cases import Columns, Matching
from verdict_client.workspace.cases.written import normalize_name
from verdict_shared.errors import InvalidInput, TooLarge
from verdict_shared.rubric.labels import UnreadableLabel
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.schema import Field, Rubric

MAX_COLUMNS = 500

_SAMPLE_ROWS = 50
_TEXT_NAMES = ("text", "input", "inputs", "message", "content", "body")
_LABEL_NAMES = ("expected", "label", "verdict", "expected verdict", "gold", "ground truth", "category", "class")
# What a header adds to a name, as in "inputs.reply", "Expected tone" and "tone (label)".
_AFFIXES = re.compile(
    r"^(inputs?|fields|expected|human\.criteria|human|labels?|gold|true|correct)[\s._:-]+|[\s._(-]+(label|expected)\)?$",
    re.IGNORECASE,
)


class Target(NamedTuple):
    """Something that a column can be. `names` are the headers that it may have, the likeliest first."""

    key: str
    label: str
    required: bool = False
    names: tuple[str, ...] = ()


class RubricTargets(NamedTuple):
    """Each key is the group's name, a dot, and the key that `Matching` has in that group."""

    inputs: list[Target]
    labels: list[Target]
    details: list[Target]

    @property
    def all(self) -> list[Target]:
        return [*self.inputs, *self.labels, *self.details]


class Preview(NamedTuple):
    """A table's first rows. If `is_own_form`, they are whole cases, and there is nothing to match."""

    names: list[str]
    rows: list[Row]
    row_count: int
    header_line: int | None
    sheet: str | None
    sheets: tuple[str, ...]
    is_text: bool
    is_own_form: bool


def load_preview(
    path: Path, name: str, rubric: Rubric | None, columns: Columns, header_names: Collection[str] = ()
) -> Preview:
    """`name` is the file's in messages."""
    file = CasesFile(path, rubric, replace(columns, matching=Matching()), header_names=header_names)
    file.report.file = name
    with file.table() as table:
        if len(table.names) > MAX_COLUMNS:
            raise TooLarge(f"{name} has {len(table.names):,} columns, and the limit is {MAX_COLUMNS}. Remove some.")
        filled = (row for row in table.rows if row.cells or row.faults)
        rows = list(itertools.islice(filled, _SAMPLE_ROWS))
        count = len(rows) + sum(1 for _ in filled)
    is_text = file.layout.unit == "line"
    return Preview(table.names, rows, count, table.line, table.sheet, table.sheets, is_text, file.is_own_form)


def targets_of(rubric: Rubric) -> RubricTargets:
    fields = rubric.fields or (Field(key="", label="Text to judge"),)
    other_names = _TEXT_NAMES if len(fields) == 1 else ()
    inputs = [
        Target(f"inputs.{each.key}", each.label or each.key, each.required, (each.key, each.label or "", *other_names))
        for each in fields
    ]
    labels = [Target(f"labels.{OUTCOME}", "Outcome", names=(OUTCOME,))] if rubric.outcomes else []
    labels += (Target(f"labels.{each.id}", each.name, names=(each.id, each.name)) for each in rubric.criteria)
    if rubric.can_pass_or_fail:
        labels.append(Target("details.passed", "Pass or fail", names=("passed",)))
    details = [
        Target("details.id", "Id", names=("id",)),
        Target("details.name", "Name", names=("name",)),
        Target("details.split", "Split", names=("split",)),
        Target("details.labelSource", "Source of the labels", names=("labelSource",)),
    ]
    return RubricTargets(inputs, labels, details)


def guess_columns(names: Sequence[str], targets: Sequence[Target]) -> dict[str, int]:
    """Each target's column, if one has its name. No column is given twice, and a likelier name wins."""
    guessed: dict[str, int] = {}
    for headers in (names, [_AFFIXES.sub("", name) for name in names]):
        positions = {normalize_name(name): at for at, name in reversed(list(enumerate(headers))) if name}
        for rank in range(max((len(target.names) for target in targets), default=0)):
            for target in (each for each in targets if each.key not in guessed and rank < len(each.names)):
                at = positions.get(normalize_name(target.names[rank]))
                if at is not None and at not in guessed.values():
                    guessed[target.key] = at
    return guessed


def guess_for_rubric(preview: Preview, rubric: Rubric) -> dict[str, int]:
    """By name first. A column with a name such as "expected" is the label of the one question that its values fit."""
    targets = targets_of(rubric)
    guessed = guess_columns(preview.names, targets.all)
    for at, name in enumerate(preview.names):
        if at not in guessed.values() and normalize_name(name) in map(normalize_name, _LABEL_NAMES):
            values = {row.cells[at] for row in preview.rows if at in row.cells}
            fitting = [key for key in _labels_that_fit(rubric, values) if key not in guessed]
            if len(fitting) == 1 or f"labels.{OUTCOME}" in fitting:
                guessed[fitting[-1]] = at
    free = [at for at, name in enumerate(preview.names) if name and at not in guessed.values()]
    if len(targets.inputs) == len(free) == 1:
        guessed.setdefault(targets.inputs[0].key, free[0])
    return guessed


def to_matching(chosen: Mapping[str, int], rubric: Rubric, preview: Preview) -> Matching:
    """Refuses a choice that cannot be judged, or that would show a judge the label that it is compared with."""
    if preview.is_own_form:
        return Matching()
    targets = targets_of(rubric)
    require_columns(chosen, targets.all, preview.names)
    if not (inputs := {chosen[each.key] for each in targets.inputs if each.key in chosen}):
        raise InvalidInput("Choose a column for at least one field.", code="unmatched_column")
    if both := [chosen[each.key] for each in targets.labels if chosen.get(each.key) in inputs]:
        raise InvalidInput(
            f"The column {preview.names[both[0]][:100]!r} is both an input and a label, so the judge would read the "
            "answer. Choose it for only one.",
            code="unmatched_column",
        )
    groups: dict[str, dict[str, int]] = {"inputs": {}, "labels": {}, "details": {}}
    for target in (each for each in targets.all if each.key in chosen):
        group, _, key = target.key.partition(".")
        groups[group][key] = chosen[target.key]
    return Matching(**groups)


def require_columns(chosen: Mapping[str, int], targets: Sequence[Target], names: Sequence[str]) -> None:
    if not all(0 <= at < len(names) for at in chosen.values()):
        raise InvalidInput("The table has no such column. Choose the columns again.", code="unmatched_column")
    if missing := [each.label for each in targets if each.required and each.key not in chosen]:
        raise InvalidInput(f"Choose a column for: {', '.join(missing)}.", code="unmatched_column")


def _labels_that_fit(rubric: Rubric, values: Collection[str]) -> Iterator[str]:
    """The outcome is last. Most values must fit, so that a misspelt one is reported and not passed over."""
    for name, read in label_readers(rubric).items():
        readable = 0
        for value in values:
            try:
                readable += read(value) is not None
            except UnreadableLabel:
                continue
        if 2 * readable > len(values):
            yield f"labels.{name}"
