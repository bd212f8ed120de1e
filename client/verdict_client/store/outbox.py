"""Tasks for the queue of `verdict serve` that DBOS has not been given yet.

A task is written in the same transaction as the change that needs it, so no crash can lose one. DBOS can join only a
transaction on its own database, and on SQLite each tenant is another file. The outbox also lets a process without DBOS,
such as `verdict rate`, start a webhook.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

import msgspec

from verdict_client.records import Record
from verdict_client.store.database import Connection, Store
from verdict_client.store.rows import decode


class QueueTask(Record, frozen=True, kw_only=True):
    """One attempt at the job, webhook or flow run whose id is `about`. With no `due_at` it is due at once."""

    kind: Literal["job", "webhook", "resume"]
    about: str
    number: int = 1
    due_at: datetime | None = None

    @property
    def id(self) -> str:
        return f"{self.kind}/{self.about}/{self.number}"


def add(connection: Connection, task: QueueTask) -> None:
    # The column `turn` holds the task. Its name is part of the stored format.
    insert = "INSERT INTO outbox (id, turn) VALUES (?, ?) ON CONFLICT (id) DO NOTHING"
    connection.execute(insert, [task.id, msgspec.json.encode(task)])


def oldest(store: Store, limit: int) -> list[QueueTask]:
    if not store.exists():
        return []
    with store.connect() as connection:
        rows = connection.execute("SELECT turn FROM outbox ORDER BY number LIMIT ?", [limit])
        return [decode(row[0], QueueTask) for row in rows]


def remove(store: Store, tasks: Iterable[QueueTask]) -> None:
    with store.connect() as connection:
        for task in tasks:
            connection.execute("DELETE FROM outbox WHERE id = ?", [task.id])
