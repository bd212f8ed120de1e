"""From answers to an evaluation.

Invariant: `passed` is never true while anything that it depends on has an error.
"""

from collections.abc import Mapping, Sequence

from verdict_client.engine.plan import Plan, check_seat
from verdict_client.engine.scoring.criteria import score_criterion
from verdict_client.engine.scoring.total import total_of
from verdict_client.records import (
    Aggregate,
    Answers,
    CheckResult,
    CriterionResult,
    Evaluation,
    Fault,
    GateResult,
    Usage,
)
from verdict_shared.rubric.formula import FormulaError
from verdict_shared.rubric.schema import Aggregation, Check, Gate


def score(plan: Plan, answers: Answers, evaluation_id: str) -> Evaluation:
    if answers.rejection:
        return _rejected(plan, answers.rejection, evaluation_id)
    rubric = plan.version.rubric
    results = {
        name: score_criterion(question, answers.by_seat, rubric.aggregation.rater)
        for name, question in plan.questions.items()
    }
    checks = tuple(_check(check, answers) for check in rubric.checks)
    aggregate, total_error = _aggregate(plan, results, checks)

    gated = {gate.criterion for gate in rubric.aggregation.gates}
    errors = [f"{check.id}: {check.error}" for check in checks if check.error]
    errors += [
        f"{name}: {result.error}"
        for name, result in results.items()
        if result.error and (name in gated or not plan.questions[name].criterion.optional)
    ]
    errors += [f"aggregation: {total_error}"] if total_error else []
    return Evaluation(
        id=evaluation_id,
        version_id=plan.version.id,
        status="failed" if errors else "completed",
        error=errors[0] if errors else None,
        aggregate=aggregate,
        criteria=tuple(results.values()),
        checks=checks,
        usage=Usage(calls=answers.calls),
    )


def _rejected(plan: Plan, rejection: Fault, evaluation_id: str) -> Evaluation:
    criteria = plan.version.rubric.criteria
    return Evaluation(
        id=evaluation_id,
        version_id=plan.version.id,
        status="failed",
        error=rejection.message,
        aggregate=Aggregate(passed=False),
        criteria=tuple(CriterionResult(id=each.id, name=each.name, status="excluded") for each in criteria),
        checks=(),
        usage=Usage(),
    )


def _check(check: Check, answers: Answers) -> CheckResult:
    answer = answers.by_seat[check_seat(check.id)]
    passed = None if answer.value is None else (answer.value >= check.threshold) == check.expect
    error = answer.fault.message if answer.fault else None
    return CheckResult(id=check.id, action=check.action, passed=passed, error=error)


def _aggregate(
    plan: Plan, results: Mapping[str, CriterionResult], checks: Sequence[CheckResult]
) -> tuple[Aggregate, str | None]:
    """The aggregate, and the error that left it without a total, if one did."""
    policy = plan.version.rubric.aggregation
    gates = tuple(_gate(gate, results[gate.criterion].score) for gate in policy.gates)
    partial = any(results[each.criterion.id].error and not each.criterion.optional for each in plan.counted)
    if partial and policy.missing == "fail":
        return Aggregate(passed=False, gates=gates), None
    try:
        total, error = total_of(plan, results), None
    except FormulaError as failure:
        total, error = None, failure.message

    # Each bar is met (True), missed (False) or still open (None).
    bars = [gate.passed for gate in gates] + [check.passed for check in checks if check.action != "flag"]
    if partial or error:
        bars.append(None)
    elif policy.pass_threshold is not None:
        bars.append(total is not None and total >= policy.pass_threshold)
    passed = False if False in bars else None if None in bars or not bars else True
    # Leaving an error out can raise the total, and a service may act on a grade as it does on a pass.
    grade = None if partial and policy.missing == "exclude" else _grade(policy, total)
    return Aggregate(score=total, grade=grade, passed=passed, gates=gates), error


def _gate(gate: Gate, score: float | None) -> GateResult:
    passed = None
    if score is not None:
        passed = (gate.min is None or score >= gate.min) and (gate.max is None or score <= gate.max)
    return GateResult(
        criterion=gate.criterion, min=gate.min, max=gate.max, score=score, passed=passed, message=gate.message
    )


def _grade(policy: Aggregation, total: float | None) -> str | None:
    reached = [grade for grade in policy.grades if total is not None and total >= grade.min]
    return max(reached, key=lambda grade: grade.min).label if reached else None
