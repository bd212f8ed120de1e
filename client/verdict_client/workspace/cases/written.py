"""A case as its file gives it, before its labels are checked against a rubric."""

import itertools
import re
from collections.abc import Collection, Iterable
from typing import Any

import msgspec

from verdict_client.records import Input, Record
from verdict_client.records.inputs import is_field_mapping, with_added_type
from verdict_shared.documents.sections import show_number

# For one line, one cell, or a whole JSON array: whatever must be in memory at once.
MAX_CHARS = 64_000_000
MAX_LISTED = 20

WrittenLabel = str | bool | int | float | None
# A JSON object with its line, or a Parquet row with its number.
NumberedObject = tuple[int, dict[str, Any]]


class HumanLabels(Record, frozen=True, kw_only=True):
    passed: WrittenLabel = None
    criteria: dict[str, WrittenLabel] | None = None


class WrittenCase(Record, frozen=True, kw_only=True):
    """`inputs` may also be one input by itself, and a string stands for a text input."""

    id: str | int | float | None = None
    name: str | int | float | None = None
    inputs: Any
    expected: dict[str, WrittenLabel] | None = None
    passed: WrittenLabel = None
    human: HumanLabels | None = None
    label_source: str | None = None
    split: str | int | float | None = None
    origin: Any = None

    def input_records(self, field_keys: Collection[str] | None) -> tuple[Input, ...]:
        """With `field_keys` None, an object is read as some rubric's fields. Raises `msgspec.ValidationError`."""
        items = self.inputs if isinstance(self.inputs, list) else [self.inputs]
        return msgspec.convert([_to_input_mapping(item, field_keys) for item in items], tuple[Input, ...])

    @property
    def hub(self) -> str | None:
        """`pull` writes the hub's URL as `origin`. Any other value is a note of the team's own, and is ignored."""
        is_url = isinstance(self.origin, str) and self.origin.lower().startswith(("http://", "https://"))
        return self.origin if is_url else None

    @property
    def possible_labels(self) -> dict[str, WrittenLabel]:
        """Every value that some rubric could read as a criterion's label."""
        return self.expected or (self.human and self.human.criteria) or {}

    @property
    def verdict(self) -> WrittenLabel:
        """The label for whether it passes."""
        return self.human.passed if self.human and label_text(self.human.passed) else self.passed

    @property
    def may_be_labelled(self) -> bool:
        return any(map(label_text, (*self.possible_labels.values(), self.verdict)))

    def labels_as_written(self) -> str:
        """The labels in a canonical form, which depends on neither the rubric nor the file's layout."""
        labels = {name: text for name, label in self.possible_labels.items() if (text := label_text(label))}
        others = map(label_text, (self.verdict, self.label_source, self.split))
        return msgspec.json.encode((labels, *others), order="sorted").decode().casefold()


class LabelsOnlyCase(WrittenCase, frozen=True, kw_only=True):
    """Labels for a case that was judged before, so it may leave out its inputs."""

    inputs: Any = msgspec.field(default_factory=list)


def normalize_name(name: str) -> str:
    """A key or a column's name without letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name.casefold())


def list_names(names: Iterable[str]) -> str:
    first = [name[:100] for name in itertools.islice(names, MAX_LISTED + 1)]
    return ", ".join(first[:MAX_LISTED]) + ", ..." * (len(first) > MAX_LISTED)


def label_text(label: WrittenLabel) -> str:
    match label:
        case None:
            return ""
        case bool():
            return str(label).lower()
        case float():
            return show_number(label)
    return str(label)


def without_absent_keys(record: dict[str, Any]) -> dict[str, Any]:
    """A format that stores columns gives each of a case's inputs the keys of all the others, as nulls."""
    if isinstance(inputs := record.get("inputs"), list):
        record["inputs"] = [
            {key: value for key, value in each.items() if value is not None} if isinstance(each, dict) else each
            for each in inputs
        ]
    return record


def _to_input_mapping(item: object, field_keys: Collection[str] | None) -> object:
    if not isinstance(item, dict):
        return {"type": "text", "text": item} if isinstance(item, str) else item
    if (field_keys is None or field_keys) and is_field_mapping(item, field_keys or ()):
        return {"type": "json", "data": item}
    return with_added_type(item)
