"""Routes for `lines`, `rank` and `decide`. API callers get the same model restrictions as posted rubrics."""

import logging
import re
from collections.abc import Callable
from typing import Annotated, TypeVar

from litestar import get, post
from litestar.params import JSONBody, PathParameter

from verdict_client.engine.inputs.reading import named_exhibit
from verdict_client.gateway.prechecks import precheck_rubric
from verdict_client.gateway.rubrics import POSTED
from verdict_client.judging import decide, decision_log, lines, rank
from verdict_client.judging.evaluate import permissions_for
from verdict_client.judging.line_fields import LineFieldMapping
from verdict_client.judging.raw_questions import questions_from_mapping
from verdict_client.judging.records import DecisionResult, JudgedLines, RankedItems
from verdict_client.serve.openapi import problems
from verdict_client.serve.request import DEFAULT_LIMIT, ApiRequest, Cursor, Limit, paginate
from verdict_client.serve.wire import DecisionPage, DecisionRequest, LinesRequest, RankRequest
from verdict_shared.errors import NotFound, VerdictError

T = TypeVar("T")

logger = logging.getLogger(__name__)

_DecisionId = Annotated[str, PathParameter(description="The decision's `id`.")]


@post("/lines", status_code=200, responses=problems(404, 409, 413))
async def judge_lines(request: ApiRequest, data: JSONBody[LinesRequest]) -> JudgedLines:
    """Judge each line or sentence of a text. A judge's error is no error here: it fails that line's evaluation."""
    mapping = LineFieldMapping(by=data.by, before=data.before, field=data.field, fixed=data.fixed)
    options = request.tenant.store_options.with_metadata(data.metadata)

    def work() -> JudgedLines:
        resolved = request.tenant.resolve_promoted(data.rubric)
        precheck_rubric(resolved)
        text = named_exhibit("the text", data.text)
        if rollouts := request.tenant.rubrics.rollouts_for(data.rubric):
            judged = rollouts.judge_lines(resolved, text, mapping, data.key)
        else:
            judged = lines.judge_lines(resolved, text, mapping)
        return _try_to_save(lambda: lines.save_lines(request.tenant.store, judged, options), unsaved=judged.result)

    return await request.threads.judging.run(work)


@post("/rank", status_code=200, responses=problems(413))
async def rank_items(request: ApiRequest, data: JSONBody[RankRequest]) -> RankedItems:
    """Order items by their relevance to a query. A model's error leaves items `unranked`. Nothing is stored."""
    return await request.threads.judging.run(
        lambda: rank.rank_items(
            data.query, data.items, permissions_for(POSTED), top_k=data.top_k, question=data.question, model=data.model
        )
    )


@post("/decide", status_code=200, responses=problems(413), operation_id="decide")
async def create_decision(request: ApiRequest, data: JSONBody[DecisionRequest]) -> DecisionResult:
    """Put raw questions to a decision model, and log them. Its error gives a decision whose status is `failed`."""

    def work() -> DecisionResult:
        decision = decide.decide(
            data.state, questions_from_mapping(data.questions), permissions_for(POSTED), data.model
        )
        return _try_to_save(lambda: decision_log.log(request.tenant.store, decision), unsaved=decision)

    return await request.threads.judging.run(work)


@get("/decisions", responses=problems())
async def list_decisions(request: ApiRequest, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None) -> DecisionPage:
    """The logged decisions, newest first, without their states and questions."""
    logged = decision_log.newest(request.tenant.store, int(cursor) if cursor else None)
    items, next_cursor = await request.threads.heavy.run(paginate, logged, limit)
    return DecisionPage(items=items, next=next_cursor)


@get("/decisions/{decision_id:str}", responses=problems(404))
async def get_decision(request: ApiRequest, decision_id: _DecisionId) -> DecisionResult:
    """A logged decision, with its state and questions."""
    if not re.fullmatch(r"dec_[0-9a-f]{24}", decision_id):  # a prefix would let a caller find other callers' decisions
        raise NotFound("There is no such decision. Give the whole of its id.", code="decision_not_found")
    return await request.threads.quick.run(decision_log.load, request.tenant.store, decision_id)


def _try_to_save(save: Callable[[], T], *, unsaved: T) -> T:
    """The answers are paid for, so the caller gets them even if the store fails. Only the log says why it failed."""
    try:
        return save()
    except VerdictError as error:
        logger.error("%s", error)
        return unsaved


ROUTES = [judge_lines, rank_items, create_decision, list_decisions, get_decision]
