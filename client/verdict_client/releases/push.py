"""Freezes and uploads rubric files, and decides the name of each. In the lock, a name belongs to one file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from verdict_client.files import display_path
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import rubric_name
from verdict_client.project.validation import read_rubric_files
from verdict_client.records import Record
from verdict_client.releases.moves import require_single
from verdict_client.versions.freeze import lock_files
from verdict_client.workspace.lock import Lock, editing_lock, read_lock
from verdict_client.workspace.rubric_files import RubricFile
from verdict_shared.errors import InvalidInput
from verdict_shared.names import check_name, is_name
from verdict_shared.rubric.examples import who_holds_examples
from verdict_shared.wire.base import check_reason
from verdict_shared.wire.registry import NewVersion


@dataclass(frozen=True)
class PlannedPush:
    file: RubricFile
    key: str
    name: str
    takes_name_from: str | None


class PushResult(Record, frozen=True, kw_only=True):
    """`created` is false when the server already had this version under this name."""

    file: str
    name: str
    version_id: str
    created: bool
    warnings: tuple[str, ...]


def plan_push(context: ProjectContext, paths: Iterable[Path], name: str | None = None) -> list[PlannedPush]:
    files, lock = read_rubric_files(paths), read_lock(context.workspace)
    require_single(files, "--name", name)
    context.require_own_project(context.project_name)
    context.require_own_files(file.path for file in files)
    plan, holders = [], files_by_name(lock)
    for file in files:
        key = context.workspace.lock_key(file.path)
        chosen = choose_name(name, rubric_name(lock, key, file), display_path(file.path))
        holder = holders.get(chosen)
        plan.append(PlannedPush(file, key, chosen, holder if holder != key else None))
    require_distinct((push.name, push.key) for push in plan)
    return plan


def apply_push(context: ProjectContext, plan: Sequence[PlannedPush], reason: str | None) -> list[PushResult]:
    # Uploads come first: they are harmless to repeat, and a refused one then leaves the lock as it was.
    versions = (
        NewVersion(name=push.name, version_id=push.file.version.id, frozen=push.file.version.frozen.decode())
        for push in plan
    )
    created = context.project_to_change.upload(versions, check_reason(reason))
    results = []
    with editing_lock(context.workspace) as lock:
        frozen = lock_files(context, lock, [push.file for push in plan], [push.name for push in plan])
        for push, is_new, warnings in zip(plan, created, (file.warnings for file in frozen), strict=True):
            version_id = push.file.version.id
            if notice := who_holds_examples(push.file.version.rubric, "the server holds"):
                warnings += (f"{push.name}: {notice}",)
            results.append(
                PushResult(file=push.key, name=push.name, version_id=version_id, created=is_new, warnings=warnings)
            )
        assign_names(lock, {push.key: push.name for push in plan})
    return results


def choose_name(given: str | None, derived: str | None, source: str) -> str:
    if given is not None:
        return check_name(given, "rubric")
    if not (derived and is_name(derived)):
        raise InvalidInput(f"No valid name follows from {source}. Give one with --name.", code="invalid_name")
    return derived


def require_distinct(names_and_sources: Iterable[tuple[str, str]]) -> None:
    sources: dict[str, str] = {}
    for name, source in names_and_sources:
        if name in sources:
            raise InvalidInput(
                f"Both {sources[name]} and {source} would be {name!r}. Push one of them with --name.",
                code="ambiguous_name",
            )
        sources[name] = source


def files_by_name(lock: Lock) -> dict[str, str]:
    return {entry.name: key for key, entry in lock.items() if entry.name}


def assign_names(lock: Lock, names: Mapping[str, str]) -> None:
    """Give each file in `names` its name, which any other file then loses."""
    holders = files_by_name(lock)
    for holder in filter(None, map(holders.get, names.values())):
        lock[holder] = msgspec.structs.replace(lock[holder], name=None)
    for key, name in names.items():
        lock[key] = msgspec.structs.replace(lock[key], name=name)
