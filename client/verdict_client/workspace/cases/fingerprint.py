"""Tells whether a cases file still has the content that it had."""

import functools
import stat
import time
from pathlib import Path
from typing import NamedTuple

from blake3 import blake3

# A second write within one tick of a disk's clock leaves the file's times as they were. The coarsest tick is 2 s.
_SETTLED_NANOSECONDS = 3_000_000_000
# A path in these names a descriptor of the process that opens it.
_DESCRIPTOR_FOLDERS = ("/dev/stdin", "/dev/fd", "/proc")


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
