"""Puts raw questions about a state to a decision model."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime

from verdict_client.engine.direct import AskDirectly, ask_directly, parse_judge, standalone_question
from verdict_client.engine.inputs.exhibits import Exhibit, JudgeInputs
from verdict_client.engine.inputs.reading import named_exhibit
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.providers.lookup import decision_model_name
from verdict_client.engine.providers.protocol import Option
from verdict_client.engine.questions import Question
from verdict_client.engine.scoring.scales import (
    compute_confidence,
    compute_label,
    probabilities_by_name,
    renormalised,
)
from verdict_client.judging.records import DecisionResult, RawAnswer, RawQuestion
from verdict_client.records import Answer, new_id
from verdict_shared.errors import InvalidInput


def decide(
    state: object,
    questions: Mapping[str, RawQuestion],
    permissions: Permissions,
    model: str | None = None,
    ask: AskDirectly = ask_directly,
) -> DecisionResult:
    """Asks the model, and logs nothing. A bad state or model name raises; the model's errors are part of the result."""
    judge, exhibit = parse_judge(model), _state_exhibit(state)
    asked = {
        key: standalone_question(key, each.type, each.instructions, _options(each)) for key, each in questions.items()
    }
    created_at, started = datetime.now(UTC), time.monotonic()
    answers = ask(judge, permissions, [(asked, JudgeInputs((exhibit,)))])
    return DecisionResult(
        id=new_id("dec"),
        created_at=created_at,
        status="failed" if answers.faults else "completed",
        model=f"{judge.provider}:{decision_model_name(judge)}",
        answered_by=", ".join(sorted(each.answered for each in answers.models)) or None,
        answers={key: _raw_answer(question, answers.by_seat[key]) for key, question in asked.items()},
        usage=answers.usage,
        seconds=round(time.monotonic() - started, 3),
        state=exhibit.data if exhibit.type == "json" else exhibit.text,
        questions=dict(questions),
    )


def _state_exhibit(state: object) -> Exhibit:
    if not (state.strip() if isinstance(state, str) else isinstance(state, Mapping | list | tuple)):
        raise InvalidInput("The state must be an object, an array, or text that is not blank.")
    return named_exhibit("the state", dict(state) if isinstance(state, Mapping) else state)


def _options(question: RawQuestion) -> list[Option]:
    if isinstance(question.criteria, tuple):
        return [Option(level) for level in question.criteria]
    meanings = question.criteria or {}
    return [Option(name, meanings.get(name)) for name in (("false", "true") if question.type == "noul" else meanings)]


def _raw_answer(question: Question, answer: Answer) -> RawAnswer:
    shares = renormalised(answer.probabilities) if answer.probabilities else None
    if (label := compute_label(question, shares) if shares else answer.label) is None:
        return RawAnswer(type=question.kind, error=answer.fault)
    return RawAnswer(
        type=question.kind,
        answer=label if isinstance(label, str) else bool(label) if question.kind == "noul" else round(label, 6),
        probabilities=probabilities_by_name(question, shares) if shares else None,
        confidence=compute_confidence(question, shares) if shares else None,
        provider_confidence=answer.provider_confidence,
    )
