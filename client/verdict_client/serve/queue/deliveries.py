"""One attempt to deliver a webhook, signed as Standard Webhooks says. Every retry has the same id and body.

A failed attempt queues the next one. `schedule.py` has the delays and the number of attempts.
"""

import logging
from collections.abc import Callable
from contextlib import aclosing
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

import httpx
import msgspec
from msgspec.structs import replace
from standardwebhooks import Webhook

from verdict_client.engine.calls.refusals import retry_after
from verdict_client.engine.permissions import InputAccess, url_origin
from verdict_client.gateway.context import TenantContext
from verdict_client.network.clients import async_client_for, through_proxy
from verdict_client.network.deadlines import run_with_deadline
from verdict_client.records import Record
from verdict_client.serve.queue import results, schedule
from verdict_client.serve.queue.job_status import ServedBatch, ServedEvaluation, load_batch, load_evaluation
from verdict_client.serve.queue.results import ServedDecision, ServedFlowRun, ServedLines, ServedRanking
from verdict_client.store import outbox, webhooks
from verdict_client.store.database import Connection, Store
from verdict_client.store.outbox import QueueTask
from verdict_client.store.webhooks import StoredWebhook
from verdict_shared.errors import InvalidInput

logger = logging.getLogger(__name__)

DELIVERY_SECONDS = 15.0


class EvaluationEvent(Record, frozen=True, kw_only=True):
    """It is `dismissed` if it was taken out of the inbox unrated, and `corrected` if a result was sent before."""

    type: Literal["evaluation.completed", "evaluation.failed", "evaluation.dismissed", "evaluation.corrected"]
    timestamp: datetime
    data: ServedEvaluation


class BatchEvent(Record, frozen=True, kw_only=True):
    """Every subject's outcome is final. It is `corrected` if a result was sent before."""

    type: Literal["batch.completed", "batch.corrected"]
    timestamp: datetime
    data: ServedBatch


class FlowRunEvent(Record, frozen=True, kw_only=True):
    """The run has reached its lane, after any rating that it waited for. It is `dismissed` if that never came."""

    type: Literal["flow_run.completed", "flow_run.failed", "flow_run.dismissed"]
    timestamp: datetime
    data: ServedFlowRun


class LinesEvent(Record, frozen=True, kw_only=True):
    """Every line is final. It has `failed` if any line has, and is `corrected` if a result was sent before."""

    type: Literal["lines.completed", "lines.failed", "lines.corrected"]
    timestamp: datetime
    data: ServedLines


class RankEvent(Record, frozen=True, kw_only=True):
    """It has `failed` if any item is unranked."""

    type: Literal["rank.completed", "rank.failed"]
    timestamp: datetime
    data: ServedRanking


class DecisionEvent(Record, frozen=True, kw_only=True):
    """It has `failed` if any answer has an error."""

    type: Literal["decision.completed", "decision.failed"]
    timestamp: datetime
    data: ServedDecision


class EventKind(NamedTuple):
    """An event's `type` is its kind's `name`, a dot, and the status of what `load` gives."""

    name: str
    event: type
    load: Callable[[Store, str], Any]


# By the prefix of the id that a webhook is about.
EVENT_KINDS = {
    "ev": EventKind("evaluation", EvaluationEvent, load_evaluation),
    "batch": EventKind("batch", BatchEvent, load_batch),
    "flow": EventKind("flow_run", FlowRunEvent, results.load_flow_run),
    "lines": EventKind("lines", LinesEvent, results.load_lines),
    "rank": EventKind("rank", RankEvent, results.load_ranking),
    "dec": EventKind("decision", DecisionEvent, results.load_decision),
}


class _DeliveryFailed(Exception):
    def __init__(self, cause: str, *, is_permanent: bool = False, wait_asked: float = 0) -> None:
        super().__init__(cause)
        self.is_permanent = is_permanent
        self.wait_asked = wait_asked


def deliver_webhook(tenant: TenantContext, task: QueueTask) -> None:
    """Send the webhook, and schedule a retry if that fails. If this raises, the same task must run again."""
    with tenant.store.connect() as connection:
        if not (webhook := _find_if_current(connection, task)):
            return
    event = _build_event(tenant.store, webhook)
    with tenant.store.writing() as connection:
        if not (webhook := _find_if_current(connection, task)):
            return
        body = webhook.body or msgspec.json.encode(event).decode()
        webhooks.save(connection, webhook := replace(webhook, body=body, is_sent=False))
        secrets = webhooks.signing_secrets(connection)
    attempts = task.number - webhook.first_task_number + 1
    try:
        _send(webhook.url, body, _headers(webhook, body, secrets), tenant.access)
        due_at, is_gone = None, False
    except _DeliveryFailed as failure:
        is_gone = failure.is_permanent
        will_retry = not is_gone and attempts < schedule.MAX_DELIVERIES
        due_at = schedule.next_delivery_time(attempts, failure.wait_asked) if will_retry else None
        outcome = "It will be sent again" if will_retry else "It is given up"
        # Log only the origin, since the rest of a webhook's URL is often a secret.
        logger.warning("The webhook of %s to %s failed: %s. %s.", task.about, url_origin(webhook.url), failure, outcome)
    with tenant.store.writing() as connection:
        if not (webhook := _find_if_current(connection, task)):
            return
        if due_at or (webhook.is_rated and not is_gone):
            webhooks.save(connection, replace(webhook, task_number=task.number + 1, is_sent=not due_at))
        else:
            webhooks.remove(connection, task.about)
        if due_at:
            outbox.add(connection, replace(task, number=task.number + 1, due_at=due_at))


def _find_if_current(connection: Connection, task: QueueTask) -> StoredWebhook | None:
    webhook = webhooks.find(connection, task.about)
    return webhook if webhook and webhook.task_number == task.number else None


def _build_event(store: Store, webhook: StoredWebhook) -> object:
    kind = EVENT_KINDS[webhook.about.partition("_")[0]]
    data = kind.load(store, webhook.about)
    status = "corrected" if webhook.corrections else data.status
    return kind.event(type=f"{kind.name}.{status}", timestamp=datetime.now(UTC), data=data)


def _headers(webhook: StoredWebhook, body: str, secrets: list[str]) -> dict[str, str]:
    message_id = f"msg_{webhook.about}_{webhook.corrections}" if webhook.corrections else f"msg_{webhook.about}"
    now = datetime.now(UTC)
    return {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(Webhook(secret).sign(message_id, now, body) for secret in secrets),
    }


def _send(url: str, body: str, headers: dict[str, str], access: InputAccess) -> None:
    """A redirect is a failure, and the reply's body is never read."""

    async def exchange() -> tuple[int, httpx.Headers]:
        async with async_client_for(url, public_only=not access.private_addresses) as client:
            request = client.build_request("POST", url, headers=headers, content=body)
            async with aclosing(await client.send(request, stream=True)) as response:
                return response.status_code, response.headers

    route = through_proxy(url, public_only=not access.private_addresses)
    try:
        status, reply_headers = run_with_deadline(DELIVERY_SECONDS, exchange())
    except InvalidInput:
        raise _DeliveryFailed("its address is not a public one", is_permanent=True) from None
    except TimeoutError:
        raise _DeliveryFailed(f"no answer within {DELIVERY_SECONDS:g} s{route}") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise _DeliveryFailed(f"{str(error)[:200] or type(error).__name__}{route}") from None
    if not httpx.codes.is_success(status):
        is_gone, wait_asked = status == httpx.codes.GONE, retry_after(reply_headers) or 0
        raise _DeliveryFailed(f"it answered {status}", is_permanent=is_gone, wait_asked=wait_asked)
