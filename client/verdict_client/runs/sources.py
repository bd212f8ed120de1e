"""Where a run's cases came from. The store keeps the file's path and how it was read, and none of its content."""

import itertools
import os
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from verdict_client.records import Part, Record, Split
from verdict_client.runs.cases import CheckedCases
from verdict_client.store.database import Store
from verdict_client.store.folder import FolderStore
from verdict_client.store.rows import decode
from verdict_client.workspace.cases.fingerprint import Fingerprint, find_by_content, find_by_name, fingerprint_of
from verdict_client.workspace.cases.table_cases import Columns
from verdict_client.workspace.project import Workspace
from verdict_shared.errors import InvalidInput

# Each file with the name of a missing one has to be parsed.
_MAX_NAMESAKES = 4


class RememberedFile(Record, frozen=True, kw_only=True):
    """Paths are bytes, since a file's name need not be valid text.

    `in_project` is the path from the project's folder, if the file is in one. It outlasts a move of that folder.
    """

    path: bytes
    in_project: bytes | None
    size: int
    content_hash: str
    columns: Columns


class RunSource(Record, frozen=True, kw_only=True):
    """`file` is None if the cases were in none, as with a pipe or a list. `cases` is how many the run is to judge."""

    used_at: datetime
    cases: int
    file: RememberedFile | None
    split: Split | None
    part: Part | None


class FoundFile(NamedTuple):
    """If the file is gone, `path` is where it would be."""

    path: Path
    fingerprint: Fingerprint | None
    state: Literal["unchanged", "changed", "gone"]


def remember_source(store: Store, run_id: str, cases: CheckedCases) -> None:
    """Called whenever a run is used. Cases that are in no file leave the run with the file that it had."""
    earlier = load_source(store, run_id)
    file = _describe_file(store, cases) or (earlier.file if earlier else None)
    split = cases.source.split
    _save(
        store, run_id, RunSource(used_at=datetime.now(UTC), cases=cases.count, file=file, split=split, part=cases.part)
    )


def inherit_source(store: Store, run_id: str, parent_id: str) -> None:
    """For a run that has the same inputs as its parent, and other labels."""
    if source := load_source(store, parent_id):
        _save(store, run_id, msgspec.structs.replace(source, used_at=datetime.now(UTC)))


def load_source(store: Store, run_id: str) -> RunSource | None:
    """None for a run that an earlier release made, until it is run again."""
    with store.connect() as connection:
        row = connection.execute("SELECT source FROM run_sources WHERE run_id = ?", [run_id]).fetchone()
    return decode(row[0], RunSource) if row else None


def part_of(store: Store, run_id: str) -> Part | None:
    """Which of its file's cases a run judged, unless it judged them all."""
    return source.part if (source := load_source(store, run_id)) else None


def require_whole_file(store: Store, run_id: str) -> None:
    """Numbers that leave this machine have no way to say that they cover part of a file."""
    if part := part_of(store, run_id):
        raise InvalidInput(
            f"{run_id} judged only {part}, so it is no evidence on its file. Run it without --limit or --sample, "
            "which reuses these answers.",
            code="partial_run",
        )


def locate(store: Store, file: RememberedFile, has_its_cases: Callable[[Path, Fingerprint], bool]) -> FoundFile:
    """Where the file is now.

    One that has moved within its project is known by its content, or else by its name and by `has_its_cases`.
    """
    root, paths = _project_of(store), [Path(os.fsdecode(file.path))]
    if file.in_project is not None:
        # A store that was moved or copied with its project reads that project's file. Any other store may serve many.
        project = root or Workspace.around(Path.cwd()).root
        paths.insert(0 if root else 1, project / os.fsdecode(file.in_project))
    for path in paths:
        if found := fingerprint_of(path):
            return FoundFile(path, found, "unchanged" if found.content_hash == file.content_hash else "changed")
    wanted = Fingerprint(file.size, file.content_hash)
    if file.in_project is not None:
        if moved := find_by_content(project, wanted, paths[0].suffix):
            return FoundFile(moved, wanted, "unchanged")
        for path in itertools.islice(find_by_name(project, paths[0].name), _MAX_NAMESAKES):
            if (found := fingerprint_of(path)) and has_its_cases(path, found):
                return FoundFile(path, found, "changed")
    return FoundFile(paths[0], None, "gone")


def _project_of(store: Store) -> Path | None:
    """The folder whose `.verdict` holds the store, or a tenant's store."""
    folder = store.folder.absolute() if isinstance(store, FolderStore) else Path()
    return next((each.parent.resolve() for each in (folder, *folder.parents) if each.name == ".verdict"), None)


def _describe_file(store: Store, cases: CheckedCases) -> RememberedFile | None:
    if not (fingerprint := cases.fingerprint):
        return None
    # A link keeps its own name, since paths in the cases are relative to where it is.
    path = cases.source.path.parent.resolve() / cases.source.path.name
    root = _project_of(store) or Workspace.around(Path.cwd()).root
    return RememberedFile(
        path=os.fsencode(path),
        in_project=os.fsencode(path.relative_to(root).as_posix()) if path.is_relative_to(root) else None,
        size=fingerprint.size,
        content_hash=fingerprint.content_hash,
        columns=cases.columns_read,
    )


def _save(store: Store, run_id: str, source: RunSource) -> None:
    with store.writing() as connection:
        connection.execute(
            "INSERT INTO run_sources (run_id, source) VALUES (?, ?)"
            " ON CONFLICT (run_id) DO UPDATE SET source = excluded.source",
            [run_id, msgspec.json.encode(source)],
        )
