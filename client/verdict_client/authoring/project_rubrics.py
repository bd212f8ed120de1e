"""The rubric files that the builder may read and write: those inside the project, in no hidden folder."""

import itertools
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from verdict_client.engine.permissions import looks_secret
from verdict_client.files import read_file, replace_file
from verdict_client.workspace.lock import sole_writer
from verdict_client.workspace.project import PROJECT_FILE, Workspace
from verdict_shared.decoding import NotText, decode
from verdict_shared.documents.nodes import MAX_BYTES
from verdict_shared.errors import Conflict, InvalidInput, NotAllowed, NotFound, VerdictError

MAX_FILES_SEARCHED = 20_000

_SUFFIXES = (".yaml", ".yml", ".json")
_SKIPPED_FOLDERS = ("node_modules", "site-packages", "__pycache__")
_CRITERIA_KEY = re.compile(r"""^["']?criteria["']?[ \t]*:|\A\s*\{.*\bcriteria["']?\s*:""", re.MULTILINE | re.DOTALL)


def require_project(workspace: Workspace) -> None:
    if not workspace.has_project_file:
        raise NotFound(
            "The builder edits the files of a project, and there is none here. "
            "Run `verdict init`, or start `verdict watch` in a project's folder.",
            code="project_not_found",
        )


def rubric_path(workspace: Workspace, name: str) -> Path:
    """`name` is relative to the project's folder. A link must lead to a place that could be named too."""
    require_project(workspace)
    if not name.isprintable() or PureWindowsPath(name).anchor or re.search(r"[\\:]|^~", name):
        raise _not_allowed(name, "give a path from the project's folder, such as rubrics/reply.yaml")
    path = workspace.root / name
    try:
        real = path.resolve()
        is_special = real.exists() and not real.is_file()
    except (OSError, RuntimeError):  # the second is a loop of links
        raise _not_allowed(name, "it is not a usable path") from None
    if ".." in path.parts or not real.is_relative_to(workspace.root):
        raise _not_allowed(name, "it must be inside the project")
    for each in (path, real):
        if any(map(looks_secret, each.relative_to(workspace.root).parts)):
            raise _not_allowed(name, "it is hidden, or named like a file of secrets")
        if each.suffix.lower() not in _SUFFIXES or each.name.lower() == PROJECT_FILE or is_special:
            raise _not_allowed(name, f"a rubric is a .yaml, .yml or .json file other than {PROJECT_FILE}")
    return path


def read_rubric_bytes(workspace: Workspace, name: str) -> bytes:
    content = read_file(rubric_path(workspace, name), MAX_BYTES)
    if not _is_rubric(content):
        raise InvalidInput(f"{name} is not a rubric, since it has no `criteria`.", code="invalid_rubric")
    return content


def list_rubrics(workspace: Workspace) -> list[str]:
    names = []
    for name in itertools.islice(_file_names(workspace.root), MAX_FILES_SEARCHED):
        if name.lower().endswith(_SUFFIXES):
            with suppress(VerdictError):
                read_rubric_bytes(workspace, name)
                names.append(name)
    return names


def require_unchanged(workspace: Workspace, name: str, opened: bytes | None) -> None:
    """`opened` is what the file held when it was opened, or None if it is to be a new file."""
    exists = rubric_path(workspace, name).exists()
    if opened is None and exists:
        raise Conflict(f"{name} exists already. Give this rubric another file name.", code="file_exists")
    if opened is not None and not (exists and read_rubric_bytes(workspace, name) == opened):
        raise Conflict(
            f"{name} has changed since you opened it, so nothing was written. Your edits are still here: "
            "save them under another file name, or open the file again in another tab and repeat them.",
            code="file_changed",
        )


def save_rubric(workspace: Workspace, name: str, opened: bytes | None, content: bytes) -> None:
    path = rubric_path(workspace, name)
    with sole_writer(workspace):  # so that of two tabs that opened the same file, one is refused
        require_unchanged(workspace, name, opened)
        if opened is None:
            replace_file(path, content)
        elif content != opened:
            if not os.access(path, os.W_OK):
                raise NotAllowed(f"{name} is read-only, so nothing was written.", code="file_not_allowed")
            replace_file(path, content, mode=stat.S_IMODE(path.stat().st_mode), ignore_umask=True)


def _is_rubric(content: bytes) -> bool:
    try:
        return bool(_CRITERIA_KEY.search(decode(content).replace("\r", "\n")))
    except NotText:
        return False


def _file_names(root: Path) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if not (looks_secret(name) or name in _SKIPPED_FOLDERS))
        yield from (Path(folder, name).relative_to(root).as_posix() for name in sorted(files))


def _not_allowed(name: str, why: str) -> NotAllowed:
    return NotAllowed(f"The builder cannot use {name[:200]!r}: {why}.", code="file_not_allowed")
