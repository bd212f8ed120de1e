"""A case as its file gives it, before its labels are held against a rubric."""

from typing import Any

import msgspec

from verdict_client.records import Input, Record
from verdict_client.records.inputs import with_added_type

Label = str | bool | int | float | None


class HumanLabels(Record, frozen=True, kw_only=True):
    passed: Label = None
    criteria: dict[str, Label] | None = None


class WrittenCase(Record, frozen=True, kw_only=True):
    """Other keys are ignored. `inputs` may also be one input by itself, and a string stands for a text input."""

    id: str | int | None = None
    name: str | int | None = None
    inputs: Any
    expected: dict[str, Label] | None = None
    human: HumanLabels | None = None
    label_source: str | None = None
    split: str | None = None
    origin: Any = None

    def input_records(self) -> tuple[Input, ...]:
        """Raises `msgspec.ValidationError`."""
        items = self.inputs if isinstance(self.inputs, list) else [self.inputs]
        return msgspec.convert([_spelled_out(item) for item in items], tuple[Input, ...])

    @property
    def hub(self) -> str | None:
        """`pull` writes the hub's URL as `origin`. Any other value is a note of the team's own, and is ignored."""
        is_url = isinstance(self.origin, str) and self.origin.lower().startswith(("http://", "https://"))
        return self.origin if is_url else None


def _spelled_out(item: object) -> object:
    if isinstance(item, str):
        return {"type": "text", "text": item}
    return with_added_type(item) if isinstance(item, dict) else item
