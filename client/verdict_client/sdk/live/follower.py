"""What the thread and the task that follow the server have in common.

Invariants:
- A follower refers to its state only weakly between replies, and stops when the state is garbage collected.
- A stopped follower changes nothing, so a late reply cannot undo its successor's work.
- Any exception counts as one failed attempt, and the follower goes on.
"""

import threading
import time
import weakref
from abc import ABC, abstractmethod

from verdict_client.remote.replies import ServerReply
from verdict_client.sdk.backoff import PollBackoff
from verdict_client.sdk.live.learning import AdvanceLearning
from verdict_client.sdk.snapshot_state import SnapshotState
from verdict_shared.errors import VerdictError
from verdict_shared.wire.fleet import NO_CHECK_IN


class Follower(ABC):
    def __init__(self, state: SnapshotState) -> None:
        state.catch_up_after_fork()
        self._state = weakref.ref(state)
        self._route = state.route
        self._snapshot = state.snapshot
        self._backoff = PollBackoff(state.options)
        self._learning = AdvanceLearning()
        self._stopped = False
        self._first_attempt_done = threading.Event()
        self._first_deadline = time.monotonic() + state.options.timeout
        self._finalizer = weakref.finalize(state, self.stop)
        self._finalizer.atexit = False

    @abstractmethod
    def _interrupt(self) -> None:
        """End the request or pause in progress. The garbage collector may call this, on any thread."""

    @property
    def is_running(self) -> bool:
        return not self._stopped

    def stop(self) -> None:
        self._stopped = True
        self._finalizer.detach()
        self._interrupt()

    def detach_after_fork(self) -> None:
        """In a forked child, drop the parent's connection without ending it."""
        self._stopped = True
        self._finalizer.detach()

    def _seconds_to_first_deadline(self) -> float:
        """The seconds for which a caller may still wait for the first attempt."""
        return 0 if self._first_attempt_done.is_set() else max(0, self._first_deadline - time.monotonic())

    def _apply(self, outcome: ServerReply | Exception, asked_at: float) -> float:
        """Apply a reply or an error to the state. Returns the seconds to pause before the next."""
        seconds = time.monotonic() - asked_at
        if not (state := self._state()):
            return 0
        if isinstance(outcome, ServerReply) and self._learning.holds_back(state, outcome):
            return 0
        with state.refresh_lock:
            if self._stopped:
                return 0
            try:
                if isinstance(outcome, ServerReply):
                    state.accept(outcome)
                else:
                    state.fail(_as_error(outcome))
            except Exception as error:
                state.fail(_as_error(error))
            before, snapshot, confirmed = self._snapshot, state.snapshot, state.confirmed
        self._snapshot = snapshot
        moved = bool(before and snapshot and before.revision != snapshot.revision)
        return self._backoff.pause_after(seconds, can_wait=bool(confirmed and snapshot and snapshot.etag), moved=moved)

    def _save(self) -> None:
        if state := self._state():
            with state.refresh_lock:
                state.save()

    def _check_in(self) -> str:
        """The header for the request that is about to be sent."""
        state = self._state()
        return state.reporter.header_for_fetch(self._backoff.wait) if state and not self._stopped else NO_CHECK_IN

    def _describe(self) -> None:
        """Have the next long poll confirm what is now held. No caller waits for this."""
        if state := self._state():
            state.reporter.describe()

    def _flush_callbacks(self) -> None:
        if state := self._state():
            state.callbacks.flush()


def _as_error(error: Exception) -> VerdictError:
    if isinstance(error, VerdictError):
        return error
    unforeseen = VerdictError(f"Following the server failed, and will be tried again: {error!r}.", code="unforeseen")
    unforeseen.__cause__ = error
    return unforeseen
