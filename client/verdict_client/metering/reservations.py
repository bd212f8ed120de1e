"""Judgments that were admitted and are not yet made. They count against a quota until they are made or given back.

A request's reservation lapses unless it is renewed, so one whose process died frees itself. A queued job's has the
job's id and lasts until the job ends, which the queue sees to.
"""

from datetime import datetime
from typing import NamedTuple

from verdict_client.metering.limits import NO_KEY
from verdict_client.store.database import Connection

LEASE_SECONDS = 600


class Reservation(NamedTuple):
    key_id: str | None
    judgments: int


def add(connection: Connection, name: str, key_id: str | None, judgments: int, leased_at: datetime | None) -> None:
    """Adds to the reservation of this name, if there is one. With no `leased_at`, it does not lapse."""
    connection.execute(
        "INSERT INTO reservations (id, key_id, judgments, expires_at) VALUES (?, ?, ?, ?) ON CONFLICT (id)"
        " DO UPDATE SET judgments = reservations.judgments + excluded.judgments, expires_at = excluded.expires_at",
        [name, key_id or NO_KEY, judgments, _expiry(leased_at) if leased_at else None],
    )


def find(connection: Connection, name: str) -> Reservation | None:
    row = connection.execute("SELECT key_id, judgments FROM reservations WHERE id = ?", [name]).fetchone()
    return Reservation(row[0] or None, row[1]) if row else None


def use(connection: Connection, name: str, judgments: int, now: datetime) -> int:
    """Takes up to that many out of it, renews its lease if it has one, and returns how many it took."""
    taken = min(judgments, found.judgments) if (found := find(connection, name)) else 0
    connection.execute(
        "UPDATE reservations SET judgments = judgments - ?,"
        " expires_at = CASE WHEN expires_at IS NOT NULL THEN ? END WHERE id = ?",
        [taken, _expiry(now), name],
    )
    return taken


def release(connection: Connection, name: str) -> None:
    connection.execute("DELETE FROM reservations WHERE id = ?", [name])


def delete_lapsed(connection: Connection, now: datetime) -> None:
    connection.execute("DELETE FROM reservations WHERE expires_at <= ?", [int(now.timestamp())])


def total(connection: Connection, key_id: str | None, now: datetime) -> int:
    """A key's, or with None the whole tenant's."""
    row = connection.execute(
        "SELECT SUM(judgments) FROM reservations WHERE (expires_at IS NULL OR expires_at > ?) AND ? IN ('', key_id)",
        [int(now.timestamp()), key_id or NO_KEY],
    ).fetchone()
    return int(row[0] or 0)


def _expiry(now: datetime) -> int:
    return int(now.timestamp()) + LEASE_SECONDS
