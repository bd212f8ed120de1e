"""Reads a caller's `input` as Evally does: trimmed, and within limits that count only the judge's fields."""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from verdict_client.records import Inputs, JsonInput
from verdict_client.serve.evally.guards import Guard
from verdict_client.serve.evally.wire import Input
from verdict_shared.errors import InvalidInput, TooLarge
from verdict_shared.rubric.schema import Rubric

MAX_FIELD_CHARS = 20_000
MAX_TOTAL_CHARS = 48_000


def judge_inputs(rubric: Rubric, given: Input, guard: Guard | None = None) -> Inputs:
    keys = [field.key for field in rubric.fields]
    if isinstance(given, str) or not keys:
        return inputs_for_fields(keys, given)
    sent = within_limits(known_values([*keys, *(guard.fields if guard else ())], given))
    # No judge reads a key that its version lacks, but a rollout's candidate may have a field for it.
    others = {key: value for key, value in given.items() if key not in keys and _size(value) <= MAX_FIELD_CHARS}
    return JsonInput(others | (guard.inputs_for(rubric, sent) if guard else sent))


def inputs_for_fields(keys: Collection[str], given: Input) -> Inputs:
    """With no `keys`, an object is judged whole. An object is always data, so it can never name a file or a URL."""
    if isinstance(given, dict):
        return JsonInput(within_limits(known_values(keys, given)))
    if len(keys) > 1:
        raise InvalidInput(f"Send `input` as an object with the fields {', '.join(keys)}.", code="invalid_fields")
    within_limits({next(iter(keys), "input"): given.strip()})
    return given.strip()


def known_values(keys: Collection[str], given: Mapping[str, Any]) -> dict[str, Any]:
    known = ((key, value) for key, value in given.items() if key in keys or not keys)
    return {key: value.strip() if isinstance(value, str) else value for key, value in known if value is not None}


def within_limits(values: dict[str, Any]) -> dict[str, Any]:
    sizes = {key: _size(value) for key, value in values.items()}
    for key, size in sizes.items():
        if size > MAX_FIELD_CHARS:
            raise TooLarge(f"{key[:100]!r} has {size:,} characters, and the limit is {MAX_FIELD_CHARS:,}.")
    if (total := sum(sizes.values())) > MAX_TOTAL_CHARS:
        raise TooLarge(f"The fields have {total:,} characters together, and the limit is {MAX_TOTAL_CHARS:,}.")
    return values


def _size(value: Any) -> int:
    return len(value if isinstance(value, str) else msgspec.json.encode(value).decode())
