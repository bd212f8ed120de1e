"""One evaluation, with what changed since the previous one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from verdict_client.records import CriterionResult, Rating, StoredEvaluation, StoredInput
from verdict_client.runs.labels import CriterionLevels, chosen_answer
from verdict_client.store import evaluations, versions
from verdict_client.store.database import Store
from verdict_client.watch.distributions import Shares, rating_shares
from verdict_client.watch.text_diff import InputChanges, changed_inputs
from verdict_client.watch.views import gains
from verdict_client.watch.views.previous import find_previous
from verdict_shared.rubric.frozen import Version
from verdict_shared.rubric.schema import Rubric


class CriterionView(NamedTuple):
    """`answer` is the text to show, and `gain` is the change in score since the previous evaluation."""

    result: CriterionResult
    answer: str | None
    shares: Shares | None
    gain: float | None


class Previous(NamedTuple):
    """The last evaluation of the same subject, and what has changed since. `gain` is the total's.

    `changes` is None unless the store has the input text of both.
    """

    stored: StoredEvaluation
    gain: float | None
    why_no_gain: str | None
    criterion_gains: dict[str, float]
    changes: list[InputChanges] | None


@dataclass(frozen=True)
class EvaluationView:
    stored: StoredEvaluation
    rubric: Rubric
    levels: CriterionLevels
    inputs: list[StoredInput]
    in_inbox: bool
    previous: Previous | None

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
    return EvaluationView(
        stored=stored,
        rubric=version.rubric,
        levels=CriterionLevels(version.rubric),
        inputs=inputs,
        in_inbox=evaluations.is_in_inbox(store, stored.evaluation.id),
        previous=_load_previous(store, stored, version, inputs),
    )


def _load_previous(
    store: Store, stored: StoredEvaluation, version: Version, inputs: list[StoredInput]
) -> Previous | None:
    if not (previous := find_previous(store, stored, inputs)):
        return None
    sides = previous.evaluation, versions.require(store, previous.evaluation.version_id), stored.evaluation, version
    earlier = evaluations.load_inputs(store, previous.evaluation.id) if inputs else None
    return Previous(
        stored=previous,
        gain=gains.total_gain(*sides),
        why_no_gain=gains.why_no_total_gain(*sides),
        criterion_gains=gains.criterion_gains(*sides),
        changes=changed_inputs(earlier, inputs, evaluations.MAX_STORED_CHARS) if earlier else None,
    )
