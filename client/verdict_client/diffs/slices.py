"""A diff's finding for each slice of a column. Slices are there to be read, and decide no `--fail-on`."""

from collections import defaultdict
from collections.abc import Mapping

from msgspec.structs import asdict

from verdict_client.diffs.conclusion import conclude
from verdict_client.diffs.moves import CaseMoves, MoveCounter
from verdict_client.diffs.records import DiffSlice, Finding
from verdict_client.records import JudgedCase
from verdict_client.runs.slices import SliceValue, Slicing, slice_name


class DiffSliceCounter:
    def __init__(self, slicings: Mapping[str, Slicing]) -> None:
        self._slicings = slicings
        self._counters = {column: defaultdict[SliceValue, MoveCounter](MoveCounter) for column in slicings}

    def add(self, case: JudgedCase, moves: CaseMoves) -> None:
        for column, slicing in self._slicings.items():
            self._counters[column][slicing.value_of(case)].add(moves)

    def slices(self) -> dict[str, tuple[DiffSlice, ...]]:
        """By column, worst first. The slices of every column share one chance of a false finding."""
        moves = {counter: counter.moves() for counters in self._counters.values() for counter in counters.values()}
        comparisons = max(1, sum(each.can_show_anything for each in moves.values()))
        found = {
            column: [_slice(value, each, conclude(moves[each], comparisons)) for value, each in counters.items()]
            for column, counters in self._counters.items()
        }
        return {column: tuple(sorted(slices, key=_rank)) for column, slices in found.items()}


def _slice(value: SliceValue, counter: MoveCounter, finding: Finding) -> DiffSlice:
    return DiffSlice(
        **asdict(finding),
        value=value,
        cases=counter.cases,
        labelled=counter.labelled,
        regressions=counter.regressions,
    )


def _rank(found: DiffSlice) -> tuple[int, int, float, str]:
    rise = found.scores.head_mean - found.scores.base_mean if found.scores else 0
    order = ("worse", "better", "inconclusive").index(found.conclusion)
    return order, found.fixed_cases - found.regressed_cases, rise, slice_name(found.value)
