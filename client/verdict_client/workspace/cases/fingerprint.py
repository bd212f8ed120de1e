"""Tells whether a cases file still has the content that it had, and finds one that has moved."""

import functools
import itertools
import os
import stat
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from blake3 import blake3

# A second write within one tick of a disk's clock leaves the file's times as they were. The coarsest tick is 2 s.
_SETTLED_NANOSECONDS = 3_000_000_000
# A path in these names a descriptor of the process that opens it.
_DESCRIPTOR_FOLDERS = ("/dev/stdin", "/dev/fd", "/proc")
# The working folder may be a whole home folder, and a page looks for its file at every refresh.
_MAX_FILES_SEARCHED = 5_000
_SKIPPED_FOLDERS = ("node_modules", "site-packages", "__pycache__")


class Fingerprint(NamedTuple):
    size: int
    content_hash: str


def fingerprint_of(path: Path) -> Fingerprint | None:
    """None unless it is a regular file that can be read, and read again. An untouched file is hashed only once."""
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode) or any(map(path.is_relative_to, _DESCRIPTOR_FOLDERS)):
            return None
        if time.time_ns() - max(found.st_mtime_ns, found.st_ctime_ns) < _SETTLED_NANOSECONDS:
            return _read(path)
        return _read_once(path, found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
    except OSError:
        return None


def find_by_content(folder: Path, wanted: Fingerprint, suffix: str) -> Path | None:
    """A file under `folder` with this content and suffix. Only files of the right size are read."""
    for entry in itertools.islice(_entries_under(folder), _MAX_FILES_SEARCHED):
        with suppress(OSError):
            is_alike = entry.name.endswith(suffix) and entry.stat(follow_symlinks=False).st_size == wanted.size
            if is_alike and fingerprint_of(Path(entry.path)) == wanted:
                return Path(entry.path)
    return None


def find_by_name(folder: Path, name: str) -> Iterator[Path]:
    """The files under `folder` with this name, the nearest first."""
    entries = itertools.islice(_entries_under(folder), _MAX_FILES_SEARCHED)
    return (Path(entry.path) for entry in entries if entry.name == name and not entry.is_symlink())


def _entries_under(folder: Path) -> Iterator[os.DirEntry[str]]:
    """The nearest first. It leaves out what is hidden, and follows no link."""
    pending = deque([str(folder)])
    while pending:
        with suppress(OSError), os.scandir(pending.popleft()) as entries:
            for entry in entries:
                if not (entry.name.startswith(".") or entry.name in _SKIPPED_FOLDERS):
                    pending.extend([entry.path] if entry.is_dir(follow_symlinks=False) else [])
                    yield entry


@functools.lru_cache(maxsize=256)
def _read_once(path: Path, *_identity: int) -> Fingerprint:
    return _read(path)


def _read(path: Path) -> Fingerprint:
    size, content = 0, blake3()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            size += len(piece)
            content.update(piece)
    return Fingerprint(size, content.hexdigest(length=20))
