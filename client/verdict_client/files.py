"""Reading and replacing files, with errors that name the file."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from verdict_shared.errors import Conflict, LocalError, NotFound, TooLarge

LOCK_WAIT_SECONDS = 30
_FIRST_READ_BYTES = 32_768
DATA_DIR_HINT = "VERDICT_DATA_DIR can name another folder for it."


def display_path(path: Path) -> str:
    """A path as the user would type it from where they are."""
    relative = os.path.relpath(path) if path.drive in ("", Path.cwd().drive) else str(path)
    return str(path) if path.is_absolute() and Path(relative).parts[:2] == ("..", "..") else relative


def read_file(path: Path, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            # `read` allocates all that it is asked for, which for a small file costs more than the reading.
            data = file.read(first := min(max_bytes + 1, _FIRST_READ_BYTES))
            if len(data) == first:
                data += file.read(max_bytes + 1 - first)
    except FileNotFoundError:
        raise NotFound(f"{display_path(path)} does not exist.", code="file_not_found") from None
    except OSError as error:
        raise LocalError(f"Cannot read {display_path(path)}: {error.strerror}.", code="unreadable_file") from None
    if len(data) > max_bytes:
        raise TooLarge(f"{display_path(path)} is larger than the limit of {max_bytes / 1e6:g} MB.")
    return data


def replace_file(path: Path, data: bytes | Iterable[bytes], *, mode: int = 0o666, ignore_umask: bool = False) -> None:
    """Replace a file atomically: a reader sees the old content or the new, even after a crash."""
    target = path.resolve()
    temporary = target.with_name(f".{secrets.token_hex(8)}.tmp")
    with _writing(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with os.fdopen(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                file.writelines([data] if isinstance(data, bytes) else data)
                file.flush()
                os.fsync(file.fileno())
            if ignore_umask:
                temporary.chmod(mode)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def make_ignored_folder(path: Path) -> None:
    """Create a private folder that git ignores. A folder that already holds files gets no .gitignore."""
    with _writing(path, DATA_DIR_HINT):
        path.mkdir(0o700, parents=True, exist_ok=True)
        if not any(path.iterdir()):
            (path / ".gitignore").write_text("*\n")


def make_public_folder(path: Path) -> None:
    """Create a folder, and any missing parents, that every user can read, whatever the umask. One that exists stays."""
    with _writing(path):
        for folder in (*reversed(path.parents), path):
            if not folder.is_dir():
                folder.mkdir(exist_ok=True)
                folder.chmod(0o755)


def create_private(path: Path) -> None:
    """Create an empty file that only its owner can read, unless it exists. SQLite gives its journals the same mode."""
    with _writing(path, DATA_DIR_HINT), suppress(FileExistsError):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))


def make_private(paths: Iterable[Path]) -> None:
    """Remove other users' access. Skips files that belong to someone else, or whose disk has no modes."""
    for path in paths:
        with suppress(OSError):
            path.chmod(path.stat().st_mode & 0o700)


@contextmanager
def file_lock(lock_path: Path, if_busy: str | None = None) -> Iterator[None]:
    """An exclusive lock between processes. `if_busy` is the error message if the wait times out."""
    import filelock  # imports asyncio, which most commands never need

    lock = filelock.FileLock(lock_path, timeout=LOCK_WAIT_SECONDS)
    with _writing(lock_path):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise Conflict(
                if_busy or f"Another verdict command holds {display_path(lock_path)}. Try again.", code="busy"
            ) from None
    try:
        yield
    finally:
        lock.release()


def is_locked(lock_path: Path) -> bool:
    """Whether anyone holds that `file_lock` now."""
    import filelock  # imports asyncio, which most commands never need

    try:
        with filelock.FileLock(lock_path, timeout=0):
            return False
    except OSError as error:
        return isinstance(error, filelock.Timeout)


@contextmanager
def _writing(path: Path, remedy: str = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LocalError(
            f"Cannot write {display_path(path)}: {error.strerror}. {remedy}".rstrip(), code="unwritable_file"
        ) from None
