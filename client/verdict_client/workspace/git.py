"""The git commit that a change is made from, for the history."""

import re
import shutil
import subprocess

from verdict_client.workspace.project import Workspace


def current_commit(workspace: Workspace) -> str | None:
    """None outside a repository, before its first commit, or without git."""
    if not (git := shutil.which("git")):
        return None
    done = subprocess.run(  # noqa: S603 - the arguments are fixed
        [git, "rev-parse", "--verify", "--quiet", "HEAD"], cwd=workspace.root, capture_output=True, check=False
    )
    commit = re.fullmatch(rb"[0-9a-f]{40,64}", done.stdout.strip())
    return commit[0].decode() if commit else None
