"""Opens a study's table with the readers of cases, and finds its columns by the names that tools give them."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple, NoReturn, TypeVar

from verdict_client.batches.matching import Target, guess_columns
from verdict_client.files import display_path
from verdict_client.studies.dates import DateOrder
from verdict_client.workspace.cases.cells import Table
from verdict_client.workspace.cases.reading import CasesFile
from verdict_client.workspace.cases.table_cases import Columns, Matching
from verdict_client.workspace.cases.written import list_names, normalize_name
from verdict_shared.documents.problems import ProblemReport, suggest
from verdict_shared.errors import InvalidInput, TooLarge
from verdict_shared.formatting import excerpt

MAX_ROWS = 2_000

T = TypeVar("T")

# What tools write where they have no value.
_NO_VALUE = frozenset(["-", "--", "\u2013", "\u2014", "n/a", "#n/a", "na", "nan", "null", "none", "unknown", "no data"])
_REMARK = re.compile(r"\s*[(\[][^()\[\]]*[)\]]$|[:*?]$")


def today() -> date:
    return datetime.now(UTC).astimezone().date()


@dataclass(frozen=True)
class TableSource:
    """A file, and how to read it. `known_as` names it in messages.

    `named` has the headers that the user gave for some targets, and the others are guessed. With `matched`, a person
    has chosen every column by its position. `as_of` is the day that the table describes, and defaults to today.
    """

    path: Path
    columns: Columns = field(default_factory=Columns)
    known_as: str | None = None
    named: Mapping[str, str] = field(default_factory=dict)
    matched: Mapping[str, int] | None = None
    date_order: DateOrder | None = None
    as_of: date = field(default_factory=today)

    @property
    def name(self) -> str:
        return self.known_as or display_path(self.path)


class TableRow(NamedTuple):
    """The filled `cells`, by target."""

    line: int
    cells: dict[str, str]

    def value(self, key: str) -> str | None:
        """For a number or a date, where a dash or "n/a" stands for none."""
        text = self.cells.get(key)
        return None if text is None or text.casefold() in _NO_VALUE else text


class StudyTable:
    """`headers` has the name of each target's column. A problem is collected, and raised when the table is closed."""

    def __init__(self, table: Table, positions: Mapping[str, int], report: ProblemReport, warnings: list[str]) -> None:
        self.headers = {key: table.names[at] for key, at in positions.items()}
        self.warnings = warnings
        self.name = report.file
        self._table = table
        self._positions = positions
        self._report = report

    def rows(self) -> Iterator[TableRow]:
        """Without empty rows, and without the header where two exports were joined."""
        table, read = self._table, set(self._positions.values())
        header = {at: name for at, name in enumerate(table.names) if name}
        width = max(header, default=0) + 1
        for line, cells, faults in table.rows:
            if faulty := [at for at in faults if at in read and cells.get(at, "").casefold() not in _NO_VALUE]:
                self._report.add((table.names[faulty[0]],), faults[faulty[0]], line=line)
            elif table.separator and cells and max(cells) >= width:
                remedy = f"put a text or a number that holds {table.separator!r} in quotes"
                self._report.add((), f"has more cells than the header's {width}; {remedy}", line=line)
            elif cells and cells != header:
                kept = {key: cells[at] for key, at in self._positions.items() if at in cells and at not in faults}
                yield TableRow(line, {key: text.replace("\r\n", "\n") for key, text in kept.items()})

    def read(self, row: TableRow, key: str, reader: Callable[[str], T]) -> T | None:
        """None if the cell has no value, or one that is now reported."""
        if (text := row.value(key)) is None:
            return None
        try:
            return reader(text)
        except ValueError as error:
            self.refuse(row, key, f"{excerpt(text)!r} {error}")
            return None

    def refuse(self, row: TableRow, key: str | None, message: str) -> None:
        self._report.add_repeatable((self.headers[key],) if key else (), message, line=row.line)

    def stop(self, message: str) -> NoReturn:
        self._report.stop(message, line=self._table.line)

    def refuse_size(self, limit: int, things: str) -> NoReturn:
        raise TooLarge(f"{self.name} has more than {limit:,} {things}, which is the limit of a study. Split it.")


def header_names(targets: Sequence[Target]) -> list[str]:
    return [name for target in targets for name in target.names]


def guess_study_columns(names: Sequence[str], targets: Sequence[Target]) -> dict[str, int]:
    """A remark after a name is passed over, as in "Volume (US)"."""
    guessed = guess_columns(names, targets)
    plain = ["" if at in guessed.values() else _REMARK.sub("", name[:200]) for at, name in enumerate(names)]
    return guessed | guess_columns(plain, [target for target in targets if target.key not in guessed])


@contextmanager
def open_table(source: TableSource, targets: Sequence[Target], kind: str) -> Iterator[StudyTable]:
    """`kind` says what it should be, as in "table of ads"."""
    keys = [target.key for target in targets]
    if unknown := [key for key in source.named if key not in keys]:
        raise InvalidInput(f"A {kind} has no {unknown[0][:100]!r} for --column to name; {suggest(unknown[0], keys)}")
    known = [*header_names(targets), *source.named.values()]
    file = CasesFile(source.path, None, replace(source.columns, matching=Matching()), header_names=known)
    file.report = report = ProblemReport(kind, source.name)
    with file.table() as table:
        if not table.names:
            report.stop("is empty")
        positions = _find_columns(table, targets, source.named, report) if source.matched is None else source.matched
        if len(table.sheets) > 1 and not source.columns.sheet:
            file.warnings.append(
                f"{source.name}: only the sheet {table.sheet!r} is read, of {list_names(table.sheets)}"
            )
        yield StudyTable(table, positions, report, file.warnings)


def _find_columns(
    table: Table, targets: Sequence[Target], named: Mapping[str, str], report: ProblemReport
) -> dict[str, int]:
    names, found = list(map(normalize_name, table.names)), {}
    for key, name in named.items():
        if normalize_name(name) not in names:
            report.stop(f"no column is named {name!r}; {suggest(name, table.names)}", line=table.line)
        found[key] = names.index(normalize_name(name))
    free = ["" if at in found.values() else name for at, name in enumerate(table.names)]
    found |= guess_study_columns(free, [target for target in targets if target.key not in named])
    if twice := [at for at in found.values() if names.count(names[at]) > 1]:
        report.stop(f"two columns are named {table.names[twice[0]]!r}; rename or remove one", line=table.line)
    for target in targets:
        if target.required and target.key not in found:
            remedy = (
                f"name it with --column {target.key}=HEADER. The columns are: {list_names(filter(None, table.names))}"
            )
            report.stop(f"no column is known as the {target.label.lower()}; {remedy}", line=table.line)
    return {target.key: found[target.key] for target in targets if target.key in found}


def target(key: str, label: str, names: str, *, required: bool = False) -> Target:
    """`names` are the headers that it may have, with commas between them and the likeliest first."""
    return Target(key, label, required, tuple(names.split(", ")))


def folded(text: str | None) -> str:
    """Two texts that differ only in letter case, spacing or Unicode form are the same."""
    return " ".join(unicodedata.normalize("NFKC", text or "").casefold().split())
