"""Prints one evaluation, a ranking of several, or the evaluations of a text's lines."""

import sys
from collections.abc import Iterator

from verdict_client.cli.output import FAILED, note, say, say_json, say_table
from verdict_client.judging.batches import RankedSubject, Ranking
from verdict_client.judging.evaluation_text import (
    describe_problems,
    describe_review,
    explain_outcome,
    status_words,
    why_not_passed,
)
from verdict_client.judging.records import JudgedLine, JudgedLines
from verdict_client.records import CriterionResult, Evaluation, Rating, every_rating
from verdict_client.records.usage import Usage, describe_usage
from verdict_client.runs.labels import CriterionLevels, chosen_answer
from verdict_shared.documents.sections import show_number
from verdict_shared.formatting import counted, excerpt
from verdict_shared.names import short_id
from verdict_shared.rubric.schema import Rubric
from verdict_shared.terminal import escape_line


def show_evaluation(rubric: Rubric, evaluation: Evaluation, *, as_json: bool) -> None:
    if as_json:
        say_json(evaluation)
        return
    say(f"{escape_line(rubric.name)} ({short_id(evaluation.version_id)})\n")
    levels = CriterionLevels(rubric)
    first_with_error = {result.error: result.id for result in reversed(evaluation.criteria)}
    rows = [_criterion_row(levels, result, first_with_error[result.error]) for result in evaluation.criteria]
    if any(row[3] for row in rows):
        say_table(["Criterion", "Score", "Answer", "Confidence", "Why"], rows)
    else:
        say_table(["Criterion", "Score", "Answer", "Why"], ([*row[:3], row[4]] for row in rows))
    say()
    for line in (
        *_quoted_evidence_lines(evaluation),
        *describe_problems(rubric, evaluation),
        *_conclusion_lines(rubric, evaluation),
    ):
        say(escape_line(line))
    _say_usage(evaluation.usage)


def _say_usage(usage: Usage) -> None:
    if usage.calls:
        say(f"Used {describe_usage(usage)}")


def exit_if_failed(evaluation: Evaluation, *, must_pass: bool = False) -> None:
    if evaluation.error:
        note(f"error: {escape_line(evaluation.error)}")
    if evaluation.error or (must_pass and not evaluation.aggregate.passed):
        sys.exit(FAILED)


def _criterion_row(levels: CriterionLevels, result: CriterionResult, first_with_error: str) -> list[str | None]:
    ratings = [rating for rating in every_rating(result.ratings) if rating.model or not rating.members]
    # If a person overruled the model, its confidence was in some other answer.
    is_overruled = result.status == "scored" and any(rating.status == "escalated" for rating in ratings)
    score = None if result.score is None else show_number(result.score)
    confidence = None if result.confidence is None or is_overruled else f"{result.confidence:.2f}"
    reasons = (_reason(levels, result.id, rating, named=len(ratings) > 1) for rating in ratings)
    error = result.error if first_with_error == result.id else f"the same as for {first_with_error}"
    why = f"error: {error}" if result.error else " | ".join(reasons)
    return [result.id, score, result.choice or result.label, confidence, why or "not judged"]


def _reason(levels: CriterionLevels, criterion: str, rating: Rating, *, named: bool) -> str:
    if (answer := chosen_answer(rating)) is None:
        return "waits for a person"
    if rating.probabilities:
        most_likely = sorted(rating.probabilities.items(), key=lambda pair: -pair[1])[:3]
        why = ", ".join(f"{name} ({share:.0%})" for name, share in most_likely if share >= 0.005)
    else:
        why = " ".join([rating.detail or "", *(f'"{quote}"' for quote in rating.quotes)]).strip()
    if rating.status == "escalated":
        return f"{rating.judge} was unsure: {why}"
    if why and not (named or rating.rater):
        return why
    return f"{rating.rater or rating.judge} gives {levels.word(criterion, answer)}{': ' if why else ''}{why}"


def _quoted_evidence_lines(evaluation: Evaluation) -> Iterator[str]:
    for result in evaluation.criteria:
        if found := result.evidence:
            share = "" if found.probability is None else f" ({found.probability:.0%})"
            shown = f"error: {found.error}" if found.error else f'"{found.sentence}"{share}'
            yield f"Evidence for {result.id}, in {found.field}: {shown}"


def _conclusion_lines(rubric: Rubric, evaluation: Evaluation) -> Iterator[str]:
    aggregate = evaluation.aggregate
    parts = ["No score" if aggregate.score is None else f"Score {show_number(aggregate.score)}"]
    parts += [f"grade {aggregate.grade}"] if aggregate.grade else []
    parts += status_words(evaluation)
    yield f"{', '.join(parts)} ({evaluation.id})"
    if rubric.outcomes:
        review = f", {words}" if (words := describe_review(evaluation)) else ""
        yield f"Outcome: {evaluation.outcome or 'none'}{review}; {explain_outcome(rubric, evaluation)}"


def show_ranking(rubric: Rubric, ranking: Ranking) -> None:
    say(f"{escape_line(rubric.name)} ({short_id(ranking.version_id)})\n")
    rows = (_ranking_row(rubric, ranked) for ranked in ranking.ranking)
    say_table(["Rank", "Subject", "Score", "Grade", "Result", "Evaluation"], rows)
    _say_usage(ranking.usage)


def _ranking_row(rubric: Rubric, ranked: RankedSubject) -> list[object]:
    evaluation, aggregate = ranked.evaluation, ranked.evaluation.aggregate
    verdict = {True: "passed", False: f"not passed: {why_not_passed(rubric, evaluation)}", None: None}[aggregate.passed]
    result = {"completed": verdict, "failed": "incomplete", "pending_human": "waiting for people"}[evaluation.status]
    result = ", ".join(filter(None, [evaluation.outcome, describe_review(evaluation), result])) or None
    score = None if aggregate.score is None else show_number(aggregate.score)
    return [ranked.rank, ranked.subject[:60], score, aggregate.grade, result, evaluation.id]


def show_lines(rubric: Rubric, result: JudgedLines) -> None:
    say(f"{escape_line(rubric.name)} ({short_id(result.version_id)})\n")
    levels = CriterionLevels(rubric)
    say_table(["Line", "Result", "Score", "Text"], (_line_row(levels, line) for line in result.lines))
    counts = [f"{outcome} {count:,}" for outcome, count in result.outcomes.items()]
    if rubric.outcomes and (without := len(result.lines) - sum(result.outcomes.values())):
        counts.append(f"no outcome {without:,}")
    if rubric.can_pass_or_fail:
        counts.append(f"passed {sum(line.passed for line in result.lines):,}")
    counts.append(f"errors {result.errors:,}")
    say(f"\n{counted(len(result.lines), result.by)}: {escape_line(', '.join(counts))}")
    _say_usage(result.usage)


def _line_row(levels: CriterionLevels, line: JudgedLine) -> list[object]:
    """A rubric that gives neither an outcome nor a verdict is shown by its answers."""
    evaluation, score = line.evaluation, line.evaluation.aggregate.score
    answers = (
        levels.word(each.id, answer) for each in evaluation.criteria if (answer := chosen_answer(each)) is not None
    )
    words = [word for word in (evaluation.outcome, describe_review(evaluation), *status_words(evaluation)) if word]
    result = excerpt(", ".join(words or answers))
    return [line.line, result or None, None if score is None else show_number(score), excerpt(line.text, 100)]
