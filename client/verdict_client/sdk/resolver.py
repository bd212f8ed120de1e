"""Decides which rubric a name means now: its VERDICT_PIN, else the server's version, else the fallback.

While the server cannot confirm its version, the copy in memory or from the disk cache is used, and reported as `stale`.
"""

import functools
import os
import time
import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from verdict_client import settings
from verdict_client.flows.file import FlowText
from verdict_client.flows.loading import Flow, load_flow
from verdict_client.flows.records import VersionSource
from verdict_client.flows.rubrics import RubricSet, SelectedRubric, local_rubric
from verdict_client.judging.store_options import service_options
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import ResolvedRubric, is_file, resolve
from verdict_client.remote.snapshots import TooNewVersion
from verdict_client.sdk.callbacks import logger
from verdict_client.sdk.functions import load_rubric
from verdict_client.sdk.judging import JudgingCall
from verdict_client.sdk.options import CheckedOptions, Folder, LocalFlow, LocalRubric, Metadata, OnPending
from verdict_client.sdk.rollouts.participant import Participant
from verdict_client.sdk.snapshot_state import SnapshotState, too_new_error
from verdict_client.versions.bundles import bundles_in, load_bundle
from verdict_shared.errors import InvalidInput, NotPromoted, Problem, VerdictError
from verdict_shared.names import is_name, org_from_key, short_id
from verdict_shared.rubric.frozen import Version
from verdict_shared.rubric.schema import Rubric

Pins = Mapping[str, ResolvedRubric]


def read_pins(context: ProjectContext) -> Pins:
    """VERDICT_PIN, which overrides the server in an emergency."""
    pins: dict[str, ResolvedRubric] = {}
    for entry in settings.pins():
        name, _, file = (part.strip() for part in entry.partition("="))
        if not (is_name(name) and file):
            raise _invalid_pin(entry, "Write it as NAME=FILE, with commas between several.")
        if name in pins:
            raise _invalid_pin(entry, f"{name!r} is pinned twice.")
        # Only a file, because any other reference may need the server.
        if not is_file(file):
            raise _invalid_pin(entry, f"There is no rubric file at {file}.")
        try:
            pins[name] = resolve(context, file)
        except VerdictError as error:
            raise _invalid_pin(entry, str(error)) from None
    for name, pin in pins.items():
        logger.warning(
            "VERDICT_PIN: %r is PINNED to %s (%s). Promotions and rollbacks of it do not reach this process.",
            name,
            pin.file,
            short_id(pin.version.id),
        )
    return pins


def _invalid_pin(entry: str, why: str) -> InvalidInput:
    return InvalidInput(f"VERDICT_PIN has {entry!r}, which cannot be used. {why}", code="invalid_pin")


class HeldRubric(msgspec.Struct, frozen=True):
    """A rubric, and how fresh it is. `age` is the seconds since the server confirmed it, and None for a local one."""

    rubric: Rubric
    version_id: str
    source: VersionSource
    age: float | None


@dataclass(frozen=True)
class Fallbacks:
    """Rubrics by name. `bundle_revision` is None for the service's own."""

    rubrics: Mapping[str, ResolvedRubric]
    bundle_revision: int | None = None


