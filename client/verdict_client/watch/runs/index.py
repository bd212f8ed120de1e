"""Which of a run's cases have which label and answer, so that a filter scores nothing.

Only answers are stored, so one pass scores every case. It keeps a few small values for each, and no text.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self, get_args

from verdict_client.records import Run, outstanding_waits
from verdict_client.records.classification import Classification
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.classification import classify_labels
from verdict_client.runs.label_counts import LabelCounter
from verdict_client.runs.labels import first_error
from verdict_client.runs.results import load_scored_cases
from verdict_client.store.database import Store
from verdict_client.watch.runs.answers import (
    VERDICT,
    AnswerReader,
    AskedQuestion,
    CaseAnswer,
    criterion_result,
    in_order_to_pick,
)
from verdict_client.watch.runs.search import CaseSearch
from verdict_client.watch.views.run import RatedCase
from verdict_shared.caching import cached_property
from verdict_shared.errors import NotFound
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.schema import Rubric

Show = Literal["disagreed", "errors", "undecided", "waiting", "rated", "agreed", "example", "repeat", "all"]
Order = Literal["file", "surest", "least_sure"]

_WORST_FIRST = ("disagreed", "undecided", "agreed")


@dataclass(frozen=True)
class CaseFilter:
    """As the address has it, where empty means any. One answer must fit `question`, `label` and `answer` together."""

    show: Show | None = None
    question: str = ""
    label: str = ""
    answer: str = ""
    q: str = ""
    order: Order = "file"

    def query(self, **changes: object) -> dict[str, object]:
        """For a link. Defaults are left out."""
        values = vars(self) | changes
        return {name: value for name, value in values.items() if value and (name, value) != ("order", "file")}

    @property
    def narrows(self) -> bool:
        return bool(self.question or self.label or self.answer or self.q)

    def fits(self, answer: CaseAnswer) -> bool:
        return (
            self.question in ("", answer.question)
            and self.label in ("", answer.label)
            and self.answer in ("", answer.answer)
        )

    def lists(self, answer: CaseAnswer) -> bool:
        """Whether a case that is listed is listed for this answer."""
        is_about_labels = self.show in (*_WORST_FIRST, "example", "repeat")
        return self.fits(answer) and (answer.result == self.show or not is_about_labels)


class _CaseKind(NamedTuple):
    """All that a filter reads of a case. Cases that are alike share one, so a filter is tried once for each kind."""

    answers: tuple[CaseAnswer, ...]
    has_error: bool
    waits: bool


class FoundCases(NamedTuple):
    """`wanted` is the filter with its default filled in. `counts` has what each choice of `show` would list."""

    wanted: CaseFilter
    positions: list[int]
    counts: dict[Show, int]


class RunIndex:
    """`classifications` has the figures of each question with a decided label, by its id."""

    def __init__(self, rubric: Rubric) -> None:
        self.reader = AnswerReader(rubric)
        self.classifications: dict[str, Classification] = {}
        self._names: list[tuple[str, str]] = []
        self._kinds: dict[_CaseKind, int] = {}
        self._kind_list: list[_CaseKind] = []
        self._kind_at: list[int] = []
        self._confidences: list[tuple[float | None, ...]] = []
        self._search = CaseSearch()

    @classmethod
    def build(cls, store: Store, run: Run, rubric: Rubric, on_case: Callable[[], None]) -> Self:
        index, labels, copies = cls(rubric), LabelCounter(), dict[str, list[int]]()
        for position, (case, evaluation) in enumerate(load_scored_cases(store, run)):
            labels.add(case.digest, list(index.reader.levels.compare(case.labels, evaluation)))
            answers = tuple(index.reader.answers(case, evaluation))
            kind = _CaseKind(answers, bool(first_error(evaluation)), bool(outstanding_waits(evaluation)))
            results = (criterion_result(evaluation, each.question) for each in answers)
            index._names.append((case.id, case.digest))
            index._kind_at.append(index._number_of(kind))
            index._confidences.append(tuple(each.confidence if each else None for each in results))
            if run.repeats:
                copies.setdefault(case.digest, []).append(position)
            on_case()
        for positions in (each for each in copies.values() if len(each) > 1):
            index._count_once(positions)
        found = classify_labels(rubric, labels)
        by_question = {OUTCOME: found.outcomes, **found.criteria, VERDICT: found.verdicts}
        index.classifications = {name: each for name, each in by_question.items() if each}
        return index

    @cached_property
    def questions(self) -> dict[str, AskedQuestion]:
        """Those that some case has an answer to, or a label for."""
        used = {answer.question for kind in self._kind_list for answer in kind.answers}
        return {name: each for name, each in self.reader.questions.items() if name in used}

    @property
    def question_names(self) -> list[tuple[str, str]]:
        return [(each.id, each.name) for each in self.questions.values()]

    @cached_property
    def has_confidences(self) -> bool:
        return any(each is not None for confidences in self._confidences for each in confidences)

    def options(self, wanted: CaseFilter) -> list[tuple[str, str]]:
        """What to offer as a label or an answer, each as its own value."""
        asked = (each for each in self.questions.values() if wanted.question in ("", each.id))
        names = [*(name for each in asked for name in each.options), wanted.label, wanted.answer]
        return in_order_to_pick([(name, name) for name in dict.fromkeys(names) if name])

    def answers_at(self, position: int) -> tuple[CaseAnswer, ...]:
        return self._kind_list[self._kind_at[position]].answers

    def find(self, wanted: CaseFilter, rated: Mapping[int, RatedCase], texts: CaseTexts) -> FoundCases:
        if wanted.question and wanted.question not in self.questions:
            raise NotFound(f"This rubric has no question {wanted.question[:100]!r}.", code="question_not_found")
        shows_of_kind = [set(_shows(kind, wanted)) for kind in self._kind_list]
        has_words = self._search.matcher(
            wanted.q, [texts], lambda at: (self._names[at][0], texts.find(*self._names[at]))
        )
        found: dict[Show, list[int]] = {show: [] for show in get_args(Show)}
        for position, kind in enumerate(self._kind_at):
            if (shows := shows_of_kind[kind]) and has_words(position):
                if position in rated:
                    shows = (shows if outstanding_waits(rated[position].now) else shows - {"waiting"}) | {"rated"}
                for show in shows:
                    found[show].append(position)
        defaults: tuple[Show, ...] = ("disagreed", "errors", "undecided")
        show = wanted.show or next((each for each in defaults if found[each]), "all")
        wanted = replace(wanted, show=show)
        counts = {name: len(each) for name, each in found.items() if each or name in (show, "all")}
        return FoundCases(wanted, self.in_order(found[show], wanted), counts)

    def in_order(self, positions: list[int], wanted: CaseFilter) -> list[int]:
        """By the confidence of the first listed answer that has one. Cases with none come last."""
        if wanted.order == "file":
            return positions
        sign = -1 if wanted.order == "surest" else 1
        listed = [[at for at, each in enumerate(kind.answers) if wanted.lists(each)] for kind in self._kind_list]

        def key(position: int) -> float:
            confidences = (self._confidences[position][at] for at in listed[self._kind_at[position]])
            return next((sign * each for each in confidences if each is not None), 2)

        return sorted(positions, key=key)

    def _number_of(self, kind: _CaseKind) -> int:
        if kind not in self._kinds:
            self._kinds[kind] = len(self._kind_list)
            self._kind_list.append(kind)
        return self._kinds[kind]

    def _count_once(self, positions: list[int]) -> None:
        """Of cases with equal inputs, agreement counts the first with the worst result. Lists must add up to it."""
        labelled = [(at, each) for at in positions for each in self.answers_at(at) if each.result in _WORST_FIRST]
        counted: dict[str, int] = {}
        for position, answer in sorted(labelled, key=lambda each: _WORST_FIRST.index(each[1].result)):
            if counted.setdefault(answer.question, position) != position:
                kind = self._kind_list[self._kind_at[position]]
                answers = (each._replace(result="repeat") if each == answer else each for each in kind.answers)
                self._kind_at[position] = self._number_of(kind._replace(answers=tuple(answers)))


def _shows(kind: _CaseKind, wanted: CaseFilter) -> Iterator[Show]:
    if not (answers := list(filter(wanted.fits, kind.answers))):
        return
    yield "all"
    results = {each.result for each in answers}
    if results & {"disagreed", "undecided"}:  # a case agrees only if all its labels do
        results.discard("agreed")
    yield from (each for each in results if each != "unlabelled")
    if kind.has_error:
        yield "errors"
    if kind.waits:
        yield "waiting"
