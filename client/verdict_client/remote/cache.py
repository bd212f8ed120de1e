"""Keeps the last verified snapshot on disk, so that a service which starts during an outage still answers."""

from pathlib import Path

import msgspec
from blake3 import blake3

from verdict_client.files import read_file, replace_file
from verdict_client.remote.replies import MAX_REPLY_BYTES
from verdict_client.remote.snapshots import SnapshotSource, VerifiedSnapshot, verify
from verdict_shared.errors import InvalidInput
from verdict_shared.names import org_of_key
from verdict_shared.wire.delivery import Snapshot

FORMAT_VERSION = 1


class _Saved(msgspec.Struct, rename="camel"):
    format_version: int
    source: str
    etag: str | None
    confirmed_at: float
    snapshot: Snapshot


class SnapshotCache:
    def __init__(self, folder: Path, source: SnapshotSource) -> None:
        # The org and not the key, so that the copy outlives a key rotation.
        self._source = (
            f"{source.address.url} {org_of_key(source.address.key or '')} {source.project} {source.environment}"
        )
        digest = blake3(self._source.encode()).hexdigest()[:16]
        self._path = folder / f"{source.project}.{source.environment}.{digest}.json"

    def load(self) -> VerifiedSnapshot | None:
        """Cached bytes are verified like fetched ones."""
        try:
            if not self._path.exists():
                return None
            saved = msgspec.json.decode(read_file(self._path, 2 * MAX_REPLY_BYTES), type=_Saved)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, OSError) as error:
            raise self._unusable(str(error)) from None
        if saved.format_version != FORMAT_VERSION:
            raise self._unusable(f"its format is {saved.format_version}")
        if saved.source != self._source:
            raise self._unusable("it is for another environment")
        return verify(saved.snapshot, saved.etag, saved.confirmed_at)

    def save(self, held: VerifiedSnapshot) -> None:
        saved = _Saved(FORMAT_VERSION, self._source, held.etag, held.confirmed_at, held.snapshot)
        replace_file(self._path, msgspec.json.encode(saved), mode=0o600)

    def _unusable(self, why: str) -> InvalidInput:
        return InvalidInput(f"The cached snapshot {self._path} was ignored: {why}.", code="unusable_cache")
