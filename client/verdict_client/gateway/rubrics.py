"""The rubrics that a caller may name or post.

Invariants:
- A caller's reference is never read as a path or a hub rubric, and is never fetched with this machine's key.
  Only `serve/evally/version_numbers.py` fetches for a caller, and only a numbered version of a promoted name.
- A posted rubric is untrusted, so it reaches only the endpoints that the operator allows.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import msgspec

from verdict_client.flows.rubrics import RubricSet
from verdict_client.gateway.redaction import EnvironmentUnavailable
from verdict_client.project.aliases import files_by_alias
from verdict_client.project.context import ProjectContext
from verdict_client.project.lock_status import compare_with_lock
from verdict_client.project.references import ResolvedRubric, find_local_version, resolve_locked_name
from verdict_client.records import Record
from verdict_client.sdk.environment import EnvironmentReader
from verdict_client.sdk.options import CheckedOptions
from verdict_client.sdk.rollouts.participant import Participant
from verdict_client.store import store_at, versions
from verdict_client.store.database import Store
from verdict_client.workspace.lock import read_lock
from verdict_shared.documents.problems import suggest
from verdict_shared.errors import (
    Conflict,
    InvalidInput,
    NotAllowed,
    NotFound,
    NotPromoted,
    NotSignedIn,
    Unreachable,
    VerdictError,
)
from verdict_shared.names import is_name, slugify
from verdict_shared.rubric.frozen import freeze
from verdict_shared.rubric.reading import read_rubric

# The `origin` of a posted rubric. Stored with its version, and shown in messages.
POSTED = "a request"

# No request can hold a `ResolvedRubric`. It is what this server has already found, such as a template.
RubricGiven = str | Mapping[str, Any] | ResolvedRubric


class Offered(Record, frozen=True, kw_only=True):
    """A rubric that can be named."""

    name: str
    version_id: str
    title: str
    description: str | None
    source: Literal["environment", "lock"]


class RubricCatalog:
    """Looks a name up in the followed `environment`, if there is one, and then in the lock."""

    def __init__(self, context: ProjectContext, environment: EnvironmentReader | None = None) -> None:
        self._context = context
        self._environment = environment
        self.rollouts = environment.rollouts if environment else None

    def resolve(self, given: RubricGiven, store: Store) -> ResolvedRubric:
        """A name, a locked rubric's `id`, a version's id, or a whole rubric. `store` is the caller's own."""
        if isinstance(given, ResolvedRubric):
            return given
        if not isinstance(given, str):
            return _parse_posted(given)
        if given.startswith("rv_"):
            followed = [each for each in self._all_promoted().values() if each.version.id == given]
            found = followed[0] if followed else find_local_version(self._context, store, given)
        else:
            found = self._find_by_name(given)
        if found is None:
            known = [each.name for each in self.offered()]
            raise NotFound(f"There is no rubric {given[:80]!r} here; {suggest(given, known)}", code="rubric_not_found")
        return found

    def resolve_promoted(self, given: RubricGiven, store: Store) -> ResolvedRubric:
        """Like `resolve`, but if an environment is followed, a name must be promoted there, not only locked."""
        found = self.resolve(given, store)
        if self._environment and _is_name(given) and not self._find_promoted(found.name or ""):
            raise NotPromoted(
                f"The environment that this server follows runs no rubric called {found.name!r}. "
                "Promote it, or give its version's id."
            )
        return found

    def has_name(self, name: str) -> bool:
        """Whether this is a promoted or locked name, or a locked rubric's `id`."""
        return _is_name(name) and self._find_by_name(name) is not None

    def rollouts_for(self, given: RubricGiven) -> Participant | None:
        """Only a name takes part in rollouts. A caller that gives a version gets exactly that one."""
        return self.rollouts if _is_name(given) else None

    def is_promoted(self, resolved: ResolvedRubric) -> bool:
        """Whether the followed environment is known to run this version, under its name."""
        with suppress(EnvironmentUnavailable):
            if resolved.name and (promoted := self._find_promoted(resolved.name)):
                return promoted.version.id == resolved.version.id
        return False

    def close(self) -> None:
        """Stop following the environment, send its last counts and leave its fleet."""
        if self._environment:
            self._environment.close()

    def version_ids(self, given: str, store: Store) -> set[str]:
        """The one version with this id, or every version that has had this name."""
        if given.startswith("rv_"):
            return {self.resolve(given, store).version.id}
        try:
            current = self.resolve(given, store)
        except NotFound:
            if is_name(given) and (earlier := versions.ids_named(store, given)):
                return earlier
            raise
        found = {current.version.id}
        for name in {slugify(given), current.name or given}:
            found |= versions.ids_named(store, name)
            with suppress(InvalidInput):  # `freeze` records names in the local store, which may be unreadable
                found |= versions.ids_named(store_at(self._context.workspace.data_dir), name)
        return found

    def offered(self) -> list[Offered]:
        found = {name: _offered(name, each, "environment") for name, each in self._all_promoted().items()}
        if not self.is_environment_unknown():
            found = {each.name: each for each in self._offered_by_lock()} | found
        return [found[name] for name in sorted(found)]

    def has_no_names(self) -> bool:
        """Whether nothing is promoted or locked. It reads no rubric file, so that a server starts promptly."""
        if self.is_environment_unknown():
            return False
        entries = read_lock(self._context.workspace).values()
        has_promoted = bool(self._environment and self._environment.names())
        return not (has_promoted or any(entry.name or not entry.parent for entry in entries))

    def is_environment_unknown(self) -> bool:
        """Whether the followed environment has no snapshot yet. No name can be used until it has."""
        return bool(self._environment and self._environment.fetch_failure())

    def rubric_set(self, names: Collection[str]) -> RubricSet | None:
        """One snapshot of the followed environment, if there is one, for a flow that uses these names."""
        try:
            return self._environment.rubric_set(names) if self._environment else None
        except VerdictError as error:
            raise _unavailable(error) from None

    def _offered_by_lock(self) -> Iterator[Offered]:
        lock = read_lock(self._context.workspace)
        summaries = self._context.rubric_index.summarize(lock)
        holders = files_by_alias(lock, summaries)
        for file in compare_with_lock(lock, summaries):
            if not file.name or not (lock[file.file].name or holders[file.name] == [file.file]):
                continue
            if file.state == "ok":
                summary = summaries[file.file]
                yield Offered(
                    name=file.name,
                    version_id=file.version_id,
                    title=summary.title,
                    description=summary.description,
                    source="lock",
                )
            else:
                with suppress(VerdictError):  # leave out a rubric that the store does not have either
                    yield _offered(file.name, resolve_locked_name(self._context, file.name, lock), "lock")

    def _find_by_name(self, name: str) -> ResolvedRubric | None:
        if followed := self._find_promoted(name):
            return followed
        try:
            locked = resolve_locked_name(self._context, name)
        except NotFound:
            return None
        except Conflict:  # its message would reveal this machine's paths
            raise Unreachable(
                f"{name[:80]!r} is no longer the version in this server's lock.", code="drifted"
            ) from None
        # A file's `id` may be spelt otherwise than the name that it was promoted under.
        return (self._find_promoted(locked.name) if locked.name else None) or locked

    def _find_promoted(self, name: str) -> ResolvedRubric | None:
        try:
            found = self._environment.resolve(name) if self._environment else None
            return found and replace(found, name=name, is_unlocked=False)
        except NotPromoted:
            return None
        except VerdictError as error:
            raise _unavailable(error) from None

    def _all_promoted(self) -> dict[str, ResolvedRubric]:
        environment = self._environment
        return (
            {name: environment.resolve(name, only_to_list=True) for name in environment.names()} if environment else {}
        )


