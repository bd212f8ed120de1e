"""Reads a table's rows as cases, whatever the format of its file."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from verdict_client.workspace.cases.cells import Table
from verdict_client.workspace.cases.table_header import HeaderLine, TopLines
from verdict_client.workspace.cases.written import WrittenCase, WrittenLabel, list_names, normalize_name
from verdict_shared.documents.problems import ProblemReport, suggest
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.schema import Field, Rubric

_INPUT_COLUMNS = ("text", "input")
_CASE_COLUMNS = ("id", "name", "split", "labelSource", "passed")
# Where a case in Verdict's own form has its labels. A flat object may have them there too.
_LABEL_PREFIXES = ("expected.", "human.criteria.", "human.")


@dataclass(frozen=True)
class Matching:
    """Columns that a person chose, by their positions from 0. No other column is read, whatever its name.

    `inputs` are by field, and a rubric without fields has one whose key is empty. `labels` are by criterion, or for
    the outcome. `details` are for the case's `id`, `name`, `split`, `labelSource` and `passed`.
    """

    inputs: Mapping[str, int] = field(default_factory=dict)
    labels: Mapping[str, int] = field(default_factory=dict)
    details: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Columns:
    """The columns that the caller names: the input's, and a label's for each criterion.

    `fields` are read from the columns of their names, and default to the rubric's. `sheet` is for a workbook, and
    `encoding` for a text file. With a `matching`, the header may have any names, and `header_line` says where it is.
    """

    input: str | None = None
    expect: Mapping[str, str] = field(default_factory=dict)
    fields: tuple[Field, ...] = ()
    sheet: str | None = None
    encoding: str | None = None
    matching: Matching | None = None
    header_line: int | None = None


class WantedColumns:
    """The columns that a rubric and the caller's options ask a table for. Unless `input_needed`, an id will do.

    `header_names` are further names by which the header is known.
    """

    def __init__(
        self,
        rubric: Rubric | None,
        columns: Columns,
        *,
        input_needed: bool,
        also_used: Collection[str] = (),
        header_names: Collection[str] = (),
    ) -> None:
        self.rubric = rubric
        self.columns = columns
        self.input_needed = input_needed
        self.inputs = _input_columns(columns)
        self._input_names = [name for each in self.inputs.values() for name in each]
        self._input_names += [] if input_needed else ["id", "name"]
        self._input_names += header_names
        self._also_used = [normalize_name(name) + "." for name in also_used]

    def is_also_used(self, name: str) -> bool:
        """Whether the caller reads this column, or a value inside it."""
        return any(each.startswith(normalize_name(name) + ".") for each in self._also_used)

    @property
    def named(self) -> list[str]:
        """The columns that an option or a field names."""
        fields = (name for each in self.columns.fields for name in (each.key, each.label))
        return list(filter(None, (self.columns.input, *self.columns.expect.values(), *fields)))

    @property
    def missing(self) -> str:
        """The names of the input's column, and what to do if a table has none of them."""
        several = len(self.inputs) > 1
        remedy = "name a column for each field" if several else "name the one to judge with --input-column"
        remedy += ", or the rubric whose fields they are with --fields-of" * (not (self.rubric or self.columns.fields))
        return f"{' or '.join(map(repr, self.inputs if several else self._input_names))}; {remedy}"

    def top_lines(self, splits: Sequence[Mapping[str, list[str]]]) -> TopLines:
        criteria = [name for each in (self.rubric.criteria if self.rubric else ()) for name in (each.id, each.name)]
        return TopLines(splits, self._input_names, [*_CASE_COLUMNS, OUTCOME, *criteria, *self.columns.expect.values()])

    def find_header(self, lines: TopLines) -> HeaderLine | None:
        if self.columns.header_line:
            return lines.header_at(self.columns.header_line)
        return self.find_named_header(lines) or (lines.header_by_shape() if self.columns.matching else None)

    def find_named_header(self, lines: TopLines) -> HeaderLine | None:
        found = (
            line
            for line in self._candidates(lines)
            if (self.columns.input and not line.above) or not lines.is_data(line)
        )
        return next(found, None)

    def require_header(self, lines: TopLines, report: ProblemReport) -> HeaderLine:
        if header := self.find_header(lines):
            return header
        if self.columns.matching:
            report.stop("has no header here; choose the row that names the columns", line=self.columns.header_line)
        message = f"no column is named {self.missing} ({suggest(self._input_names[0], lines.likely_names())})"
        if candidates := self._candidates(lines):
            message += (
                f". Line {candidates[0].above + 1} looks like a row; if it is the header, remove what is above it"
            )
        return report.stop(message)

    def _candidates(self, lines: TopLines) -> list[HeaderLine]:
        # A title may well be one of several fields' names, but hardly two.
        return lines.header_candidates(min_inputs=max(1, min(2, sum(each.required for each in self.columns.fields))))


