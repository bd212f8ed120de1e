"""Turns an evaluation into Evally's result: a verdict and the typed answers behind it."""

import itertools
import time
from collections.abc import Iterable, Sequence

from msgspec import UNSET

from verdict_client.judging.evaluation_text import explain_outcome
from verdict_client.records import CriterionResult, Evaluation, Model
from verdict_client.records.usage import Usage
from verdict_client.serve.evally import wire
from verdict_client.serve.evally.errors import JudgeFailed, NoVerdict
from verdict_client.serve.evally.guards import Guard
from verdict_shared.documents.sections import show_number
from verdict_shared.rubric.levels import criterion_levels, nearest_level
from verdict_shared.rubric.outcomes import TOTAL, Outcome
from verdict_shared.rubric.scales import BinaryScale
from verdict_shared.rubric.schema import Criterion, Level, Rubric

_DIGITS = 9
# For a rubric that passes or fails a subject, and has no outcomes.
_PASS_OR_FAIL = {
    True: Outcome(key="pass", label="Pass", tone="pass"),
    False: Outcome(key="fail", label="Fail", tone="fail"),
}


def require_verdict(rubric: Rubric, evaluation: Evaluation, guard: Guard | None = None) -> None:
    """Raises unless a caller may rely on this evaluation. Only a rubric that never gives a verdict may lack one."""
    about = {"evaluation_id": evaluation.id}
    if evaluation.status == "failed":
        raise JudgeFailed(f"The judge gave no usable answer. {evaluation.error}", details=about)
    if evaluation.status != "completed":
        raise NoVerdict("This evaluation waits for a person's rating.", code="pending_human", details=about)
    if _outcome(rubric, evaluation):
        return
    if rubric.outcomes:
        raise NoVerdict(f"The rubric gave no verdict: {explain_outcome(rubric, evaluation)}.", details=about)
    if guard or rubric.can_pass_or_fail:
        raise NoVerdict("The rubric gave no verdict. Give it outcomes and rules.", details=about)


def to_result(rubric: Rubric, evaluation: Evaluation, number: int | None, guard: Guard | None = None) -> wire.Result:
    outcome = _outcome(rubric, evaluation)
    verdict = None if outcome is None else guard.verdict_for(rubric, outcome) if guard else outcome.key
    is_held = bool(guard and verdict == guard.hold and guard.hold != guard.refuse)
    return wire.Result(
        id=number,
        verdict=verdict,
        label=(outcome.label or outcome.key) if outcome else None,
        tone=outcome.tone if outcome else None,
        needs_review=evaluation.needs_review or is_held or evaluation.status != "completed",
        score=_score(rubric, evaluation),
        rule=evaluation.rule,
        answers=_answers(rubric, evaluation),
        outcome=evaluation.outcome,
        evaluation_id=evaluation.id,
    )


def tokens(usage: Usage) -> wire.Tokens:
    return wire.Tokens(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens or 0)


def model_name(models: Iterable[Model]) -> str | None:
    return ", ".join(sorted({model.answered for model in models})) or None


def ms_since(start: float) -> int:
    return round((time.perf_counter() - start) * 1000)


def judgments(count: int, start: float, models: Iterable[Model], usage: Usage) -> wire.Judgments:
    return wire.Judgments(judgments=count, ms=ms_since(start), model=model_name(models), usage=tokens(usage))


def _outcome(rubric: Rubric, evaluation: Evaluation) -> Outcome | None:
    passed = evaluation.aggregate.passed
    return rubric.outcome(evaluation.outcome) if rubric.outcomes or passed is None else _PASS_OR_FAIL[passed]


def _score(rubric: Rubric, evaluation: Evaluation) -> float | None:
    """Every rubric has a total, whereas a judge's score is optional. So it is given only if the rubric uses it."""
    policy, total, (low, high) = rubric.aggregation, evaluation.aggregate.score, rubric.total_range
    is_tested = any(condition.q == TOTAL for rule in rubric.rules for condition in rule.when)
    is_weighted = policy.method != "formula" and len({each.weight for each in rubric.criteria if each.scored}) > 1
    is_used = is_tested or is_weighted or policy.pass_threshold is not None or policy.grades or not rubric.outcomes
    if total is None or not is_used or low == high:
        return None
    return round(min(1.0, max(0.0, (total - low) / (high - low))), _DIGITS)


def _answers(rubric: Rubric, evaluation: Evaluation) -> dict[str, wire.Answer]:
    """A check is a yes/no question too. A question without an answer is left out."""
    answers: dict[str, wire.Answer] = {}
    for check, checked in zip(rubric.checks, evaluation.checks, strict=False):
        if checked.passed is not None:
            is_yes = checked.passed == check.expect
            answers[check.id] = wire.YesNoAnswer(
                value=float(is_yes) if checked.probability is None else checked.probability
            )
    for criterion, result in zip(rubric.criteria, evaluation.criteria, strict=True):
        if result.status == "scored":
            answers[criterion.id] = _answer(rubric, criterion, result)
    return answers


def _answer(rubric: Rubric, criterion: Criterion, result: CriterionResult) -> wire.Answer:
    found, scale, value = result.evidence, rubric.scale_for(criterion), result.unsnapped or 0.0
    evidence = wire.Evidence(text=found.sentence, p=found.probability) if found and found.sentence else UNSET
    if result.choice is not None:
        return wire.ChoiceAnswer(
            choice=result.choice, confidence=result.confidence, probabilities=result.probabilities, evidence=evidence
        )
    if isinstance(scale, BinaryScale):
        return wire.YesNoAnswer(value=value, evidence=evidence)
    levels = sorted(criterion_levels(criterion, scale), key=lambda level: level.value)
    shares = list(result.probabilities.values()) if result.probabilities else None
    index = shares.index(max(shares)) if shares else levels.index(nearest_level(levels, value))
    level = levels[index]
    return wire.ScoreAnswer(
        value=_position(levels, value),
        max=len(levels) - 1,
        confidence=result.confidence,
        level=wire.Level(index=index, text=level.description or level.label or show_number(level.value)),
        probabilities=shares,
        evidence=evidence,
    )


def _position(levels: Sequence[Level], value: float) -> float:
    """Where `value` lies among the levels, counted from 0, since Evally's levels have no values of their own."""
    for index, (lower, upper) in enumerate(itertools.pairwise(levels)):
        if value < upper.value:
            return round(index + max(0.0, (value - lower.value) / (upper.value - lower.value)), _DIGITS)
    return len(levels) - 1.0
