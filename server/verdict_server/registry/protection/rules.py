"""Checks one move against a policy, using the reports on its versions. There is no I/O.

- A run is eligible if it is of the version, on the name's pinned cases, and by the version's own judges.
- A diff is eligible if that is true of both its runs, and its base is the version being replaced.
- Only the latest eligible report counts. A later, worse one blocks the promotion, and an ineligible one hides nothing.
- A report with errors or without labels meets no rule. Nor does any report, for a name that has no pinned cases.
- Labels that the replaced version read, and this one does not, count as wrong. So dropping a criterion gains nothing.
- A label of a case that the version has as an example is reported as undecided. So copying a case gains nothing.
- A name that replaces no version cannot regress.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from verdict_shared.caching import cached_property
from verdict_shared.names import short_id
from verdict_shared.wire.approvals import RequestedMove
from verdict_shared.wire.protection import Policy, PolicyCheck, UnmetRule
from verdict_shared.wire.reports import Report, RunNumbers, Tally, percent

_NO_LABELS = "the pinned cases have no label for this version. Once an admin has pinned some that do, run"
_AS_PINNED = "with any --split, --sheet, --input-column and --expect that they were pinned with"
_OVERRIDE = "an admin promotes with `--override --reason ...`"


@dataclass(frozen=True)
class PolicyRules:
    """`upstream` is what the policy's `after` runs now, and `reports` are newest first.

    `dropped` has, by name, the labels that the replaced version reads and the new one does not.
    """

    environment: str
    policy: Policy
    upstream: Mapping[str, str]
    reports: Sequence[Report]
    dropped: Mapping[str, Sequence[str]]

    @cached_property
    def _reports_on(self) -> defaultdict[str, list[Report]]:
        """By version id, the reports that have it as their run or as their diff's base."""
        found = defaultdict(list)
        for report in self.reports:
            for version_id in {side.version_id for side in report.sides}:
                found[version_id].append(report)
        return found

    def check(self, move: RequestedMove) -> PolicyCheck:
        pinned = self.policy.cases_for(move.name)
        runs = [each for each in self._reports_on[move.version_id] if each.run.version_id == move.version_id]
        diffs = [each for each in runs if each.diff and each.diff.base.version_id == move.from_version_id]
        run = next((each for each in runs if _is_eligible(each.run, pinned)), None)
        diff = next((each for each in diffs if all(_is_eligible(side, pinned) for side in each.sides)), None)
        return PolicyCheck(
            name=move.name,
            from_version_id=move.from_version_id,
            version_id=move.version_id,
            pinned_cases=pinned,
            run=run or next(iter(runs), None),
            diff=diff or next(iter(diffs), None),
            lacks=list(self._unmet_rules(move, run, diff)),
        )

    def _unmet_rules(self, move: RequestedMove, run: Report | None, diff: Report | None) -> Iterator[UnmetRule]:
        policy, version = self.policy, f"{move.name}@{short_id(move.version_id)}"
        min_agreement, max_regressions = policy.min_agreement, policy.max_regressions if move.from_version_id else None
        if policy.after and self.upstream.get(move.name) != move.version_id:
            command = f"verdict promote {version} --env {policy.after}"
            yield UnmetRule(rule="after", message=f"{policy.after} does not run this version. Run `{command}`.")
        if (min_agreement is not None or max_regressions is not None) and not policy.cases_for(move.name):
            command = f"verdict env protect {self.environment} ... --cases {move.name}=CASES"
            yield UnmetRule(rule="cases", message=f"no cases are pinned for this name. An admin runs `{command}`.")
            return
        if min_agreement is not None:
            command = f"verdict run -r {version} -d CASES --report"
            failure = _agreement_failure(run, min_agreement, command)
            if run and not failure:
                failure = self._dropped_labels_failure(move, run.run, min_agreement)
            if failure:
                yield UnmetRule(rule="minAgreement", message=failure)
        if max_regressions is not None:
            command = f"verdict diff --base {move.name} --env {self.environment} --head {version} -d CASES --report"
            if failure := _regression_failure(diff, max_regressions, short_id(move.from_version_id), command):
                yield UnmetRule(rule="maxRegressions", message=failure)

    def _dropped_labels_failure(self, move: RequestedMove, run: RunNumbers, min_agreement: float) -> str | None:
        """Recompute agreement with the dropped labels as wrong. A run of the replaced version gives their number."""
        old, dropped = short_id(move.from_version_id), ", ".join(self.dropped.get(move.name, ()))
        # An earlier release counted a repeated case's labels again, so its counts would read as labels that were lost.
        reports = self._reports_on[move.from_version_id or ""]
        sides = (side for each in reports for side in each.sides if (side.repeats or 0) == (run.repeats or 0))
        bases = [side for side in sides if (side.version_id, side.cases_hash) == (move.from_version_id, run.cases_hash)]
        if not bases:
            command = f"verdict run -r {move.name} --env {self.environment} -d CASES --report"
            unknown = f"it drops {dropped}, and no run of {old} on the pinned cases shows how many labels that loses."
            return f"{unknown} Run `{command}`, {_AS_PINNED}." if dropped else None
        agreement = replace(
            run,
            answers=_pad_to(run.answers, max(base.answers.labelled for base in bases)),
            verdicts=_pad_to(run.verdicts, max(base.verdicts.labelled for base in bases)),
        ).agreement
        if agreement is None or agreement >= min_agreement:
            return None
        return (
            f"it does not read some labels that {old} does. With those its agreement is {percent(agreement)}, "
            f"and must be at least {min_agreement * 100:g}%. If that is meant, {_OVERRIDE}."
        )


