"""Finds the names that an environment does not judge as its snapshot says, and why.

Services share an environment, and each has provider keys only for its own rubrics. So a version that cannot run here
counts only if this process has judged under its name, or has read that name and holds an earlier version to stand in.
"""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from verdict_client.judging.evaluate import why_unrunnable
from verdict_client.remote.snapshots import HeldVersions, VerifiedSnapshot
from verdict_shared.names import is_name
from verdict_shared.rubric.frozen import Version
from verdict_shared.wire.fleet import CHECK_IN_SECONDS, Override

MAX_FALLBACKS = 1_000


class _Fallback(NamedTuple):
    version_id: str
    was_unset: bool


class OverrideFinder:
    """Callers' threads only take notes, and `on_news` is called for one that may change the result.

    One background thread at a time calls `find`.
    """

    def __init__(
        self, server: str, allow: Sequence[str] | None, pins: Mapping[str, str], on_news: Callable[[], None]
    ) -> None:
        self.pinned = [Override(name=name, cause="pinned", version_id=each) for name, each in pins.items()]
        # The promoted names that this process has asked for. A held read looks here, since a call would cost more.
        self.used: set[str] = set()
        self.offers_every_name = False
        self._server, self._allow, self._pins, self._on_news = server, allow, pins, on_news
        self._fallbacks: dict[str, _Fallback] = {}
        # The promoted names that it has judged with.
        self.watched: set[str] = set()
        self._found: list[Override] = []
        self._found_in: Mapping[str, HeldVersions] | None = None
        self._found_until = -math.inf

    def note_fallback(self, name: str, version_id: str, snapshot: VerifiedSnapshot | None) -> None:
        """A call used a fallback, while this snapshot was held."""
        earlier, was_unset = self._fallbacks.get(name), bool(snapshot and name not in snapshot.names)
        if earlier or (len(self._fallbacks) < MAX_FALLBACKS and is_name(name)):
            self._fallbacks[name] = _Fallback(version_id, was_unset)
            # Calls may each bring another fallback, so a new version alone can wait for the next look.
            if not earlier or earlier.was_unset != was_unset:
                self._note_news()

    def note_use(self, name: str) -> None:
        if name not in self.used:
            self.used.add(name)
            self._note_news()

    def watch(self, name: str) -> None:
        """From now on, check that this promoted name can run here."""
        if name not in self.watched:
            self.watched.add(name)
            self._note_news()

    def find(self, snapshot: VerifiedSnapshot | None) -> list[Override]:
        """Pins come first. The result is kept only for a while, since a program may set a provider's key."""
        names = snapshot.names if snapshot else None
        if names is not self._found_in or time.monotonic() >= self._found_until:
            self._found_until = time.monotonic() + CHECK_IN_SECONDS  # first, so that news in the meantime undoes it
            self._found, self._found_in = self.pinned + self._look_at(names), names
        return self._found

    def forget(self) -> None:
        self._found_until = -math.inf

    def _note_news(self) -> None:
        self.forget()
        self._on_news()

    def _look_at(self, names: Mapping[str, HeldVersions] | None) -> list[Override]:
        fallbacks = self._fallbacks.copy()
        promoted = (self._held_back(name, held, fallbacks.get(name)) for name, held in (names or {}).items())
        return [each for each in promoted if each] + [
            Override(name=name, cause="fallback", version_id=fallback.version_id)
            for name, fallback in fallbacks.items()
            # One that was used for want of a snapshot may be a bundle's, which does not stand in for an unset name.
            if names is None or (fallback.was_unset and name not in names)
        ]

    def _held_back(self, name: str, held: HeldVersions, fallback: _Fallback | None) -> Override | None:
        if name in self._pins:
            return None
        if isinstance(promoted := held.promoted, Version):
            may_stand_in = len(held.versions) > 1 and (self.offers_every_name or name in self.used)
            matters = fallback or name in self.watched or may_stand_in
            if not matters or self._can_run(promoted):
                return None
        earlier = (each.id for each in held.readable if each is not promoted and self._can_run(each))
        return Override(
            name=name,
            cause="unrunnable" if isinstance(promoted, Version) else "too_new",
            version_id=next(earlier, fallback.version_id if fallback else None),
        )

    def _can_run(self, version: Version) -> bool:
        return not why_unrunnable(version, origin=self._server, allow=self._allow)
