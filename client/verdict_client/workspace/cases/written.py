"""A case as its file gives it, before its labels are held against a rubric."""

from typing import Any

import msgspec

from verdict_client.records import Input, Record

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

    def input_records(self) -> tuple[Input, ...]:
        """Raises `msgspec.ValidationError`."""
        items = self.inputs if isinstance(self.inputs, list) else [self.inputs]
        written = [{"type": "text", "text": item} if isinstance(item, str) else item for item in items]
        return msgspec.convert(written, tuple[Input, ...])
