"""Whether a rubric file came from a server, which decides whether its endpoints are trusted."""

from verdict_client.operations.context import Context
from verdict_client.store import versions
from verdict_client.workspace.lock import LOCK_FILE, read_lock
from verdict_client.workspace.project import Workspace
from verdict_client.workspace.rubric_files import RubricFile
from verdict_shared.rubric.endpoints import own_endpoints


def origin_of(context: Context, file: RubricFile) -> str | None:
    """The server that the file came from, or None if it was written on this machine."""
    own = read_lock(context.workspace).get(context.workspace.key_of(file.path))
    if (own and own.origin) or not any(own_endpoints(file.version.rubric)):
        return own.origin if own else None

    # It names an endpoint, so another working folder, a link or a plain copy must not hide where it is from.
    real = file.path.resolve()
    above = [Workspace(folder) for folder in real.parents if (folder / LOCK_FILE).is_file()]
    locks = {workspace: read_lock(workspace) for workspace in [context.workspace, *above]}
    entries = [entry for workspace, lock in locks.items() if (entry := lock.get(workspace.key_of(real)))]
    if not (own or entries):
        entries = [entry for lock in locks.values() for entry in lock.values() if entry.version == file.version.id]
        if not entries and (held := versions.load(context.store, file.version.id)):
            return held[1]
    return next((entry.origin for entry in entries if entry.origin), None)
