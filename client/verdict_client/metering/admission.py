"""Decides whether a caller may have some more judgments.

Invariants:
- The check and the reservation are in one `Store.writing` transaction, so workers on any machine take turns.
- What was made this month and what is reserved never add up to more than a quota allowed at the time.
- A request is admitted whole or not at all, and a refused one takes nothing from the quota or the rate.
"""

from collections.abc import Mapping
from datetime import UTC, datetime, time, timedelta

from verdict_client.metering import ledger, reservations
from verdict_client.metering.limits import NO_KEY, Limit, limits_on
from verdict_client.metering.periods import month_around
from verdict_client.store.database import Connection
from verdict_shared.errors import RateLimited
from verdict_shared.formatting import counted

RATE_SECONDS = 60
# The wait if only other requests' reservations are in the way, since they may yet be given back.
RESERVED_WAIT_SECONDS = 10


class LimitReached(RateLimited):
    """A quota or a rate refused a request. It may be worth sending again in `retry_after` seconds."""

    def __init__(self, message: str, *, code: str, retry_after: int) -> None:
        super().__init__(message, code=code)
        self.retry_after = retry_after


def admit(
    connection: Connection, key_id: str | None, wanted: Mapping[str, int], now: datetime, *, is_leased: bool
) -> None:
    """Makes a reservation of each name and size in `wanted`, or raises `LimitReached`."""
    judgments, limits = sum(wanted.values()), limits_on(connection, key_id)
    # Quotas first: waiting for a rate is no use to a caller whose quota is spent.
    for check in (_check_quota, _check_rate):
        for limit in limits:
            check(connection, limit, judgments, now)
    reservations.delete_lapsed(connection, now)
    for name, size in wanted.items():
        reservations.add(connection, name, key_id, size, now if is_leased else None)
    if any(limit.rate is not None for limit in limits):
        second = int(now.timestamp())
        connection.execute("DELETE FROM admissions WHERE admitted_at < ?", [second - RATE_SECONDS])
        connection.execute(
            "INSERT INTO admissions (admitted_at, key_id, judgments) VALUES (?, ?, ?)"
            " ON CONFLICT (admitted_at, key_id) DO UPDATE SET judgments = admissions.judgments + excluded.judgments",
            [second, key_id or NO_KEY, judgments],
        )


def admit_jobs(connection: Connection, key_id: str | None, judgments_by_job: Mapping[str, int]) -> None:
    """Call this in the transaction that queues the jobs. Each has its reservation until it ends."""
    admit(connection, key_id, judgments_by_job, datetime.now(UTC), is_leased=False)


def return_to_rate(connection: Connection, key_id: str | None, judgments: int, admitted_at: datetime) -> None:
    """For judgments that were never begun. One that failed did reach a provider, so it stays in the rate."""
    connection.execute(
        "UPDATE admissions SET judgments = judgments - :unused"
        " WHERE admitted_at = :second AND key_id = :key AND judgments >= :unused",
        {"unused": judgments, "second": int(admitted_at.timestamp()), "key": key_id or NO_KEY},
    )


def _check_quota(connection: Connection, limit: Limit, judgments: int, now: datetime) -> None:
    if limit.quota is None:
        return
    unused = limit.quota - ledger.judgments_in_month(connection, now.date(), limit.key_id)
    if judgments <= (left := unused - reservations.total(connection, limit.key_id, now)):
        return
    renewal = datetime.combine(month_around(now.date())[1] + timedelta(days=1), time.min, UTC)
    if judgments <= unused:
        wait, remedy = RESERVED_WAIT_SECONDS, "Work in progress has reserved the rest, and may give some back."
    else:
        wait, remedy = int((renewal - now).total_seconds()) + 1, f"It starts afresh on {renewal:%Y-%m-%d} (UTC)."
    raise LimitReached(
        f"{_whose(limit)} monthly quota of {counted(limit.quota, 'judgment')} has {max(left, 0):,} left, "
        f"and this request needs {judgments:,}. {remedy}",
        code="quota_exceeded",
        retry_after=wait,
    )


def _check_rate(connection: Connection, limit: Limit, judgments: int, now: datetime) -> None:
    """Times are whole seconds, and the oldest second counts in full, so that no minute has more than the rate."""
    if limit.rate is None:
        return
    rate, second = f"{_whose(limit)} rate is {counted(limit.rate, 'judgment')} a minute", int(now.timestamp())
    if (room := limit.rate - judgments) < 0:
        message = f"{rate}, and this request needs {judgments:,} at once. Split it."
        raise LimitReached(message, code="rate_exceeded", retry_after=RATE_SECONDS)
    newest_first = connection.execute(
        "SELECT admitted_at, SUM(judgments) FROM admissions WHERE admitted_at >= ? AND ? IN ('', key_id)"
        " GROUP BY admitted_at ORDER BY admitted_at DESC",
        [second - RATE_SECONDS, limit.key_id or NO_KEY],
    )
    for admitted_at, admitted in list(newest_first):
        if (room := room - int(admitted)) < 0:
            wait = admitted_at + RATE_SECONDS + 1 - second
            raise LimitReached(f"{rate}. Try again in {wait} s.", code="rate_exceeded", retry_after=wait)


def _whose(limit: Limit) -> str:
    return "This key's" if limit.key_id else "This tenant's"
