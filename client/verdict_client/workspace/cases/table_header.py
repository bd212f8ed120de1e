"""Finds the header row of a table among its first lines, below any title."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from verdict_client.workspace.cases.written import normalize_name

MAX_TITLE_LINES = 50


class HeaderLine(NamedTuple):
    """A line that may be the header. `above` is the number of lines before it."""

    above: int
    separator: str


class TopLines:
    """The first lines of a table, each split by every possible separator. An earlier separator wins a tie.

    `inputs` are the names that an input's column may have, and `others` those of any other column that is read.
    """

    def __init__(
        self, splits: Sequence[Mapping[str, list[str]]], inputs: Collection[str], others: Collection[str]
    ) -> None:
        self._inputs = set(map(normalize_name, inputs)) - {""}
        self._known = self._inputs | set(map(normalize_name, others)) - {""}
        self._splits = splits
        self._blank = [not all(map(any, each.values())) for each in splits]

    def header_candidates(self, min_inputs: int) -> list[HeaderLine]:
        """Lines that name an input. Best are those with `min_inputs` inputs, then with the most known columns."""
        found = []
        for index, splits in enumerate(self._splits):
            if separators := [separator for separator, cells in splits.items() if self._count(cells, self._inputs)]:
                found.append(HeaderLine(index, max(separators, key=lambda separator: len(splits[separator]))))
        return sorted(
            found,
            key=lambda line: (
                self._count(self._header_cells(line), self._inputs) < min_inputs,
                -self._count(self._header_cells(line), self._known),
            ),
        )

    def is_data(self, line: HeaderLine) -> bool:
        """Whether the line is a data row that happens to contain an input column's name, such as the word "text".

        A line scores a point for each further known column, and one for a blank line above it. It is data if a possible
        header above it has at least that many known columns.
        """
        cells = self._header_cells(line)
        header_score = self._count(cells, self._known) - 1 + self._is_set_apart(line.above)
        above = [each[line.separator] for each in self._splits[: line.above]]
        scores_above = [self._count(each, self._known) for each in above if _could_be_header(each, cells)]
        if scores_above and header_score <= max(scores_above):
            return True
        return bool(scores_above or not header_score) and self._recurs_below(line)

    def header_at(self, line: int) -> HeaderLine | None:
        """That line, counted from 1, unless it is blank."""
        if line > len(self._splits) or self._blank[line - 1]:
            return None
        splits = self._splits[line - 1]
        return HeaderLine(line - 1, max(splits, key=lambda separator: _count_filled(splits[separator])))

    def header_by_shape(self) -> HeaderLine | None:
        """For a table whose names are not known: the first line that is as wide as most of those below it."""
        lines = [line for number in range(1, len(self._splits) + 1) if (line := self.header_at(number))]
        for place, line in enumerate(lines):
            cells = self._header_cells(line)
            below = [self._splits[each.above][line.separator] for each in lines[place + 1 :]]
            if _count_filled(cells) < 2 or 2 * sum(_width(row) > _width(cells) for row in below) > len(below):
                continue
            if not place or 2 * sum(_count_filled(row) > 1 for row in below) > len(below):
                return line
            break  # one column, in which a text has a comma
        return next(iter(lines), None)

    def likely_names(self) -> list[str]:
        """The probable column names, to suggest in an error when no line names an input."""
        filled = [[cell for cell in max(each.values(), key=len) if cell] for each in self._splits]
        return next((cells for cells in filled if len(cells) > 1), next(filter(None, filled), []))

    def _header_cells(self, line: HeaderLine) -> list[str]:
        return self._splits[line.above][line.separator]

    def _count(self, cells: Sequence[str], names: set[str]) -> int:
        return len(names.intersection(map(normalize_name, cells)))

    def _is_set_apart(self, index: int) -> bool:
        """Whether a blank line is above this line, in a file that has none between its rows."""
        return index > 0 and self._blank[index - 1] and not any(self._blank[index + 1 : index + 2])

    def _recurs_below(self, line: HeaderLine) -> bool:
        """Whether the input column's supposed name is also one of its values, which a real name seldom is."""
        cells = self._header_cells(line)
        column = next(index for index, cell in enumerate(cells) if normalize_name(cell) in self._inputs)
        below = (each[line.separator] for each in self._splits[line.above + 1 :])
        return any(row != cells and row[column : column + 1] == [cells[column]] for row in below)


def _could_be_header(cells: Sequence[str], row: Sequence[str]) -> bool:
    """Whether `cells` could be the header of `row`. A title fills too few columns."""
    return len(cells) >= _width(row) and 2 * _count_filled(cells) > _width(row)


def _width(cells: Sequence[str]) -> int:
    return max((index for index, cell in enumerate(cells, start=1) if cell), default=0)


def _count_filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))
