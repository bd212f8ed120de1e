"""What following means, apart from the waiting.

Invariants:
- A follower refers to its holder only weakly between replies, and stops when the holder is garbage.
- A stopped follower changes nothing, so a late reply cannot undo its successor's work.
- Whatever goes wrong is one failed attempt.
"""

import threading
import time
import weakref
from abc import ABC, abstractmethod

from verdict_client.remote.replies import Reply
from verdict_client.sdk.holder import Holder
from verdict_client.sdk.live.pace import Pace
from verdict_shared.errors import VerdictError


class Follower(ABC):
    def __init__(self, holder: Holder) -> None:
        holder.catch_up_after_fork()
        self._holder = weakref.ref(holder)
        self._route = holder.route
        self._copy = holder.copy
        self._pace = Pace(holder.options)
        self._stopped = False
        self._has_tried = threading.Event()
        self._first_deadline = time.monotonic() + holder.options.timeout
        self._finalizer = weakref.finalize(holder, self.stop)
        self._finalizer.atexit = False

    @abstractmethod
    def _interrupt(self) -> None:
        """End the request or pause in progress. The garbage collector may call this, on any thread."""

    def stop(self) -> None:
        self._stopped = True
        self._finalizer.detach()
        self._interrupt()

    def disown(self) -> None:
        """In a forked child, let go of what is the parent's without disturbing it."""
        self._stopped = True
        self._finalizer.detach()

    def _patience(self) -> float:
        """The seconds for which a caller may still wait for the first attempt."""
        return 0 if self._has_tried.is_set() else max(0, self._first_deadline - time.monotonic())

    def _take(self, outcome: Reply | Exception, asked_at: float) -> float:
        """Show callers the outcome of a request. Gives the seconds to pause before the next."""
        seconds = time.monotonic() - asked_at
        if not (holder := self._holder()):
            return 0
        with holder.turn:
            if self._stopped:
                return 0
            try:
                if isinstance(outcome, Reply):
                    holder.accept(outcome)
                else:
                    holder.fail(_as_error(outcome))
            except Exception as error:
                holder.fail(_as_error(error))
            before, copy, confirmed = self._copy, holder.copy, holder.confirmed
        self._copy = copy
        moved = bool(before and copy and before.revision != copy.revision)
        return self._pace.pause_after(seconds, can_wait=bool(confirmed and copy and copy.etag), moved=moved)

    def _save(self) -> None:
        if holder := self._holder():
            with holder.turn:
                holder.save()

    def _announce(self) -> None:
        if holder := self._holder():
            holder.news.announce()


def _as_error(error: Exception) -> VerdictError:
    if isinstance(error, VerdictError):
        return error
    unforeseen = VerdictError(f"Following the server failed, and will be tried again: {error!r}.", code="unforeseen")
    unforeseen.__cause__ = error
    return unforeseen
