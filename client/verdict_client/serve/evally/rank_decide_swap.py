"""The calls that ask a decision model without a judge."""

import math
import time
from typing import Any, cast

from verdict_client.gateway.context import TenantContext
from verdict_client.gateway.rubrics import POSTED
from verdict_client.judging import rank
from verdict_client.judging.evaluate import permissions_for
from verdict_client.judging.records import DecisionResult, RankedItem, RankedItems, RawAnswer, RawQuestion
from verdict_client.serve.evally import results, wire
from verdict_client.serve.evally.errors import JudgeFailed, model_failures
from verdict_client.serve.evally.inputs import within_limits
from verdict_client.serve.evally.judges import number_records
from verdict_client.serve.queue.kinds.direct import RankArguments
from verdict_client.serve.submitting import SubmitOptions, submit_decision, submit_rank
from verdict_client.swap.advice import advise_swap


def run_rank(tenant: TenantContext, request: wire.RankRequest) -> wire.RankReply:
    """An item's `id` is not shown to the model. An unranked item could belong anywhere, so it fails the call."""
    start = time.perf_counter()
    items = [wire.Item(text=each) if isinstance(each, str) else each for each in request.items]
    texts = [item.text.strip() for item in items]
    for index, text in enumerate(texts):
        within_limits({f"items[{index}]": text})
    question = (request.question or "").strip() or None
    arguments = RankArguments(query=request.query, items=texts, top_k=request.top_k, question=question, model=None)
    ranked = cast(RankedItems, submit_rank(tenant, arguments, SubmitOptions()).result)
    if ranked.unranked:
        first = ranked.unranked[0]
        raise JudgeFailed(f"The model gave no usable answer for items[{first.index}]: {first.error.message}")
    judgments = math.ceil(len(items) / rank.ITEMS_IN_A_REQUEST)
    return wire.RankReply(
        results=[_ranked_item(each, items[each.index]) for each in ranked.ranking],
        **wire.fields_of(results.judgments(judgments, start, ranked.models, ranked.usage)),
    )


def _ranked_item(ranked: RankedItem, item: wire.Item) -> wire.RankedItem:
    score, level = round(ranked.score / (len(rank.LEVELS) - 1), 6), list(rank.LEVELS).index(ranked.level)
    return wire.RankedItem(index=ranked.index, id=item.id, score=score, level=level, label=rank.LEVELS[ranked.level])


def run_decide(tenant: TenantContext, request: wire.DecideRequest) -> wire.DecideReply:
    submission = submit_decision(tenant, request.state, request.questions, None, SubmitOptions())
    decision = cast(DecisionResult, submission.result)
    for key, answer in decision.answers.items():
        if answer.error:
            message = f"The model gave no usable answer. {key}: {answer.error.message}"
            raise JudgeFailed(message, details={"decision_id": decision.id})
    [number] = number_records(tenant, [decision.id], is_saved=decision.logged)
    return wire.DecideReply(
        id=number,
        answers={key: _raw_answer(decision.questions[key], each) for key, each in decision.answers.items()},
        model=decision.answered_by,
        ms=round(decision.seconds * 1000),
        usage=results.tokens(decision.usage),
        decision_id=decision.id,
    )


def _raw_answer(question: RawQuestion, answer: RawAnswer) -> dict[str, Any]:
    """In TypeSafe's format, with the model's own confidence where it gave one."""
    if answer.type == "noul":
        return {
            "type": "noul",
            "noul": answer.probabilities["true"] if answer.probabilities else float(bool(answer.answer)),
        }
    confidence = answer.confidence if answer.provider_confidence is None else answer.provider_confidence
    raw: dict[str, Any] = {
        "type": answer.type,
        answer.type: answer.answer,
        "confidence": confidence,
        "probabilities": answer.probabilities,
    }
    if answer.type == "score":
        raw["legend"] = {str(index): text for index, text in enumerate(question.criteria or ())}
    return raw


def run_swap(request: wire.SwapRequest) -> wire.SwapReply:
    start = time.perf_counter()
    within_limits({"prompt": request.prompt.strip(), "usage": (request.usage or "").strip()})
    with model_failures():
        advice = advise_swap(request.prompt, permissions_for(POSTED), usage=request.usage)
    return wire.SwapReply(
        verdict=advice.verdict,
        label=advice.label,
        answers={key: wire.YesNoAnswer(value=value) for key, value in advice.answers.items()},
        suggestions=[
            wire.Suggestion(slug=each.slug, name=each.title, description=each.description, score=each.score)
            for each in advice.suggestions
        ],
        **wire.fields_of(results.judgments(advice.judgments, start, advice.models, advice.usage)),
    )
