"""The limits of `--max-calls` and `--max-cost`, shared by every request of one command.

Invariants:
- A call is counted before it is sent, under a lock, so the limit on calls is never passed.
- A call's cost is known only afterwards. So requests run together only while there is ample room for all of them,
  and near the limit one at a time: the limit on cost is passed, if at all, by the last of those.
- A call whose reply was lost may have been billed. It counts against the limit as the dearest like it.
"""

import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NoReturn

from verdict_client.engine.calls.retrying import RetryingCall, Stopped
from verdict_client.engine.cost.pricing import CalledJudge, Tariff, check_declared_prices
from verdict_client.records.usage import COST_DECIMALS, NO_USAGE, Usage, describe_usage, format_cost
from verdict_shared.errors import BudgetReached, InvalidInput

# A request in flight is assumed to cost up to this many times the most that one like it has.
_MARGIN = 2


@dataclass
class _History:
    """What the paid requests to one model have cost so far."""

    requests: int = 0
    total: float = 0.0
    highest: float = 0.0
    longest: int = 1

    def add(self, cost: float, size: int) -> None:
        self.requests += 1
        self.total += cost
        self.highest, self.longest = max(self.highest, cost), max(self.longest, size)

    def likely_cost(self) -> float:
        return self.total / self.requests if self.requests else 0.0

    def dearest_cost(self, size: int) -> float:
        return self.highest * max(1, size / self.longest) if self.requests else math.inf


class Budget:
    def __init__(self, max_calls: int | None = None, max_cost: float | None = None) -> None:
        if not all(0 <= limit < math.inf for limit in (max_calls, max_cost) if limit is not None):
            raise InvalidInput("--max-calls and --max-cost take a number that is not negative.")
        self.max_calls, self.max_cost = max_calls, max_cost
        self._changed = threading.Condition()
        self._calls = 0
        self._spent: Usage = NO_USAGE
        self._charged = 0.0  # what counts against `max_cost`, and infinite once that is unknown
        self._histories: dict[Tariff, _History] = {}
        self._in_flight: list[float] = []  # the most that each may cost
        self._reason: str | None = None

    @classmethod
    def of(cls, max_calls: int | None, max_cost: float | None) -> "Budget | None":
        """None if there is no limit."""
        return None if max_calls is None and max_cost is None else cls(max_calls, max_cost)

    def require_prices(self, judges: Iterable[CalledJudge]) -> None:
        """Refuses a limit on cost that could not be kept. Call it with every judge of the command, before any call."""
        if self.max_cost is None:
            return
        check_declared_prices()
        if remedies := sorted({tariff.remedy for tariff in map(Tariff.of, judges) if not tariff.is_known}):
            raise InvalidInput(
                f"--max-cost cannot be kept while a price is unknown, so no call was made. Use --max-calls, or "
                f"{'; and '.join(remedies)}",
                code="unknown_price",
            )

    def count_call(self) -> None:
        """Raises `Stopped` in place of a call that would pass the limit."""
        with self._changed:
            if self.max_calls is not None and self._calls >= self.max_calls:
                self._refuse(f"--max-calls {self.max_calls}")
            self._calls += 1

    @contextmanager
    def admitting(self, judge: CalledJudge, size: int, call: RetryingCall) -> Iterator[None]:
        """Waits until there is room for a request with inputs of this `size`, or raises `Stopped`.

        Its first call is counted at once, which also holds a provider that never uses `RetryingCall.persist`.
        """
        tariff = Tariff.of(judge)
        is_limited = self.max_cost is not None and not tariff.is_free
        with self._changed:
            history = self._histories.setdefault(tariff, _History())
            most = self._wait_for_room(history, size) if is_limited else 0.0
            self.count_call()
            self._in_flight.append(most)
        call.before_retry = self.count_call
        try:
            yield
        finally:
            usage, replies_cost = tariff.usage_of(call), tariff.usage_of_replies(call).cost
            with self._changed:
                self._calls -= not call.calls
                self._spent += usage
                self._in_flight.remove(most)
                if is_limited:
                    self._charge(history, size, replies_cost, call.lost)
                self._changed.notify_all()

    def raise_if_reached(self) -> None:
        """Once a request has been refused, waits for those in flight, so that they are stored and counted."""
        with self._changed:
            if self._reason:
                self._changed.wait_for(lambda: not self._in_flight)
                raise BudgetReached(
                    f"Stopped by {self._reason}, after {describe_usage(self._spent)}. "
                    "The answers so far are kept, and the same command goes on from there."
                )

    def _charge(self, history: _History, size: int, replies_cost: float | None, lost: int) -> None:
        if replies_cost:
            history.add(replies_cost, size)
        self._charged += math.inf if replies_cost is None else replies_cost
        if lost:
            self._charged += lost * history.dearest_cost(size)

    def _wait_for_room(self, history: _History, size: int) -> float:
        """Returns the most that the request may cost."""
        while not self._reason:
            if self._charged == math.inf:
                self._refuse("--max-cost, since the cost of a call is unknown")
            left = round((self.max_cost or 0) - self._charged, COST_DECIMALS)
            most = _MARGIN * history.dearest_cost(size)
            if any(self._in_flight) and sum(self._in_flight) + most > left:
                self._changed.wait()
            elif left > 0 and round(history.likely_cost(), COST_DECIMALS) <= left:
                return most
            else:
                self._refuse(f"--max-cost {format_cost(self.max_cost)}")
        raise Stopped

    def _refuse(self, reason: str) -> NoReturn:
        self._reason = self._reason or reason
        self._changed.notify_all()
        raise Stopped
