"""Counts how many labels agree, in such a way that repeating a case changes nothing.
- Cases with equal inputs count once.
- A label agrees only if it agrees in every such case. So conflicting labels never agree, whatever their order.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import Generic, Literal, NamedTuple, TypeVar

from verdict_client.runs.labels import Cell, LabelComparison
from verdict_shared.intervals import clustered_wilson

F = TypeVar("F", bound=Hashable)

_Result = Literal["disagreed", "undecided", "agreed"]
_WORST_FIRST: tuple[_Result, ...] = ("disagreed", "undecided", "agreed")


class FactsByInput(Generic[F]):
    """Records which facts are true of each distinct input, in any case that has it.

    `totals` counts the inputs that have each fact, and `repeats` the cases after each input's first.
    """

    def __init__(self) -> None:
        self.repeats = 0
        self.totals = Counter[F]()
        # There are few kinds of fact and many inputs, so an input has a bit for each kind.
        self._bits: dict[F, int] = {}
        # By the digest as a number, which takes half the memory of its hex digits.
        self._masks: dict[int, int] = {}

    def add(self, digest: str, facts: Iterable[F]) -> list[F]:
        """Returns the facts that are new for this input."""
        key = int(digest, 16)
        self.repeats += key in self._masks
        mask, new = self._masks.get(key, 0), []
        for fact in facts:
            if not mask & (bit := self._bits.setdefault(fact, 1 << len(self._bits))):
                mask |= bit
                new.append(fact)
        self._masks[key] = mask
        self.totals.update(new)
        return new

    def groups(self) -> Iterator[tuple[set[F], int]]:
        """Each set of facts, and how many inputs have just those."""
        for mask, count in Counter(self._masks.values()).items():
            yield {fact for fact, bit in self._bits.items() if mask & bit}, count


class LabelCounts(NamedTuple):
    """`interval` is the 95% interval of the share of decided labels that agree, or None if none is decided."""

    agreed: int
    disagreed: int
    undecided: int
    interval: tuple[float, float] | None

    @property
    def decided(self) -> int:
        return self.agreed + self.disagreed


class _Counted(NamedTuple):
    criterion: str | None
    result: _Result
    cell: Cell


class LabelCounter:
    """Counts a run's labels as agreed, disagreed or undecided, by criterion id. None stands for the verdict.

    Of the copies of an input, each criterion keeps the first with the worst result.
    """

    def __init__(self) -> None:
        self.repeats = 0
        # By the digest as a number. Equal values are one object, so that an input costs little more than its key.
        self._inputs: dict[int, tuple[_Counted, ...]] = {}
        self._shared_labels: dict[_Counted, _Counted] = {}
        self._shared_inputs: dict[tuple[_Counted, ...], tuple[_Counted, ...]] = {}
        self._groups: list[tuple[dict[str | None, _Result], int]] | None = None

    def add(self, digest: str, comparisons: Collection[LabelComparison]) -> list[LabelComparison]:
        """Returns the disagreements, except those that an earlier case with these inputs had."""
        self._groups = None
        key = int(digest, 16)
        self.repeats += key in self._inputs
        kept, disagreements = {each.criterion: each for each in self._inputs.get(key, ())}, []
        for each in comparisons:
            new, old = _Counted(each.criterion, _classify(each), each.cell), kept.get(each.criterion)
            if old is None or _WORST_FIRST.index(new.result) < _WORST_FIRST.index(old.result):
                kept[each.criterion] = self._shared_labels.setdefault(new, new)
                disagreements += [each] * (new.result == "disagreed")
        labels = tuple(kept.values())
        self._inputs[key] = self._shared_inputs.setdefault(labels, labels)
        return disagreements

    def cells(self) -> dict[str | None, Counter[Cell]]:
        """Each labelled criterion's confusion matrix."""
        found = defaultdict[str | None, Counter[Cell]](Counter)
        for each, inputs in Counter(itertools.chain.from_iterable(self._inputs.values())).items():
            found[each.criterion][each.cell] += inputs
        return dict(found)

    def count(self, *names: str | None, as_one: bool = False) -> LabelCounts:
        """Sums the named criteria. With `as_one`, an input's labels count as one, which agrees only if they all do."""
        found, decided_per_input = Counter[_Result](), Counter[int]()
        for by_name, inputs in self._grouped():
            results = [by_name[name] for name in names if name in by_name]
            if as_one and results:
                results = [min(results, key=_WORST_FIRST.index)]
            for result in results:
                found[result] += inputs
            decided_per_input[len(results) - results.count("undecided")] += inputs
        is_decided = found["agreed"] or found["disagreed"]
        interval = clustered_wilson(found["agreed"], decided_per_input) if is_decided else None
        return LabelCounts(found["agreed"], found["disagreed"], found["undecided"], interval)

    def _grouped(self) -> list[tuple[dict[str | None, _Result], int]]:
        if self._groups is None:
            results = Counter(tuple((each.criterion, each.result) for each in kept) for kept in self._inputs.values())
            self._groups = [(dict(pairs), inputs) for pairs, inputs in results.items()]
        return self._groups


def _classify(comparison: LabelComparison) -> _Result:
    return "undecided" if comparison.judged is None else "agreed" if comparison.agreed else "disagreed"
