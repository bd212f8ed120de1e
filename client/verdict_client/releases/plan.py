"""Plans a promotion: what would move, and what the environment must still run when the plan is applied."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from verdict_client.files import display_path, read_file
from verdict_client.project.context import ProjectContext
from verdict_client.records import Record
from verdict_client.releases.candidates import Candidate
from verdict_client.releases.moves import (
    ProjectVersions,
    by_name,
    check_expected,
    require_few_enough,
    require_single,
)
from verdict_client.releases.push import files_by_name
from verdict_client.releases.release_text import listed
from verdict_client.workspace.git import current_commit
from verdict_client.workspace.lock import read_lock
from verdict_shared.decoding import NotText, decode
from verdict_shared.errors import InvalidInput
from verdict_shared.rollout_text import describe_rollout
from verdict_shared.rubric.comparison import Difference
from verdict_shared.rubric.examples import who_holds_examples
from verdict_shared.rubric.frozen import Version, open_version
from verdict_shared.rubric.parts import judging_hash
from verdict_shared.rubric.warnings import unpinned_models
from verdict_shared.wire.base import MAX_CHANGES, GitCommit, Name, Reason, Revision, Uid, VersionId, check_reason
from verdict_shared.wire.history import Event, RolledBack
from verdict_shared.wire.pauses import Pause, require_not_paused
from verdict_shared.wire.protection import Policy, PolicyCheck
from verdict_shared.wire.registry import NEVER_SET
from verdict_shared.wire.rollouts import Rollout

PLAN_VERSION = 1
MAX_PLAN_BYTES = 250_000_000


class PlannedChange(Record, frozen=True, kw_only=True):
    """One name's move in a promotion.

    `frozen` holds the version itself, so that the plan can be applied on a machine without the rubric files.
    `rolled_back` is the rollback that this change would undo. `rolled_back_version_id` is the version that the rollback
    removed: this one, or one that judges the same way. `rollbacks` lists the name's rollbacks since its last promotion.
    """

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
    evidence: PolicyCheck | None = None
    rolled_back_version_id: VersionId | None = None
    rollbacks: list[Event] = msgspec.field(default_factory=list)

    @property
    def moves(self) -> bool:
        return self.version_id != self.expected_version_id

    @property
    def undoes(self) -> RolledBack | None:
        if self.rolled_back is None:
            return None
        version_id = self.rolled_back_version_id or self.version_id
        return RolledBack(name=self.name, version_id=version_id, event=self.rolled_back)

    def version(self) -> Version:
        return open_version(self.version_id, self.frozen.encode())


class PromotionPlan(Record, frozen=True, kw_only=True):
    """`skipped` lists the names left out because they would undo a rollback, and `skipped_for` has those rollbacks.

    `rollouts` are in progress on names that would move. They, `policy`, `pause` and each change's `evidence` are as
    they were when the plan was made. The server checks afresh.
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
    skipped_for: list[Event] = msgspec.field(default_factory=list)
    pause: Pause | None = None
    rollouts: list[Rollout] = msgspec.field(default_factory=list)

    def require_not_paused(self) -> None:
        """For a plan that was just made. The server would refuse it too, but only after a prompt or an upload."""
        if any(change.moves for change in self.changes):
            require_not_paused(self.environment, self.pause)

    def with_again(self) -> "PromotionPlan":
        """A copy of the plan that consents to undoing the rollbacks that it shows."""
        changes = [
            msgspec.structs.replace(change, again=change.again or change.rolled_back is not None)
            for change in self.changes
        ]
        return msgspec.structs.replace(self, changes=changes)


