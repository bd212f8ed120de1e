"""Turns the ratings of the evaluations that share some inputs into one case's labels.

Invariant: a label is an answer that a rater gave. The judges' answers serve only to tell whether they disagreed.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec

from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.questions import Question
from verdict_client.engine.scoring.evaluation import score_answers
from verdict_client.gold_sets.records import SourceEvaluation, SourceRating
from verdict_client.judging.given_ratings import (
    GivenRating,
    agreed_label,
    given_ratings,
    latest_by_rater,
    least_trusted,
    level_of,
    questions_by_name,
)
from verdict_client.records import CriterionResult, Label, LabelSource, StoredEvaluation, every_rating, ruled_outcome
from verdict_client.runs.labels import chosen_answer
from verdict_shared.rubric.labels import UnreadableLabel, read_label
from verdict_shared.rubric.outcomes import OUTCOME


class RatedSource(msgspec.Struct, frozen=True):
    """One evaluation's part in a case.

    `usable` are its ratings that the target version reads as labels, and `outdated` counts those that it no longer can.
    `judged` has the judges' own answers to the same questions.
    """

    evaluation: SourceEvaluation
    usable: list[GivenRating]
    outdated: int
    judged: dict[str, Label]


class CaseLabels(NamedTuple):
    """`source` is the least trusted among the labels. `split` names the questions on which raters have no majority."""

    expected: dict[str, Label]
    source: LabelSource | None
    disagreed: tuple[str, ...]
    split: tuple[str, ...]


def to_rated_source(stored: StoredEvaluation, plan: JudgingPlan, target: JudgingPlan) -> RatedSource:
    """`plan` is that of the version that judged it."""
    ratings, own, wanted = given_ratings(plan, stored), _labelled_questions(plan), _labelled_questions(target)
    labels = [each for each in ratings if each.question in own]
    usable = [each for each in labels if _still_fits(each.vote.label, own[each.question], wanted.get(each.question))]
    evaluation = SourceEvaluation(
        evaluation_id=stored.evaluation.id,
        version_id=stored.evaluation.version_id,
        created_at=stored.created_at,
        run_id=stored.run_id,
        case=stored.subject if stored.run_id else None,
        audit_share=stored.audit.share if stored.audit else None,
        metadata=stored.metadata,
        ratings=tuple(_source_rating(questions_by_name(plan)[each.question], each) for each in ratings),
    )
    judged = {
        name: answer
        for name, answer in (_judges_answers(plan, stored) if labels else ())
        if answer is not None and (isinstance(answer, str) or _still_fits(answer, own[name], wanted.get(name)))
    }
    return RatedSource(evaluation, usable, len(labels) - len(usable), judged)


def case_labels(sources: Iterable[RatedSource], target: JudgingPlan) -> CaseLabels:
    """A rater who rated the same inputs twice counts once, with their later answer."""
    rated = [source for source in sources if source.usable]
    ratings = latest_by_rater(each for source in rated for each in source.usable)
    expected, label_sources, disagreed, split = dict[str, Label](), list[LabelSource](), list[str](), list[str]()
    for name, question in _labelled_questions(target).items():
        votes = [each.vote for each in ratings if each.question == name]
        if agreed := agreed_label(question, votes):
            expected[name] = _as_written(question, agreed.label)
            label_sources.append(agreed.source)
            answers = {level_of(question, source.judged[name]) for source in rated if name in source.judged}
            if answers - {level_of(question, agreed.label)}:
                disagreed.append(name)
        elif votes:
            split.append(name)
    return CaseLabels(expected, least_trusted(label_sources) if expected else None, tuple(disagreed), tuple(split))


def _labelled_questions(plan: JudgingPlan) -> dict[str, Question]:
    """A case has no place for a check's label."""
    return plan.questions | ({OUTCOME: plan.review} if plan.review else {})


def _still_fits(label: Label, asked: Question, now: Question | None) -> bool:
    """A number means something else on another scale, even if that scale has it too."""
    if now is None or (now.kind == "choice") != isinstance(label, str):
        return False
    return label in now.names if isinstance(label, str) else now.scale == asked.scale


def _judges_answers(plan: JudgingPlan, stored: StoredEvaluation) -> Iterator[tuple[str, Label | None]]:
    unrated = score_answers(plan, msgspec.structs.replace(stored.answers, votes={}), stored.evaluation.id)
    yield from ((result.id, _answer_or_guess(result)) for result in unrated.criteria)
    if plan.review:
        yield OUTCOME, unrated.outcome or ruled_outcome(stored.evaluation)


def _answer_or_guess(result: CriterionResult) -> Label | None:
    """Where the criterion was left to a person, what the last judge to be asked would have said."""
    answers = [chosen_answer(result), *map(chosen_answer, reversed(list(every_rating(result.ratings))))]
    return next((answer for answer in answers if answer is not None), None)


def _source_rating(question: Question, rating: GivenRating) -> SourceRating:
    vote = rating.vote
    return SourceRating(
        criterion=rating.question,
        label=_as_written(question, vote.label),
        rater=vote.rater,
        label_source=vote.source,
        sampling=rating.sampling,
        at=vote.at,
        comment=vote.comment,
    )


def _as_written(question: Question, label: Label) -> Label:
    """A word such as `yes` where one reads back as this very value, and otherwise the number."""
    if isinstance(label, str):
        return label
    for word in filter(None, (question.labels.get(label), *question.scale.points)):
        with suppress(UnreadableLabel):
            if read_label(question.criterion, question.scale, word) == label:
                return word
    return int(label) if label.is_integer() else label
