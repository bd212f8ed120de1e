"""Deadlines for calls in flight. One thread watches them all, since starting a timer for each slows a busy run."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator

_TICK_SECONDS = 0.1


class _Watchdog:
    def __init__(self) -> None:
        self.start_afresh()

    def start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._deadlines: dict[Callable[[], None], float] = {}
        self._running = False

    @contextlib.contextmanager
    def after(self, seconds: float, alarm: Callable[[], None]) -> Iterator[None]:
        """Calls `alarm`, which must not block, if the block runs this long. It is never called once the block ends."""
        with self._lock:
            if not self._running:
                threading.Thread(target=self._watch, name="verdict-watchdog", daemon=True).start()
                self._running = True
            self._deadlines[alarm] = time.monotonic() + seconds
        try:
            yield
        finally:
            with self._lock:
                self._deadlines.pop(alarm, None)

    def _watch(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            with self._lock:
                now = time.monotonic()
                for alarm in [alarm for alarm, deadline in self._deadlines.items() if deadline <= now]:
                    del self._deadlines[alarm]
                    alarm()
                if not self._deadlines:
                    self._running = False
                    return


watchdog = _Watchdog()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=watchdog.start_afresh)
