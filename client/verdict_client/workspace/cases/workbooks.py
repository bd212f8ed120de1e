"""Reads the table in an Excel workbook. It needs the `xlsx` extra."""

import bisect
import itertools
import re
import sys
import warnings as python_warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import IO, Any

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
from openpyxl.xml.functions import iterparse

from verdict_client.workspace.cases.cells import Row, Table, cell_text
from verdict_client.workspace.cases.table_cases import WantedColumns
from verdict_client.workspace.cases.table_header import MAX_TITLE_LINES, TopLines
from verdict_client.workspace.cases.written import list_names
from verdict_shared.documents.problems import ProblemReport, suggest
from verdict_shared.errors import VerdictError

MAX_UNPACKED_BYTES = 200_000_000
MAX_CELLS = 20_000_000

_TOO_LARGE = "save the cases as CSV or JSON Lines, which have none"
_UNCALCULATED = "is a formula that was never calculated; open the workbook in a spreadsheet, recalculate and save it"
_MERGED = "is merged with the cell to its left; give it a value of its own"
_CONTROL_ESCAPE = re.compile(r"_x00(0[1-9A-F]|1[0-9A-F])_")  # a carriage return is stored as _x000D_
_FORMAT_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')
_NEEDS_CALCULATION = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")

_Sheet = Any  # openpyxl does not export the type of a read-only sheet


def read_workbook(file: IO[bytes], wanted: WantedColumns, report: ProblemReport, warnings: list[str]) -> Table:
    """The table on the sheet that is named, or else on the one visible sheet that has an input column."""
    sheet_name = wanted.columns.sheet
    with _reading(report):
        is_calculated = _check_archive(file, report)
        sheets: list[_Sheet] = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets
        reader = _SheetReader(report, is_calculated=is_calculated)
        sheet = _named_sheet(sheets, sheet_name, report) if sheet_name else _only_sheet(sheets, reader, wanted, report)
        rows = reader.whole(sheet)
    visible = tuple(each.title for each in sheets if each.sheet_state == "visible")
    if not (sheet_name or wanted.columns.matching) and len(visible) > 1:
        warnings.append(f"{report.file}: only the sheet {sheet.title!r} is read, since no other has an input column")
    if not rows:
        return Table([], iter(()), sheet=sheet.title, sheets=visible)
    header = wanted.require_header(_top_lines(rows, wanted), report).above + 1
    if rows[0].line < header and not wanted.columns.header_line:
        warnings.append(f"{report.file}: row {header} is read as the header, and what is above it as a title")
    names = _listed(next(row for row in rows if row.line == header))
    return Table(names, (row for row in rows if row.line > header), header, sheet=sheet.title, sheets=visible)


@contextmanager
def _reading(report: ProblemReport) -> Iterator[None]:
    try:
        # openpyxl warns of what it could not write back, such as a drop-down list.
        with python_warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    except VerdictError:
        raise
    except Exception as error:  # a damaged part raises whatever its parser meets
        report.stop(f"cannot be read as a workbook ({str(error)[:200]}); open it in a spreadsheet, and save it again")


