"""An environment's latest snapshot, and when to ask the server again. The callers do the asking and the waiting.

Invariants:
- It starts with the snapshot in the disk cache, if any, which is unconfirmed until the server answers.
- Only a verified snapshot replaces the current one. No failure removes it.
- Only the holder of `refresh_lock` changes the snapshot, or `catch_up` while there is none. Readers take no lock: they
  read `confirmed`, then `snapshot`.
- With a snapshot and without `live`, no caller asks the server within `refresh` seconds of the last one's attempt.
- Catching up in the background neither delays nor replaces a caller's attempt, and runs no callback.
"""

import math
import os
import threading
import time
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from verdict_client import settings
from verdict_client.judging.evaluate import why_unrunnable
from verdict_client.project.context import ProjectContext
from verdict_client.remote.address import ServerAddress
from verdict_client.remote.replies import ServerReply
from verdict_client.remote.snapshot_cache import SnapshotCache
from verdict_client.remote.snapshot_route import SnapshotRoute
from verdict_client.remote.snapshots import TooNewVersion, VerifiedSnapshot, is_stale, snapshot_after_reply
from verdict_client.sdk.backoff import ColdStartBackoff, longest_silence
from verdict_client.sdk.callbacks import CallbackQueue
from verdict_client.sdk.options import Change, CheckedOptions
from verdict_client.sdk.reporting.reporter import Reporter, close_reporters
from verdict_shared.errors import InvalidInput, NotSignedIn, Problem, Unreachable, VerdictError
from verdict_shared.names import check_name, short_id
from verdict_shared.rubric.frozen import Version
from verdict_shared.wire.fleet import CHECK_IN_SECONDS

# A service that cannot hear of an abort goes back to the stable version after this long.
UNCONFIRMED_CANDIDATE_SECONDS = 120


class BackgroundRefresher(Protocol):
    """The thread or task that keeps a live environment fresh. See `live/`."""

    @property
    def is_running(self) -> bool: ...

    def stop(self) -> None: ...

    def detach_after_fork(self) -> None: ...


class _News(NamedTuple):
    """A receipt gave this `revision`, which is not the one held. Times are `time.monotonic()`'s."""

    revision: int
    first_heard_at: float
    was_acted_on: bool = False


