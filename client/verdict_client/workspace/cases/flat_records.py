"""Reads other tools' JSON objects, and Parquet's rows, as a table. A nested value's column is its dotted path."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import IO, Any

import msgspec

from verdict_client.workspace.cases.cells import Row, Table, cell_text, value_fault
from verdict_client.workspace.cases.table_cases import WantedColumns
from verdict_client.workspace.cases.written import NumberedObject, normalize_name
from verdict_shared.documents.nodes import TOO_DEEP
from verdict_shared.documents.problems import ProblemReport, suggest

# Each column repeats its parents' names, so an object under a longer path stays one cell.
_MAX_PATH_CHARS = 200
_INDEX = re.compile(r"-?[0-9]{1,9}")


def read_flat_records(
    records: Iterable[NumberedObject], wanted: WantedColumns, spool: IO[bytes], report: ProblemReport
) -> Table:
    """The columns are the keys of all the records, so the rows wait in `spool` until the last has been seen.

    Only a path that is named in `wanted` can lead into a list, or have a whole list or object as its value.
    """
    paths, count = _Paths(wanted.named, allows_lists=bool(wanted.columns.matching)), 0
    columns: dict[str, int] = {}
    holds_columns = False
    for line, record in records:
        count += 1
        holds_columns = count == 1 and _holds_columns(record)
        cells, faults = dict[int, str](), dict[int, str]()
        try:
            for path, value in paths.values_in(record):
                index = columns.setdefault(path, len(columns))
                if fault := "is given twice; rename one" if index in cells else paths.fault(path, value):
                    faults[index] = fault
                if not isinstance(value, bytes) and (text := cell_text(value)):
                    cells[index] = text
        except RecursionError:
            report.add((), TOO_DEEP, line=line)
        else:
            spool.write(msgspec.json.encode(Row(line, cells, faults)) + b"\n")
    if holds_columns:
        report.stop(
            "is one object with a whole column under each key; write an object for each case, "
            'as pandas does with to_json(orient="records")'
        )
    if not (wanted.columns.matching or wanted.find_header(wanted.top_lines([{"": list(columns)}]))):
        message = f"no key is named {wanted.missing} ({suggest(wanted.columns.input or 'text', columns)})"
        report.stop(message + ". If this one object holds the cases, save their array by itself" * (count == 1))
    spool.seek(0)
    return Table(list(columns), map(msgspec.json.Decoder(Row).decode, spool), is_nested=True)


def _holds_columns(record: dict[str, Any]) -> bool:
    """Whether it is a table by column, as pandas saves one by default. As a row, a column would be judged as a text."""
    values = list(record.values())
    if all(isinstance(each, dict) and all(map(str.isdecimal, each)) for each in values):
        return any(values)
    are_lists = all(isinstance(each, list) for each in values)
    return are_lists and len(values) > 1 and len(set(map(len, values))) == 1 and len(values[0]) > 1


class _Paths:
    def __init__(self, named: Collection[str], *, allows_lists: bool) -> None:
        self._allows_lists = allows_lists
        self._named = set(map(normalize_name, named))
        # By the path of what may be a list, the positions that are named in it.
        self._positions: dict[str, dict[str, int]] = {}
        for steps in (name.split(".") for name in named):
            for depth, step in enumerate(steps):
                if _INDEX.fullmatch(step):
                    self._positions.setdefault(normalize_name(".".join(steps[:depth])), {})[step] = int(step)

    def values_in(self, record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
        for key, value in record.items():
            path = f"{prefix}{key}"
            if inner := self._entries(path, value):
                yield from self.values_in(inner, f"{path}.")
            else:
                yield path, value

    def fault(self, path: str, value: object) -> str | None:
        if isinstance(value, bytes):
            return "is binary data, not text"
        if isinstance(value, list | dict) and not (self._allows_lists or normalize_name(path) in self._named):
            return f"is not one value; name one inside it with --input-column or --expect, such as {path}.0"
        return value_fault(value)

    def _entries(self, path: str, value: object) -> dict[str, Any] | None:
        """What is inside a value, unless that stays one cell."""
        if not isinstance(value, list | dict) or len(path) > _MAX_PATH_CHARS or normalize_name(path) in self._named:
            return None
        if isinstance(value, dict):
            return value
        positions = self._positions.get(normalize_name(path), {})
        return {step: value[at] for step, at in positions.items() if -len(value) <= at < len(value)}
