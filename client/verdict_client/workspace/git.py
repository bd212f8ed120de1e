"""The git commit that a change is made from, for the history."""

import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from verdict_client.workspace.project import Workspace

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def current_commit(workspace: Workspace) -> str | None:
    """None outside a repository, or before its first commit."""
    for folder in (workspace.root, *workspace.root.parents):
        if (folder / ".git").exists():
            return _loose_head(folder / ".git") or _ask_git(workspace.root)
    return None


def _loose_head(repository: Path) -> str | None:
    """The usual case, read directly, because starting git would be a sixth of a promotion's time."""
    with suppress(OSError, ValueError):
        head = (repository / "HEAD").read_text().strip()
        if head.startswith("ref: refs/heads/"):
            head = (repository / head.removeprefix("ref: ")).read_text().strip()
        return head if _COMMIT.fullmatch(head) else None
    return None


def _ask_git(folder: Path) -> str | None:
    if not (git := shutil.which("git")):
        return None
    command = [git, "rev-parse", "--verify", "--quiet", "HEAD"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)  # noqa: S603 - fixed arguments
    head = done.stdout.decode(errors="replace").strip()
    return head if _COMMIT.fullmatch(head) else None
