"""Describes a plan without calling a judge: what it would send, to which models, and what would block it here."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec
from blake3 import blake3

from verdict_client.engine.calls.destinations import env_setting
from verdict_client.engine.judges.llm import authorize_llm, llm_model_name
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.providers.hosted.system_one import SELF_HOSTED_URL_VARIABLE
from verdict_client.engine.providers.local.answers import known_answers
from verdict_client.engine.providers.lookup import decider_for, decision_model_name
from verdict_client.engine.questions import Question
from verdict_client.records import Fault, SentQuestion
from verdict_shared.errors import InvalidInput, VerdictError
from verdict_shared.rubric.judges import DecisionJudge, HttpBenchmark, Judge, LlmJudge, is_local_judge


def blocker_messages(plan: JudgingPlan, permissions: Permissions) -> list[str]:
    return [f"{name}: {error}" for name, error in find_blockers(plan, permissions)]


def find_blockers(plan: JudgingPlan, permissions: Permissions) -> Iterator[tuple[str, VerdictError]]:
    """Each judge that this machine cannot ask, as a question's id and the error: a missing key or extra, say."""
    for name, slot in plan.called:
        try:
            _authorize(slot.judge, permissions)
        except VerdictError as error:
            yield name, error
    yield from unanswerable_questions(plan)


def unanswerable_questions(plan: JudgingPlan) -> Iterator[tuple[str, VerdictError]]:
    """The questions that give the local model too little to go on. Those with one reason are named together."""
    names: defaultdict[Fault, list[str]] = defaultdict(list)
    for question, fault in _refused_questions(plan):
        names[fault].append(question.criterion.id)
    for fault, alike in names.items():
        yield ", ".join(alike), InvalidInput(fault.message, code=fault.code)


def refused_seats(plan: JudgingPlan) -> set[str]:
    """The keys of the answers that the local model refuses to give."""
    return {
        seat
        for question, _ in _refused_questions(plan)
        for slot in question.every_slot()
        if is_local_judge(slot.judge)
        for seat in slot.answer_keys
    }


def _refused_questions(plan: JudgingPlan) -> Iterator[tuple[Question, Fault]]:
    for question in plan.every_question():
        is_local = any(is_local_judge(slot.judge) for slot in question.every_slot())
        if is_local and isinstance(fault := known_answers(question.kind, question.options), Fault):
            yield question, fault


def is_permitted(judge: Judge, permissions: Permissions) -> bool:
    """Whether this machine would ask the judge, given a key. Keys are read only once the call is allowed."""
    try:
        _authorize(judge, permissions)
    except VerdictError as error:
        return error.code == "missing_key"
    return True


def models_asked(plan: JudgingPlan, *, here: bool = True) -> list[str]:
    """Each as `PROVIDER:MODEL`. A default model comes from this machine's settings if `here`, else the provider."""
    judges = (slot.judge for _, slot in plan.called)
    return sorted(
        {f"{judge.provider}:{_model(judge, here)}" for judge in judges if isinstance(judge, DecisionJudge | LlmJudge)}
    )


def server_hash(plan: JudgingPlan) -> str | None:
    """A hash of the self-hosted server's URL in this machine's settings, if the plan would call that server."""
    judges = (slot.judge for _, slot in plan.called)
    if any(isinstance(each, DecisionJudge) and each.provider == "systemone" and not each.base_url for each in judges):
        return blake3(env_setting(SELF_HOSTED_URL_VARIABLE).encode(errors="replace")).hexdigest(length=8)
    return None


def questions_sent(plan: JudgingPlan) -> list[SentQuestion]:
    companions = [
        SentQuestion(seat=f"{slot.key}#evidence", kind="choice", instructions=each.evidence_prompt(slot), options=())
        for each, slot in plan.every_slot()
        if each.criterion.evidence and isinstance(slot.judge, DecisionJudge)
    ]
    return companions + [
        SentQuestion(
            seat=slot.key,
            kind=question.kind,
            instructions=question.text_for(slot),
            options=tuple((option.id, option.description) for option in question.options),
        )
        for question, slot in plan.every_slot()
        if isinstance(slot.judge, DecisionJudge | LlmJudge)
    ]


def questions_hash(plan: JudgingPlan) -> str:
    """Unlike the version's id, this also changes if a release of Verdict words the questions differently."""
    return blake3(msgspec.json.encode(questions_sent(plan))).hexdigest(length=20)


def _authorize(judge: Judge, permissions: Permissions) -> None:
    if isinstance(judge, DecisionJudge):
        decider_for(judge, permissions)
    elif isinstance(judge, LlmJudge):
        authorize_llm(judge, permissions)
    elif isinstance(judge, HttpBenchmark):
        from verdict_client.engine.judges.http_benchmark import authorize  # heavy, and most rubrics name no endpoint

        authorize(judge, permissions)


def _model(judge: DecisionJudge | LlmJudge, here: bool) -> str:
    try:
        return decision_model_name(judge, here=here) if isinstance(judge, DecisionJudge) else llm_model_name(judge)
    except VerdictError:  # a provider that this machine lacks, which asking it will report
        return judge.model or ""
