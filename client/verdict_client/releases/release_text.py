"""Describes pointer moves, policies, history, approval requests and reports, as lines of plain text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from verdict_shared.formatting import counted
from verdict_shared.names import list_names, short_id
from verdict_shared.policy_text import describe_policy
from verdict_shared.report_text import describe_agreement, describe_cases, transition_lines
from verdict_shared.rubric.comparison import Difference
from verdict_shared.terminal import escape_line
from verdict_shared.times import format_time
from verdict_shared.wire.access import Key
from verdict_shared.wire.approvals import PromotionRequest
from verdict_shared.wire.history import OPEN_ROLLOUT_KINDS, Event, RolledBack
from verdict_shared.wire.pauses import Pause
from verdict_shared.wire.promotions import Applied
from verdict_shared.wire.protection import PolicyCheck
from verdict_shared.wire.reports import DiffNumbers, Report, RunNumbers

# With more names than this, those that have the same to show are shown together.
MAX_SHOWN_SINGLY = 20


class ShownMove(NamedTuple):
    """`details` are the lines under the move."""

    name: str
    old: str | None
    new: str | None
    details: Sequence[str] = ()

    @property
    def heading(self) -> str:
        if self.old == self.new:
            return f"{self.name}: stays at {short_id(self.new)}"
        return f"{self.name}: {short_id(self.old)} → {short_id(self.new)}"

    @property
    def kind(self) -> str:
        return "unchanged" if self.old == self.new else "unset" if not self.new else "changed" if self.old else "new"


def describe_moves(moves: Sequence[ShownMove]) -> list[str]:
    """No detail is ever left out. In a long list the rarest come last, where they are nearest to the prompt."""
    if len(moves) <= MAX_SHOWN_SINGLY:
        return [line for move in moves for line in (move.heading, *move.details)]
    groups: dict[tuple[str, ...], list[ShownMove]] = {}
    for move in moves:
        groups.setdefault((move.kind, *move.details), []).append(move)
    lines = []
    for (kind, *details), alike in sorted(groups.items(), key=lambda group: -len(group[1])):
        names = f"{len(alike):,} {kind}: {list_names([move.name for move in alike])}"
        lines += [names if len(alike) > 1 else alike[0].heading, *details]
    totals = ", ".join(f"{count:,} {kind}" for kind, count in Counter(move.kind for move in moves).most_common())
    return [*lines, f"In all, {len(moves):,} names: {totals}."]


def listed(names: Sequence[str]) -> list[str]:
    """What to start lines about these names with: each name or, if there are many, one list of them."""
    return list(names) if len(names) <= MAX_SHOWN_SINGLY else [list_names(names)]


def difference_lines(differences: Iterable[Difference]) -> list[str]:
    return [f"  {difference.part:<9}  {escape_line(difference.text)}" for difference in differences]


def rollback_lines(version_id: str, undone: RolledBack | None, rollbacks: Iterable[Event], *, among: int) -> list[str]:
    """One name's rollbacks: first the one that promoting `version_id` would undo, then the others.

    `among` is the number of names shown. With many, the lines leave out the name and ids, so that names can share them.
    """
    others = (event for event in rollbacks if not undone or event != undone.event)
    if among <= MAX_SHOWN_SINGLY:
        lines = [f"  This version {undone.describe(version_id)}."] if undone else []
        lines += [f"  Since its last promotion, {event.describe()}." for event in others]
    else:
        lines = [f"  This would undo {_describe_rollback(undone.event)}"] if undone else []
        lines += [f"  Since the last promotion came {_describe_rollback(event)}" for event in others]
    return list(map(escape_line, lines))


def _describe_rollback(event: Event) -> str:
    action = describe_action(event.who, event.created_at, reason=event.reason)
    return f"the {'abort' if event.kind == 'abort_rollout' else 'rollback'} at revision {event.revision}, by {action}"


def describe_applied(applied: Applied) -> str:
    if not applied.events:
        return describe_waiting(applied.request) if applied.request else f"Nothing to change in {applied.environment}."
    if len(applied.events) > MAX_SHOWN_SINGLY:
        names = list_names([event.name or "" for event in applied.events])
        return f"{applied.environment} has moved {len(applied.events):,} names (revision {applied.revision}): {names}."
    outcomes = map(_describe_outcome, applied.events)
    return "\n".join(f"{applied.environment} {outcome} (revision {applied.revision})." for outcome in outcomes)


def _describe_outcome(event: Event) -> str:
    old, new = short_id(event.from_version_id), short_id(event.to_version_id)
    if event.rollout and event.kind in OPEN_ROLLOUT_KINDS:
        return escape_line(f"is rolling out {event.name} {new} {event.rollout.describe()}, beside {old}")
    if event.kind == "abort_rollout":
        return f"has aborted the rollout of {event.name} {old}, back to {new}"
    return f"now runs {event.name} {new}" if event.to_version_id else f"no longer runs {event.name}"


def describe_waiting(request: PromotionRequest) -> str:
    if request.state != "pending":  # it ended between a lost reply and the retry
        return escape_line(f"This promotion waited as {request.id}, which has since been {request.state}.")
    missing = counted(request.approvals_missing, "more approval" if request.approvals else "approval")
    approvers = [(each.identity and each.identity.made_by) or each.actor for each in request.approvals]
    excluded = " or ".join(dict.fromkeys(filter(None, [request.account, *request.cannot_approve, *approvers])))
    until = f" by {format_time(request.expires_at)}" if request.expires_at else ""
    who = f"Someone other than {excluded}" if excluded else "Someone signed in"
    lines = [
        f"Nothing has moved in {request.environment} yet: {request.id} waits for {missing}.",
        f"{who}, who may approve there, must run `verdict approve {request.id}`{until}.",
        *url_lines(request),
    ]
    return "\n".join(map(escape_line, lines))


def url_lines(request: PromotionRequest) -> list[str]:
    """The URL ends its line, so that a terminal or a job's summary makes a link of it."""
    return [f"In the console: {request.url}"] if request.url else []


