"""Two runs, case by case and a page at a time.

A comparison is worked out once. It then holds where each case is and what became of it, and none of its answers: a
page reads its own few cases again. So neither the memory held nor the cost of a page grows with the options.
"""

import functools
import math
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from verdict_client.analysis.diff.answers import Classifier, Judged
from verdict_client.analysis.diff.pairing import paired
from verdict_client.analysis.diff.records import CHANGES, NEAR_FLIP, CaseDiff
from verdict_client.operations.diff.compare import compare_runs
from verdict_client.operations.runs.results import plan_under, results_of, scored
from verdict_client.records import Run
from verdict_client.store import browsing
from verdict_client.store.database import Store
from verdict_client.store.runs import summary_of
from verdict_shared.errors import InvalidInput, NotFound

CLASSES = (*CHANGES, NEAR_FLIP)
CASES_PER_PAGE = 25
MAX_HELD = 8


class _Entry(NamedTuple):
    """A case's position in each run that has it."""

    base: int | None
    head: int | None


class Page(NamedTuple):
    """`number` is from 1 to `last`."""

    cases: list[CaseDiff]
    number: int
    last: int


class Comparison:
    """`diff` has no `cases`. A case is of every class that one of its answers has. `names` are the criteria's."""

    def __init__(self, store: Store, base: Run, head: Run) -> None:
        self.diff = msgspec.structs.replace(compare_runs(store, base, head), cases=())
        self._store = store
        self._base, self._head = base, head
        self._plans = {run.run_id: plan_under(store, run) for run in (base, head)}
        old, new = (self._plans[run.run_id].version.rubric for run in (base, head))
        self.names = {criterion.id: criterion.name for criterion in (*old.criteria, *new.criteria)}
        self._classifier = Classifier(old, new)
        self._entries: defaultdict[str | None, list[_Entry]] = defaultdict(list)
        for _, entry, classes in sorted(self._classified(), key=lambda each: each[0]):
            for name in (None, *classes):
                self._entries[name].append(entry)

    @property
    def counts(self) -> dict[str | None, int]:
        """Of all the cases under None, and then of each class that has any."""
        return {name: len(self._entries[name]) for name in (None, *CLASSES) if name in self._entries}

    def page(self, of_class: str | None, number: int) -> Page:
        """Regressions first, and then in the order of the file."""
        listed = self._of_class(of_class)
        last = max(1, math.ceil(len(listed) / CASES_PER_PAGE))
        if not 1 <= number <= last:
            raise NotFound(f"These cases end on page {last:,}.", code="page_not_found")
        entries = listed[(number - 1) * CASES_PER_PAGE : number * CASES_PER_PAGE]
        old = self._read(self._base, [entry.base for entry in entries])
        new = self._read(self._head, [entry.head for entry in entries])
        return Page(list(map(self._classifier.classify, old, new)), number, last)

    def _of_class(self, name: str | None) -> Sequence[_Entry]:
        if name is not None and name not in CLASSES:
            raise InvalidInput(f"{name[:40]!r} is no class. Use one of: {', '.join(CLASSES)}.")
        return self._entries.get(name, ())

    def _classified(self) -> Iterator[tuple[int, _Entry, set[str]]]:
        old: dict[str, int] = {}
        new: dict[str, int] = {}
        same_order = self._base.inputs_hash == self._head.inputs_hash
        for base, head in paired(self._noting(self._base, old), self._noting(self._head, new), same_order=same_order):
            case = self._classifier.classify(base, head)
            entry = _Entry(old[base[0].id] if base else None, new[head[0].id] if head else None)
            yield case.rank, entry, {name for answer in case.answers for name in (answer.change, answer.heading)}

    def _noting(self, run: Run, positions: dict[str, int]) -> Iterator[Judged]:
        for position, judged in enumerate(results_of(self._store, run)):
            positions[judged[0].id] = position
            yield judged

    def _read(self, run: Run, positions: list[int | None]) -> list[Judged | None]:
        cases = browsing.cases_at(self._store, run.run_id, [at for at in positions if at is not None])
        results = dict(zip(cases, scored(self._plans[run.run_id], cases.values()), strict=True))
        return [None if at is None else results[at] for at in positions]


class _Slot:
    """Those who want one comparison at once wait for the first, and hold up nobody who wants another."""

    def __init__(self, *key: str | datetime) -> None:
        self.lock = threading.Lock()
        self.comparison: Comparison | None = None


class Comparisons:
    """Holds those of one store that were opened last. Any thread may use it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._slot_for = functools.lru_cache(MAX_HELD)(_Slot)

    def between(self, base_id: str, head_id: str) -> Comparison:
        base, head = summary_of(self._store, base_id), summary_of(self._store, head_id)
        # A run whose errors are tried again keeps its id, and finishes anew.
        slot = self._slot_for(base.run_id, base.finished_at, head.run_id, head.finished_at)
        with slot.lock:
            slot.comparison = slot.comparison or Comparison(self._store, base, head)
            return slot.comparison
