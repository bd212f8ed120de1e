"""One evaluation, with what changed since the previous one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from verdict_client.engine.plan import JudgingPlan, judging_plan
from verdict_client.judging.given_ratings import given_ratings, questions_by_name
from verdict_client.records import CaseText, CriterionResult, Rating, StoredEvaluation, StoredInput, Vote
from verdict_client.review.case_places import CasePlaces
from verdict_client.review.rating_forms import answer_name
from verdict_client.runs.labels import CriterionLevels, chosen_answer
from verdict_client.store import evaluations, versions
from verdict_client.store.database import Store
from verdict_client.watch.distributions import Shares, rating_shares
from verdict_client.watch.text_diff import InputChanges, changed_inputs
from verdict_client.watch.views import gains
from verdict_client.watch.views.items import Item, ItemLookup
from verdict_client.watch.views.previous import find_previous
from verdict_shared.rubric.frozen import Version
from verdict_shared.rubric.schema import Rubric


class CriterionView(NamedTuple):
    """`answer` is the text to show, and `gain` is the change in score since the previous evaluation."""

    result: CriterionResult
    answer: str | None
    shares: Shares | None
    gain: float | None


class RatedQuestion(NamedTuple):
    """A question that can be rated under the name `key`, with each rater's vote and the name of their answer."""

    key: str
    name: str
    ratings: list[tuple[Vote, str]]


class Previous(NamedTuple):
    """The last evaluation of the same subject, and what has changed since. `gain` is the total's.

    `changes` is None unless the store has the input text of both.
    """

    stored: StoredEvaluation
    item: Item
    gain: float | None
    why_no_gain: str | None
    criterion_gains: dict[str, float]
    changes: list[InputChanges] | None


@dataclass(frozen=True)
class EvaluationView:
    """`case` is set for a run's case that its file still has."""

    stored: StoredEvaluation
    rubric: Rubric
    levels: CriterionLevels
    inputs: list[StoredInput]
    in_inbox: bool
    previous: Previous | None
    case: CaseText | None
    places: CasePlaces
    questions: list[RatedQuestion]

    @property
    def criteria(self) -> Iterator[CriterionView]:
        gained = self.previous.criterion_gains if self.previous else {}
        for result in self.stored.evaluation.criteria:
            shares = result.probabilities or rating_shares(self.levels, result)
            yield CriterionView(result, self.describe_answer(result.id, result), shares, gained.get(result.id))

    def describe_answer(self, criterion: str, result: CriterionResult | Rating) -> str | None:
        return None if (answer := chosen_answer(result)) is None else self.levels.word(criterion, answer)


def load_evaluation_view(store: Store, evaluation_id: str) -> EvaluationView:
    stored = evaluations.load(store, evaluation_id)
    version = versions.require(store, stored.evaluation.version_id)
    inputs = evaluations.load_inputs(store, stored.evaluation.id)
    places = CasePlaces(store, access=None)
    return EvaluationView(
        stored=stored,
        rubric=version.rubric,
        levels=CriterionLevels(version.rubric),
        inputs=inputs,
        in_inbox=evaluations.is_in_inbox(store, stored.evaluation.id),
        previous=_load_previous(store, stored, version, inputs),
        case=places.find(stored),
        places=places,
        questions=_rated_questions(judging_plan(version), stored),
    )


def _rated_questions(plan: JudgingPlan, stored: StoredEvaluation) -> list[RatedQuestion]:
    given = given_ratings(plan, stored)
    return [
        RatedQuestion(
            key,
            "Outcome" if question is plan.review else question.criterion.name,
            [(each.vote, answer_name(question, each.vote.label)) for each in given if each.question == key],
        )
        for key, question in questions_by_name(plan).items()
    ]


def _load_previous(
    store: Store, stored: StoredEvaluation, version: Version, inputs: list[StoredInput]
) -> Previous | None:
    if not (previous := find_previous(store, stored, inputs)):
        return None
    sides = previous.evaluation, versions.require(store, previous.evaluation.version_id), stored.evaluation, version
    earlier = evaluations.load_inputs(store, previous.evaluation.id) if inputs else None
    return Previous(
        stored=previous,
        item=ItemLookup(store).of(previous),
        gain=gains.total_gain(*sides),
        why_no_gain=gains.why_no_total_gain(*sides),
        criterion_gains=gains.criterion_gains(*sides),
        changes=changed_inputs(earlier, inputs, evaluations.MAX_STORED_CHARS) if earlier else None,
    )
