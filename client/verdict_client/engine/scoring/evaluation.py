"""Scores answers into an evaluation, and decides whether the subject passed.

Invariants:
- `passed` is true only if the evaluation is complete and meets every requirement (see `aggregate.py`). If there is an
  outcome, its tone must be pass and it must not be waiting for review.
- No outcome is given while anything that it depends on has an error or waits for a person.
"""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.questions import Question
from verdict_client.engine.scoring.aggregate import Aggregated, aggregate
from verdict_client.engine.scoring.criteria import human_waits, score_checks, score_criterion, should_abort
from verdict_client.engine.scoring.outcome import Ruling, decide_outcome
from verdict_client.records import Aggregate, Answers, CheckResult, CriterionResult, Evaluation, Wait
from verdict_client.records.by_id import ById
from verdict_shared.rubric.outcomes import TOTAL
from verdict_shared.rubric.schema import Rubric

_NO_RULING = Ruling()


def score_answers(plan: JudgingPlan, answers: Answers, evaluation_id: str) -> Evaluation:
    rubric = plan.version.rubric
    checks = score_checks(plan, answers) if plan.checks and not answers.rejection else ()
    errors = [answers.rejection.message] if answers.rejection else []
    errors += [f"{check.id}: {check.error}" for check in checks if check.error]
    if answers.rejection or (checks and should_abort(checks)):
        results = {each.id: CriterionResult(id=each.id, name=each.name, status="excluded") for each in rubric.criteria}
        refused = answers.rejection or any(check.action != "flag" and check.passed is False for check in checks)
        totals, waiting, ruling = Aggregate(passed=False if refused else None), tuple[Wait, ...](), _NO_RULING
    else:
        results = {name: score_criterion(question, answers) for name, question in plan.questions.items()}
        unanswered = _unanswered(plan, results, answers)
        aggregated = aggregate(plan, results, checks, unanswered)
        totals = aggregated.aggregate
        ruling = _ruling(rubric, results, totals, unanswered, answers) if rubric.outcomes else _NO_RULING
        errors += _errors(plan, results, aggregated, ruling)
        needs_people = plan.asks_people and not errors  # no rating could complete it after an error
        waiting = tuple(_waits(plan, [*checks, *results.values()], answers)) if needs_people else ()
    passed = _passed(rubric, totals.passed, ruling, is_complete=not (errors or waiting))
    # A grade such as `send` would contradict an outcome that is undecided, unreviewed or not a pass.
    is_unsettled = ruling.outcome is None or ruling.needs_review
    hides_grade = bool(rubric.outcomes) and (is_unsettled or _outcome_fails(rubric, ruling))
    return Evaluation(
        id=evaluation_id,
        version_id=plan.version.id,
        status="failed" if errors else "pending_human" if waiting else "completed",
        error=errors[0] if errors else None,
        outcome=ruling.outcome,
        rule=ruling.rule,
        needs_review=ruling.needs_review,
        review=ruling.review,
        aggregate=msgspec.structs.replace(totals, passed=passed, grade=None if hides_grade else totals.grade),
        criteria=ById(results.values()),
        checks=ById(checks),
        waiting=waiting,
        models=tuple(sorted(answers.models)),
        usage=answers.usage,
    )


def _passed(rubric: Rubric, meets_requirements: bool | None, ruling: Ruling, *, is_complete: bool) -> bool | None:
    if meets_requirements is False or _outcome_fails(rubric, ruling):
        return False
    if ruling.needs_review or not is_complete:
        return None
    return ruling.outcome is not None if rubric.outcomes else meets_requirements


def _outcome_fails(rubric: Rubric, ruling: Ruling) -> bool:
    outcome = rubric.outcome(ruling.outcome) if ruling.outcome else None
    return outcome is not None and outcome.tone != "pass"


def _ruling(
    rubric: Rubric, results: Mapping[str, CriterionResult], totals: Aggregate, unanswered: list[str], answers: Answers
) -> Ruling:
    # A total may leave out an answer that failed or is still to come, and no rule should rest on that.
    ruling = decide_outcome(rubric, results, None if unanswered else totals.score, totals.passed, answers)
    return ruling._replace(lacking=(*ruling.lacking, *unanswered)) if TOTAL in ruling.lacking else ruling


def _unanswered(plan: JudgingPlan, results: Mapping[str, CriterionResult], answers: Answers) -> list[str]:
    """The criteria that count towards the total, and have no score."""
    return [
        each.criterion.id
        for each in plan.counted
        if results[each.criterion.id].status != "scored" and not _does_not_apply(each, answers)
    ]


def _does_not_apply(question: Question, answers: Answers) -> bool:
    """Whether it is optional, and about an input that was not given."""
    given = (answers.by_seat.get(key) for slot in question.every_slot() for key in slot.answer_keys)
    faults = {answer.fault.code for answer in given if answer and answer.fault}
    return question.criterion.optional and faults == {"no_matching_input"}


def _errors(
    plan: JudgingPlan, results: Mapping[str, CriterionResult], aggregated: Aggregated, ruling: Ruling
) -> Iterator[str]:
    """An optional criterion's error counts only where the verdict or the outcome needs its answer."""
    for name, result in results.items():
        if result.error and (not plan.questions[name].criterion.optional or _is_needed(name, plan, aggregated, ruling)):
            yield f"{name}: {result.error}"
        elif name in ruling.lacking and result.status == "scored":
            yield f"{name}: a rule tests its confidence, and the model gave no probabilities"
    if aggregated.error:
        yield f"aggregation: {aggregated.error}"


def _is_needed(name: str, plan: JudgingPlan, aggregated: Aggregated, ruling: Ruling) -> bool:
    rubric = plan.version.rubric
    if name in ruling.lacking or any(gate.criterion == name for gate in rubric.aggregation.gates):
        return True
    return name in aggregated.lacking and not _outcome_fails(rubric, ruling)


def _waits(plan: JudgingPlan, results: Sequence[CheckResult | CriterionResult], answers: Answers) -> Iterator[Wait]:
    for question, result in zip(plan.every_question(), results, strict=True):
        yield from human_waits(question, result, answers)
