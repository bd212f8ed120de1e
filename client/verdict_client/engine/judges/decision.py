"""Decision judges: many questions in one request, and probabilities that must make sense."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence

from verdict_client.engine.calls.errand import Errand
from verdict_client.engine.inputs.evidence import Evidence
from verdict_client.engine.providers.protocol import Decider, Distribution, ModelQuestion
from verdict_client.engine.wanted import Ask
from verdict_client.records import Answer, Fault, Model

# Providers round each probability, some to two decimals.
_ROUNDING = 0.005


def judge_together(
    decider: Decider, provider: str, asks: Sequence[Ask], evidence: Evidence, errand: Errand
) -> list[Answer]:
    questions = [
        ModelQuestion(key, ask.question.kind, ask.question.text_for(ask.seat), ask.question.options)
        for key, ask in zip(_keys(asks), asks, strict=True)
    ]
    decision = decider.decide(questions, evidence, errand)
    model = Model(asked=f"{provider}:{decider.model}", answered=(decision.model or decider.model)[:200])
    if len(decision.answers) != len(questions):
        fault = _malformed(f"{model.asked} gave {len(decision.answers)} answers to {len(questions)} questions")
        return [Answer(fault=fault, model=model)] * len(questions)
    return [_answer(question, given, model) for question, given in zip(questions, decision.answers, strict=True)]


def _keys(asks: Sequence[Ask]) -> Iterator[str]:
    """The criterion's or check's id, as far as every provider would take it."""
    taken: set[str] = set()
    for ask in asks:
        name = re.sub(r"[^A-Za-z0-9_.-]", "_", ask.question.criterion.id)
        numbered = (f"{name[:90]}.{number}" for number in itertools.count(2))
        taken.add(key := next(key for key in itertools.chain([name], numbered) if key not in taken))
        yield key


def _answer(question: ModelQuestion, given: Distribution | Fault, model: Model) -> Answer:
    if isinstance(given, Fault):
        return Answer(fault=given, model=model)
    if problem := _problem_with(given.probabilities, len(question.options)):
        return Answer(fault=_malformed(f"{model.asked} gave {problem}"), model=model)
    confidence = given.confidence if given.confidence is not None and math.isfinite(given.confidence) else None
    return Answer(probabilities=tuple(map(float, given.probabilities)), provider_confidence=confidence, model=model)


def _problem_with(probabilities: Sequence[float], options: int) -> str | None:
    if len(probabilities) != options:
        return f"{len(probabilities)} probabilities for {options} answers"
    if not all(0 <= probability <= 1 for probability in probabilities):
        return "a probability outside 0 to 1"
    total = math.fsum(probabilities)
    if not total or round(abs(total - 1), 9) > _ROUNDING * options:
        return f"probabilities that add up to {total:g}"
    return None


def _malformed(message: str) -> Fault:
    return Fault(code="malformed_answer", message=message)