def follow_environment(context: ProjectContext, environment: str, *, is_service: bool = True) -> EnvironmentReader:
    """Follow it live. A wrong name or key raises now, at start-up, rather than in a request.

    Only a service checks in and may take part in rollouts. Nobody should wait for a person's tool to confirm a change.
    """
    options = CheckedOptions(live=True) if is_service else CheckedOptions(live=True, check_in=False, rollouts=False)
    project_context = context.for_project(context.project_name)
    followed = EnvironmentReader(project_context, environment, options)
    if isinstance(failure := followed.fetch_failure(), NotFound | NotAllowed | NotSignedIn):  # an outage may pass
        followed.close()
        raise failure
    return followed


def _is_name(given: RubricGiven) -> bool:
    return isinstance(given, str) and not given.startswith("rv_")


def _parse_posted(rubric: Mapping[str, Any]) -> ResolvedRubric:
    try:
        text = json.dumps(rubric)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"A rubric holds only JSON values: {error}.", code="invalid_rubric") from None
    try:
        written = read_rubric(text.encode())
        return ResolvedRubric(freeze(written), origin=POSTED, name=slugify(written.id or "") or None)
    except InvalidInput as error:  # line numbers would refer to the JSON made above
        problems = (msgspec.structs.replace(problem, line=None) for problem in error.problems)
        raise type(error)(error.message, code=error.code, problems=problems) from None


def _unavailable(error: VerdictError) -> Unreachable:
    """A 503: the caller is not at fault, and falling back to the lock could judge with the wrong version."""
    return EnvironmentUnavailable(error.message, problems=error.problems)


def _offered(name: str, found: ResolvedRubric, source: Literal["environment", "lock"]) -> Offered:
    rubric = found.version.rubric
    return Offered(
        name=name, version_id=found.version.id, title=rubric.name, description=rubric.description, source=source
    )
