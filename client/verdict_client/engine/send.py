"""Puts a plan's questions to its judges. A judge's failure is kept as its answer, so the rest are still asked."""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from verdict_client.engine.inputs.evidence import Evidence
from verdict_client.engine.judges.data import judge_formula, judge_jsonpath
from verdict_client.engine.judges.text import judge_keywords, judge_length, judge_regex, judge_similarity
from verdict_client.engine.matching import Matcher
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.plan import Plan, Question, check_seat
from verdict_client.records import Answer, Answers, Fault
from verdict_shared.documents.sections import kind_keys
from verdict_shared.errors import InvalidInput, VerdictError
from verdict_shared.rubric.judges import (
    Benchmark,
    FormulaBenchmark,
    HttpBenchmark,
    JsonPathBenchmark,
    Judge,
    KeywordsBenchmark,
    LengthBenchmark,
    RegexBenchmark,
    SimilarityBenchmark,
)

CALLS_AT_ONCE = 8

_NOTHING = Answers()


def send(
    plan: Plan,
    evidence: Evidence,
    permissions: Permissions,
    *,
    earlier: Answers = _NOTHING,
    calls_at_once: int = CALLS_AT_ONCE,
) -> Answers:
    """Every judge's answer. Those in `earlier` are not asked for again, unless they were faults."""
    try:
        if plan.input_schema:
            plan.input_schema.check(evidence)
    except InvalidInput as error:
        return Answers(rejection=_fault(error), calls=earlier.calls)

    answers = {key: answer for key, answer in earlier.by_seat.items() if not answer.fault}
    sitting = _Sitting(plan, evidence, permissions)
    calls: dict[str, Callable[[], Answer]] = {}
    for question in plan.questions.values():
        for seat in question.asked:
            if seat.key in answers:
                continue
            if isinstance(seat.judge, HttpBenchmark):
                calls[seat.key] = functools.partial(sitting.ask, question, seat.judge)
            else:
                answers[seat.key] = sitting.ask(question, seat.judge)
    replies = _call_all(list(calls.values()), calls_at_once)
    answers.update(zip(calls, replies, strict=True))
    for check in plan.version.rubric.checks:
        answers[check_seat(check.id)] = Answer(fault=_fault(_does_not_run(_checks_judge(plan))))
    made = sum(not reply.fault or reply.fault.code == "endpoint_failed" for reply in replies)
    return Answers(by_seat=answers, calls=earlier.calls + made)


def obstacles(plan: Plan, permissions: Permissions) -> list[str]:
    """What keeps this machine from asking a judge, whatever the inputs: its type, an allowance or a key."""
    found = [f"{check.id}: {_does_not_run(_checks_judge(plan))}" for check in plan.version.rubric.checks]
    for name, question in plan.questions.items():
        for seat in question.asked:
            if not isinstance(seat.judge, Benchmark):
                found.append(f"{name}: {_does_not_run(seat.judge)}")
            elif isinstance(seat.judge, HttpBenchmark):
                from verdict_client.engine.judges.http import authorize  # heavy, and most rubrics name no endpoint

                try:
                    authorize(seat.judge, permissions)
                except VerdictError as error:
                    found.append(f"{name}: {error}")
    return found


class _Sitting:
    """What the judges of one evaluation share."""

    def __init__(self, plan: Plan, evidence: Evidence, permissions: Permissions) -> None:
        self._plan = plan
        self._permissions = permissions
        self._matcher = Matcher(evidence.chars)
        self._evidence = evidence
        self._views: dict[tuple[str, ...], Evidence] = {(): evidence}

    def ask(self, question: Question, judge: Judge) -> Answer:
        names = question.criterion.inputs
        try:
            if names not in self._views:
                self._views[names] = self._evidence.named(names)
            return self._answer(question, judge, self._views[names])
        except VerdictError as error:
            return Answer(fault=_fault(error))

    def _answer(self, question: Question, judge: Judge, evidence: Evidence) -> Answer:
        match judge:
            case KeywordsBenchmark():
                return judge_keywords(judge, evidence)
            case RegexBenchmark():
                return judge_regex(judge, evidence, self._plan.patterns[judge], self._matcher)
            case LengthBenchmark():
                return judge_length(judge, evidence)
            case SimilarityBenchmark():
                return judge_similarity(judge, evidence)
            case JsonPathBenchmark():
                return judge_jsonpath(judge, evidence)
            case FormulaBenchmark():
                return judge_formula(judge, evidence)
            case HttpBenchmark():
                from verdict_client.engine.judges.http import judge_http  # heavy, and most rubrics name no endpoint

                return judge_http(judge, evidence, question.criterion, question.scale, self._permissions)
        raise _does_not_run(judge)


def _call_all(calls: list[Callable[[], Answer]], at_once: int) -> list[Answer]:
    if min(len(calls), at_once) <= 1:
        return [call() for call in calls]
    with ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(lambda call: call(), calls))


def _checks_judge(plan: Plan) -> Judge:
    rubric = plan.version.rubric
    return rubric.resolve(rubric.checks_judge or rubric.default_judge)


def _does_not_run(judge: Judge) -> InvalidInput:
    return InvalidInput(
        f"{kind_keys(type(judge))['type']} judges do not run yet; benchmark judges do, alone or in a panel",
        code="unsupported_judge",
    )


def _fault(error: VerdictError) -> Fault:
    return Fault(code=error.code, message=error.message)
