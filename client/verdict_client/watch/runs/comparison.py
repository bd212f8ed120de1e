"""Compares two runs case by case, a page at a time.

A comparison is computed once, and keeps only each case's position and classes. A page scores its own few cases again,
so its cost does not grow with the runs.
"""

import functools
import math
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from verdict_client.diff.classify import CaseClassifier
from verdict_client.diff.compare import compare_runs
from verdict_client.diff.records import NEAR_FLIP, CaseDiff
from verdict_client.records import Run
from verdict_client.runs.labels import ScoredCase
from verdict_client.runs.results import plan_of_run, score_cases
from verdict_client.runs.storage import load_cases, load_summary
from verdict_client.store.database import Store
from verdict_client.watch import queries
from verdict_shared.errors import InvalidInput, NotFound
from verdict_shared.rubric.outcomes import OUTCOME

# A case belongs to the class of each of its changed answers. With none, it is unchanged.
CLASSES = ("regressed", "error", "asked_human", "changed", NEAR_FLIP, "fixed", "incomparable", "unchanged")
CASES_PER_PAGE = 25
MAX_CACHED = 8


class _CasePositions(NamedTuple):
    """A case's position in each run that has it."""

    base: int | None
    head: int | None


class CasePage(NamedTuple):
    """`number` is from 1 to `last`."""

    cases: list[CaseDiff]
    number: int
    last: int

    @property
    def before(self) -> int:
        """How many cases are on earlier pages."""
        return (self.number - 1) * CASES_PER_PAGE


class RunComparison:
    """`diff` is the summary, without its cases. `names` has each criterion's name by id."""

    def __init__(self, store: Store, base: Run, head: Run) -> None:
        self._store = store
        self._base, self._head = base, head
        self._plans = {run.run_id: plan_of_run(store, run) for run in (base, head)}
        old, new = (self._plans[run.run_id].version.rubric for run in (base, head))
        self.names = {OUTCOME: "Outcome"} | {each.id: each.name for each in (*old.criteria, *new.criteria)}
        self._classifier = CaseClassifier(old, new)
        diff = compare_runs(store, base, head)
        self.diff = msgspec.structs.replace(diff, cases=())
        self._entries: defaultdict[str | None, list[_CasePositions]] = defaultdict(list)
        for entry, classes in self._locate_cases(diff.cases):
            for name in (None, *classes):
                self._entries[name].append(entry)

    @property
    def counts(self) -> dict[str | None, int]:
        """The number of cases in each class that has any. The key None has the total."""
        return {name: len(self._entries[name]) for name in (None, *CLASSES) if name in self._entries}

    def page(self, case_class: str | None, number: int) -> CasePage:
        """Regressions first, and then in the order of the file."""
        if case_class not in (None, *CLASSES):
            raise InvalidInput(f"There is no such class of case. Use one of: {', '.join(CLASSES)}.")
        listed = self._entries.get(case_class, [])
        last = max(1, math.ceil(len(listed) / CASES_PER_PAGE))
        if not 1 <= number <= last:
            raise NotFound(f"These cases start on page 1 and end on page {last:,}.", code="page_not_found")
        entries = listed[(number - 1) * CASES_PER_PAGE : number * CASES_PER_PAGE]
        old = self._score_cases(self._base, [entry.base for entry in entries])
        new = self._score_cases(self._head, [entry.head for entry in entries])
        return CasePage(list(map(self._classifier.classify, old, new)), number, last)

    def _locate_cases(self, changed: Sequence[CaseDiff]) -> Iterator[tuple[_CasePositions, set[str]]]:
        """Every case's positions and classes, worst first. It scores nothing, since scoring is the slow part."""
        old = {inputs: (at, case) for at, (inputs, case) in enumerate(self._inputs_and_ids(self._base))}
        new = {
            case: _CasePositions(old.pop(inputs)[0] if inputs in old else None, at)
            for at, (inputs, case) in enumerate(self._inputs_and_ids(self._head))
        }
        gone = {case: _CasePositions(at, None) for at, case in old.values()}
        for case in changed:
            # An edited case is in the diff twice under one id, once for each side.
            is_gone = case.case in gone and all(answer.head is None for answer in case.answers)
            yield (gone if is_gone else new).pop(case.case), {name for each in case.answers for name in each.classes}
        yield from ((entry, {"unchanged"}) for entry in new.values())

    def _inputs_and_ids(self, run: Run) -> Iterator[tuple[tuple[str, int], str]]:
        """As in a diff, cases are paired by their inputs, and those with the same inputs in order."""
        seen = Counter[str]()
        for case in load_cases(self._store, run.run_id):
            seen[case.digest] += 1
            yield (case.digest, seen[case.digest]), case.id

    def _score_cases(self, run: Run, positions: list[int | None]) -> list[ScoredCase | None]:
        cases = queries.cases_at(self._store, run.run_id, [at for at in positions if at is not None])
        results = dict(zip(cases, score_cases(self._plans[run.run_id], cases.values()), strict=True))
        return [None if at is None else results[at] for at in positions]


class _CacheSlot:
    """Requests for the same comparison wait on its lock, without blocking requests for others."""

    def __init__(self, *key: str | datetime) -> None:
        self.lock = threading.Lock()
        self.comparison: RunComparison | None = None


class ComparisonCache:
    """The most recently opened comparisons of one store. It is thread-safe."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._slot_for = functools.lru_cache(MAX_CACHED)(_CacheSlot)

    def get(self, base_id: str, head_id: str) -> RunComparison:
        base, head = load_summary(self._store, base_id), load_summary(self._store, head_id)
        # A run whose errors are tried again keeps its id, and gets a new finishing time.
        slot = self._slot_for(base.run_id, base.finished_at, head.run_id, head.finished_at)
        with slot.lock:
            slot.comparison = slot.comparison or RunComparison(self._store, base, head)
            return slot.comparison
