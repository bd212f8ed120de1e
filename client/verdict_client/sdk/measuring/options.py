"""Checks the arguments of `run`, `check` and `diff`, as the command line's option types check its flags."""

import functools
import math
import numbers
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypedDict

from verdict_client.engine.cost.budget import Budget
from verdict_client.engine.cost.pricing import check_declared_prices
from verdict_client.runs.cases import CaseSource
from verdict_client.runs.parts import PartWanted
from verdict_client.runs.repeats import MAX_REPEATS
from verdict_client.runs.runner import MAX_CONCURRENCY, Runner
from verdict_client.sdk.options import Folder
from verdict_client.store.database import Store
from verdict_client.workspace.cases.python_values import pandas_index, read_python_cases
from verdict_client.workspace.cases.table_cases import Columns
from verdict_shared.errors import InvalidInput


class DataFrame(Protocol):
    """One of pandas or polars."""

    @property
    def columns(self) -> Any: ...


Cases = str | os.PathLike[str] | Iterable[Mapping[str, Any] | str] | DataFrame
Names = str | Sequence[str]


class CommonOptions(TypedDict, total=False):
    """For the overloads, which say that a dry run returns something else."""

    env: str | None
    expect: Mapping[str, str] | None
    input_column: str | None
    sheet: str | None
    encoding: str | None
    split: str | None
    limit: int | None
    sample: int | None
    seed: int | None
    by: Names
    repeat: int | None
    max_calls: int | None
    max_cost: float | None
    concurrency: int
    store: Folder | None


class RunOptions(CommonOptions, total=False):
    model: str | None
    rerun: bool


class CheckOptions(CommonOptions, total=False):
    model: str | None
    reuse: bool
    min_agreement: float | None
    min_coverage: float | None


class DiffOptions(CommonOptions, total=False):
    head_env: str | None
    labels: Cases | None
    rerun: bool
    fail_on: Names


@dataclass(frozen=True)
class GivenCases:
    """`index` has the caller's own label for each row, if the cases are in a pandas frame."""

    source: CaseSource
    index: Any = None


def read_columns(
    input_column: str | None, expect: Mapping[str, str] | None, sheet: str | None, encoding: str | None
) -> Columns:
    if not isinstance(expect, Mapping | None):
        raise InvalidInput('--expect takes a dict from criteria to columns, such as {"intent": "category"}.')
    # A frame's columns may be numbers.
    labels = {str(name): str(column) for name, column in (expect or {}).items()}
    return Columns(None if input_column is None else str(input_column), labels, sheet=sheet, encoding=encoding)


def read_part(limit: int | None, sample: int | None, seed: int | None) -> PartWanted:
    return PartWanted(whole("limit", limit, 1), whole("sample", sample, 1), whole("seed", seed, 0, 2**32))


def read_cases(
    cases: Cases,
    columns: Columns,
    split: str | None,
    part: PartWanted,
    by: Names,
    *,
    name: str = "cases",
    is_read_twice: bool = False,
) -> GivenCases:
    """An iterator is held in memory only if it `is_read_twice`."""
    split = None if split is None else str(split)
    source = functools.partial(CaseSource, columns=columns, split=split, part=part, by=read_names("by", by))
    if isinstance(cases, str | os.PathLike):
        return GivenCases(source(Path(cases)))
    if isinstance(cases, Mapping | bytes) or hasattr(cases, "read") or not isinstance(cases, Iterable):
        raise InvalidInput(
            f"{name}= takes a file's path, a list of dicts or a DataFrame, and not {type(cases).__name__}."
        )
    if columns.sheet or columns.encoding:
        raise InvalidInput(f"--sheet and --encoding are for a file, and these {name} are in memory.")
    rows = list(read_python_cases(cases)) if is_read_twice and isinstance(cases, Iterator) else cases
    in_memory = source(Path.cwd() / name, known_as=name, records=functools.partial(read_python_cases, rows))
    return GivenCases(in_memory, pandas_index(cases))


def make_runner(
    store: Store, concurrency: int, max_calls: int | None, max_cost: float | None, *, rerun: bool
) -> Runner:
    budget = Budget.of(whole("max_calls", max_calls, 0), number("max_cost", max_cost))
    check_declared_prices()
    return Runner(store, whole("concurrency", concurrency, 1, MAX_CONCURRENCY) or 1, rerun, budget=budget)


def read_repeat(repeat: int | None) -> int | None:
    return whole("repeat", repeat, 1, MAX_REPEATS)


def read_names(argument: str, names: Names) -> tuple[str, ...]:
    if not isinstance(names, Iterable):
        raise InvalidInput(f"{argument}= takes a name or a list of names, and not {names!r}.")
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def whole(argument: str, value: int | None, least: int, most: float = math.inf) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise InvalidInput(f"{argument}= takes a whole number {_bounds(least, most)}, and not {value!r}.")
    return int(value)


def number(argument: str, value: float | None, most: float = math.inf) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) <= most:
        raise InvalidInput(f"{argument}= takes a number {_bounds(0, most)}, and not {value!r}.")
    return float(value)


def _bounds(least: float, most: float) -> str:
    return f"from {least}" + f" to {most}" * (most < math.inf)
