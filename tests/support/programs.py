"""Programs that some tests need."""

import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPTS = Path(sys.executable).parent


def require(program, *also_in):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    if found := shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *map(str, also_in)])):
        return Path(found)
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    return stop(f"`{program}` is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
