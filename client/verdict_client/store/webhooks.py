"""Webhooks that are yet to be sent or that a correction may send again, and the secrets that sign them."""

import base64
import secrets
import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec.structs import replace

from verdict_client.records import Record
from verdict_client.store import outbox
from verdict_client.store.database import Connection, Store
from verdict_client.store.outbox import QueueTask
from verdict_client.store.rows import decode

# A secret that was replaced goes on signing beside the new one for this long, so that a receiver can change over.
OVERLAP_SECONDS = 24 * 60 * 60
# The schedule takes under two days. The rest allows for a stopped server, and a receiver that asked for pauses.
_RETRIES_END_WITHIN = timedelta(days=7)


class StoredWebhook(Record, frozen=True, kw_only=True):
    """`about` is the id of what it tells of. `body` is fixed when it is first sent.

    Only the task with `task_number` may send it. If it `is_rated` it is kept after delivery, because a rating can be
    corrected. Each correction is a new message, whose attempts are counted from `first_task_number`.
    """

    about: str
    url: str
    task_number: int = msgspec.field(default=1, name="turn")
    body: str | None = None
    is_rated: bool = False
    corrections: int = 0
    first_task_number: int = msgspec.field(default=1, name="firstTurn")
    # Delivered or given up, and only kept for a correction. None before its first attempt, and in older stores.
    is_sent: bool | None = None

    @property
    def may_be_sent_yet(self) -> bool:
        """Where that was not recorded, it may until long after the first attempt, whose time is in the body."""
        if self.is_sent is not None or self.body is None:
            return not self.is_sent
        return datetime.now(UTC) - decode(self.body.encode(), _Event).timestamp < _RETRIES_END_WITHIN


class _Event(Record, frozen=True, kw_only=True):
    timestamp: datetime


def add(connection: Connection, webhook: StoredWebhook, evaluation_ids: Iterable[str]) -> None:
    """The webhook is sent once all of these evaluations are final, so add it before they are saved."""
    save(connection, webhook)
    wait_for(connection, webhook.about, evaluation_ids)


def wait_for(connection: Connection, about: str, evaluation_ids: Iterable[str]) -> None:
    """Have the webhook, if there is one, wait for these too. Call it before they are saved."""
    for evaluation_id in evaluation_ids if find(connection, about) else ():
        connection.execute("INSERT INTO awaited (evaluation_id, about) VALUES (?, ?)", [evaluation_id, about])


def mark_final(connection: Connection, evaluation_id: str) -> None:
    """Record that an evaluation is final. Hold the write lock, so that a batch queues its webhook just once."""
    if row := connection.execute("SELECT about FROM awaited WHERE evaluation_id = ?", [evaluation_id]).fetchone():
        connection.execute("DELETE FROM awaited WHERE evaluation_id = ?", [evaluation_id])
        if not _is_awaiting(connection, row[0]) and (webhook := find(connection, row[0])):
            outbox.add(connection, QueueTask(kind="webhook", about=webhook.about, number=webhook.task_number))


def record_rating(connection: Connection, about: str, evaluation_id: str, *, changes_result: bool) -> None:
    """If the rating `changes_result`, the webhook waits for that evaluation again, and its queued task is skipped."""
    if not (webhook := find(connection, about)):
        return
    webhook = replace(webhook, is_rated=True)
    if changes_result and not _is_awaiting(connection, about):
        number, corrections = webhook.task_number + 1, webhook.corrections + (webhook.body is not None)
        webhook = replace(webhook, task_number=number, first_task_number=number, corrections=corrections, body=None)
    if changes_result:
        webhook = replace(webhook, is_sent=False)
        insert = "INSERT INTO awaited (evaluation_id, about) VALUES (?, ?) ON CONFLICT DO NOTHING"
        connection.execute(insert, [evaluation_id, about])
    save(connection, webhook)


def _is_awaiting(connection: Connection, about: str) -> bool:
    return connection.execute("SELECT 1 FROM awaited WHERE about = ? LIMIT 1", [about]).fetchone() is not None


def find(connection: Connection, about: str) -> StoredWebhook | None:
    row = connection.execute("SELECT webhook FROM webhooks WHERE about = ?", [about]).fetchone()
    return decode(row[0], StoredWebhook) if row else None


def save(connection: Connection, webhook: StoredWebhook) -> None:
    connection.execute(
        "INSERT INTO webhooks (about, webhook) VALUES (?, ?)"
        " ON CONFLICT (about) DO UPDATE SET webhook = excluded.webhook",
        [webhook.about, msgspec.json.encode(webhook)],
    )


def remove(connection: Connection, about: str) -> None:
    connection.execute("DELETE FROM webhooks WHERE about = ?", [about])


def current_secret(store: Store, *, rotate: bool = False) -> str:
    """The tenant's current secret, which is made on first use."""
    with store.writing() as connection:
        if rotate:
            retire = "UPDATE webhook_secrets SET replaced_at = ? WHERE replaced_at IS NULL"
            connection.execute(retire, [int(time.time())])
        return signing_secrets(connection)[0]


def signing_secrets(connection: Connection) -> list[str]:
    """The current one first. Call it under the write lock."""
    connection.execute("DELETE FROM webhook_secrets WHERE replaced_at < ?", [int(time.time()) - OVERLAP_SECONDS])
    connection.execute(
        "INSERT INTO webhook_secrets (secret) SELECT ?"
        " WHERE NOT EXISTS (SELECT 1 FROM webhook_secrets WHERE replaced_at IS NULL)",
        [f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"],
    )
    return [row[0] for row in connection.execute("SELECT secret FROM webhook_secrets ORDER BY replaced_at IS NOT NULL")]