def describe_pause(environment: str, pause: Pause, verb: str = "is") -> str:
    return escape_line(f"{environment} {verb} paused {pause.describe()}.")


def describe_event(event: Event) -> str:
    """Two lines, and not a table row, since a narrow terminal would fold the ids in a table."""
    move = f" {event.name}: {short_id(event.from_version_id)} → {short_id(event.to_version_id)}" if event.name else ""
    share = f" {event.rollout.describe()}" if event.rollout and event.kind in OPEN_ROLLOUT_KINDS else ""
    policy = f": {describe_policy(event.policy)}" if event.policy else ""
    override = ", by override" if event.override else ""
    approved = f", approved by {' and '.join(event.approvers)}" if event.approvers else ""
    actors = f"{event.who}{override}{approved}"
    lines = [
        f"{event.revision:<4} {event.environment}  {event.kind.replace('_', ' ')}{move}{share}{policy}",
        f"     {describe_action(actors, event.created_at, event.git_commit, event.reason)}",
    ]
    return "\n".join(map(escape_line, lines))


def unowned_key_warnings(environment: str, keys: Sequence[Key]) -> list[str]:
    return [
        f"the key {key.name!r} may promote to {environment} and has no known owner, so its holder could approve "
        f"their own request. Replace it with a sign-in or a service key, then run `verdict key revoke {key.id}`."
        for key in keys
    ]


def describe_action(actor: str, time: datetime, commit: str | None = None, reason: str | None = None) -> str:
    """Who did something, when, from which commit, and why."""
    return f"{actor}, {format_time(time)}{f', commit {commit[:12]}' if commit else ''}{f': {reason}' if reason else ''}"


def describe_report(report: Report) -> str:
    lines = [f"{short_id(report.run.version_id)}  {_describe_sender(report)}", f"  run   {_describe_run(report.run)}"]
    if report.diff:
        lines.append(f"  diff  {_describe_diff(report, report.diff)}")
        lines += [f"        {line}" for line in transition_lines(report.diff)]
    return "\n".join(map(escape_line, lines))


def evidence_lines(evidence: PolicyCheck) -> list[str]:
    """The reports on a move, aligned with the differences that `difference_lines` prints above them."""
    run, diff, pinned = evidence.run, evidence.diff, evidence.pinned_cases
    rows = [("evidence", "none has been reported")]
    if run:
        rows = [("run", _describe_run(run.run, pinned)), ("", _describe_sender(run))]
    if diff and diff.diff:
        rows.append(("diff", _describe_diff(diff, diff.diff, pinned)))
        rows += [("", line) for line in (*transition_lines(diff.diff), _describe_sender(diff))]
    elif run and evidence.from_version_id:
        rows.append(("diff", f"none has been reported against {short_id(evidence.from_version_id)}"))
    return [f"  {heading:<9}  {escape_line(text)}" for heading, text in rows]


def unmet_rule_lines(evidence: PolicyCheck) -> list[str]:
    return [f"  {'lacks':<9}  {escape_line(rule.message)}" for rule in evidence.lacks]


def _describe_run(run: RunNumbers, pinned: str | None = None) -> str:
    parts = [describe_agreement(run)]
    if run.repeats:
        parts.append(f"{counted(run.repeats, 'repeated case')} not counted")
    if run.examples:
        parts.append(f"{run.examples:,} counted as not matching because the rubric has them as examples")
    if run.errors:
        parts.append(f"errors in {counted(run.errors, 'case')}")
    if run.asked_human:
        parts.append(f"{run.asked_human:,} handed to a person")
    parts.append(describe_cases([run], pinned))
    if models := dict.fromkeys(model.answered for model in run.models):
        parts.append(f"answered by {', '.join(models)}")
    return ", ".join(parts)


def _describe_diff(report: Report, diff: DiffNumbers, pinned: str | None = None) -> str:
    parts = [
        f"{counted(diff.regressions, 'regression')} from {short_id(diff.base.version_id)}",
        f"{counted(diff.counts.get('fixed', 0), 'answer')} fixed",
        f"{diff.conclusion} (p = {diff.p_value:.2g})",
    ]
    if any(side.errors for side in report.sides):
        parts.append(f"errors in {counted(report.run.errors, 'case')} and {diff.base.errors:,} of the base's")
    return ", ".join([*parts, describe_cases(report.sides, pinned)])


def _describe_sender(report: Report) -> str:
    return f"reported by {describe_action(report.who, report.created_at, report.git_commit)}"