def _pad_to(tally: Tally, labelled: int) -> Tally:
    return replace(tally, undecided=tally.undecided + max(0, labelled - tally.labelled))


def _is_eligible(run: RunNumbers, pinned: str | None) -> bool:
    return run.own_judges and run.cases_hash == pinned


def _agreement_failure(report: Report | None, min_agreement: float, command: str) -> str | None:
    if report is None:
        return f"no run of its own judges on the pinned cases is reported. Run `{command}`, {_AS_PINNED}."
    run = report.run
    if run.errors:
        errors = f"{run.errors:,} of {run.cases:,} cases"
        return f"its latest run had errors, in {errors}. Mend their cause, then run `{command}`."
    if run.agreement is None:
        return f"{_NO_LABELS} `{command}`."
    if run.agreement >= min_agreement:
        return None
    if not run.examples and run.verdicts.undecided == run.verdicts.labelled > run.asked_human:
        return "the pinned cases label a verdict, and this version gives none. Give it a `passThreshold` or a gate."
    shortfall = f"its agreement is {percent(run.agreement)}, and must be at least {min_agreement * 100:g}%"
    return f"{shortfall}. {_suggest_next_step(report, command)}"


def _regression_failure(report: Report | None, max_regressions: int, base: str, command: str) -> str | None:
    if report is None or report.diff is None:
        return f"no diff against {base} on the pinned cases is reported. Run `{command}`, {_AS_PINNED}."
    if failing := [short_id(side.version_id) for side in report.sides if side.errors]:
        errors = f"in its latest diff, {' and '.join(failing)} had errors. Mend their cause, then run `{command}`."
        return errors if report.run.errors else f"{errors} If {base} can no longer judge, {_OVERRIDE}."
    if report.run.agreement is None:
        return f"{_NO_LABELS} `{command}`."
    if report.diff.regressions <= max_regressions:
        return None
    allowed = f"at most {max_regressions:,}" if max_regressions else "none"
    excess = f"{report.diff.regressions:,} of {report.run.cases:,} cases regressed from {base}, and {allowed} may."
    if report.diff.counts.get("incomparable") or report.diff.verdicts.get("incomparable"):
        why = "A labelled answer counts if it cannot be compared, as when its criterion is added, removed or rescaled."
        return f"{excess} {why} If that is meant, {_OVERRIDE}."
    return f"{excess} {_suggest_next_step(report, command)}"


def _suggest_next_step(report: Report, command: str) -> str:
    """Suggest `--rerun` only if a model judged, since any other judge would give the same answer again."""
    if count := report.run.examples:
        return (
            f"The version has {count:,} of the pinned cases as examples, and those count as not matching. "
            "Take its examples from other cases, or have an admin pin others."
        )
    if report.run.models:
        return f"Improve the rubric, or measure again with `{command} --rerun`."
    return f"Improve the rubric. `{command}` lists the cases."
