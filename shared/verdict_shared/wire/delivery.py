"""What a service fetches."""

from msgspec import Raw

from verdict_shared.wire.base import Name, Reply, Revision, VersionId


class SnapshotEntry(Reply, frozen=True, kw_only=True):
    """`rubric` is the frozen form byte for byte, so that a reader can hash it before decoding it."""

    version_id: VersionId
    revision: Revision
    rubric: Raw


class Snapshot(Reply, frozen=True, kw_only=True):
    """Everything that an environment runs, in one consistent view."""

    revision: Revision
    rubrics: dict[Name, SnapshotEntry]
