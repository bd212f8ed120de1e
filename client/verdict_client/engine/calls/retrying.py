"""Retries and paces requests to judges, and defines the errors that say whether a retry can help."""

import math
import os
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from verdict_client.engine.calls.reported_usage import ReportedUsage
from verdict_shared.errors import VerdictError

T = TypeVar("T")

MAX_ATTEMPTS = 20
FIRST_BACKOFF = 0.1
LONGEST_BACKOFF = 30.0
# How long an origin may refuse connections before requests stop waiting for it.
UNREACHABLE_SECONDS = 2.0


FIRST_GAP = 0.002
WIDEST_GAP = 0.5
MEMORY_SECONDS = 10.0

_WIDEN = 1.2
_NARROW = _WIDEN ** (-0.4 / 0.6)


class CallFailed(VerdictError):
    """This request got no usable answer. Another might."""

    code = "call_failed"


class Hopeless(CallFailed):
    """No request to this judge will be answered: a wrong key, a spent quota, an unknown model. A run stops asking."""

    code = "judge_unusable"


class Denied(Hopeless):
    """A 403 or 404. The judge is given up only if it repeats, since a firewall may refuse just one input."""


class RequestTooLarge(CallFailed):
    """The request is too large for the service."""

    code = "too_large"


class Transient(CallFailed):
    """The same request may work later. `crowded` means a rate limit (429), which slows every call to the origin."""

    code = "judge_unavailable"

    def __init__(self, message: str, *, retry_after: float | None = None, crowded: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.crowded = crowded


class NoConnection(Transient):
    """Nothing accepted the connection, which more often means a wrong address than a busy service."""


class NoReply(Transient):
    """The request was sent, and timed out or lost its connection. The service may have done the work, and billed it."""


class Stopped(Exception):
    """The run was interrupted while this request was waiting."""


class Pace:
    """How fast this process calls one origin.

    Calls are not spaced until one gets a 429. Each 429 then widens the gap between calls, and each answer narrows it.
    The two cancel out when 40% of calls are refused, so a real limit holds the pace near itself, while a service that
    refuses a smaller share at any pace cannot slow it without end.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._gap = 0.0
        self._last_call = self._paused_until = self._last_rate_limit = self._last_connect_failure = -math.inf
        self._failing_since = 0.0

    def reserve_call(self) -> float:
        """0 if the caller may go now, else the seconds after which to ask again."""
        with self._lock:
            now = time.monotonic()
            if now - self._last_rate_limit > MEMORY_SECONDS:
                self._gap = 0.0
            wait = max(self._paused_until - now, self._last_call + self._gap - now, 0.0)
            if not wait:
                self._last_call = now
            return wait

    def is_limited(self) -> bool:
        """Whether calls are being spaced or paused after a 429."""
        with self._lock:
            return self._gap > 0 and time.monotonic() - self._last_rate_limit <= MEMORY_SECONDS

    def record_success(self) -> None:
        with self._lock:
            self._gap = self._gap * _NARROW if self._gap > FIRST_GAP else 0.0
            self._last_connect_failure = -math.inf

    def record_rate_limit(self, pause: float) -> None:
        """Widens the gap, and stops every call for `pause` seconds."""
        with self._lock:
            self._paused_until = max(self._paused_until, time.monotonic() + pause)
            self._last_rate_limit = self._paused_until
            self._gap = min(max(self._gap * _WIDEN, FIRST_GAP), WIDEST_GAP)

    def record_connect_failure(self) -> float:
        """Returns the seconds for which connections have been failing."""
        with self._lock:
            now = time.monotonic()
            if now - self._last_connect_failure > MEMORY_SECONDS:
                self._failing_since = now
            self._last_connect_failure = now
            return now - self._failing_since


_paces: dict[str, Pace] = {}


def pace_for(origin: str) -> Pace:
    return _paces.get(origin) or _paces.setdefault(origin, Pace())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_paces.clear)  # a lock may be held by a thread that the child does not have


@dataclass
class RetryingCall:
    """Retries for up to `patience` seconds, and counts the `calls`, those `answered`, and what replies `reported`.

    `lost` counts the calls that were sent and got no reply.

    With `retries` off it makes one attempt, and `patience` only limits the wait for the origin's pace. A call that
    `gives_way` stops at a rate limit, so that it neither takes another call's turn nor slows the origin's pace.
    `before_retry` runs before every call but the first, and may raise `Stopped`. `upcoming` are texts that later
    calls will ask about.
    """

    patience: float = 30.0
    stop: threading.Event = field(default_factory=threading.Event)
    calls: int = 0
    input_tokens: int = 0
    retries: bool = True
    gives_way: bool = False
    answered: int = 0
    lost: int = 0
    reported: list[ReportedUsage] = field(default_factory=list)
    before_retry: Callable[[], None] | None = None
    upcoming: tuple[str, ...] = field(default=(), repr=False)

    def report(self, usage: ReportedUsage) -> None:
        """Notes what one reply used."""
        self.reported.append(usage)
        self.input_tokens += usage.input_tokens or 0

    def persist(self, origin: str, attempt: Callable[[], T]) -> T:
        """The result of the first attempt that does not raise `Transient`. All calls to one `origin` share a pace."""
        # Not stamina: its sleep cannot be interrupted, and it logs each retry and obeys process-wide switches.
        pace, deadline = pace_for(origin), time.monotonic() + self.patience
        failure = Transient(f"{origin} has asked for fewer requests")
        attempts = 0
        while attempts < MAX_ATTEMPTS and self._wait_for_pace(pace, deadline):
            if self.calls and self.before_retry:
                self.before_retry()
            attempts += 1
            self.calls += 1
            try:
                result = attempt()
            except Transient as error:
                failure = error
                self.lost += isinstance(error, NoReply)
                if not self._back_off(error, attempts, pace, deadline):
                    break
            else:
                pace.record_success()
                self.answered += 1
                return result
        raise _annotated(failure, f"gave up after {attempts} attempts") if attempts > 1 else failure

    def _wait_for_pace(self, pace: Pace, deadline: float) -> bool:
        if self.gives_way and pace.is_limited():
            self.stop.set()
        if self.stop.is_set():
            raise Stopped
        while wait := pace.reserve_call():
            if not self._sleep(wait, deadline):
                return False
        return True

    def _back_off(self, error: Transient, attempts: int, pace: Pace, deadline: float) -> bool:
        """Sleeps before the next attempt. Returns False if there should be none."""
        if error.crowded and self.gives_way:
            self.stop.set()
            raise Stopped
        wait = error.retry_after or 0.0
        too_long = wait > max(deadline - time.monotonic(), 0)
        if error.crowded:
            # No pause if it is too long: other keys and models at this origin may have quota left.
            pace.record_rate_limit(pause=0 if too_long else wait)
        if too_long:
            raise _annotated(error, f"it asks for a wait of {wait:.4g} s, longer than this request may wait") from None
        if isinstance(error, NoConnection) and pace.record_connect_failure() >= UNREACHABLE_SECONDS:
            return False
        # A tenth of the patience at most, so that even a short patience leaves time for several attempts.
        backoff = min(FIRST_BACKOFF * 2 ** (attempts - 1), self.patience / 10, LONGEST_BACKOFF)
        jittered = backoff * random.uniform(0.5, 1)  # noqa: S311 (no secret depends on it)
        return self.retries and attempts < MAX_ATTEMPTS and self._sleep(max(wait, jittered), deadline)

    def _sleep(self, seconds: float, deadline: float) -> bool:
        if time.monotonic() + seconds >= deadline:
            return False
        if self.stop.wait(seconds):
            raise Stopped
        return True


def _annotated(error: Transient, remark: str) -> Transient:
    return Transient(f"{error.message}; {remark}", retry_after=error.retry_after, crowded=error.crowded)
