"""Writes a version to a file: an exact copy (pull), or one to edit (fork)."""

from pathlib import Path

import msgspec

from verdict_client.files import replace_file, shown
from verdict_client.operations.context import Context
from verdict_client.operations.references import Resolved, resolve
from verdict_client.records import Record
from verdict_client.store import versions
from verdict_client.workspace.lock import LOCK_FILE, Entry, editing_lock, holder_of
from verdict_client.workspace.project import PROJECT_FILE
from verdict_shared.errors import InvalidInput
from verdict_shared.names import is_name, short_id


class Copied(Record, frozen=True, kw_only=True):
    """`name` is the name that the new file holds, if any."""

    file: str
    version_id: str
    name: str | None
    parent: str
    warnings: list[str]


def pull(context: Context, reference: str, environment: str | None, to: Path | None, *, force: bool) -> Copied:
    """The file takes the rubric's name, unless another file holds it."""
    source = resolve(context, reference, environment)
    name = source.name if source.name and is_name(source.name) else None
    return _write(context, source, to or Path(f"{name or short_id(source.version.id)}.yaml"), name, force=force)


def fork(context: Context, reference: str, environment: str | None, to: Path, *, force: bool) -> Copied:
    """The file has no name until it is pushed, so `promote --all` leaves it out."""
    return _write(context, resolve(context, reference, environment), to, None, force=force)


def _write(context: Context, source: Resolved, path: Path, name: str | None, *, force: bool) -> Copied:
    version, key = source.version, context.workspace.key_of(path)
    if key in (LOCK_FILE, PROJECT_FILE):
        raise InvalidInput(f"{key} cannot hold a rubric. Choose another file.")
    is_json = path.suffix.lower() == ".json"
    content = msgspec.json.format(version.frozen) + b"\n" if is_json else version.to_yaml().encode()
    with editing_lock(context.workspace) as lock:
        if path.exists() and not force:
            raise InvalidInput(f"{shown(path)} exists. Choose another with --to, or pass --force.", code="file_exists")
        if name and holder_of(lock, name) not in (None, key):
            name = None
        # Overwriting a file is an edit of it, so it keeps the name that it has.
        name = (lock[key].name if key in lock and path.exists() else None) or name
        lock[key] = Entry(version=version.id, name=name, parent=version.id, origin=source.origin)
        if source.origin:
            versions.save_fetched(context.store, version, source.origin)
        else:
            versions.save_frozen(context.store, version, None)
        replace_file(path, content)
    return Copied(file=key, version_id=version.id, name=name, parent=version.id, warnings=source.warnings)
