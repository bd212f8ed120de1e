"""Exports every answer of a run, one to a row, as records or as CSV."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import astuple, replace

from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.scoring.ratings import place_on_scale
from verdict_client.judging.evaluation_text import explain_outcome
from verdict_client.judging.given_ratings import questions_by_name
from verdict_client.records import (
    CheckResult,
    CriterionResult,
    Evaluation,
    JudgedCase,
    Rating,
    Record,
    Vote,
    every_rating,
)
from verdict_client.records.usage import with_usage
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.examples import all_labels
from verdict_client.runs.labels import CriterionLevels, ScoredCases, chosen_answer, judged_outcome, verdict_word
from verdict_shared.csv_text import csv_line
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.schema import Rubric

# The ratings that a case did not wait for, by question.
LaterLabels = Mapping[str, tuple[Vote, ...]]


class AnswerRow(Record, frozen=True, kw_only=True):
    """One judge's or person's rating. `agrees` compares that rating, not the criterion's result, with `label`.

    It is null for a question that has the case among its examples.

    A row of `kind` "outcome" has the rules' outcome, or with a `rater` the reviewer's.
    `text` and its place are read from the run's file, and are null if that no longer has the case.
    A case's first row has all of its usage, so that each of those columns adds up to the run's.
    """

    case: str
    kind: str
    question: str
    judge: str | None
    rater: str | None
    status: str
    answer: str | None
    score: float | None
    confidence: float | None
    probabilities: dict[str, float] | None
    label: str | None
    agrees: bool | None
    label_source: str
    split: str | None
    model_asked: str | None
    model_answered: str | None
    detail: str | None
    quotes: tuple[str, ...]
    error: str | None
    case_status: str
    case_score: float | None
    case_verdict: str | None
    case_outcome: str | None
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int | None = 0
    cost: float | None = 0.0
    text: str | None = None
    file: str | None = None
    sheet: str | None = None
    line: int | None = None


def answer_rows(
    plan: JudgingPlan, results: ScoredCases, texts: CaseTexts | None, later_labels: Mapping[str, LaterLabels]
) -> Iterator[AnswerRow]:
    """`later_labels` are by evaluation id."""
    rubric = plan.version.rubric
    levels = CriterionLevels(rubric)
    for case, evaluation in results:
        found = texts.find(case.id, case.digest) if texts else None
        first, *others = _case_rows(rubric, levels, case, evaluation)
        others += _label_rows(plan, levels, case, evaluation, later_labels.get(evaluation.id, {}))
        for row in (with_usage(first, evaluation.usage), *others):
            yield replace(row, text=found.text, file=found.file, sheet=found.sheet, line=found.line) if found else row


def _case_rows(
    rubric: Rubric, levels: CriterionLevels, case: JudgedCase, evaluation: Evaluation
) -> Iterator[AnswerRow]:
    questions: list[CheckResult | CriterionResult] = [*evaluation.checks, *evaluation.criteria]
    for result in questions:
        # A criterion that no judge was asked keeps a row, so that no case goes missing.
        ratings: list[Rating | None] = [*every_rating(result.ratings)] or [None]
        for rating in ratings:
            yield _row(levels, case, evaluation, result, rating)
    if rubric.outcomes:
        yield from _outcome_rows(rubric, levels, case, evaluation)


def _outcome_rows(
    rubric: Rubric, levels: CriterionLevels, case: JudgedCase, evaluation: Evaluation
) -> Iterator[AnswerRow]:
    """Rows for the outcome, as if it were a choice question that the rules answer."""
    ruled = Rating(
        seat="", judge="rules", choice=judged_outcome(evaluation), detail=explain_outcome(rubric, evaluation)
    )
    if ruled.choice is None:
        ruled = replace(ruled, status="error" if evaluation.error else "pending", error=evaluation.error)
    ratings = [ruled]
    if review := evaluation.review:
        chosen = evaluation.outcome
        ratings.append(Rating(seat="", judge="review", rater=review.rater, choice=chosen, detail=review.comment))
    result = CriterionResult(id=OUTCOME, name=OUTCOME, status="scored")
    return (replace(_row(levels, case, evaluation, result, rating), kind=OUTCOME) for rating in ratings)


def _label_rows(
    plan: JudgingPlan, levels: CriterionLevels, case: JudgedCase, evaluation: Evaluation, labels: LaterLabels
) -> Iterator[AnswerRow]:
    """Rows for the ratings that the case did not wait for."""
    for name, votes in labels.items():
        question = questions_by_name(plan)[name]
        result: CheckResult | CriterionResult = CriterionResult(id=name, name=name, status="scored")
        if name not in plan.questions and question is not plan.review:
            result = CheckResult(id=question.criterion.id, action="flag", passed=None)  # only its id and kind are read
        for vote in votes:
            answer = place_on_scale(question, vote.label)._asdict()
            rating = Rating(seat="", judge="label", rater=vote.rater, detail=vote.comment, **answer)
            row = _row(levels, case, evaluation, result, rating)
            yield replace(row, kind=OUTCOME) if question is plan.review else row


def _row(
    levels: CriterionLevels,
    case: JudgedCase,
    evaluation: Evaluation,
    result: CheckResult | CriterionResult,
    rating: Rating | None,
) -> AnswerRow:
    given, name, passed = rating or Rating(seat="", judge=""), result.id, evaluation.aggregate.passed
    answer, label, word, agrees = chosen_answer(given), None, None, None
    if isinstance(result, CriterionResult):
        label = all_labels(case).expected.get(name)
        word = None if answer is None else levels.word(name, answer)
        if label is not None and answer is not None and name in case.labels.expected:
            agrees = levels.nearest(name, label) == levels.nearest(name, answer)
    elif answer is not None:
        word = "yes" if answer else "no"
    return AnswerRow(
        case=case.id,
        kind="criterion" if isinstance(result, CriterionResult) else "check",
        question=name,
        judge=given.judge or None,
        rater=given.rater,
        status=rating.status if rating else "excluded",
        answer=word,
        score=given.score,
        confidence=given.confidence,
        probabilities=given.probabilities,
        label=None if label is None else levels.word(name, label),
        agrees=agrees,
        label_source=case.labels.source,
        split=case.labels.split,
        model_asked=given.model.asked if given.model else None,
        model_answered=given.model.answered if given.model else None,
        detail=given.detail,
        quotes=(given.evidence.sentence,) if given.evidence and given.evidence.sentence else given.quotes,
        error=rating.error if rating else evaluation.error,
        case_status=evaluation.status,
        case_score=evaluation.aggregate.score,
        case_verdict=None if passed is None else verdict_word(passed),
        case_outcome=evaluation.outcome,
    )


def csv_lines(rows: Iterable[AnswerRow]) -> Iterator[str]:
    yield csv_line(AnswerRow.__struct_encode_fields__)
    for row in rows:
        yield csv_line(astuple(row))
