"""Freezes rubric files into the lock."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from verdict_client.files import shown
from verdict_client.operations.context import Context
from verdict_client.operations.origins import origin_of
from verdict_client.operations.references import name_of
from verdict_client.operations.validate import read_all, warnings_of
from verdict_client.records import Record
from verdict_client.store import versions
from verdict_client.workspace.lock import Entry, Lock, editing_lock
from verdict_client.workspace.project import Workspace
from verdict_client.workspace.rubric_files import RubricFile


class Frozen(Record, frozen=True, kw_only=True):
    file: str
    version_id: str
    previous_version_id: str | None
    warnings: tuple[str, ...]


def freeze_files(context: Context, paths: Iterable[Path]) -> list[Frozen]:
    """All of the files, or none if one is not valid."""
    files = read_all(paths)
    with editing_lock(context.workspace) as lock:
        return [lock_file(context, lock, file) for file in files]


def lock_file(context: Context, lock: Lock, file: RubricFile, name: str | None = None) -> Frozen:
    """`name` is what it is being uploaded as."""
    key, version = context.workspace.key_of(file.path), file.version
    before, origin = lock.get(key), origin_of(context, file)
    lock[key] = msgspec.structs.replace(before or Entry(version=version.id), version=version.id, origin=origin)
    versions.save(context.store, version, origin, name or name_of(lock, key, file))
    warnings = warnings_of(file)
    if (its_own := Workspace.around(file.path.parent)) != context.workspace and its_own.has_project_file:
        warnings += (f"{shown(file.path)} is locked here, and not in {shown(its_own.root)}, whose project it is in",)
    previous = before.version if before else None
    return Frozen(file=key, version_id=version.id, previous_version_id=previous, warnings=warnings)
