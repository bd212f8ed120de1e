"""A promotion's plan: what would move, and the state that it must still find."""

from collections.abc import Sequence

import msgspec

from verdict_client.analysis.changes import Difference
from verdict_client.operations.context import Context
from verdict_client.operations.differences import differences_between
from verdict_client.operations.guards import check_expected, check_reason
from verdict_client.operations.naming import other_holder, require_single
from verdict_client.operations.promote.candidates import Candidate
from verdict_client.records import Record
from verdict_client.workspace.git import current_commit
from verdict_client.workspace.lock import read_lock
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.frozen import Version, open_version
from verdict_shared.rubric.warnings import moving_aliases
from verdict_shared.wire.base import GitCommit, Name, Reason, Revision, Uid, VersionId
from verdict_shared.wire.promotions import MAX_CHANGES, Event
from verdict_shared.wire.protection import Evidence, Policy
from verdict_shared.wire.registry import NEVER_SET

PLAN_VERSION = 1


class PlannedChange(Record, frozen=True, kw_only=True):
    """`frozen` is the version itself, so that a plan can be applied where its files are not."""

    name: Name
    version_id: VersionId
    expected_version_id: VersionId | None
    expected_revision: Revision
    again: bool
    rolled_back: Event | None
    differences: list[Difference]
    file: str | None
    takes_name_from: str | None
    frozen: str
    evidence: Evidence | None = None

    @property
    def moves(self) -> bool:
        return self.version_id != self.expected_version_id

    def version(self) -> Version:
        return open_version(self.version_id, self.frozen.encode())


class PromotionPlan(Record, frozen=True, kw_only=True):
    """`skipped` lists the names left out because their version was rolled back.

    `policy` and each change's `evidence` are for a reader. The server goes by its own.
    """

    plan_version: int
    project: Name
    environment: Name
    environment_id: Uid
    reason: Reason | None
    git_commit: GitCommit | None
    changes: list[PlannedChange]
    skipped: list[Name]
    warnings: list[str]
    policy: Policy | None = None

    def with_again(self) -> "PromotionPlan":
        """This plan, also allowing the versions that it shows as rolled back."""
        changes = [
            msgspec.structs.replace(change, again=change.again or change.rolled_back is not None)
            for change in self.changes
        ]
        return msgspec.structs.replace(self, changes=changes)


def plan_promotion(
    context: Context,
    environment: str,
    candidates: Sequence[Candidate],
    *,
    reason: str | None = None,
    expect: str | None = None,
    again: bool = False,
) -> PromotionPlan:
    """Changes nothing on the server. It is ready to apply; `reviewed` adds what a reader needs."""
    require_single(candidates, "--expect", expect)
    reason, state = check_reason(reason), context.project.environment(environment)
    running = state.running
    moving = [each for each in candidates if running.get(each.name) != each.version.id]
    if len(moving) > MAX_CHANGES:
        raise InvalidInput(
            f"One promotion moves up to {MAX_CHANGES} names, and this would move {len(moving)}. Split it."
        )
    lock = read_lock(context.workspace) if any(each.file for each in candidates) else {}

    changes = []
    # Names that stay as they are still guard the plan, where there is room for them.
    for each in candidates if len(candidates) <= MAX_CHANGES else moving:
        pointer = state.pointers.get(each.name, NEVER_SET)
        check_expected(context, environment, each.name, pointer.version_id, expect)
        changes.append(
            PlannedChange(
                name=each.name,
                version_id=each.version.id,
                expected_version_id=pointer.version_id,
                expected_revision=pointer.revision,
                again=again,
                rolled_back=None,
                differences=[],
                file=each.file,
                takes_name_from=other_holder(lock, each.name, each.file)
                if each.file and not lock[each.file].name
                else None,
                frozen=each.version.frozen.decode(),
            )
        )
    return PromotionPlan(
        plan_version=PLAN_VERSION,
        project=context.project_name,
        environment=environment,
        environment_id=state.id,
        reason=reason,
        git_commit=current_commit(context.workspace),
        changes=changes,
        skipped=[],
        warnings=[f"{each.name}: {warning}" for each in moving for warning in moving_aliases(each.version.rubric)],
    )


def reviewed(context: Context, plan: PromotionPlan, *, skip_rolled_back: bool = False) -> PromotionPlan:
    """The plan with what it changes in each rubric, the evidence for that, and which of its versions were rolled back.

    What a plan from a file says of these is worked out again, and its versions are verified.
    """
    context = context.for_project(plan.project)
    moving = {change.name: change.version_id for change in plan.changes if change.moves}
    marks = context.project.rolled_back(plan.environment, moving.values()) if moving else []
    preview = context.project.preview_promotion(plan.environment, moving)
    evidence = {(each.name, each.from_version_id): each for each in preview.evidence}
    undone_by = {(mark.name, mark.version_id): mark.event for mark in marks}
    changes = [
        msgspec.structs.replace(
            change,
            rolled_back=undone_by.get((change.name, change.version_id)),
            differences=differences_between(context, change.name, change.expected_version_id, change.version()),
            evidence=evidence.get((change.name, change.expected_version_id)),
        )
        for change in plan.changes
    ]
    skipped = [change.name for change in changes if skip_rolled_back and change.rolled_back]
    kept = [change for change in changes if change.name not in skipped]
    return msgspec.structs.replace(plan, changes=kept, skipped=plan.skipped + skipped, policy=preview.policy)
