"""What each `Idempotency-Key` of `verdict serve` was used for."""

import msgspec

from verdict_client.records import Record
from verdict_client.store.database import Connection
from verdict_client.store.rows import decode


class Receipt(Record, frozen=True, kw_only=True):
    """`id` is that of what the request made, and `digest` is a hash of the request's body."""

    id: str
    version_id: str | None
    digest: str | None


def find(connection: Connection, key: str) -> Receipt | None:
    row = connection.execute("SELECT receipt FROM receipts WHERE key = ?", [key]).fetchone()
    return decode(row[0], Receipt) if row else None


def save(connection: Connection, key: str, receipt: Receipt) -> None:
    connection.execute("INSERT INTO receipts (key, receipt) VALUES (?, ?)", [key, msgspec.json.encode(receipt)])
