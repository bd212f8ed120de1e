"""Compares two runs case by case, a page at a time.

A comparison is computed once, and keeps only each case's position and classes. A page scores its own few cases again,
so its cost does not grow with the runs.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Self, get_args

import msgspec

from verdict_client.diffs.classify import CaseClassifier
from verdict_client.diffs.compare import CasePair, compare_runs
from verdict_client.diffs.examples import without_examples
from verdict_client.diffs.records import AnswerDiff, CaseDiff
from verdict_client.records import CaseText, Run
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.labels import ScoredCase
from verdict_client.runs.results import plan_of_run, score_cases
from verdict_client.runs.storage import load_cases
from verdict_client.store.database import Store
from verdict_client.watch import queries
from verdict_client.watch.runs.answers import VERDICT, Reason, in_order_to_pick, reasons_for
from verdict_client.watch.runs.paging import Page, page_of
from verdict_client.watch.runs.search import CaseSearch
from verdict_shared.errors import NotFound
from verdict_shared.rubric.outcomes import OUTCOME

# A case is in the class of each of its answers. Any answer that differs is `changed`, whatever else it is.
CaseClass = Literal[
    "regressed", "error", "asked_human", "fixed", "kept_miss", "changed", "near_flip", "incomparable", "unchanged"
]


class ComparisonFilter(NamedTuple):
    """As the address has it, where None means any."""

    show: CaseClass | None
    question: str | None
    label: str | None
    q: str | None

    def fits(self, answer: "_AnswerKind") -> bool:
        return self.question in (None, answer.question) and self.label in (None, answer.label)


class _AnswerKind(NamedTuple):
    """All that a filter reads of an answer. Cases that are alike share theirs."""

    question: str
    label: str | None
    classes: frozenset[str]

    @classmethod
    def of(cls, answer: AnswerDiff) -> Self:
        classes = {*answer.classes, answer.change} - {"kept_match", "same"}
        if answer.change in ("regressed", "fixed", "kept_miss") and answer.base and answer.head:
            classes |= {"changed"} if answer.base.answer != answer.head.answer else set()
        return cls(answer.criterion or VERDICT, answer.label, frozenset(classes))


_CaseKind = tuple[_AnswerKind, ...]


class _Entry(NamedTuple):
    """A case's position in each run that has it."""

    base: int | None
    head: int | None
    rank: int
    name: tuple[str, str]
    kind: _CaseKind

    def id_and_text(self, files: Sequence[CaseTexts]) -> tuple[str, CaseText | None]:
        """From the head's file, or else the base's."""
        judged_from = (each for each, at in zip(files, (self.head, self.base), strict=True) if at is not None)
        return self.name[0], next((text for each in judged_from if (text := each.find(*self.name))), None)


class ComparedAnswer(NamedTuple):
    """`reasons` are the base's and the head's."""

    diff: AnswerDiff
    reasons: tuple[list[Reason], list[Reason]]
    is_leading: bool


class ComparedCase(NamedTuple):
    """`numbers` count the base's and the head's cases from 1."""

    id: str
    numbers: tuple[int | None, int | None]
    text: CaseText | None
    answers: list[ComparedAnswer]


class ComparedCases(NamedTuple):
    """`counts` has the size of each class that has a case, and under None the total."""

    page: Page[_Entry]
    cases: list[ComparedCase]
    counts: dict[CaseClass | None, int]