class RubricResolver:
    """What `Environment` and `AsyncEnvironment` share. It never waits for the server: they refresh `state` first."""

    def __init__(
        self,
        context: ProjectContext,
        environment: str,
        options: CheckedOptions,
        pins: Pins,
        fallbacks: Fallbacks | None = None,
    ) -> None:
        self.identity = uuid.uuid4().hex  # shared with its copies in other processes
        self.pins = pins
        self.context = context
        self.state = SnapshotState(context, environment, options, {name: pin.version.id for name, pin in pins.items()})
        self.rollouts = Participant(self.state)
        self._overrides = self.state.reporter.overrides
        # Fallbacks are read when first given, so that a broken one is found before the outage that needs it.
        self.fallbacks = fallbacks or (
            Fallbacks({name: load_rubric(context, local) for name, local in options.fallback.items()})
            if isinstance(options.fallback, Mapping)
            else self._load_bundle(options.fallback)
        )
        self.state.restore(oldest_revision=self.fallbacks.bundle_revision or 0)
        self._fallback_paths: dict[str | os.PathLike[str], ResolvedRubric | Fallbacks] = {}
        self._reported: dict[str, str] = {}

    def rubric(self, name: str, fallback: LocalRubric | None) -> HeldRubric:
        """Services call this on every request, so it takes no lock and does no I/O once it has a snapshot."""
        local = self._fallback(name, fallback)
        if name in self.pins:
            return _held_local(self.pins[name], "pinned")
        # Read in the reverse of the order in which they are set, so an old snapshot is never taken for confirmed.
        confirmed, snapshot = self.state.confirmed, self.state.snapshot
        if snapshot and (held := snapshot.names.get(name)):
            if name not in self._overrides.used:
                self._overrides.note_use(name)
            if isinstance(version := held.versions[0], Version):
                age = _age(snapshot.confirmed_at)
                fresh = confirmed and age <= self.state.max_age
                return HeldRubric(version.rubric, version.id, "server" if fresh else "stale", age)
            if earlier := held.readable:
                age = _age(held.held_back_since or snapshot.confirmed_at)
                return HeldRubric(earlier[0].rubric, earlier[0].id, "stale", age)
        if local:
            self._overrides.note_fallback(name, local.version.id, snapshot)
            return _held_local(local, "fallback")
        raise self._missing_name_error(name)

    def resolve(self, name: str, fallback: LocalRubric | None, *, only_to_list: bool = False) -> ResolvedRubric:
        """The version to judge with. As `rubric`, but it skips one that this machine cannot run if there is another.

        The fleet hears that a version cannot run, unless it is wanted `only_to_list`.
        """
        local = self._fallback(name, fallback)
        if name in self.pins:
            return self.pins[name]
        snapshot, server = self.state.snapshot, self.state.route.address.url
        held = snapshot.names[name].readable if snapshot and name in snapshot.names else []
        if not held:
            if local:
                self._overrides.note_fallback(name, local.version.id, snapshot)
                return local
            raise self._missing_name_error(name)
        if not only_to_list:
            self._overrides.watch(name)
        if not (reasons := self.state.why_unrunnable(held[0])):
            return ResolvedRubric(held[0], server, name)
        instead = next(
            (ResolvedRubric(each, server, name) for each in held[1:] if not self.state.why_unrunnable(each)), local
        )
        if local and instead is local:
            self._overrides.note_fallback(name, local.version.id, snapshot)
        if self._reported.get(name) != held[0].id:
            self._reported[name] = held[0].id
            self.state.callbacks.add(_unrunnable_error(name, held[0], reasons, instead))
        # With no alternative, the unrunnable version is used. Its judges fail, so nothing passes.
        return instead or ResolvedRubric(held[0], server, name)

    def rubric_set(self, names: Collection[str]) -> RubricSet:
        """A flow's rubrics, all from one snapshot. Fallbacks replace a whole missing snapshot, never part of one."""
        confirmed, snapshot, route = self.state.confirmed, self.state.snapshot, self.state.route
        instead = (
            {}
            if snapshot
            else {name: SelectedRubric(local, "fallback") for name, local in self.fallbacks.rubrics.items()}
        )
        instead |= {name: SelectedRubric(pin, "pinned") for name, pin in self.pins.items()}
        if not snapshot and (lacking := sorted(set(names) - instead.keys())):
            raise self._no_snapshot_error(lacking[0])
        for name in names:
            if name in instead and instead[name].source == "fallback":
                self._overrides.note_fallback(name, instead[name].resolved.version.id, snapshot)
            elif snapshot and name in snapshot.names:
                self._overrides.watch(name)
        is_fresh = bool(snapshot and confirmed and _age(snapshot.confirmed_at) <= self.state.max_age)
        return RubricSet(route.environment, route.address.url, snapshot, is_fresh, instead)

    def load_flow(self, flow: LocalFlow) -> Flow:
        """This reads files, so keep it off the event loop."""
        text = FlowText.of(flow)
        local = functools.partial(local_rubric, self.context, text.folder)
        return load_flow(text, local, lambda _environment, names: self.rubric_set(names))

    def new_call(
        self,
        store: Folder | None,
        on_pending: OnPending | None,
        audit: float | None,
        keep_inputs: bool | None,
        metadata: Metadata | None,
    ) -> JudgingCall:
        """An argument that is None takes the environment's option."""
        options, callbacks = self.state.options, self.state.callbacks
        callbacks.flush()
        store, on_pending = store or options.store, on_pending or options.on_pending
        store_options = service_options(
            has_store=bool(store),
            audit=options.audit if audit is None else audit,
            keep_inputs=options.keep_inputs if keep_inputs is None else keep_inputs,
            metadata=metadata,
        )
        return JudgingCall(options.allow, store, store_options, on_pending, callbacks, self.rollouts)

    def _fallback(self, name: str, given: LocalRubric | None) -> ResolvedRubric | None:
        if given is None:
            return self._named_fallback(self.fallbacks, name)
        if not isinstance(given, str | os.PathLike):
            return load_rubric(self.context, given)
        if given not in self._fallback_paths:
            # A locked name may also be a folder's, so only a folder with a bundle in it counts as one.
            is_bundle = bundles_in(given)
            self._fallback_paths[given] = self._load_bundle(given) if is_bundle else load_rubric(self.context, given)
        loaded = self._fallback_paths[given]
        return self._named_fallback(loaded, name) if isinstance(loaded, Fallbacks) else loaded

    def _named_fallback(self, fallbacks: Fallbacks, name: str) -> ResolvedRubric | None:
        """A bundle is only an earlier copy of the environment, so it must not bring back a name that was unset."""
        if fallbacks.bundle_revision is not None and (snapshot := self.state.snapshot) and name not in snapshot.names:
            return None
        return fallbacks.rubrics.get(name)

    def _load_bundle(self, folder: Folder) -> Fallbacks:
        """Its rubrics keep the server as their origin, so they may reach no more endpoints than fetched ones."""
        route, rubrics = self.state.route, {}
        bundle = load_bundle(Path(folder), org_from_key(route.address.key or ""), route.project, route.environment)
        for name, version in bundle.versions.items():
            if isinstance(version, Version):
                rubrics[name] = ResolvedRubric(version, bundle.server, name)
            else:
                self.state.callbacks.add(too_new_error(name, version))
        return Fallbacks(rubrics, bundle.revision)

    def _missing_name_error(self, name: str) -> VerdictError:
        route, snapshot = self.state.route, self.state.snapshot
        if not snapshot:
            return self._no_snapshot_error(name)
        if name in snapshot.names and isinstance(promoted := snapshot.names[name].promoted, TooNewVersion):
            return too_new_error(name, promoted)
        return NotPromoted(f"{route.environment} of {route.project} runs no rubric called {name!r}.")

    def _no_snapshot_error(self, name: str) -> VerdictError:
        failure = self.state.failure
        message = f"{failure.message} No copy of {name!r} is held."
        return type(failure)(message, code=failure.code, problems=failure.problems)


def _age(since: float) -> float:
    age = time.time() - since
    return age if age > 0 else 0.0


def _held_local(local: ResolvedRubric, source: VersionSource) -> HeldRubric:
    return HeldRubric(local.version.rubric, local.version.id, source, None)


def _unrunnable_error(name: str, version: Version, reasons: list[str], instead: ResolvedRubric | None) -> InvalidInput:
    outcome = f"uses {short_id(instead.version.id)} instead" if instead else "has nothing else to use"
    return InvalidInput(
        f"This machine cannot run {short_id(version.id)} of {name!r}, and `evaluate` {outcome}.",
        code="version_unrunnable",
        problems=map(Problem, reasons),
    )
