"""What a service holds, and when it asks again. The sync and async environments add only the waiting.

Invariants:
- Only a verified snapshot replaces the held one. No failure removes it.
- One caller at a time has the turn to ask, and none gets it within `refresh` seconds of the last attempt.
- Callbacks run after the turn is given up, and cannot break the call that ran them.
"""

import logging
import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec

from verdict_client import settings
from verdict_client.operations.context import Context
from verdict_client.operations.references import Resolved
from verdict_client.remote.cache import SnapshotCache
from verdict_client.remote.replies import Reply
from verdict_client.remote.snapshots import SnapshotSource, VerifiedSnapshot, settle
from verdict_client.sdk import own_rubrics
from verdict_client.sdk.options import Change, CheckedOptions, OwnRubric
from verdict_shared.errors import NotPromoted, Unreachable, VerdictError
from verdict_shared.names import check_name
from verdict_shared.rubric.frozen import Version
from verdict_shared.rubric.schema import Rubric

Source = Literal["server", "stale", "fallback"]

logger = logging.getLogger("verdict_client")


class HeldRubric(msgspec.Struct, frozen=True):
    """A rubric, and how fresh it is. `age` is the seconds since the server confirmed it, and None for a fallback."""

    rubric: Rubric
    version_id: str
    source: Source
    age: float | None


class Holder:
    def __init__(self, context: Context, environment: str, options: CheckedOptions) -> None:
        self.options = options
        self.source = SnapshotSource(
            context.address, context.project_name, check_name(environment, "environment"), options.timeout
        )
        self.held: VerifiedSnapshot | None = None
        self.turn = threading.Lock()
        self._context = context
        self._cache = SnapshotCache(Path(options.cache_dir or settings.cache_dir()).absolute(), self.source)
        self._confirmed = False
        self._failure: VerdictError = Unreachable("The server has not answered yet.")
        self._next_attempt = float("-inf")
        self._news: deque[VerdictError | Change] = deque()
        # Fallbacks are read when first given, so that a broken one is found before the outage that needs it.
        self._fallbacks = {name: own_rubrics.load(context, own) for name, own in options.fallback.items()}
        self._fallback_files: dict[str | os.PathLike[str], Resolved] = {}
        with self._reporting():
            self.held = self._cache.load()
        _HOLDERS.add(self)

    def is_due(self) -> bool:
        return time.monotonic() >= self._next_attempt

    def make_due(self) -> None:
        self._next_attempt = float("-inf")

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Wraps one try at the server, by the caller who has the turn."""
        if self.held:
            # Counted from the start too, in case the caller is cancelled before the end.
            self._next_attempt = time.monotonic() + self.options.refresh
        try:
            yield
        except VerdictError as error:
            self._confirmed, self._failure = False, error
            self._news.append(error)
        self._next_attempt = time.monotonic() + self.options.refresh

    def accept(self, reply: Reply) -> None:
        before, after = self.held, settle(reply, self.held)
        self.held, self._confirmed = after, True
        if before:
            old, new = ({name: version.id for name, version in each.versions.items()} for each in (before, after))
            self._news += [
                Change(name, old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)
            ]
        with self._reporting():
            self._cache.save(after)

    def announce(self) -> None:
        while True:
            try:
                news = self._news.popleft()
            except IndexError:
                return
            try:
                self._tell(news)
            except Exception:
                logger.exception("A Verdict callback failed")

    def find(self, name: str, fallback: OwnRubric | None) -> tuple[HeldRubric, Version, str | None]:
        """The rubric to use now, its version, and the server that it came from."""
        own = self._fallbacks.get(name) if fallback is None else self._load_fallback(fallback)
        # In this order, because `accept` sets them in the other: a copy is never called fresher than it is.
        confirmed, held = self._confirmed, self.held
        if held and (version := held.versions.get(name)):
            age = max(0.0, time.time() - held.confirmed_at)
            return (
                HeldRubric(version.rubric, version.id, "server" if confirmed else "stale", age),
                version,
                self.source.address.url,
            )
        if own:
            return HeldRubric(own.version.rubric, own.version.id, "fallback", None), own.version, own.origin
        if held:
            raise NotPromoted(f"{self.source.environment} of {self.source.project} runs no rubric called {name!r}.")
        failure = self._failure
        raise type(failure)(
            f"{failure.message} No copy of {name!r} is held.", code=failure.code, problems=failure.problems
        )

    def _load_fallback(self, fallback: OwnRubric) -> Resolved:
        if not isinstance(fallback, str | os.PathLike):
            return own_rubrics.load(self._context, fallback)
        if fallback not in self._fallback_files:
            self._fallback_files[fallback] = own_rubrics.load(self._context, fallback)
        return self._fallback_files[fallback]

    def _tell(self, news: VerdictError | Change) -> None:
        if isinstance(news, Change):
            if self.options.on_change:
                self.options.on_change(news)
        elif self.options.on_error:
            self.options.on_error(news)
        else:
            logger.warning("%s of %s: %s", self.source.environment, self.source.project, news)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """For the disk cache, whose faults are worth telling but never fatal."""
        try:
            yield
        except VerdictError as error:
            self._news.append(error)


_HOLDERS: weakref.WeakSet[Holder] = weakref.WeakSet()


def _renew_turns() -> None:
    """A thread that had the turn does not exist in a forked child, and would keep it for ever."""
    for holder in _HOLDERS:
        holder.turn = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_turns)
