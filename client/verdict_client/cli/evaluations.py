"""Shows an evaluation."""

import sys
from collections.abc import Iterator

from verdict_client.analysis.labels import Levels, answer_of
from verdict_client.cli.exits import FAILED
from verdict_client.cli.output import counted, note, one_line, say, say_json, say_table
from verdict_client.records import CheckResult, CriterionResult, Evaluation, GateResult, Rating, Wait, every_rating
from verdict_shared.documents.sections import show_number
from verdict_shared.names import short_id
from verdict_shared.rubric.schema import Rubric


def show_evaluation(rubric: Rubric, evaluation: Evaluation, *, as_json: bool) -> None:
    if as_json:
        say_json(evaluation)
        return
    say(f"{one_line(rubric.name)} ({short_id(evaluation.version_id)})\n")
    levels = Levels(rubric)
    rows = [_row(levels, result) for result in evaluation.criteria]
    if any(row[3] for row in rows):
        say_table(["Criterion", "Score", "Answer", "Confidence", "Why"], rows)
    else:
        say_table(["Criterion", "Score", "Answer", "Why"], ([*row[:3], row[4]] for row in rows))
    say()
    for line in (*_obstacles(rubric, evaluation), _conclusion(evaluation)):
        say(one_line(line))


def why_not_passed(rubric: Rubric, evaluation: Evaluation) -> str:
    """In a few words, for a table."""
    reasons = [f"check {each.id}" for each in evaluation.checks if each.passed is False and each.action != "flag"]
    reasons += [f"gate on {gate.criterion}" for gate in evaluation.aggregate.gates if gate.passed is False]
    return ", ".join([*reasons, *_under_threshold(rubric, evaluation)])


def exit_unless_sound(evaluation: Evaluation, *, must_pass: bool = False) -> None:
    if evaluation.error:
        note(f"error: {one_line(evaluation.error)}")
    if evaluation.error or (must_pass and not evaluation.aggregate.passed):
        sys.exit(FAILED)


def describe_wait(wait: Wait) -> str:
    who = [rater for rater in wait.raters if wait.is_open_to(rater)]
    why = ", as the model was unsure" * (wait.reason == "low_confidence")
    raters = "any of " * (len(who) > wait.needed) + ", ".join(who)
    return f"{counted(wait.needed, 'rating')} from {raters or 'anyone'}{why}"


def _row(levels: Levels, result: CriterionResult) -> list[str | None]:
    voices = [rating for rating in every_rating(result.ratings) if rating.probabilities or not rating.members]
    # An overruled model's confidence is not that of the answer.
    is_overruled = result.status == "scored" and any(rating.status == "escalated" for rating in voices)
    score = None if result.score is None else show_number(result.score)
    confidence = None if result.confidence is None or is_overruled else f"{result.confidence:.2f}"
    reasons = (_reason(levels, result.id, rating, named=len(voices) > 1) for rating in voices)
    why = f"error: {result.error}" if result.error else " | ".join(reasons)
    return [result.id, score, result.choice or result.label, confidence, why or "not judged"]


def _reason(levels: Levels, criterion: str, rating: Rating, *, named: bool) -> str:
    if (answer := answer_of(rating)) is None:
        return "waits for a person"
    if rating.probabilities:
        likeliest = sorted(rating.probabilities.items(), key=lambda pair: -pair[1])[:3]
        why = ", ".join(f"{name} ({share:.0%})" for name, share in likeliest if share >= 0.005)
    else:
        why = " ".join([rating.detail or "", *(f'"{quote}"' for quote in rating.quotes)]).strip()
    if rating.status == "escalated":
        return f"{rating.judge} was unsure: {why}"
    if why and not (named or rating.rater):
        return why
    return f"{rating.rater or rating.judge} gives {levels.word(criterion, answer)}{': ' if why else ''}{why}"


def _obstacles(rubric: Rubric, evaluation: Evaluation) -> Iterator[str]:
    yield from (_of_check(check) for check in evaluation.checks if check.error or check.passed is False)
    waited_for = {wait.criterion for wait in evaluation.waiting}
    gates = evaluation.aggregate.gates
    yield from (_unmet(gate) for gate in gates if not gate.passed and gate.criterion not in waited_for)
    yield from (f"The score is {words}." for words in _under_threshold(rubric, evaluation))
    yield from (f"{wait.criterion} waits for {describe_wait(wait)}." for wait in evaluation.waiting)


def _under_threshold(rubric: Rubric, evaluation: Evaluation) -> Iterator[str]:
    threshold, score = rubric.aggregation.pass_threshold, evaluation.aggregate.score
    if threshold is not None and score is not None and score < threshold and not evaluation.error:
        yield f"under the {show_number(threshold)} needed to pass"


def _conclusion(evaluation: Evaluation) -> str:
    aggregate = evaluation.aggregate
    parts = ["No score" if aggregate.score is None else f"Score {show_number(aggregate.score)}"]
    parts += [f"grade {aggregate.grade}"] if aggregate.grade else []
    parts += ["incomplete"] if evaluation.error else ["waiting for people"] if evaluation.waiting else []
    parts += [] if aggregate.passed is None else ["passed" if aggregate.passed else "not passed"]
    return f"{', '.join(parts)} ({evaluation.id})"


def _of_check(check: CheckResult) -> str:
    if check.error:
        return f"Check {check.id}: error: {check.error}"
    effect = {"flag": "is flagged", "fail": "failed", "abort": "failed, so no criterion was judged"}[check.action]
    return f"Check {check.id} {effect}. {check.message or ''}".rstrip()


def _unmet(gate: GateResult) -> str:
    bounds = [("at least", gate.min), ("at most", gate.max)]
    needs = " and ".join(f"{words} {show_number(bound)}" for words, bound in bounds if bound is not None)
    has = "no score" if gate.score is None else show_number(gate.score)
    return f"Gate not met: {gate.criterion} needs {needs or 'a score'}, and has {has}. {gate.message or ''}".rstrip()
