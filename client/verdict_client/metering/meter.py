"""The meters of a tenant's requests and of its queued jobs.

Invariants:
- Nothing is admitted unless the limits could be read. With no limit, admitting is that one read.
- A judgment leaves its reservation in the transaction that counts it, so a quota never misses it or has it twice.
- What was used is written before the caller gets its result. If that write fails, the caller still gets the result.
"""

import logging
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from verdict_client.engine.cost.meter import Judgments, Meter
from verdict_client.metering import admission, ledger, reservations
from verdict_client.metering.ledger import Tally
from verdict_client.metering.limits import limits_on
from verdict_client.records import Usage
from verdict_client.store.database import Connection, Store
from verdict_shared.errors import VerdictError

logger = logging.getLogger(__name__)

# How often a long request writes what it has used so far, which also renews its reservation.
SAVE_EVERY = timedelta(seconds=5)

_NOTHING = Tally()


class RequestMeter(Meter):
    """`store` is the tenant's own, and `key_id` None for a caller with no key."""

    def __init__(
        self, store: Store, key_id: str | None, clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    ) -> None:
        self._store = store
        self._key_id = key_id
        self._clock = clock
        self._lock = threading.Lock()
        self._reservation_id = f"request_{secrets.token_hex(12)}"
        self._depth = 0  # of `admitting` blocks
        self._is_limited = False
        self._reserved_at: datetime | None = None
        self._not_begun = 0
        self._unsaved = _NOTHING
        self._saved_at = clock()
        self._saved_judgments = 0

    @contextmanager
    def admitting(self, judgments: Judgments) -> Iterator[None]:
        with self._lock:
            if not self._depth:
                self._admit(judgments)
            self._depth += 1
        try:
            yield
        finally:
            with self._lock:
                self._depth -= 1
                if not self._depth:
                    self._save(is_last=True)

    def begin(self, judgments: int = 1) -> None:
        with self._lock:
            if self._is_limited:
                self._reserve(judgments - self._not_begun)
                self._not_begun -= judgments

    def count(self, judgments: int = 1) -> None:
        self._add(Tally(judgments=judgments))

    def add_usage(self, usage: Usage) -> None:
        self._add(Tally.of(usage))

    def take_back(self) -> None:
        with self._lock:
            self._unsaved = replace(self._unsaved, judgments=-self._saved_judgments)
            self._save(is_last=False)

    def for_background(self) -> Meter:
        return RequestMeter(self._store, self._key_id, self._clock)

    def _admit(self, judgments: Judgments) -> None:
        if not self._store.exists():  # so `verdict mcp` works in a folder where none can be made
            return
        with self._store.connect() as connection:
            self._is_limited = bool(limits_on(connection, self._key_id))
        if self._is_limited:
            self._reserve(judgments() if callable(judgments) else judgments)

    def _reserve(self, judgments: int) -> None:
        if judgments > 0:
            with self._store.writing() as connection:
                now = self._clock()  # only now, as it may have waited for other writers
                admission.admit(connection, self._key_id, {self._reservation_id: judgments}, now, is_leased=True)
            self._reserved_at, self._not_begun = now, self._not_begun + judgments

    def _add(self, tally: Tally) -> None:
        with self._lock:
            self._unsaved += tally
            if not self._depth or self._clock() - self._saved_at >= SAVE_EVERY:
                self._save(is_last=False)

    def _save(self, *, is_last: bool) -> None:
        if self._unsaved == _NOTHING and not self._reserved_at:
            return
        self._saved_at = now = self._clock()
        try:
            with self._store.writing() as connection:
                if (tally := self._settle(connection, now, is_last=is_last)) != _NOTHING:
                    ledger.add(connection, now.date(), self._key_id, tally)
        except VerdictError as error:
            logger.error("What a request used was not counted: %s. %s", self._unsaved, error)
        else:
            self._unsaved, self._saved_judgments = _NOTHING, self._saved_judgments + tally.judgments
        if is_last:
            self._reserved_at, self._not_begun = None, 0

    def _settle(self, connection: Connection, now: datetime, *, is_last: bool) -> Tally:
        """Brings the reservation up to date, and returns what to count."""
        if self._reserved_at and is_last:
            reservations.release(connection, self._reservation_id)
            if self._not_begun:
                admission.return_to_rate(connection, self._key_id, self._not_begun, self._reserved_at)
        elif self._reserved_at:
            reservations.use(connection, self._reservation_id, self._unsaved.judgments, now)
        return self._unsaved


class _JobMeter(RequestMeter):
    """A job was admitted when it was queued. All of its attempts together count no more judgments than that."""

    def __init__(self, store: Store, key_id: str | None, job_id: str) -> None:
        super().__init__(store, key_id)
        self._reservation_id = job_id

    def _admit(self, judgments: Judgments) -> None:
        pass

    def _settle(self, connection: Connection, now: datetime, *, is_last: bool) -> Tally:
        taken = reservations.use(connection, self._reservation_id, self._unsaved.judgments, now)
        return replace(self._unsaved, judgments=taken)


def meter_of_job(store: Store, job_id: str) -> Meter:
    """For one attempt. Work that was queued with no reservation is admitted now, as a request with no key is."""
    with store.connect() as connection:
        reserved = reservations.find(connection, job_id)
    return _JobMeter(store, reserved.key_id, job_id) if reserved else RequestMeter(store, None)
