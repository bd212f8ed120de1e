"""Keeps uploaded files beside the store, in a folder that only its owner can read and that git ignores.

Each upload has a folder, with its record, its file and its batches. Deleting that folder leaves nothing of it.
"""

import re
import secrets
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import msgspec

from verdict_client.files import display_path, is_locked, make_ignored_folder, read_file, replace_file
from verdict_client.records import Record
from verdict_client.runs.storage import require_folder
from verdict_client.store.database import Store
from verdict_shared.errors import Conflict, InvalidInput, LocalError, NotFound, TooLarge

MAX_UPLOAD_BYTES = 20_000_000
TOO_LARGE = (
    f"An upload has up to {MAX_UPLOAD_BYTES // 10**6} MB. Split the file, or judge it with `verdict run`, "
    "which has no limit."
)
FORMAT_VERSION = 1

_ID = re.compile(r"[0-9a-f]{12}")
_UNSAFE_IN_NAME = re.compile(r"[^\w .,()+-]")
_MAX_STEM_CHARS = 50  # of up to four bytes each, in a name of up to 255
_MAX_RECORD_BYTES = 10_000_000

_probing = threading.Lock()


class SavedRecord(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION


class Upload(SavedRecord, frozen=True, kw_only=True):
    """One that is `derived_from` another was made from its rows. It is not listed, and is deleted with it."""

    id: str
    name: str
    size: int
    uploaded_at: datetime
    derived_from: str | None = None


Saved = TypeVar("Saved", bound=SavedRecord)


def save_upload(store: Store, name: str, chunks: Iterable[bytes], *, derived_from: str | None = None) -> Upload:
    """`name` is the sender's, and says nothing about where the file goes."""
    make_ignored_folder(require_folder(store).folder)
    make_ignored_folder(_uploads_folder(store))
    upload_id, name = secrets.token_hex(6), _safe_name(name)
    folder = upload_folder(store, upload_id)
    try:
        replace_file(path := folder / "file" / name, chunks if derived_from else _within_limit(chunks), mode=0o600)
        if not (size := path.stat().st_size):
            raise InvalidInput(f"{name} is empty.", code="empty_upload")
        upload = Upload(id=upload_id, name=name, size=size, uploaded_at=datetime.now(UTC), derived_from=derived_from)
        write_record(folder / "upload.json", upload)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return upload


def load_upload(store: Store, upload_id: str) -> Upload:
    try:
        return read_record(upload_folder(store, upload_id) / "upload.json", Upload)
    except NotFound:
        raise _no_upload() from None


def list_uploads(store: Store, *, derived_from: str | None = None) -> list[Upload]:
    """The newest first."""
    found = []
    for path in _uploads_folder(store).glob("*/upload.json"):
        with suppress(NotFound, LocalError):  # its own page says what is wrong with it
            found.append(read_record(path, Upload))
    listed = (each for each in found if each.derived_from == derived_from)
    return sorted(listed, key=lambda each: each.uploaded_at, reverse=True)


def delete_upload(store: Store, upload: Upload) -> None:
    """Its runs stay, without their cases' text."""
    folders = [upload_folder(store, each.id) for each in (*list_uploads(store, derived_from=upload.id), upload)]
    if any(is_held(lock) for folder in folders for lock in folder.glob("batches/*.running")):
        raise Conflict(f"A batch of {upload.name} is running. Stop it first.", code="batch_running")
    for folder in folders:
        try:
            shutil.rmtree(folder / "file", ignore_errors=True)  # first, so that a failure leaves it listed
            shutil.rmtree(folder)
        except OSError as error:
            raise LocalError(f"Cannot delete {display_path(folder)}: {error.strerror}.") from None


def upload_path(store: Store, upload: Upload) -> Path:
    return upload_folder(store, upload.id) / "file" / _safe_name(upload.name)


def is_uploaded(store: Store, path: Path) -> bool:
    return path.resolve().is_relative_to(_uploads_folder(store).resolve())


def upload_folder(store: Store, upload_id: str) -> Path:
    if not _ID.fullmatch(upload_id):
        raise _no_upload()
    return _uploads_folder(store) / upload_id


def is_held(lock: Path) -> bool:
    """Whether a batch's lock is held, and so the batch is running."""
    with _probing:  # a probe holds the lock for a moment, and another must not take that for the batch
        return lock.exists() and is_locked(lock)


def write_record(path: Path, record: SavedRecord) -> None:
    replace_file(path, msgspec.json.encode(record), mode=0o600)


def read_record(path: Path, kind: type[Saved]) -> Saved:
    content = read_file(path, _MAX_RECORD_BYTES)
    try:
        if msgspec.json.decode(content, type=SavedRecord).format_version > FORMAT_VERSION:
            raise LocalError(f"{display_path(path)} was written by a newer release. Upgrade Verdict to open it.")
        return msgspec.json.decode(content, type=kind)
    except msgspec.DecodeError:
        raise LocalError(f"{display_path(path)} is damaged. Delete its folder, and upload the file again.") from None


def _uploads_folder(store: Store) -> Path:
    return require_folder(store).folder / "uploads"


def _no_upload() -> NotFound:
    return NotFound("There is no such upload. It may have been deleted.", code="upload_not_found")


def _safe_name(name: str) -> str:
    """A file's name on any system. Its suffix is kept, since that tells CSV from TSV and JSON."""
    path = Path(_UNSAFE_IN_NAME.sub("_", re.split(r"[/\\]", name)[-1]).strip(". ") or "upload")
    return path.stem[:_MAX_STEM_CHARS] + path.suffix[:10]


def _within_limit(chunks: Iterable[bytes]) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        if (size := size + len(chunk)) > MAX_UPLOAD_BYTES:
            raise TooLarge(TOO_LARGE)
        yield chunk
