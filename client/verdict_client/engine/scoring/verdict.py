"""From answers to an evaluation.

Invariant: `passed` is never true, and no outcome is given, while anything that it depends on has an error or waits
for a person.
"""

from collections.abc import Iterator, Mapping, Sequence

from verdict_client.engine.plan import Plan
from verdict_client.engine.questions import Question
from verdict_client.engine.scoring.criteria import aborts, score_checks, score_criterion, waits_of
from verdict_client.engine.scoring.outcome import Ruling, rule_on
from verdict_client.engine.scoring.total import total_of
from verdict_client.records import (
    Aggregate,
    Answers,
    CheckResult,
    CriterionResult,
    Evaluation,
    GateResult,
    Usage,
    Wait,
)
from verdict_shared.rubric.formula import FormulaError
from verdict_shared.rubric.outcomes import TOTAL
from verdict_shared.rubric.schema import Aggregation, Gate

_NO_RULING = Ruling()


def score(plan: Plan, answers: Answers, evaluation_id: str) -> Evaluation:
    checks = () if answers.rejection else score_checks(plan, answers)
    errors = [answers.rejection.message] if answers.rejection else []
    errors += [f"{check.id}: {check.error}" for check in checks if check.error]
    if answers.rejection or aborts(checks):
        criteria = plan.version.rubric.criteria
        results = {each.id: CriterionResult(id=each.id, name=each.name, status="excluded") for each in criteria}
        refused = answers.rejection or any(check.action != "flag" and check.passed is False for check in checks)
        aggregate, waiting, ruling = Aggregate(passed=False if refused else None), tuple[Wait, ...](), _NO_RULING
    else:
        results = {name: score_criterion(question, answers) for name, question in plan.questions.items()}
        aggregate, total_error = _aggregate(plan, results, checks)
        ruling = _ruling(plan, results, aggregate, answers)
        errors += _errors(plan, results, ruling)
        errors += [f"aggregation: {total_error}"] if total_error else []
        asks = plan.asks_people and not errors  # no rating could complete it after an error
        waiting = tuple(_waits(plan, [*checks, *results.values()], answers)) if asks else ()
    return Evaluation(
        id=evaluation_id,
        version_id=plan.version.id,
        status="failed" if errors else "pending_human" if waiting else "completed",
        error=errors[0] if errors else None,
        outcome=ruling.outcome,
        rule=ruling.rule,
        needs_review=ruling.needs_review,
        review=ruling.review,
        aggregate=aggregate,
        criteria=tuple(results.values()),
        checks=checks,
        waiting=waiting,
        models=tuple(sorted(answers.models)),
        usage=Usage(calls=answers.calls, input_tokens=answers.input_tokens),
    )


def _ruling(plan: Plan, results: Mapping[str, CriterionResult], aggregate: Aggregate, answers: Answers) -> Ruling:
    if not plan.version.rubric.outcomes:
        return _NO_RULING
    # A total may leave out an answer that failed or is still to come, and no action should rest on that.
    unanswered = [
        each.criterion.id
        for each in plan.counted
        if results[each.criterion.id].status != "scored" and not _does_not_apply(each, answers)
    ]
    ruling = rule_on(plan.version.rubric, results, None if unanswered else aggregate.score, aggregate.passed, answers)
    return ruling._replace(lacking=(*ruling.lacking, *unanswered)) if TOTAL in ruling.lacking else ruling


def _does_not_apply(question: Question, answers: Answers) -> bool:
    """Whether it is optional, and about an input that was not given."""
    given = (answers.by_seat.get(key) for seat in question.every_seat() for key in seat.answer_keys)
    faults = {answer.fault.code for answer in given if answer and answer.fault}
    return question.criterion.optional and faults == {"no_matching_input"}


def _errors(plan: Plan, results: Mapping[str, CriterionResult], ruling: Ruling) -> list[str]:
    needed = {gate.criterion for gate in plan.version.rubric.aggregation.gates}.union(ruling.lacking)
    return [
        f"{name}: {result.error}"
        for name, result in results.items()
        if result.error and (name in needed or not plan.questions[name].criterion.optional)
    ]


def _waits(plan: Plan, results: Sequence[CheckResult | CriterionResult], answers: Answers) -> Iterator[Wait]:
    for question, result in zip(plan.every_question(), results, strict=True):
        yield from waits_of(question, result, answers)


def _aggregate(
    plan: Plan, results: Mapping[str, CriterionResult], checks: Sequence[CheckResult]
) -> tuple[Aggregate, str | None]:
    """The aggregate, and the error that left it without a total, if one did."""
    policy = plan.version.rubric.aggregation
    gates = tuple(_gate(gate, results[gate.criterion].score) for gate in policy.gates)
    required = {results[each.criterion.id].status for each in plan.counted if not each.criterion.optional}
    partial, waiting = "error" in required, "pending" in required
    if partial and policy.missing == "fail":
        return Aggregate(passed=False, gates=gates), None
    try:
        # A rating that is still to come is not a missing one, so there is no total until it does.
        total, error = None if waiting else total_of(plan, results), None
    except FormulaError as failure:
        total, error = None, failure.message
    if error and any(results[each.criterion.id].status == "pending" for each in plan.counted):
        waiting, error = True, None  # the formula may only lack an optional criterion's rating

    # Each bar is met (True), missed (False) or still open (None).
    bars = [gate.passed for gate in gates] + [check.passed for check in checks if check.action != "flag"]
    if partial or waiting or error:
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
