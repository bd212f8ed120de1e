"""Reads the table in a CSV or TSV file, the way that spreadsheets and people save one.

A CSV has one rule for quotes. A TSV has two: spreadsheets quote cells as in a CSV, and most other programs write a
quote as any other character. The whole file is read under the one rule that fits it.
"""

import csv
import itertools
import re
import tempfile
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from verdict_client.workspace.cases.cells import Row, Table
from verdict_client.workspace.cases.table_cases import WantedColumns
from verdict_client.workspace.cases.table_header import MAX_TITLE_LINES
from verdict_client.workspace.cases.written import MAX_CHARS
from verdict_shared.documents.problems import ProblemReport

_SEPARATORS = ",;\t|"
_IN_MEMORY_BYTES = 1_000_000
_REMEDY = "if they are, give every row all of the columns, at least two; if not, save the file as CSV"
_CSV_REMEDY = (
    'if they are, put each cell that has a quote in quotes, and write the quote inside it as ""; if they are one text, '
    "give the cases as JSON Lines"
)


class _Row(NamedTuple):
    """A row, the `lines` that it was read from, and the `number` of the first of them."""

    number: int
    cells: list[str]
    lines: list[str]


class _BadQuotes(Exception):
    def __init__(self, number: int, cause: csv.Error) -> None:
        self.number = number
        self.message = f'a quoted cell does not end where it should ({cause}); write a quote inside one as ""'


def read_delimited(
    lines: Iterator[str], wanted: WantedColumns, report: ProblemReport, warnings: list[str], *, is_tsv: bool
) -> Table:
    """`is_tsv` settles the separator of a table with one column."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARS))  # the module has only a process-wide setting
    top = list(itertools.islice(lines, MAX_TITLE_LINES + 1))
    if not any(line.strip() for line in top):
        return Table([], iter(()))
    splits = [{each: _split_line(line, each) for each in "\t" * is_tsv + _SEPARATORS} for line in top]
    title_lines, separator = wanted.require_header(wanted.top_lines(splits), report)
    if any(line.strip() for line in top[:title_lines]) and not wanted.columns.header_line:
        warnings.append(f"{report.file}: line {title_lines + 1} is read as the header, and what is above it as a title")
    rows = _read_rows(itertools.chain(top[title_lines:], lines), separator, title_lines + 1, report, warnings)
    header, names = next(rows)
    filled = (Row(line, {at: cell for at, cell in enumerate(cells) if cell}, {}) for line, cells in rows)
    return Table(names, filled, header, separator)


def _split_line(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _read_rows(
    lines: Iterator[str], separator: str, first: int, report: ProblemReport, warnings: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """Each row, with its line. `lines` start with the header, whose number is `first`."""
    rows = (
        _tsv_rows(lines, first, report) if separator == "\t" else _csv_rows(lines, separator, first, report, warnings)
    )
    try:
        for row in rows:
            yield row.number, [cell.strip() for cell in row.cells]
    except _BadQuotes as error:
        report.stop(error.message, line=error.number)


def _quoted_rows(lines: Iterable[str], separator: str, number: int) -> Iterator[_Row]:
    consumed: list[str] = []

    def recording() -> Iterator[str]:
        for line in lines:
            consumed.append(line)
            yield line

    try:
        for cells in csv.reader(recording(), delimiter=separator, skipinitialspace=True, strict=True):
            yield _Row(number, cells, consumed)
            number, consumed = number + len(consumed), []
    except csv.Error as error:
        raise _BadQuotes(number, error) from None


def _csv_rows(
    lines: Iterable[str], separator: str, first: int, report: ProblemReport, warnings: list[str]
) -> Iterator[_Row]:
    width, is_spaced, has_warned = 0, False, False
    for row in _quoted_rows(lines, separator, first):
        if not width:
            width, is_spaced = len(row.cells), f"{separator} " in row.lines[0]
        if len(row.lines) > 1 and width > 1 and _are_whole_rows(row.lines, separator, width):
            message = f"{_describe_span(row)}, which look like rows of their own"
            if is_spaced or not _is_prose(row, separator):
                report.stop(f"{message}; {_CSV_REMEDY}", line=row.number)
            # With fewer columns, any prose that has a comma on each line would be warned of.
            if width > 2 and not has_warned:
                has_warned = True
                warnings.append(f"{report.file}:{row.number}: {message}")
        yield row


def _is_prose(row: _Row, separator: str) -> bool:
    """Whether each separator in its cells of several lines is punctuation: before a space, or within 1,000."""
    separating = re.compile(rf"(?!(?<=\d),\d{{3}}\b){re.escape(separator)}\S")
    return not any(separating.search(cell) for cell in row.cells if "\n" in cell or "\r" in cell)


def _tsv_rows(lines: Iterable[str], first: int, report: ProblemReport) -> Iterator[_Row]:
    # Spooled, since the file is read twice and may be a pipe.
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, "w+", encoding="utf-8", newline="") as spool:
        for line in lines:
            spool.write(line)
        spool.seek(0)
        is_plain = _quotes_are_text(spool, first, report)
        spool.seek(0)
        yield from _plain_rows(spool, first, report) if is_plain else _quoted_rows(spool, "\t", first)


def _plain_rows(lines: Iterable[str], first: int, report: ProblemReport) -> Iterator[_Row]:
    width = 0
    for number, line in enumerate(lines, start=first):
        cells = line.split("\t")
        width = width or len(cells)
        if len(cells) < width and any(map(_is_half_quoted, cells)):
            message = "lacks cells, and may be part of a quoted one, but other lines use quotes as text"
            report.stop(f"{message}; put each case on one line with all of its columns, or save as CSV", line=number)
        yield _Row(number, cells, [line])


def _is_half_quoted(cell: str) -> bool:
    return cell.count('"') % 2 == 1 and '"' in (cell.strip()[0], cell.strip()[-1])


def _quotes_are_text(lines: Iterable[str], first: int, report: ProblemReport) -> bool:
    """Whether a TSV's quotes are text. One that has signs of both rules, or that reads well under both, is refused."""
    width, quoted_at = 0, None
    try:
        for row in _quoted_rows(lines, "\t", first):
            width = width or len(row.cells)
            if width > 1 and _hides_tabs(row) and _are_whole_rows(row.lines, "\t", width):
                if quoted_at is None:
                    return True
                _refuse_mixed(quoted_at, row.number, report)
            if len(row.lines) > 1 and (width == 1 or _ends_in_its_column(row)):
                report.stop(f"{_describe_span(row)}, which may be rows of their own; {_REMEDY}", line=row.number)
            if quoted_at is None and _is_surely_quoted(row, is_header=row.number == first):
                quoted_at = row.number
    except _BadQuotes as error:
        if quoted_at is not None:
            _refuse_mixed(quoted_at, error.number, report)
        return True
    return False