class SnapshotState:
    def __init__(
        self, context: ProjectContext, environment: str, options: CheckedOptions, pins: Mapping[str, str]
    ) -> None:
        self.options = options
        self.route = _route(context, check_name(environment, "environment"), options.timeout)
        self.callbacks = CallbackQueue(f"{environment} of {self.route.project}", options.on_error, options.on_change)
        self.snapshot: VerifiedSnapshot | None = None
        self.confirmed = False
        self.failure: VerdictError = Unreachable("The server has not answered yet.")
        self.follower: BackgroundRefresher | None = None
        # A follower that is blocked, or frozen with its process, cannot report that, so age is checked too.
        self.max_age = longest_silence(options) if options.live else math.inf
        self.refresh_lock = threading.Lock()
        self.start_lock = threading.Lock()
        cache_dir = Path(options.cache_dir or settings.cache_dir()).absolute()
        self.cache = SnapshotCache(cache_dir, self.route, wants_candidates=options.rollouts)
        self.finishers: list[Callable[[float], object]] = []
        self.reporter = Reporter(self, self.route, options, pins)
        self.counts = self.reporter.counts
        self._news: _News | None = None
        self._cut_off_at = math.inf
        self._idle_from = time.monotonic() + CHECK_IN_SECONDS
        self._unsaved: VerifiedSnapshot | None = None
        self._next_attempt = -math.inf
        self._cold_start = ColdStartBackoff(options)
        self._times_made_due = 0
        self._was_forked = False
        self._taken_over_at = -math.inf
        self._last_reported: str | None = None
        self._oldest_revision = 0
        _STATES.add(self)

    def restore(self, oldest_revision: int) -> None:
        """Take the disk cache's snapshot, unless it is older than the one held, or than a bundle's revision."""
        self._oldest_revision = oldest_revision
        with self.callbacks.reporting_errors():
            saved, held = self.cache.load(), self.snapshot
            if saved and saved.revision >= oldest_revision and not (held and held.confirmed_at >= saved.confirmed_at):
                self._set_snapshot(saved, confirmed=False)

    def is_due(self) -> bool:
        """Whether a caller should ask the server or, if live, start a follower."""
        return time.monotonic() >= self._next_attempt

    def make_due(self) -> None:
        self._times_made_due += 1
        self._next_attempt = -math.inf

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Wrap one request to the server, made under `refresh_lock`. A failure is recorded and not raised."""
        times_made_due, started = self._times_made_due, time.monotonic()
        self._postpone_catching_up()
        with self.start_lock:  # so that a `catch_up` which found `refresh_lock` free has finished
            pass
        self.catch_up_after_fork()
        if self.snapshot:
            # Counted from the start too, in case the caller is cancelled before the end.
            self._next_attempt = time.monotonic() + self.options.refresh
        try:
            yield
        except VerdictError as error:
            self.fail(error)
        except BaseException:
            self.confirmed = False  # cancelled, as by a caller's own deadline while the server hangs
            raise
        # A change that was made meanwhile may be missing from this reply.
        if times_made_due == self._times_made_due:
            now = time.monotonic()
            pause = self.options.refresh if self.snapshot else self._cold_start.pause_after(now - started, self.failure)
            self._next_attempt = now + pause

    def accept(self, reply: ServerReply) -> None:
        snapshot = self.snapshot_after(reply, self.snapshot)
        self._set_snapshot(snapshot, confirmed=not is_stale(reply))
        self._unsaved = snapshot
        if is_stale(reply):
            raise Unreachable(f"{reply.server} has lost its database, and answers from memory.", code="server_stale")
        self._last_reported = None
        self.reporter.note_fetch(reached=True)

    def fail(self, error: VerdictError) -> None:
        self.failure = error
        self.confirmed = False
        self.reporter.note_fetch(reached=not isinstance(error, Unreachable))
        # A follower retries every few seconds, and would flood the log.
        if not (self.options.live and error.message == self._last_reported):
            self._last_reported = error.message
            self.callbacks.add(error)

    def save(self) -> None:
        """Write the disk cache. It is separate from `accept`, so that a slow disk does not delay a change."""
        snapshot, self._unsaved = self._unsaved, None
        with self.callbacks.reporting_errors():
            if snapshot:
                self.cache.save(snapshot)

    def may_use_candidates(self) -> bool:
        """False while a rollout may have been aborted without this process knowing."""
        news, confirmed, snapshot = self._news, self.confirmed, self.snapshot
        if not snapshot:
            return False
        now = time.monotonic()
        # With a long `refresh`, only its reports tell a service that it is cut off.
        if now > self._cut_off_at + UNCONFIRMED_CANDIDATE_SECONDS:
            return False
        # Most news is of something else, so a rollout keeps its members for as long as fetching it may take.
        if news and news.revision > snapshot.revision and now > news.first_heard_at + self.options.timeout:
            return False
        # After an idle spell, others go on judging while one caller refreshes. So even a confirmation runs out.
        confirmed_for = min(self.max_age, self.options.refresh) if confirmed else 0
        return time.time() - snapshot.confirmed_at <= max(confirmed_for, UNCONFIRMED_CANDIDATE_SECONDS)

    def hear_of(self, revision: int) -> None:
        """The server says that the environment is at this revision."""
        earlier, snapshot, self._cut_off_at = self._news, self.snapshot, math.inf
        if snapshot and snapshot.revision == revision:
            self._news = None
        else:
            self._news = _News(revision, earlier.first_heard_at if earlier else time.monotonic())

    def hear_nothing(self) -> None:
        """A report failed, or was refused."""
        self._cut_off_at = min(self._cut_off_at, time.monotonic())

    def catch_up_due_at(self) -> float:
        """When to fetch what was heard of: once no caller has for a while, or at once if it may be an abort."""
        news, snapshot = self._news, self.snapshot
        if not news or news.was_acted_on or (snapshot and snapshot.revision == news.revision) or self._is_refreshed():
            return math.inf
        return news.first_heard_at if self.options.rollouts else self._idle_from

    def start_catching_up(self) -> VerifiedSnapshot | None:
        """The snapshot to ask from. If this attempt fails, the next waits for another receipt."""
        if news := self._news:
            self._news = news._replace(was_acted_on=True)
        self._postpone_catching_up()
        return self.snapshot

    def catch_up(self, held: VerifiedSnapshot | None, reply: ServerReply) -> None:
        """Take the reply, unless a caller or a follower has gone to the server meanwhile."""
        snapshot = self.snapshot_after(reply, held)
        with self.start_lock:
            if is_stale(reply) or self.snapshot is not held or self._is_refreshed():
                return
            if self.follower:  # its event loop has stopped, and it must not go on from an earlier snapshot
                self.follower.stop()
                self.follower = None
            self._set_snapshot(snapshot, confirmed=True)
        self.cache.save(snapshot)

    def before_last_counts(self, finish: Callable[[float], object]) -> None:
        """Have `finish(seconds)` called at each `close()` and at exit. It must return within those seconds.

        It is kept as long as this state, and in a forked child too. It is not called on garbage collection.
        """
        self.finishers.append(finish)

    def why_unrunnable(self, version: Version) -> list[str]:
        return why_unrunnable(version, origin=self.route.address.url, allow=self.options.allow)

    def replace_follower(self, follower: BackgroundRefresher) -> None:
        if self.follower:
            self.follower.stop()
        self.follower, self._next_attempt = follower, math.inf

    def stop_following(self) -> None:
        """Stop the follower. The next use of the environment starts another."""
        if not self.options.live:
            return  # a signal's handler may be closing this, on a thread that holds the lock
        with self.start_lock:
            if self.follower:
                self.follower.stop()
                self.follower = None
                self.confirmed = False
                self.make_due()

    def catch_up_after_fork(self) -> None:
        """A child inherits its parent's snapshot, but an earlier child may have cached a newer one."""
        if self._was_forked:
            self._was_forked = False
            self.restore(self._oldest_revision)

    def take_over(self, encoded: bytes, confirmed_at: float) -> None:
        """Start from the snapshot that another process handed over, if it is newer than the one held."""
        if confirmed_at > self._taken_over_at:
            self._taken_over_at = confirmed_at
            with self.refresh_lock, self.callbacks.reporting_errors():
                if (held := self.snapshot) and held.confirmed_at >= confirmed_at:
                    return
                handed = self.cache.decode(encoded)
                may_miss_a_step = held and self.options.rollouts and handed.revision > held.revision
                if may_miss_a_step or not (held and held.names == handed.names):
                    self._set_snapshot(handed, confirmed=False)
                    self.make_due()

    def _is_refreshed(self) -> bool:
        """Whether a caller or a follower is asking the server."""
        return self.refresh_lock.locked() or bool((follower := self.follower) and follower.is_running)

    def _postpone_catching_up(self) -> None:
        self._idle_from = time.monotonic() + max(self.options.refresh if self.snapshot else 0, CHECK_IN_SECONDS)

    def snapshot_after(self, reply: ServerReply, held: VerifiedSnapshot | None) -> VerifiedSnapshot:
        return snapshot_after_reply(
            reply,
            held,
            time.time(),
            lambda version: not self.why_unrunnable(version),
            with_candidates=self.options.rollouts,
        )

    def _set_snapshot(self, snapshot: VerifiedSnapshot, *, confirmed: bool) -> None:
        before = self.snapshot
        self.snapshot, self.confirmed = snapshot, confirmed
        if confirmed:
            self._news, self._cut_off_at = None, math.inf
            self._postpone_catching_up()
        if not (before and before.names is snapshot.names and before.revision == snapshot.revision):
            self.reporter.note_new_snapshot()
        if before and before.names is snapshot.names:
            return
        for name, held in snapshot.names.items():
            if isinstance(held.promoted, TooNewVersion) and not (before and before.names.get(name) == held):
                self.callbacks.add(too_new_error(name, held.promoted))
        if before:
            old, new = before.version_ids, snapshot.version_ids
            self.callbacks.add(
                *(Change(each, old.get(each), new.get(each)) for each in old | new if old.get(each) != new.get(each))
            )

    def _after_fork(self) -> None:
        """A child has none of its parent's threads, so the follower is gone, and a held lock would never be freed."""
        self.refresh_lock, self.start_lock = threading.Lock(), threading.Lock()
        self._was_forked = True
        if self.options.live:
            if self.follower:
                self.follower.detach_after_fork()
            self.follower = None
            self.confirmed = False
            self.make_due()


def close_states(states: Collection[SnapshotState]) -> None:
    """Close them under one time limit."""
    for state in states:
        state.stop_following()
    close_reporters([state.reporter for state in states])


def _route(context: ProjectContext, environment: str, timeout: float) -> SnapshotRoute:
    try:
        return SnapshotRoute(context.address, context.project_name, environment, timeout)
    except NotSignedIn as error:
        keyless = ServerAddress(context.known_server or "", None)
        return SnapshotRoute(keyless, context.project_name, environment, timeout, why_no_key=error)


def too_new_error(name: str, version: TooNewVersion) -> InvalidInput:
    return InvalidInput(
        f"{short_id(version.id)} of {name!r} is too new for this client. Upgrade verdict-rubrics, or roll it back.",
        code="version_too_new",
        problems=version.why.problems or [Problem(version.why.message)],
    )


_STATES: weakref.WeakSet[SnapshotState] = weakref.WeakSet()


def _after_fork() -> None:
    for state in _STATES:
        state._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