def read_table_cases(
    table: Table, wanted: WantedColumns, report: ProblemReport, warnings: list[str]
) -> Iterator[tuple[int, WrittenCase]]:
    """Each row that is well formed, with its line."""
    if not table.names:
        return
    header, columns = _Header(table, report), wanted.columns
    optional = {each.key for each in columns.fields if not each.required} if wanted.input_needed else wanted.inputs
    if chosen := columns.matching:
        texts, labels, fields = dict(chosen.inputs), dict(chosen.labels), dict(chosen.details)
        spare, expected = {at: normalize_name(name) for name, at in labels.items()}, dict[str, int]()
    else:
        texts = header.take_inputs(wanted.inputs, optional)
        labels = {name: header.require(column) for name, column in columns.expect.items()}
        fields = {name: index for name in _CASE_COLUMNS if (index := header.take(name)) is not None}
        if "passed" not in fields and (index := header.take_nested_label("passed")) is not None:
            fields["passed"] = index
        spare, expected = header.spare(), {f"={name}": index for name, index in labels.items()}
        labels |= header.take_criteria(wanted.rubric, skipping=columns.expect) if wanted.rubric else {}
        if unused := [name for name in header.unused() if not wanted.is_also_used(name)]:
            warnings.append(f"{report.file}: these columns are not used, and reach no judge: {list_names(unused)}")

    read = {*texts.values(), *labels.values(), *fields.values()}
    required = [index for key, index in texts.items() if key not in optional]
    for line, cells, faults in table.rows:
        if faulty := read.intersection(faults):
            report.add((table.names[min(faulty)],), faults[min(faulty)], line=line)
        elif not cells or header.is_repeated_by(cells):
            continue
        elif table.separator and max(cells) >= header.width:
            remedy = f"put text that holds {table.separator!r} in quotes"
            report.add((), f"has more cells than the header's {header.width}; {remedy}", line=line)
        elif empty := [index for index in required if index not in cells]:
            report.add((table.names[empty[0]],), "is empty; fill it in, or remove the row", line=line)
        else:
            inputs = _inputs(_filled_cells(cells, texts), columns)
            possible = {spare[at]: text for at, text in cells.items() if at in spare} | _filled_cells(cells, expected)
            yield line, _case(inputs, _filled_cells(cells, fields), _filled_cells(cells, labels), possible)


def _input_columns(columns: Columns) -> dict[str, tuple[str, ...]]:
    """By field, the names that its column may have, best first. Without fields, the one input's key is empty."""
    own = {each.key: (each.key, *filter(None, [each.label])) for each in columns.fields}
    if len(own) > 1:
        if columns.input:
            raise InvalidInput(f"--input-column names one input, and this rubric has the fields {', '.join(own)}.")
        return own
    key, names = next(iter(own.items()), ("", ()))
    return {key: (columns.input,) if columns.input else (*names, *_INPUT_COLUMNS)}


def _inputs(texts: dict[str, str], columns: Columns) -> list[object]:
    """A single field becomes plain text, so that a rubric without fields sees the same case."""
    return [texts] if texts and len(columns.fields) > 1 else [*texts.values()]


class _TableCase(WrittenCase, frozen=True, kw_only=True):
    """A table's row. Each `spare` column would be a label for a rubric with a criterion of that name."""

    spare: dict[str, WrittenLabel]

    @property
    def possible_labels(self) -> dict[str, WrittenLabel]:
        return self.spare


