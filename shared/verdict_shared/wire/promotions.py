"""Moving pointers, and the history of having done so."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType, field

from verdict_shared.names import short_id
from verdict_shared.wire.approvals import PromotionRequest
from verdict_shared.wire.base import GitCommit, Name, Reason, Reply, Request, Revision, Uid, VersionId
from verdict_shared.wire.protection import Policy

MAX_CHANGES = 100

EventKind = Literal["promote", "rollback", "unset", "protect", "unprotect", "delete_environment"]


class Guard(Request, frozen=True, kw_only=True):
    """The state of one pointer that the author was shown. A null `expectedVersionId` expects the name to be unset."""

    name: Name
    expected_revision: Revision
    expected_version_id: VersionId | UnsetType | None = UNSET


class PromotionChange(Guard, frozen=True, kw_only=True):
    """`again` allows a version that was rolled back."""

    version_id: VersionId
    again: bool = False


class RollbackChange(Guard, frozen=True, kw_only=True):
    """Goes back one step, or down to `versionId`."""

    version_id: VersionId | None = None


class PointerWrite(Request, frozen=True, kw_only=True):
    reason: Reason | None = None
    git_commit: GitCommit | None = None
    expected_environment_id: Uid | None = None


class Promotion(PointerWrite, frozen=True, kw_only=True):
    """`override` sets a protected environment's policy aside. It takes an admin, and a `reason`."""

    changes: Annotated[list[PromotionChange], Meta(min_length=1, max_length=MAX_CHANGES)]
    override: bool = False


class Rollback(PointerWrite, frozen=True, kw_only=True):
    changes: Annotated[list[RollbackChange], Meta(min_length=1, max_length=MAX_CHANGES)]


class Unset(PointerWrite, frozen=True, kw_only=True):
    """In a protected environment it needs `override`, which takes an admin, and a `reason`."""

    changes: Annotated[list[Guard], Meta(min_length=1, max_length=MAX_CHANGES)]
    override: bool = False


class Event(Reply, frozen=True, kw_only=True):
    """One pointer's move, a change of policy or an environment's deletion. A transaction's events share a revision.

    The `actor` of an approved promotion is its author. `policy` is the one that a `protect` put in place.
    """

    revision: Revision
    kind: str  # an EventKind today; a newer server may add others
    environment: str
    name: str | None
    from_version_id: VersionId | None
    to_version_id: VersionId | None
    actor: str
    key_id: str
    reason: str | None
    git_commit: str | None
    created_at: datetime
    override: bool = False
    request_id: str | None = None
    approvers: list[str] = field(default_factory=list)
    policy: Policy | None = None

    def describe(self) -> str:
        """Who moved what, when and why, as part of a sentence."""
        verb = {"promote": "promoted", "rollback": "rolled back"}.get(self.kind, self.kind)
        move = " → ".join(short_id(each) if each else "unset" for each in (self.from_version_id, self.to_version_id))
        why = f", saying {self.reason!r}" if self.reason else ""
        when = f"{self.created_at:%Y-%m-%d %H:%M:%S}Z (revision {self.revision})"
        return f"{self.actor} {verb} {self.name} ({move}) at {when}{why}"


class Applied(Reply, frozen=True, kw_only=True):
    """The environment's revision after a write, and what moved.

    `events` is empty when nothing had to, or when the promotion waits for approval as `request`.
    """

    environment: str
    revision: Revision
    events: list[Event]
    request: PromotionRequest | None = None


class History(Reply, frozen=True, kw_only=True):
    """Events, newest first. Pass `next` as `cursor` for older ones."""

    events: list[Event]
    next: str | None = None


class RolledBack(Reply, frozen=True, kw_only=True):
    """A version that was rolled back and not promoted since, with the event that did it."""

    name: Name
    version_id: VersionId
    event: Event


class RollbackStep(Reply, frozen=True, kw_only=True):
    """Where a rollback would take one name. A null version means that the name is unset."""

    name: Name
    revision: Revision
    from_version_id: VersionId | None
    to_version_id: VersionId | None


class RollbackPreview(Reply, frozen=True, kw_only=True):
    """What a rollback would do now. `leftInPlace` lists the names that the undone promotion introduced."""

    environment_id: Uid
    steps: list[RollbackStep]
    left_in_place: list[Name]