class RunComparison:
    """`diff` is the summary, without its cases. `names` has each question's name by id."""

    def __init__(self, store: Store, base: Run, head: Run, on_case: Callable[[], None]) -> None:
        self._store = store
        self._base, self._head = base, head
        self._plans = {run.run_id: plan_of_run(store, run) for run in (base, head)}
        old, new = (self._plans[run.run_id].version.rubric for run in (base, head))
        self._classifier = CaseClassifier(old, new)
        in_base = {(case.id, case.digest): at for at, case in enumerate(load_cases(store, base.run_id))}
        in_head, entries, shared = itertools.count(), list[_Entry](), dict[_CaseKind, _CaseKind]()

        def add(pair: CasePair, case: CaseDiff) -> None:
            before, after = (side and (side[0].id, side[0].digest) for side in pair)
            kind = tuple(map(_AnswerKind.of, case.answers))
            positions = in_base[before] if before else None, next(in_head) if after else None
            name = next(each for each in (after, before) if each)
            entries.append(_Entry(*positions, case.rank, name, shared.setdefault(kind, kind)))
            on_case()

        self.diff = msgspec.structs.replace(compare_runs(store, base, head, on_case=add), cases=())
        self._entries = sorted(entries, key=lambda entry: entry.rank)
        self._kinds = list(shared)
        self._search = CaseSearch()
        names = {OUTCOME: "Outcome", VERDICT: "Verdict"} | {each.id: each.name for each in old.criteria + new.criteria}
        self.names = {each.question: names[each.question] for kind in self._kinds for each in kind}

    def labels(self, wanted: ComparisonFilter) -> list[tuple[str, str]]:
        """What to offer as a label, each as its own value."""
        asked = (each for kind in self._kinds for each in kind if wanted.question in (None, each.question))
        names = dict.fromkeys([*(each.label for each in asked), wanted.label])
        return in_order_to_pick([(name, name) for name in names if name])

    def find(self, files: Sequence[CaseTexts], wanted: ComparisonFilter, number: int) -> ComparedCases:
        """Regressions first, and then in the order of the file. `files` are the head's and the base's."""
        if wanted.question and wanted.question not in self.names:
            raise NotFound(f"Neither run has a question {wanted.question[:100]!r}.", code="question_not_found")
        show, classes_of = wanted.show, {kind: _case_classes(kind, wanted) for kind in self._kinds}
        has_words = self._search.matcher(wanted.q or "", files, lambda at: self._entries[at].id_and_text(files))
        found: dict[CaseClass | None, list[_Entry]] = {name: [] for name in (None, *get_args(CaseClass))}
        for at, entry in enumerate(self._entries):
            if (classes := classes_of[entry.kind]) and has_words(at):
                for name in classes:
                    found[name].append(entry)
        page = page_of(found[show], number)
        old = self._score_cases(self._base, [entry.base for entry in page.items])
        new = self._score_cases(self._head, [entry.head for entry in page.items])
        cases = [
            self._compared(entry, pair, files, wanted)
            for entry, pair in zip(page.items, zip(old, new, strict=True), strict=True)
        ]
        counts = {name: len(entries) for name, entries in found.items() if entries or name in (None, show)}
        return ComparedCases(page, cases, counts)

    def _compared(
        self, entry: _Entry, pair: CasePair, files: Sequence[CaseTexts], wanted: ComparisonFilter
    ) -> ComparedCase:
        if pair[0] and pair[1]:
            pair = without_examples(pair[0], pair[1])
        answers = sorted(self._classifier.classify(*pair).answers, key=lambda each: each.rank)
        asked = [(each, kind.classes) for each in answers if wanted.fits(kind := _AnswerKind.of(each))]
        in_class = [each for each, classes in asked if wanted.show and wanted.show in classes]
        leading = in_class or [each for each, classes in asked if classes] or [each for each, _ in asked]

        def compared(answer: AnswerDiff) -> ComparedAnswer:
            before, after = (reasons_for(side[1], answer.criterion) if side else [] for side in pair)
            return ComparedAnswer(answer, (before, after), answer in leading)

        case_id, text = entry.id_and_text(files)
        base, head = (None if at is None else at + 1 for at in (entry.base, entry.head))
        return ComparedCase(case_id, (base, head), text, list(map(compared, answers)))

    def _score_cases(self, run: Run, positions: list[int | None]) -> list[ScoredCase | None]:
        cases = queries.cases_at(self._store, run.run_id, [at for at in positions if at is not None])
        results = dict(zip(cases, score_cases(self._plans[run.run_id], cases.values()), strict=True))
        return [None if at is None else results[at] for at in positions]


def _case_classes(kind: _CaseKind, wanted: ComparisonFilter) -> list[CaseClass | None]:
    """With None, for all cases. It is empty if no answer fits the filter."""
    if not (asked := [each.classes for each in kind if wanted.fits(each)]):
        return []
    found = set[str]().union(*asked)
    if found <= {"kept_miss"}:
        found.add("unchanged")
    return [None, *(name for name in get_args(CaseClass) if name in found)]