def _check_archive(file: IO[bytes], report: ProblemReport) -> bool:
    """Returns whether a spreadsheet has calculated the formulas."""
    with zipfile.ZipFile(file) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            report.stop("is a ZIP archive, but no .xlsx workbook; unpack it, or save it as .xlsx or CSV")
        if any(size > MAX_UNPACKED_BYTES for size in itertools.accumulate(_unpacked_sizes(archive))):
            report.stop(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB; {_TOO_LARGE}")
        with archive.open("xl/workbook.xml") as part:
            return not _NEEDS_CALCULATION.search(part.read(MAX_UNPACKED_BYTES))


def _unpacked_sizes(archive: zipfile.ZipFile) -> Iterator[int]:
    """Measured a piece at a time, since openpyxl unpacks some parts whole, and a part may understate its size."""
    for part in archive.infolist():
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is compressed in a way that no spreadsheet uses")
        part.file_size = sys.maxsize  # or zipfile would stop at the stated size
        with archive.open(part) as content:
            while piece := content.read(1_000_000):
                yield len(piece)


def _named_sheet(sheets: list[_Sheet], name: str, report: ProblemReport) -> _Sheet:
    for fold in (str, lambda title: title.strip().casefold()):
        for sheet in sheets:
            if fold(sheet.title) == fold(name):
                return sheet
    return report.stop(f"has no sheet {name[:100]!r}; {suggest(name, [sheet.title for sheet in sheets])}")


def _only_sheet(sheets: list[_Sheet], reader: "_SheetReader", wanted: WantedColumns, report: ProblemReport) -> _Sheet:
    tops = {sheet: reader.top(sheet) for sheet in sheets if sheet.sheet_state == "visible"}
    found = [sheet for sheet, rows in tops.items() if wanted.find_named_header(_top_lines(rows, wanted))]
    if wanted.columns.matching:  # whoever matches the columns sees which sheet this is, and can choose another
        return (found or sorted(tops, key=lambda sheet: -len(tops[sheet])) or sheets)[0]
    if len(found) > 1:
        report.stop(f"several sheets have cases; choose one with --sheet: {list_names(each.title for each in found)}")
    if not found and len(sheets) > 1:
        titles = list_names(sheet.title + " (hidden)" * (sheet not in tops) for sheet in sheets)
        report.stop(f"no visible sheet has a column named {wanted.missing}. --sheet chooses among: {titles}")
    return (found or sheets)[0]


def _top_lines(rows: list[Row], wanted: WantedColumns) -> TopLines:
    by_line = {row.line: _listed(row) for row in rows[: MAX_TITLE_LINES + 1]}
    return wanted.top_lines([{"": by_line.get(line, [])} for line in range(1, MAX_TITLE_LINES + 2)])


def _listed(row: Row) -> list[str]:
    return [row.cells.get(column, "") for column in range(max(row.cells, default=-1) + 1)]


class _SheetReader:
    """Reads sheets within the limits. A few bytes can stand for a long shared text, or for many empty cells."""

    def __init__(self, report: ProblemReport, *, is_calculated: bool) -> None:
        self._report = report
        self._is_calculated = is_calculated
        self._cells_read = 0
        self._chars_read = 0

    def top(self, sheet: _Sheet) -> list[Row]:
        return [row for row in self._rows(sheet, MAX_TITLE_LINES + 1).values() if row.cells]

    def whole(self, sheet: _Sheet) -> list[Row]:
        """The rows that are not empty."""
        rows = self._rows(sheet, None)
        merged, uncalculated = self._merged_and_uncalculated(sheet)
        for line, column in uncalculated:
            rows.setdefault(line, Row(line, {}, {})).faults[column - 1] = _UNCALCULATED
        lines = sorted(rows)
        for cells in merged:
            self._spread(cells, rows, lines)
        return [rows[line] for line in lines]

    def _rows(self, sheet: _Sheet, last: int | None) -> dict[int, Row]:
        sheet.reset_dimensions()  # some programs state too small a size, and the rest would be dropped
        rows = {}
        for line, cells in enumerate(sheet.iter_rows(max_row=last), start=1):
            filled = {column: cell for column, cell in enumerate(cells) if cell.value is not None}
            texts = {column: text for column, cell in filled.items() if (text := _shown_text(cell))}
            self._count(len(cells) + 1, sum(map(len, texts.values())))
            if texts:
                errors = (column for column in texts if filled[column].data_type == "e")
                rows[line] = Row(line, texts, {at: f"shows the error {texts[at]}; correct it" for at in errors})
        return rows

    def _merged_and_uncalculated(self, sheet: _Sheet) -> tuple[list[str], list[tuple[int, int]]]:
        """openpyxl tells neither while it streams a sheet, and its other mode builds every cell of a merged range."""
        merged, uncalculated = [], []
        with sheet._get_source() as source:
            for _, element in iterparse(source):
                name = element.tag.rpartition("}")[2]
                if name == "mergeCell":
                    merged.append(element.get("ref"))
                elif name == "c" and len(element) and self._is_uncalculated(element):
                    uncalculated.append(coordinate_to_tuple(element.get("r")))
                elif name == "row":
                    element.clear()
        return merged, uncalculated

    def _is_uncalculated(self, cell: Any) -> bool:
        """A library that writes a formula stores no result, or 0 in its place. A result of "" has the type `str`."""
        parts = {child.tag.rpartition("}")[2]: child.text for child in cell}
        if "f" not in parts:
            return False
        if not parts.get("v"):
            return not (self._is_calculated and cell.get("t") == "str")
        return not self._is_calculated and parts["v"] == "0"

    def _spread(self, cells: str, rows: dict[int, Row], lines: list[int]) -> None:
        """A value that is merged downwards holds for each row. One merged sideways belongs to its first column."""
        left, top, right, bottom = (bound or 1 for bound in range_boundaries(cells))
        first, column = rows.get(top), left - 1
        if not (first and (text := first.cells.get(column))):
            return
        for line in lines[bisect.bisect_left(lines, top) : bisect.bisect_right(lines, bottom)]:
            self._count(right - column, len(text))
            rows[line].cells[column] = text
            rows[line].faults.update(dict.fromkeys(range(left, right), _MERGED))
            if column in first.faults:
                rows[line].faults[column] = first.faults[column]

    def _count(self, cells: int, chars: int) -> None:
        self._cells_read += cells
        self._chars_read += chars
        if self._cells_read > MAX_CELLS or self._chars_read > MAX_UNPACKED_BYTES:
            self._report.stop(
                f"is over the limit of {MAX_CELLS:,} cells or {MAX_UNPACKED_BYTES:,} characters; {_TOO_LARGE}"
            )


def _shown_text(cell: Any) -> str:
    """A number keeps its percent sign or its leading zeros, but is not rounded as its format would round it."""
    value = cell.value
    if isinstance(value, str):
        return _CONTROL_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), value).strip()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return cell_text(value)
    number = Decimal(f"{value:.15g}" if isinstance(value, float) else value)  # a spreadsheet shows 15 digits
    layout = cell.number_format[:255]
    if "%" in _FORMAT_LITERALS.sub("", layout):
        return f"{cell_text(number * 100)}%"
    return cell_text(number).zfill(0 if layout.strip("0") else len(layout))
