"""Routes for `lines`, `rank` and `decide`. API callers get the same model restrictions as posted rubrics."""

import functools
from typing import Annotated

from litestar import Response, get, post
from litestar.params import JSONBody, PathParameter

from verdict_client.judging import decision_log
from verdict_client.judging.line_fields import LineFieldMapping
from verdict_client.serve.openapi import QUEUED_JOB, problems
from verdict_client.serve.queue import results
from verdict_client.serve.queue.kinds.direct import RankArguments
from verdict_client.serve.queue.results import InQueue, ServedDecision, ServedLines, ServedRanking
from verdict_client.serve.request import DEFAULT_LIMIT, ApiRequest, Cursor, Limit, paginate
from verdict_client.serve.routes.posting import IdempotencyKey, judge_or_queue
from verdict_client.serve.submitting import submit_decision, submit_lines, submit_rank
from verdict_client.serve.wire import DecisionPage, DecisionRequest, LinesRequest, RankRequest

_Id = Annotated[str, PathParameter(description="The `id` that its request was answered with.")]


@post("/lines", status_code=200, responses=QUEUED_JOB | problems(404, 409, 413, 429))
async def judge_lines(
    request: ApiRequest, data: JSONBody[LinesRequest], idempotency_key: IdempotencyKey = None
) -> Response[ServedLines]:
    """Judge each line or sentence of a text. A judge's error is no error here: it fails that line's evaluation."""
    tenant = request.tenant.with_metadata(data.metadata)
    mapping = LineFieldMapping(by=data.by, before=data.before, field=data.field, fixed=data.fixed)
    submit = functools.partial(submit_lines, tenant, data.rubric, data.text, mapping)
    return await judge_or_queue(request, data, idempotency_key, submit, results.load_lines)


@get("/lines/{lines_id:str}", responses=problems(404))
async def get_lines(request: ApiRequest, lines_id: _Id) -> ServedLines | InQueue:
    """A text's lines as they stand now, with people's ratings."""
    return await request.threads.heavy.run(results.load_lines, request.tenant.store, lines_id)


@post("/rank", status_code=200, responses=QUEUED_JOB | problems(409, 413, 429))
async def rank_items(
    request: ApiRequest, data: JSONBody[RankRequest], idempotency_key: IdempotencyKey = None
) -> Response[ServedRanking]:
    """Order items by their relevance to a query. A model's error leaves items `unranked`."""
    arguments = RankArguments(
        query=data.query, items=data.items, top_k=data.top_k, question=data.question, model=data.model
    )
    submit = functools.partial(submit_rank, request.tenant, arguments)
    return await judge_or_queue(request, data, idempotency_key, submit, results.load_ranking)


@get("/rank/{rank_id:str}", responses=problems(404))
async def get_ranking(request: ApiRequest, rank_id: _Id) -> ServedRanking | InQueue:
    """A ranking that was sent with `async`, a `webhook` or an `Idempotency-Key`. No other is stored."""
    return await request.threads.heavy.run(results.load_ranking, request.tenant.store, rank_id)


@post("/decide", status_code=200, responses=QUEUED_JOB | problems(409, 413, 429), operation_id="decide")
async def create_decision(
    request: ApiRequest, data: JSONBody[DecisionRequest], idempotency_key: IdempotencyKey = None
) -> Response[ServedDecision]:
    """Put raw questions to a decision model, and log them. Its error gives a decision whose status is `failed`."""
    submit = functools.partial(submit_decision, request.tenant, data.state, data.questions, data.model)
    read_at = results.PATHS["decision"]
    return await judge_or_queue(request, data, idempotency_key, submit, results.load_decision, read_at=read_at)


@get("/decisions", responses=problems())
async def list_decisions(request: ApiRequest, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None) -> DecisionPage:
    """The logged decisions, newest first, without their states and questions."""
    logged = decision_log.newest(request.tenant.store, int(cursor) if cursor else None)
    items, next_cursor = await request.threads.heavy.run(paginate, logged, limit)
    return DecisionPage(items=items, next=next_cursor)


@get("/decisions/{decision_id:str}", responses=problems(404))
async def get_decision(request: ApiRequest, decision_id: _Id) -> ServedDecision | InQueue:
    """A decision, with its state and questions."""
    return await request.threads.quick.run(results.load_decision, request.tenant.store, decision_id)


ROUTES = [judge_lines, get_lines, rank_items, get_ranking, create_decision, list_decisions, get_decision]