def _refuse_mixed(quoted_at: int, plain_at: int, report: ProblemReport) -> None:
    report.stop(
        f"a cell opens with a quote that does not enclose it, but line {quoted_at} quotes its cells; put this one in "
        'quotes too, and write a quote inside it as ""',
        line=plain_at,
    )


def _describe_span(row: _Row) -> str:
    column = next(index for index, cell in enumerate(row.cells, start=1) if "\n" in cell or "\r" in cell)
    last = row.number + len(row.lines) - 1
    return f"the quote that opens column {column} makes one cell of lines {row.number} to {last}"


def _are_whole_rows(lines: Iterable[str], separator: str, width: int) -> bool:
    return all(line.count(separator) == width - 1 for line in lines if line.strip())


def _hides_tabs(row: _Row) -> bool:
    """Whether a quoted cell has a tab that could separate cells. One that indents a line, as in code, could not."""
    return any("\t" in line.lstrip() for cell in row.cells if "\t" in cell for line in cell.splitlines())


def _ends_in_its_column(row: _Row) -> bool:
    """Whether a multi-line cell ends in the column where it began, as a quotation over several short rows would."""
    for column, cell in enumerate(row.cells):
        if len(parts := cell.splitlines()) > 1 and _hides_tabs(row) and parts[-1].count("\t") == column:
            return not parts[-1].startswith("\t")
    return False


def _is_surely_quoted(row: _Row, *, is_header: bool) -> bool:
    """Whether the row must use CSV quoting. A whole cell in quotes is no proof, since a quotation looks the same."""
    if len(row.lines) > 1:
        return True
    written = row.lines[0].rstrip("\r\n").split("\t")
    opened = [cell for cell in written if cell.lstrip().startswith('"')]
    return len(written) > len(row.cells) or any(is_header or '""' in cell[1:-1] for cell in opened)
