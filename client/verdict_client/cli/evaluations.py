"""Shows an evaluation."""

import sys
from collections.abc import Iterator

from verdict_client.cli.exits import FAILED
from verdict_client.cli.output import counted, note, one_line, say, say_json, say_table
from verdict_client.records import CheckResult, CriterionResult, Evaluation, GateResult, Rating, Wait, every_rating
from verdict_shared.documents.sections import show_number
from verdict_shared.names import short_id


def show_evaluation(name: str, evaluation: Evaluation, *, as_json: bool) -> None:
    if as_json:
        say_json(evaluation)
        return
    say(f"{one_line(name)} ({short_id(evaluation.version_id)})\n")
    rows = [_row(result) for result in evaluation.criteria]
    if any(result.confidence is not None for result in evaluation.criteria):
        say_table(["Criterion", "Score", "Answer", "Confidence", "Why"], rows)
    else:
        say_table(["Criterion", "Score", "Answer", "Why"], ([*row[:3], row[4]] for row in rows))
    say()
    for line in _conclusions(evaluation):
        say(one_line(line))


def exit_unless_sound(evaluation: Evaluation, *, must_pass: bool = False) -> None:
    if evaluation.error:
        note(f"error: {one_line(evaluation.error)}")
    if evaluation.error or (must_pass and not evaluation.aggregate.passed):
        sys.exit(FAILED)


def describe_wait(wait: Wait) -> str:
    who = [rater for rater in wait.raters if wait.is_open_to(rater)]
    why = ", as the model was unsure" * (wait.reason == "low_confidence")
    return f"{counted(wait.needed, 'rating')} from {' or '.join(who) or 'anyone'}{why}"


def _row(result: CriterionResult) -> list[str | None]:
    score = None if result.score is None else show_number(result.score)
    confidence = None if result.confidence is None else f"{result.confidence:.2f}"
    voices = [rating for rating in every_rating(result.ratings) if rating.probabilities or not rating.members]
    why = f"error: {result.error}" if result.error else "; ".join(map(_reason, voices))
    return [result.id, score, result.choice or result.label, confidence, why or "not judged"]


def _reason(rating: Rating) -> str:
    if rating.status == "pending":
        return "waits for a person"
    answer = rating.choice or show_number(rating.score or 0)
    if rating.rater:
        return f"{rating.rater} gives {answer}" + (f" ({rating.detail})" if rating.detail else "")
    if rating.probabilities:
        likeliest = sorted(rating.probabilities.items(), key=lambda pair: -pair[1])[:3]
        shares = ", ".join(f"{name} {share:.0%}" for name, share in likeliest if share >= 0.005)
        return f"unsure: {shares}" if rating.status == "escalated" else shares
    quotes = "".join(f' "{quote}"' for quote in rating.quotes)
    return (rating.detail or f"{rating.judge} gives {answer}") + quotes


def _conclusions(evaluation: Evaluation) -> Iterator[str]:
    aggregate = evaluation.aggregate
    yield from (_of_check(check) for check in evaluation.checks if check.error or check.passed is False)
    waited_for = {wait.criterion for wait in evaluation.waiting}
    yield from (_unmet(gate) for gate in aggregate.gates if not gate.passed and gate.criterion not in waited_for)
    yield from (f"{wait.criterion} waits for {describe_wait(wait)}." for wait in evaluation.waiting)
    parts = ["No score" if aggregate.score is None else f"Score {show_number(aggregate.score)}"]
    parts += [f"grade {aggregate.grade}"] if aggregate.grade else []
    parts += ["incomplete"] if evaluation.error else ["waiting for people"] if evaluation.waiting else []
    parts += [] if aggregate.passed is None else ["passed" if aggregate.passed else "not passed"]
    yield f"{', '.join(parts)} ({evaluation.id})"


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
