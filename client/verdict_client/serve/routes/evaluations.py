"""Routes for evaluations, and for batches of them: create, read, rate and score again."""

import functools
from typing import Annotated, Literal

from litestar import Response, get, post
from litestar.params import JSONBody, PathParameter, QueryParameter

from verdict_client.engine.calls.retrying import Stopped
from verdict_client.engine.dispatch import Dispatcher
from verdict_client.engine.inputs.reading import read_inputs
from verdict_client.flows.resuming import settle_after
from verdict_client.gateway.prechecks import precheck_rubric
from verdict_client.judging.evaluate import reaggregate
from verdict_client.judging.shadow import judge_shadow
from verdict_client.records import is_blind
from verdict_client.review.rating import rate, without_answers
from verdict_client.serve.openapi import QUEUED, problems
from verdict_client.serve.queue.job_status import (
    ServedBatch,
    ServedEvaluation,
    list_newest,
    load_batch,
    load_evaluation,
    require_judged,
    to_served,
)
from verdict_client.serve.request import DEFAULT_LIMIT, ApiRequest, Cursor, Limit, paginate
from verdict_client.serve.routes.posting import IdempotencyKey, judge_or_queue
from verdict_client.serve.submitting import submit_batch, submit_evaluation
from verdict_client.serve.wire import (
    BatchRequest,
    EvaluationPage,
    EvaluationRequest,
    RatingRequest,
    ReaggregationRequest,
    ShadowRequest,
)
from verdict_client.store import evaluations, versions
from verdict_shared.errors import RateLimited

_BatchId = Annotated[str, PathParameter(description="The batch's id.")]
EvaluationId = Annotated[str, PathParameter(description="The evaluation's `id`.")]
_RubricFilter = Annotated[
    str | None, QueryParameter(description="Only this rubric's. A name means all of its versions, and an id one.")
]
_JobFilter = Annotated[
    Literal["open", "dead_lettered"] | None,
    QueryParameter(description="List instead those that are still in the queue, or that used up their attempts."),
]


@post("/evaluations", responses=QUEUED | problems(404, 409, 413, 429))
async def create_evaluation(
    request: ApiRequest, data: JSONBody[EvaluationRequest], idempotency_key: IdempotencyKey = None
) -> Response[ServedEvaluation]:
    """Judge one subject. A judge's error is no error here: it gives an evaluation whose status is `failed`."""
    submit = functools.partial(submit_evaluation, request.tenant.with_metadata(data.metadata), data.rubric, data.inputs)
    return await judge_or_queue(request, data, idempotency_key, submit, load_evaluation)


@get("/evaluations", responses=problems(404))
async def list_evaluations(
    request: ApiRequest,
    rubric: _RubricFilter = None,
    job: _JobFilter = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> EvaluationPage:
    """The evaluations that have been judged, newest first."""
    tenant, version_ids = request.tenant, None
    if rubric is not None:
        version_ids = await request.threads.heavy.run(tenant.rubrics.version_ids, rubric, tenant.store)
    before = int(cursor) if cursor else None
    found = await request.threads.quick.run(
        list_newest, tenant.store, limit + 1, before=before, version_ids=version_ids, stage=job
    )
    items, next_cursor = paginate(found, limit)
    return EvaluationPage(items=items, next=next_cursor)


@get("/evaluations/{evaluation_id:str}", responses=problems(404))
async def get_evaluation(request: ApiRequest, evaluation_id: EvaluationId) -> ServedEvaluation:
    """An evaluation as it stands now."""
    return await request.threads.quick.run(load_evaluation, request.tenant.store, evaluation_id)


@post("/evaluations/{evaluation_id:str}/ratings", status_code=200, responses=problems(404, 409, 413))
async def rate_evaluation(
    request: ApiRequest, evaluation_id: EvaluationId, data: JSONBody[RatingRequest]
) -> ServedEvaluation:
    """Rate any evaluation. The last rating that it waits for completes it, and any other is kept as a label.

    While an audit still asks something, the reply leaves out what the judges answered.
    """
    store = request.tenant.store

    def work() -> ServedEvaluation:
        require_judged(store, evaluation_id)
        given = data.criterion, data.label_as_text, data.rater, data.comment, data.ruled
        rate(store, evaluation_id, *given, source=data.label_source, label_only=data.label_only)
        settle_after(store, evaluation_id)
        if is_blind(stored := evaluations.load(store, evaluation_id)):
            return to_served(without_answers(stored.evaluation))
        return load_evaluation(store, evaluation_id)

    rated = await request.threads.quick.run(work)
    request.service.worker.notify(request.tenant.name)  # its webhook, or its flow run's next stage, may now be due
    return rated


@post("/evaluations/{evaluation_id:str}/reaggregations", status_code=200, responses=problems(404, 409, 413))
async def reaggregate_evaluation(
    request: ApiRequest, evaluation_id: EvaluationId, data: JSONBody[ReaggregationRequest]
) -> ServedEvaluation:
    """What an evaluation would have been under another policy. No judge is asked, and nothing is stored."""
    tenant = request.tenant

    def work() -> ServedEvaluation:
        require_judged(tenant.store, evaluation_id)
        return to_served(reaggregate(tenant.store, evaluation_id, tenant.resolve(data.rubric).version))

    return await request.threads.heavy.run(work)


@post("/evaluations/{evaluation_id:str}/shadow", status_code=200, responses=problems(404, 409, 413, 429))
async def shadow_evaluation(
    request: ApiRequest, evaluation_id: EvaluationId, data: JSONBody[ShadowRequest]
) -> ServedEvaluation:
    """Judge an evaluation's inputs under another rubric, asking only for answers that it lacks. Nothing is stored."""
    tenant = request.tenant

    def work() -> ServedEvaluation:
        require_judged(tenant.store, evaluation_id)
        stored = evaluations.load(tenant.store, evaluation_id)
        stable = versions.require(tenant.store, stored.evaluation.version_id)
        candidate = tenant.resolve_promoted(data.rubric)
        precheck_rubric(candidate)
        judge_inputs = read_inputs(data.inputs, tenant.access, candidate.version.rubric.fields)
        try:
            judged = judge_shadow(candidate, judge_inputs, stable, stored.answers, Dispatcher(gives_way=True))
        except Stopped:
            raise RateLimited("A provider is limiting the rate of requests, and real evaluations come first.") from None
        return to_served(judged.evaluation)

    return await request.threads.shadowing.run(work)


@post("/batches", responses=QUEUED | problems(404, 409, 413, 429))
async def create_batch(
    request: ApiRequest, data: JSONBody[BatchRequest], idempotency_key: IdempotencyKey = None
) -> Response[ServedBatch]:
    """Judge several subjects under one rubric, and rank them by score."""
    tenant = request.tenant.with_metadata(data.metadata)
    submit = functools.partial(submit_batch, tenant, data.rubric, data.subjects, data.inputs)
    return await judge_or_queue(request, data, idempotency_key, submit, load_batch)


@get("/batches/{batch_id:str}", responses=problems(404))
async def get_batch(request: ApiRequest, batch_id: _BatchId) -> ServedBatch:
    """A batch, ranked as it stands now."""
    return await request.threads.quick.run(load_batch, request.tenant.store, batch_id)


ROUTES = [
    *(create_evaluation, list_evaluations, get_evaluation, rate_evaluation, reaggregate_evaluation),
    *(shadow_evaluation, create_batch, get_batch),
]
