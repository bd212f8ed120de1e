"""Lets one thread or process ask a question while the others that need its answer wait for it."""

import threading
import time
from collections.abc import Callable, Collection

from verdict_client.engine.calls.retrying import Stopped
from verdict_client.runs.reuse.table import AnswerTable

# After this long, a question is asked anyway: the process that claimed it may have been suspended.
MAX_WAIT_SECONDS = 120.0
_POLL_SECONDS = 0.05


class Claims:
    """One run's claims, made as `holder`. `is_running` says whether another holder's process still lives.

    A `rerun` would not use another run's answer, so it waits only for its own threads.
    """

    def __init__(
        self, table: AnswerTable, holder: str, is_running: Callable[[str], bool], stop: threading.Event, *, rerun: bool
    ) -> None:
        self._table = table
        self._holder = holder
        self._is_running = is_running
        self._stop = stop
        self._rerun = rerun
        self._released = threading.Condition()
        self._drop(holder)  # what this run left behind if it was killed

    def take(self, still_missing: Callable[[], Collection[str]]) -> None:
        """Waits until nobody is asking for any key that is still missing, and claims them all.

        No claim is held while waiting, so two runs never wait for each other.
        """
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        while True:
            with self._table.writing():
                holders = self._table.holders_of(keys := still_missing())
                if not (holders := holders & {self._holder} if self._rerun else holders):
                    self._table.claim(keys, self._holder)
                    return
            if self._stop.is_set():
                raise Stopped
            for other in holders - {self._holder}:
                if time.monotonic() > deadline or not self._is_running(other):
                    self._drop(other)
            with self._released:
                self._released.wait(_POLL_SECONDS)

    def release(self, keys: Collection[str]) -> None:
        """Call it inside the table's `writing`."""
        self._table.release(keys, self._holder)
        with self._released:
            self._released.notify_all()

    def _drop(self, holder: str) -> None:
        with self._table.writing():
            self._table.release_all(holder)
