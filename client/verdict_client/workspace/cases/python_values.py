"""Reads Python's dicts and data frames as JSON objects would be. Neither pandas, polars nor numpy is imported."""

import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, cast
from uuid import UUID

from verdict_client.workspace.cases.cells import UnreadableValue, cell_text
from verdict_client.workspace.cases.written import normalize_name, without_absent_keys
from verdict_shared.errors import InvalidInput

_MAX_DEPTH = 200


def read_python_cases(cases: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """Each row as a JSON object. A missing value of any library is None, and a text by itself is a row's `text`."""
    for number, row in enumerate(_rows(cases), start=1):
        if not isinstance(row, Mapping | str) and _plain(row) is not None:
            raise InvalidInput(f"Case {number:,} must be a dict or a text, and not {type(row).__name__}.")
        given = row if isinstance(row, Mapping) else {"text": row}
        # pandas has arrays where it read Parquet.
        is_from_columns = _is(cases, "polars", "DataFrame") or _is(given.get("inputs"), "numpy", "ndarray")
        record = _plain_object(given, depth=0)
        yield without_absent_keys(record) if is_from_columns else record


def pandas_index(cases: object) -> Any:
    """The index of a pandas frame or series, else None."""
    return cases.index if _is(cases, "pandas", "DataFrame", "Series") else None  # type: ignore[attr-defined]


def _is(value: object, module: str, *classes: str) -> bool:
    """A library that is not loaded cannot have made the value."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name) for name in classes))


def _rows(cases: Any) -> Iterable[object]:
    if _is(cases, "pandas", "DataFrame"):
        # A named index is a column, as it is in a file that pandas saves.
        levels = [name for name in cases.index.names if name is not None and name not in cases.columns]
        # By `array`, since iterating a series would widen a 32-bit float.
        columns = [cases.index.get_level_values(name).array for name in levels]
        columns += [cases.iloc[:, at].array for at in range(cases.shape[1])]
        return _rows_of_columns([*levels, *cases.columns], columns)
    if _is(cases, "polars", "DataFrame"):
        polars = sys.modules["polars"]
        rows: Iterable[object] = cases.with_columns(
            polars.col(polars.Float32).cast(polars.String).cast(polars.Float64)
        ).iter_rows(named=True)
        return rows
    return cast(Iterable[object], cases)


def _rows_of_columns(labels: Sequence[object], columns: Sequence[Iterable[object]]) -> Iterator[dict[str, object]]:
    names = _distinct_names(labels)
    return (dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True))


def _distinct_names(keys: Iterable[object]) -> list[str]:
    """A column of several levels is named by its dotted path."""
    names = [".".join(filter(None, map(str, key))) if isinstance(key, tuple) else _key_text(key) for key in keys]
    if len(set(names)) < len(names):
        raise InvalidInput(f"Two columns or keys are named {Counter(names).most_common(1)[0][0][:100]!r}; rename one.")
    return names


def _key_text(key: object) -> str:
    return key if type(key) is str else cell_text(_plain(key))


def _plain_object(record: Mapping[Any, object], depth: int) -> dict[str, Any]:
    return {
        name: _plain(value, depth + 1, is_input=not depth and normalize_name(name) == "inputs")
        for name, value in zip(_distinct_names(record), record.values(), strict=True)
    }


def _plain(value: Any, depth: int = 0, *, is_input: bool = False) -> object:
    """As in `evaluate`, a path that `is_input` stands for its file."""
    if depth > _MAX_DEPTH:
        raise InvalidInput(f"A case holds itself, or is nested more than {_MAX_DEPTH} levels deep.")
    if isinstance(value, Mapping):
        return _plain_object(value, depth)
    if isinstance(value, list | tuple) or (_is(value, "numpy", "ndarray") and value.ndim):
        return [_plain(each, depth + 1, is_input=is_input) for each in value]
    if isinstance(value, PurePath):
        return {"type": "file", "path": str(value)} if is_input else str(value)
    return _plain_scalar(value.value if isinstance(value, Enum) else _without_library_type(value))


def _without_library_type(value: Any) -> object:
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    if _is(value, "numpy", "floating"):
        return float(str(value))  # by way of its text, or a 32-bit 0.1 would become 0.10000000149
    if _is(value, "numpy", "datetime64"):
        return value.astype("datetime64[us]").item()
    return value.item() if _is(value, "numpy", "generic", "ndarray") else value


def _plain_scalar(value: object) -> object:
    match value:
        case str():
            return _plain_text(value)
        case None | bool():
            return value
        case int():
            return int(value)
        case float() | Decimal() if math.isnan(value):
            return None
        case float():
            return float(value)
        case Decimal() | date() | time() | timedelta() | UUID():
            return cell_text(value)
    return UnreadableValue(f"a value of type {type(value).__name__}; give text, a number, a list or a dict")


def _plain_text(text: str) -> object:
    try:
        return text.encode().decode()
    except UnicodeEncodeError as error:
        return UnreadableValue(f"text with {text[error.start]!a}, which is half of a character; remove it")
