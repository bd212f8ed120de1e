"""Rate limits, counted in each worker's memory.

Litestar's own run before a key is checked, send no Retry-After, and never forget a client.
"""

import math
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping

from verdict_server.settings import LimitName
from verdict_shared.errors import RateLimited

MAX_CLIENTS = 100_000

_SECOND = 10**9
_MINUTE = 60 * _SECOND
_COUNTED: Mapping[LimitName, str] = {
    "anonymous": "requests from your address",
    "sign_in": "sign-ins from your address",
    "publish": "publications from your account",
}


class LimitReached(RateLimited):
    def __init__(self, name: LimitName, seconds: int) -> None:
        super().__init__(f"Too many {_COUNTED[name]}. Try again in {seconds} second{'' if seconds == 1 else 's'}.")
        self.seconds = seconds


class RateLimits:
    """A client may spend a minute's allowance at once, and regains it evenly. A refusal costs nothing."""

    def __init__(
        self,
        per_minute: Mapping[LimitName, int],
        *,
        max_clients: int = MAX_CLIENTS,
        nanoseconds: Callable[[], int] = time.monotonic_ns,
    ) -> None:
        self._per_minute = per_minute
        self._max_clients = max_clients
        self._nanoseconds = nanoseconds
        # When each client's allowance is whole again. The client that was seen longest ago is first.
        self._whole_at: dict[LimitName, OrderedDict[str, int]] = {name: OrderedDict() for name in per_minute}

    def spend(self, name: LimitName, client: str) -> None:
        if name not in self._per_minute:
            return
        clients, moment = self._whole_at[name], self._nanoseconds()
        whole_at = max(clients.setdefault(client, moment), moment) + _MINUTE // self._per_minute[name]
        clients.move_to_end(client)
        if len(clients) > self._max_clients:
            clients.popitem(last=False)
        if (wait := whole_at - moment - _MINUTE) > 0:
            raise LimitReached(name, math.ceil(wait / _SECOND))
        clients[client] = whole_at
