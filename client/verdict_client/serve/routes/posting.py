"""What every route that judges or queues shares: `async`, `webhook`, `Idempotency-Key`, and the reply."""

from collections.abc import Callable
from typing import Annotated, Any

from blake3 import blake3
from litestar import Response
from litestar.params import HeaderParameter

from verdict_client.serve.request import ApiRequest
from verdict_client.serve.submitting import Submission, SubmitOptions
from verdict_client.serve.wire import Accepted, AcceptedJob, QueueableRequest
from verdict_client.store.database import Store
from verdict_shared.wire.base import IDEMPOTENCY_KEY_PATTERN

IdempotencyKey = Annotated[
    str | None,
    HeaderParameter(
        name="Idempotency-Key",
        pattern=IDEMPOTENCY_KEY_PATTERN,
        description="A retry with the same key and body gets what the first one made, and makes nothing else.",
    ),
]


async def judge_or_queue(
    request: ApiRequest,
    data: QueueableRequest,
    key: str | None,
    submit: Callable[[SubmitOptions], Submission],
    load: Callable[[Store, str], object],
    *,
    read_at: str | None = None,
) -> Response[Any]:
    """`load` reads what an earlier request with the same `key` made. It is `read_at` the route's path, by default."""
    tenant, idempotency, body = request.tenant, request.service.idempotency, await request.body()

    def work() -> Submission:
        options = SubmitOptions(
            queued=data.queued,
            webhook=data.webhook,
            idempotency_key=key,
            digest=blake3(body).hexdigest() if key else None,
            rollout_key=getattr(data, "key", None),
        )
        return idempotency.submit_once(tenant.name, options, submit)

    with idempotency.in_progress(tenant.name, None if data.queued else key):
        submission = await (request.threads.heavy if data.queued else request.threads.judging).run(work)
    if data.queued or data.webhook:
        request.service.worker.notify(tenant.name)

    url = f"{read_at or request.scope['path_template']}/{submission.id}"
    if data.queued:
        return Response(_accepted(submission, url), status_code=202, headers={"Location": url})
    result: object = submission.result or await request.threads.quick.run(load, tenant.store, submission.id)
    return Response(result, headers={"Location": url} if submission.is_saved and submission.version_id else {})


def _accepted(submission: Submission, url: str) -> Accepted | AcceptedJob:
    if submission.version_id is None:
        return AcceptedJob(id=submission.id, url=url)
    return Accepted(id=submission.id, version_id=submission.version_id, url=url)