def plan_promotion(
    context: ProjectContext,
    environment: str,
    candidates: Sequence[Candidate],
    *,
    reason: str | None = None,
    expect: str | None = None,
    again: bool = False,
) -> PromotionPlan:
    """A plan that is ready to apply. Planning changes nothing. `add_review` adds the details to show a user."""
    require_single(candidates, "--expect", expect)
    reason, state = check_reason(reason), context.project_to_change.environment(environment)
    context.require_own_files(context.workspace.root / each.file for each in candidates if each.file)
    running = state.running
    moving = [each for each in candidates if running.get(each.name) != each.version.id]
    require_few_enough(len(moving))
    lock = read_lock(context.workspace) if any(each.file for each in candidates) else {}
    holders = files_by_name(lock)

    rollouts = [(state.rollouts[each.name], each.version.id) for each in candidates if each.name in state.rollouts]
    staying = [rollout for rollout, version_id in rollouts if version_id == rollout.stable_version_id]

    changes = []
    # Unchanged names are included if they fit, so that the promotion fails if someone else moves one.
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
                takes_name_from=holders.get(each.name) if each.file and not lock[each.file].name else None,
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
        warnings=_warnings(moving)
        + [f"{describe_rollout(environment, each)} This promotion does not end that." for each in staying],
        pause=state.pause,
        rollouts=[rollout for rollout, _ in rollouts if rollout not in staying],
    )


def _warnings(moving: Sequence[Candidate]) -> list[str]:
    names_by_warning: dict[str, list[str]] = {}
    for each in moving:
        notice = who_holds_examples(each.version.rubric, "the server, and every service that fetches it, will hold")
        for warning in filter(None, [*unpinned_models(each.version.rubric), notice]):
            names_by_warning.setdefault(warning, []).append(each.name)
    return [f"{start}: {warning}" for warning, names in names_by_warning.items() for start in listed(names)]


def add_review(context: ProjectContext, plan: PromotionPlan, *, skip_rolled_back: bool = False) -> PromotionPlan:
    """Add each rubric's differences, its evidence and its rollbacks to a plan.

    A plan from a file is not trusted for these: they are fetched again, and its versions are verified.
    """
    context = context.for_project(plan.project)
    moving = {change.name: change.version_id for change in plan.changes if change.moves}
    preview = context.project.preview_promotion(plan.environment, moving)
    evidence = {(each.name, each.from_version_id): each for each in preview.evidence}
    marks, rollbacks = by_name(preview.rolled_back), by_name(preview.rollbacks)
    replaced = ProjectVersions(context, ((each.name, each.expected_version_id) for each in plan.changes if each.moves))
    changes = []
    for change in plan.changes:
        undone = _rollback_undone_by(change, marks[change.name])
        version = change.version() if change.moves else None
        changes.append(
            msgspec.structs.replace(
                change,
                rolled_back=undone.event if undone else None,
                rolled_back_version_id=undone.version_id if undone else None,
                rollbacks=rollbacks[change.name],
                differences=replaced.differences(change.name, change.expected_version_id, version),
                evidence=evidence.get((change.name, change.expected_version_id)),
            )
        )
    skipped = {change.name: change.rolled_back for change in changes if skip_rolled_back and change.rolled_back}
    return msgspec.structs.replace(
        plan,
        changes=[change for change in changes if change.name not in skipped],
        skipped=[*plan.skipped, *skipped],
        skipped_for=[*plan.skipped_for, *skipped.values()],
        policy=preview.policy,
        pause=preview.pause if moving else plan.pause,
        rollouts=[each for each in preview.rollouts if each.name not in skipped],
    )


def _rollback_undone_by(change: PlannedChange, marks: Sequence[RolledBack]) -> RolledBack | None:
    """The latest rollback that this change would undo, if any. `marks` are those of its name."""
    if not marks:
        return None
    judging = judging_hash(change.version().frozen)
    return next((mark for mark in marks if mark.covers(change.name, change.version_id, judging)), None)


class _PlanHeader(Record, frozen=True, kw_only=True):
    plan_version: int


def read_plan(path: Path, reason: str | None) -> PromotionPlan:
    """Read a plan that `promote --dry-run --json` wrote. `reason`, if given, replaces the plan's."""
    try:
        text = decode(read_file(path, MAX_PLAN_BYTES))
        if msgspec.json.decode(text, type=_PlanHeader).plan_version > PLAN_VERSION:
            raise InvalidInput(
                f"{display_path(path)} is from a newer Verdict. Upgrade verdict-rubrics.", code="newer_format"
            )
        plan = msgspec.json.decode(text, type=PromotionPlan)
    except (msgspec.DecodeError, NotText, RecursionError) as error:
        raise InvalidInput(
            f"{display_path(path)} is not a plan: {error}. Make one with `verdict promote ... --dry-run --json`.",
            code="invalid_plan",
        ) from None
    return msgspec.structs.replace(plan, reason=check_reason(reason) or plan.reason)
