"""Sentences about an evaluation and its outcome, shared by the CLI and watch."""

from collections.abc import Iterator

from verdict_client.records import CheckResult, Evaluation, GateResult, Wait, ruled_outcome
from verdict_shared.documents.sections import show_number
from verdict_shared.formatting import counted
from verdict_shared.rubric.outcomes import TOTAL, Condition, ConfidenceAtLeast, ConfidenceBelow, Is, OptionCondition
from verdict_shared.rubric.rule_text import Names, describe_condition, probability, quoted
from verdict_shared.rubric.schema import Rubric


def status_words(evaluation: Evaluation) -> list[str]:
    """Words for why the evaluation is unfinished and for its verdict. It may have both, or neither."""
    passed = evaluation.aggregate.passed
    unfinished = ["incomplete"] if evaluation.error else ["waiting for people"] if evaluation.waiting else []
    return unfinished + ([] if passed is None else ["passed" if passed else "not passed"])


def describe_problems(rubric: Rubric, evaluation: Evaluation) -> Iterator[str]:
    """A sentence for each thing that is flagged or that prevents a pass."""
    yield from (_describe_check(check) for check in evaluation.checks if check.error or check.passed is False)
    waited_for = {wait.criterion for wait in evaluation.waiting}
    gates = evaluation.aggregate.gates
    yield from (_describe_unmet_gate(gate) for gate in gates if not gate.passed and gate.criterion not in waited_for)
    yield from (f"The score is {words}." for words in _under_threshold(rubric, evaluation))
    if (lowest := evaluation.aggregate.lowest_score) not in (None, evaluation.aggregate.score):
        yield f"The score lacks an answer, which could make it as low as {show_number(lowest or 0)}."
    yield from (f"{wait.criterion} waits for {describe_wait(wait)}." for wait in evaluation.waiting)


def why_not_passed(rubric: Rubric, evaluation: Evaluation) -> str:
    """The reason in a few words, for a table cell."""
    if (missed := unmet_requirements(rubric, evaluation)) or not rubric.outcomes:
        return missed
    return f"outcome {evaluation.outcome}" if evaluation.outcome else "no outcome"


def unmet_requirements(rubric: Rubric, evaluation: Evaluation) -> str:
    """The checks, gates and threshold that the evaluation did not meet."""
    reasons = [f"check {each.id}" for each in evaluation.checks if each.passed is False and each.action != "flag"]
    reasons += [f"gate on {gate.criterion}" for gate in evaluation.aggregate.gates if gate.passed is False]
    return ", ".join([*reasons, *_under_threshold(rubric, evaluation)])


def describe_wait(wait: Wait) -> str:
    if wait.reason == "review":
        return "a person to confirm or correct it"
    if wait.reason == "audit":
        return "1 rating from anyone, for an audit"
    who = [rater for rater in wait.raters if wait.is_open_to(rater)]
    why = ", as the model was unsure" * (wait.reason == "low_confidence")
    raters = "any of " * (len(who) > wait.needed) + ", ".join(who)
    return f"{counted(wait.needed, 'rating')} from {raters or 'anyone'}{why}"


def describe_gate(gate: GateResult) -> str:
    bounds = [("at least", gate.min), ("at most", gate.max)]
    needs = " and ".join(f"{words} {show_number(bound)}" for words, bound in bounds if bound is not None)
    has = "no score" if gate.score is None else show_number(gate.score)
    return f"needs {needs or 'a score'}, and has {has}"


def _under_threshold(rubric: Rubric, evaluation: Evaluation) -> Iterator[str]:
    threshold, score = rubric.aggregation.pass_threshold, evaluation.aggregate.score
    if threshold is not None and score is not None and score < threshold and not evaluation.error:
        yield f"under the {show_number(threshold)} needed to pass"


def _describe_check(check: CheckResult) -> str:
    if check.error:
        return f"Check {check.id}: error: {check.error}"
    effect = {"flag": "is flagged", "fail": "failed", "abort": "failed, so no criterion was judged"}[check.action]
    return f"Check {check.id} {effect}. {check.message or ''}".rstrip()


def _describe_unmet_gate(gate: GateResult) -> str:
    return f"Gate not met: {gate.criterion} {describe_gate(gate)}. {gate.message or ''}".rstrip()


def outcome_name(rubric: Rubric, key: str | None) -> str:
    outcome = rubric.outcome(key)
    return (outcome.label or outcome.key) if outcome else "No outcome"


def explain_outcome(rubric: Rubric, evaluation: Evaluation) -> str:
    """The rule that matched and the values that it saw, or why none did. Lower case, with no full stop."""
    if evaluation.rule is not None:
        conditions = (_describe_condition(condition, evaluation) for condition in rubric.rules[evaluation.rule].when)
        return f"by rules[{evaluation.rule}]: {' and '.join(conditions)}"
    if ruled_outcome(evaluation):
        return "the fallback, since no rule matched"
    if evaluation.status != "completed":
        return "an answer that it needs " + ("has an error" if evaluation.error else "waits for a person")
    if missed := unmet_requirements(rubric, evaluation):
        return f"it did not pass: {missed}"
    return "no rule could be decided" if rubric.fallback else "no rule matched, and there is no fallback"


def describe_review(evaluation: Evaluation) -> str | None:
    if review := evaluation.review:
        return f"confirmed by {review.rater}" if review.agreed else f"corrected from {review.ruled} by {review.rater}"
    return "needs review" if evaluation.needs_review else None


def rule_in_words(rubric: Rubric, evaluation: Evaluation) -> str:
    """As `explain_outcome`, with the rule as the hub and the console word it."""
    if evaluation.rule is None:
        return explain_outcome(rubric, evaluation)
    names = Names(rubric)
    conditions = (_condition_in_words(each, names, evaluation) for each in rubric.rules[evaluation.rule].when)
    return f"by rule {evaluation.rule + 1}, since {' and '.join(conditions)}"


def _condition_in_words(condition: Condition, names: Names, evaluation: Evaluation) -> str:
    words, seen = describe_condition(condition, names), _value_seen(condition, evaluation)
    if seen is None:
        return words
    if isinstance(seen, str):
        return f"{words} (it is {quoted(seen)})"
    is_answer = condition.q != TOTAL and not isinstance(condition, ConfidenceAtLeast | ConfidenceBelow)
    is_probability = is_answer and names.is_yes_or_no(names.criteria[condition.q])
    return f"{words} (it is {probability(seen) if is_probability else show_number(seen)})"


def _describe_condition(condition: Condition, evaluation: Evaluation) -> str:
    seen = _value_seen(condition, evaluation)
    return (
        str(condition) if seen is None else f"{condition} (is {seen if isinstance(seen, str) else show_number(seen)})"
    )


def _value_seen(condition: Condition, evaluation: Evaluation) -> str | float | None:
    """What a condition that held was compared with. None where it would add nothing, or was overruled."""
    if condition.q == TOTAL:
        return evaluation.aggregate.score or 0
    result = next(each for each in evaluation.criteria if each.id == condition.q)
    if isinstance(condition, OptionCondition):
        return None if isinstance(condition, Is) else result.choice
    if not isinstance(condition, ConfidenceAtLeast | ConfidenceBelow):
        return round(result.unsnapped or 0, 4)
    was_overruled = any(rating.status == "escalated" for rating in result.ratings)
    return None if was_overruled else round(result.confidence or 0, 4)
