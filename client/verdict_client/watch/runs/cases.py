"""The cases that a page shows, each scored again and with its text from the file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from verdict_client.judging.given_ratings import questions_by_name
from verdict_client.records import (
    CaseText,
    CriterionResult,
    Evaluation,
    JudgedCase,
    outstanding_waits,
)
from verdict_client.review.rating_forms import answer_name
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.labels import first_error
from verdict_client.runs.results import score_cases
from verdict_client.store.database import Store
from verdict_client.watch import queries
from verdict_client.watch.runs.answers import CaseAnswer, Reason, criterion_result, reasons_for
from verdict_client.watch.runs.index import CaseFilter, RunIndex
from verdict_client.watch.runs.paging import CASES_PER_PAGE
from verdict_client.watch.views.run import RunView
from verdict_shared.errors import NotFound


class ShownRating(NamedTuple):
    question: str
    rater: str
    answer: str
    comment: str | None


class ShownAnswer(NamedTuple):
    """The shares are a model's probabilities of its own answer and of the label, and `label_rank` counts from 1.

    Only a criterion has a `result`.
    """

    given: CaseAnswer
    answer_share: float | None
    label_share: float | None
    label_rank: int | None
    reasons: list[Reason]
    result: CriterionResult | None


class ShownCase(NamedTuple):
    """`number` counts the run's cases from 1. `evaluation` includes the ratings that it waited for."""

    number: int
    case: JudgedCase
    text: CaseText | None
    evaluation: Evaluation
    answers: list[ShownAnswer]
    ratings: list[ShownRating]

    @property
    def error(self) -> str | None:
        return first_error(self.evaluation)

    def listed_by(self, wanted: CaseFilter) -> list[ShownAnswer]:
        return [each for each in self.answers if wanted.lists(each.given)]


@dataclass(frozen=True)
class CasePage:
    """One case of the list that `wanted` gives. It is at `place` there, from 1, unless it has left the list.

    `before` and `after` are its neighbours' numbers.
    """

    view: RunView
    index: RunIndex
    texts: CaseTexts
    shown: ShownCase
    wanted: CaseFilter
    place: int | None
    listed: int
    before: int | None
    after: int | None

    @property
    def list_page(self) -> int:
        return math.ceil((self.place or 1) / CASES_PER_PAGE)

    def meanings(self, given: CaseAnswer) -> list[tuple[str, str]]:
        """How the rubric describes the label and the answer, since a mistake often comes from there."""
        choices = next((each.choices for each in self.view.rubric.criteria if each.id == given.question), None) or ()
        named = (each for each in choices if each.id in (given.label, given.answer))
        return [(each.id, each.description) for each in named if each.description]

    @property
    def first_to_rate(self) -> str:
        """What the case waits for, or else what it is listed for."""
        questions, answers = questions_by_name(self.view.plan), [each.given for each in self.shown.answers]
        waits = (each.criterion for each in outstanding_waits(self.shown.evaluation))
        listed = (each.question for each in answers if self.wanted.lists(each))
        return next(name for name in (*waits, *listed, *self.view.plan.questions) if name in questions)


def load_case_page(
    store: Store, view: RunView, index: RunIndex, texts: CaseTexts, wanted: CaseFilter, number: int
) -> CasePage:
    if not 1 <= number <= view.run.cases:
        raise NotFound(f"This run's cases are numbered from 1 to {view.run.cases:,}.", code="case_not_found")
    [shown] = load_shown_cases(store, view, index, texts, [number - 1])
    found = index.find(replace(wanted, show=wanted.show or "all"), view.rated, texts)
    # A rating can take the case out of its list, and it must still lead to the next one.
    ordered = index.in_order(sorted({*found.positions, number - 1}), found.wanted)
    at = ordered.index(number - 1)
    before, after = (ordered[each] + 1 if 0 <= each < len(ordered) else None for each in (at - 1, at + 1))
    place = at + 1 if len(ordered) == len(found.positions) else None
    return CasePage(view, index, texts, shown, found.wanted, place, len(found.positions), before, after)


def load_shown_cases(
    store: Store, view: RunView, index: RunIndex, texts: CaseTexts, positions: Sequence[int]
) -> list[ShownCase]:
    cases, questions, found = queries.cases_at(store, view.run.run_id, positions), questions_by_name(view.plan), []
    scored = score_cases(view.plan, (cases[position] for position in positions))
    for position, (case, judged) in zip(positions, scored, strict=True):
        rated = view.rated.get(position)
        ratings = [
            ShownRating(name, vote.rater, answer_name(questions[name], vote.label), vote.comment)
            for name, vote, _ in (rated.ratings if rated else ())
        ]
        answers = [_shown_answer(each, judged) for each in index.answers_at(position)]
        text = texts.find(case.id, case.digest)
        found.append(ShownCase(position + 1, case, text, rated.now if rated else judged, answers, ratings))
    return found


def _shown_answer(given: CaseAnswer, evaluation: Evaluation) -> ShownAnswer:
    result = criterion_result(evaluation, given.question)
    shares = (result and result.probabilities) or {}
    label_share = shares.get(given.label or "")
    rank = None if label_share is None else 1 + sum(share > label_share for share in shares.values())
    reasons = reasons_for(evaluation, given.question)
    return ShownAnswer(given, shares.get(given.answer or ""), label_share, rank, reasons, result)
