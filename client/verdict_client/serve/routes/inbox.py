"""Routes for the inbox: the evaluations that wait for a rating or a review."""

from typing import Annotated

from litestar import get
from litestar.params import QueryParameter

from verdict_client.review.agreement import review_agreements
from verdict_client.review.inbox import InboxItem, OpenedItem, numbered_inbox, open_item
from verdict_client.serve.openapi import problems
from verdict_client.serve.queue.job_status import load_evaluation
from verdict_client.serve.request import DEFAULT_LIMIT, ApiRequest, Cursor, Limit, paginate
from verdict_client.serve.routes.evaluations import EvaluationId
from verdict_client.serve.wire import InboxPage, ReviewList
from verdict_shared.errors import NotFound

_Rater = Annotated[str | None, QueryParameter(description="Only what this person may still rate.")]


@get("/inbox", responses=problems())
async def list_inbox(
    request: ApiRequest, rater: _Rater = None, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> InboxPage:
    """The evaluations that wait for people, oldest first."""
    store = request.tenant.store

    def work() -> tuple[list[InboxItem], str | None]:
        return paginate(numbered_inbox(store, rater, int(cursor or 0)), limit)

    items, next_cursor = await request.threads.quick.run(work)
    return InboxPage(items=items, next=next_cursor)


@get("/inbox/{evaluation_id:str}", responses=problems(404))
async def get_inbox_item(request: ApiRequest, evaluation_id: EvaluationId) -> OpenedItem:
    """The inputs, the questions and the answers on offer, without what models and other people answered."""
    store = request.tenant.store

    def work() -> OpenedItem:
        if load_evaluation(store, evaluation_id).status in ("queued", "running"):
            raise NotFound(f"{evaluation_id} is not in the inbox.", code="not_in_inbox")
        return open_item(store, evaluation_id)

    return await request.threads.quick.run(work)


@get("/reviews", responses=problems())
async def list_reviews(request: ApiRequest) -> ReviewList:
    """For each rubric, how often reviewers agree with the outcomes that it marks for review."""
    return ReviewList(items=await request.threads.quick.run(review_agreements, request.tenant.store))


ROUTES = [list_inbox, get_inbox_item, list_reviews]
