"""Reads a cases file one case at a time."""

import itertools
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import Any, Literal, NamedTuple, TextIO, cast

import msgspec
from blake3 import blake3

from verdict_client.extras import require_extra
from verdict_client.files import display_path
from verdict_client.records import Case, Input
from verdict_client.workspace.cases.cells import Row, Table, cell_text
from verdict_client.workspace.cases.delimited import read_delimited
from verdict_client.workspace.cases.flat_records import read_flat_records
from verdict_client.workspace.cases.json_cases import CaseKeys, has_inputs, has_nested_labels
from verdict_client.workspace.cases.json_objects import read_json_objects
from verdict_client.workspace.cases.labels import LabelReader, label_readers
from verdict_client.workspace.cases.table_cases import Columns, WantedColumns, read_table_cases
from verdict_client.workspace.cases.written import (
    MAX_CHARS,
    LabelsOnlyCase,
    NumberedObject,
    WrittenCase,
    label_text,
    normalize_name,
)
from verdict_shared.decoding import DEFAULT_ENCODING, NotText, find_encoding, open_text
from verdict_shared.documents.nodes import TOO_DEEP
from verdict_shared.documents.problems import ProblemReport, suggest
from verdict_shared.errors import InvalidInput, LocalError, NotFound
from verdict_shared.rubric.schema import Rubric

_MAX_COLUMN_DEPTH = 8
_TSV_SUFFIXES = (".tsv", ".tab")
_TABLE_SUFFIXES = (".csv", *_TSV_SUFFIXES)
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_ZIP_START = b"PK\x03\x04"
_PARQUET_START = b"PAR1\x15"
_GZIP_START = b"\x1f\x8b"
_OLD_OFFICE_START = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_ENCODING_REMEDY = "name its encoding with --encoding, such as cp1252, or save it as UTF-8"
_CHOICE_REMEDY = "choose its encoding, or save it as UTF-8"
_INPUT_FORMS = '{"type": "text", "text": ...}, {"type": "json", "data": ...} or {"type": "file", "path": ...}'

# Gives cases that are in memory, as JSON objects.
ReadRecords = Callable[[], Iterable[dict[str, Any]]]
_Content = Table | Iterator[NumberedObject]


class Layout(NamedTuple):
    """What a case's `line` counts, and on which sheet of a workbook."""

    unit: Literal["line", "row"] = "line"
    sheet: str | None = None