def _case(inputs: list[object], fields: dict[str, str], labels: dict[str, str], spare: dict[str, str]) -> WrittenCase:
    return _TableCase(
        spare=dict(spare),
        id=fields.get("id"),
        name=fields.get("name"),
        inputs=inputs,
        expected=dict(labels),
        passed=fields.get("passed"),
        label_source=fields.get("labelSource"),
        split=fields.get("split"),
    )


def _filled_cells(cells: Mapping[int, str], columns: Mapping[str, int]) -> dict[str, str]:
    return {name: cells[index] for name, index in columns.items() if index in cells}


class _Header:
    """Hands out each column once, so that an input is never also taken for a label by its name."""

    def __init__(self, table: Table, report: ProblemReport) -> None:
        self.names = table.names
        self._as_row = {index: name for index, name in enumerate(table.names) if name}
        self.width = max(self._as_row, default=0) + 1
        self._line = table.line
        self._label_prefixes = _LABEL_PREFIXES if table.is_nested else ()
        self._report = report
        self._free: dict[str, list[int]] = {}
        for index, name in self._as_row.items():
            self._free.setdefault(normalize_name(name), []).append(index)

    def take(self, *names: str) -> int | None:
        """The one free column with any of these names."""
        found = [index for name in names for index in self._free.pop(normalize_name(name), ())]
        if len(found) > 1:
            both = " and ".join(f"{self.names[index]!r} (column {index + 1})" for index in sorted(found)[:2])
            self._report.stop(f"{both} mean the same here; rename or remove one", line=self._line)
        return found[0] if found else None

    def take_nested_label(self, name: str) -> int | None:
        return self.take(*(prefix + name for prefix in self._label_prefixes))

    def require(self, name: str) -> int:
        """A column that must be there, and may serve twice."""
        if (index := self.take(name)) is not None:
            return index
        if normalize_name(name) not in (names := [normalize_name(each) for each in self.names]):
            self._report.stop(f"no column is named {name!r}; {suggest(name, self.names)}", line=self._line)
        return names.index(normalize_name(name))

    def take_inputs(self, wanted: Mapping[str, Sequence[str]], optional: Collection[str]) -> dict[str, int]:
        """A field's key comes before its other names, which may be those of another field's column."""
        found = {key: self.take(names[0]) if key else self.take(*names) for key, names in wanted.items()}
        for key, (first, *others) in wanted.items():
            for name in others if key else ():
                found[key] = self.take(name) if found[key] is None else found[key]
            if found[key] is None and key not in optional:
                found[key] = self.require(first)
        return {key: index for key, index in found.items() if index is not None}

    def take_criteria(self, rubric: Rubric, skipping: Mapping[str, str]) -> dict[str, int]:
        """By id where there is such a column, else by the criterion's name."""
        criteria = [criterion for criterion in rubric.criteria if criterion.id not in skipping]
        found = {criterion.id: self.take(criterion.id) for criterion in criteria}
        found |= {criterion.id: self.take(criterion.name) for criterion in criteria if found[criterion.id] is None}
        if rubric.outcomes and OUTCOME not in skipping:
            found[OUTCOME] = self.take(OUTCOME)
        found |= {name: self.take_nested_label(name) for name, index in found.items() if index is None}
        return {name: index for name, index in found.items() if index is not None}

    def spare(self) -> dict[int, str]:
        """The free columns, with the names of the criteria that each would be a label for."""
        columns = {name: indexes[0] for name, indexes in self._free.items()}
        for prefix, name in itertools.product(self._label_prefixes, list(columns)):
            if name in columns and name.startswith(prefix) and name.removeprefix(prefix) not in columns:
                columns[name.removeprefix(prefix)] = columns.pop(name)
        return {index: name for name, index in columns.items()}

    def unused(self) -> list[str]:
        return [self.names[index] for index in sorted(itertools.chain(*self._free.values()))]

    def is_repeated_by(self, cells: Mapping[int, str]) -> bool:
        """Whether a row repeats the header, as where two exports were joined."""
        return self.width > 1 and cells == self._as_row