class CasesFile:
    """Once `cases` is exhausted, `report` has every problem in the file, and the caller raises them.

    Without a `rubric`, criteria's labels are not read. If `lenient`, labels that the rubric cannot read are skipped.
    Unless `inputs_needed`, a case with an id may omit its inputs. `may_be_labelled` says whether any case has a value
    that some rubric could read as a label. With `keep_columns`, each case has all the cells of its row.
    No warning calls a column unused if it is `also_used`. With `records`, those are read in place of the file.
    `header_names` help to find the header of a table whose columns are matched by a person.
    """

    def __init__(
        self,
        path: Path,
        rubric: Rubric | None,
        columns: Columns,
        *,
        lenient: bool = False,
        inputs_needed: bool = True,
        keep_columns: bool = False,
        also_used: Collection[str] = (),
        records: ReadRecords | None = None,
        header_names: Collection[str] = (),
    ) -> None:
        known = list(label_readers(rubric) if rubric and not lenient else columns.expect)
        for name in columns.expect:
            if name not in known:
                raise InvalidInput(f"--expect names {name!r}, which is no criterion's id; {suggest(name, known)}")
        try:
            self._encoding = find_encoding(columns.encoding or DEFAULT_ENCODING).name
        except LookupError:
            raise InvalidInput(f"--encoding takes a name such as cp1252, and not {columns.encoding!r}.") from None
        self.report = ProblemReport("cases file", display_path(path))
        self.warnings: list[str] = []
        self.may_be_labelled = False
        self.is_own_form = False
        self.layout = Layout()
        self._path = path
        self._records = records
        self._keep_columns = keep_columns
        # The readers take one row at a time, so these are the cells of the case that they gave last.
        self._cells: dict[str, str] = {}
        self._has_cases = False
        self._rubric = rubric
        self._columns = replace(columns, fields=columns.fields or (rubric.fields if rubric else ()))
        self._wanted = WantedColumns(
            rubric, self._columns, input_needed=inputs_needed, also_used=also_used, header_names=header_names
        )
        self._lenient = lenient
        self._inputs_needed = inputs_needed
        self._id_lines: dict[str, int] = {}
        self._default_ids: Counter[str] = Counter()

    def cases(self) -> Iterator[Case]:
        labels = LabelReader(self._rubric, self.report, self.warnings, lenient=self._lenient)
        field_keys = [field.key for field in self._columns.fields] or ([] if self._rubric else None)
        with ExitStack() as stack:
            for line, written in self._written_cases(stack):
                try:
                    inputs = written.input_records(field_keys)
                    case_id = self._case_id(written, inputs, line)
                except msgspec.ValidationError as error:
                    remedy = f"write each as {_INPUT_FORMS}, or name the key to judge with --input-column"
                    self.report.add(("inputs",), f"{error}; {remedy}", line=line)
                except RecursionError:
                    self.report.add(("inputs",), TOO_DEEP, line=line)
                else:
                    self.may_be_labelled = self.may_be_labelled or written.may_be_labelled
                    self._has_cases = True
                    yield Case(
                        id=case_id,
                        line=line,
                        inputs=inputs,
                        labels=labels.read(written, line),
                        labels_as_written=written.labels_as_written(),
                        names_source=bool((written.label_source or "").strip()),
                        origin=written.hub,
                        columns=self._cells,
                    )
        # These grow with the file, and would otherwise stay in memory while its cases are judged.
        self._id_lines.clear()
        self._default_ids.clear()

    @contextmanager
    def table(self) -> Iterator[Table]:
        """The file's columns and rows, whatever its format. It sets `is_own_form` if they are whole cases already."""
        with self._content() as content, tempfile.TemporaryFile() as spool:
            if isinstance(content, Table):
                yield content
            else:
                sample = list(itertools.islice(content, 1))
                self.is_own_form = self._are_own_form([record for _, record in sample])
                yield read_flat_records(itertools.chain(sample, content), self._wanted, spool, self.report)
        self.report.raise_if_any()

    def _open(self) -> BufferedReader:
        try:
            return self._path.open("rb")
        except FileNotFoundError:
            raise NotFound(f"{self.report.file} does not exist.", code="file_not_found") from None
        except OSError as error:
            raise LocalError(f"Cannot read {self.report.file}: {error.strerror}.", code="unreadable_file") from None

    def _written_cases(self, stack: ExitStack) -> Iterator[tuple[int, WrittenCase]]:
        content = stack.enter_context(self._content())
        return self._table_cases(content) if isinstance(content, Table) else self._record_cases(content)

    @contextmanager
    def _content(self) -> Iterator[_Content]:
        if self._records is not None:
            self.layout = Layout("row")
            yield enumerate(self._records(), start=1)
            return
        with self._open() as file:
            try:
                yield self._file_content(file)
            except NotText as error:
                remedy = _CHOICE_REMEDY if self._columns.matching else _ENCODING_REMEDY
                self.report.stop(f"{error}; {remedy}", line=error.line)

    def _file_content(self, file: BufferedReader) -> _Content:
        """A binary format is known by how the file starts, whatever its name."""
        start = file.peek()
        if start.startswith(_OLD_OFFICE_START):
            self.report.stop("is an .xls workbook, or has a password; save it as .xlsx without one, or as CSV")
        if start.startswith(_GZIP_START):
            self.report.stop("is compressed with gzip; unpack it first")
        if start.startswith((_ZIP_START, _PARQUET_START)) and not file.seekable():
            self.report.stop("is a workbook or Parquet, which cannot be read from a pipe; give the file's path")
        if start.startswith(_ZIP_START):
            require_extra("xlsx", "Reading a workbook", "openpyxl", "defusedxml")
            from verdict_client.workspace.cases.workbooks import read_workbook

            table = read_workbook(file, self._wanted, self.report, self.warnings)
            self.layout = Layout("row", table.sheet)
            return table
        if self._columns.sheet:
            raise InvalidInput(f"--sheet is for an .xlsx workbook, and {self.report.file} is not one.")
        if start.startswith(_PARQUET_START):
            require_extra("parquet", "Reading Parquet", "pyarrow")
            from verdict_client.workspace.cases.parquet import read_parquet

            self.layout = Layout("row")
            return read_parquet(file, self.report)
        return self._text_content(file)

    def _text_content(self, binary: BufferedReader) -> _Content:
        file = open_text(binary, self._encoding)
        lines = _checked_lines(
            file, self.report, "choose that encoding" if self._columns.matching else "pass --encoding utf-16-le"
        )
        if self._is_table(file):
            is_tsv = self._path.suffix.lower() in _TSV_SUFFIXES
            return read_delimited(lines, self._wanted, self.report, self.warnings, is_tsv=is_tsv)
        file.reconfigure(newline="\n")  # JSON Lines end at LF only
        return read_json_objects(lines, self.report)

    def _is_table(self, file: TextIOWrapper) -> bool:
        """By the file's name, else by how it starts."""
        if (suffix := self._path.suffix.lower()) in _TABLE_SUFFIXES + _JSON_SUFFIXES:
            return suffix in _TABLE_SUFFIXES
        start = cast(BufferedReader, file.buffer).peek()
        return not start.lstrip().startswith((b"{", b"["))

    def _table_cases(self, table: Table) -> Iterator[tuple[int, WrittenCase]]:
        if self._keep_columns:
            table = table._replace(rows=self._noting_cells(table))
        return read_table_cases(table, self._wanted, self.report, self.warnings)

    def _noting_cells(self, table: Table) -> Iterator[Row]:
        # Of two columns with one name, the first is kept. The first case has every name, so that an empty column shows.
        columns = {name: index for index, name in reversed(list(enumerate(table.names))) if name}
        names = {index: name for name, index in columns.items()}
        empty = dict.fromkeys(filter(None, table.names), "")
        for row in table.rows:
            cells = {names[index]: text for index, text in row.cells.items() if index in names}
            self._cells = cells if self._has_cases else empty | cells
            yield row

    def _noting_keys(self, records: Iterator[NumberedObject]) -> Iterator[NumberedObject]:
        for line, record in records:
            self._cells = dict(_flattened(record))
            yield line, record

    def _record_cases(self, records: Iterator[NumberedObject]) -> Iterator[tuple[int, WrittenCase]]:
        # Labels for a run are held in memory anyway, and their first record may show nothing of their form.
        sample = list(itertools.islice(records, 1 if self._inputs_needed else None))
        records = itertools.chain(sample, records)
        if self._are_own_form([record for _, record in sample]):
            keys = CaseKeys(
                None if self._lenient else self._rubric, self.report, self.warnings, self._wanted.is_also_used
            )
            records = self._noting_keys(records) if self._keep_columns else records
            yield from keys.read(records, WrittenCase if self._inputs_needed else LabelsOnlyCase)
        elif sample:
            with tempfile.TemporaryFile() as spool:
                yield from self._table_cases(read_flat_records(records, self._wanted, spool, self.report))

    def _are_own_form(self, sample: list[dict[str, Any]]) -> bool:
        """Whether the records are cases with `inputs` and `expected`, rather than a table's rows."""
        if self._columns.input:
            return False
        if self._columns.matching:
            return any(map(_is_whole_case, sample))
        if not any(map(has_inputs, sample)):
            return not (self._inputs_needed or self._columns.expect) and any(map(has_nested_labels, sample))
        if self._columns.expect:
            raise InvalidInput(
                f"The cases in {self.report.file} have `inputs`, so their labels are read from `expected`. "
                "To read their keys as columns with --expect, give --input-column too."
            )
        return True

    def _case_id(self, case: WrittenCase, inputs: tuple[Input, ...], line: int) -> str:
        """The id, else the name, else a hash of the inputs. A repeated name or hash is numbered."""
        if case.id not in (None, ""):
            if first := self._id_lines.get(case_id := label_text(case.id)):
                self.report.add(("id",), f"{case_id[:100]!r} is also the id on line {first}; change one", line=line)
            self._id_lines.setdefault(case_id, line)
            return case_id
        if not (inputs or case.name or self._inputs_needed):
            self.report.add((), "has no id and no inputs, so nothing says which case it labels", line=line)
        name = label_text(case.name or blake3(msgspec.json.encode(inputs, order="sorted")).hexdigest(length=8))
        self._default_ids[name] += 1
        return name if self._default_ids[name] == 1 else f"{name}#{self._default_ids[name]}"


def _is_whole_case(record: dict[str, Any]) -> bool:
    """A mere text under `inputs` may be a column like any other."""
    inputs = [value for key, value in record.items() if normalize_name(key) == "inputs"]
    return any(isinstance(each, list | dict) or has_nested_labels(record) for each in inputs)


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """A case in Verdict's own form as a row, whose columns are dotted paths. A list of objects is left out."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.") if prefix.count(".") < _MAX_COLUMN_DEPTH else ()
        elif not isinstance(value, list) or (key != "inputs" and all(isinstance(each, str | int) for each in value)):
            yield f"{prefix}{key}", cell_text(value)


def _checked_lines(file: TextIO, report: ProblemReport, utf16_remedy: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_CHARS + 1), ""), start=1):
        if "\0" in line:
            report.stop(f"holds a NUL character; remove it, or if the file is UTF-16, {utf16_remedy}", line=number)
        if len(line) > MAX_CHARS:
            report.stop(f"longer than the limit of {MAX_CHARS:,} characters; put each case on a line", line=number)
        yield line
