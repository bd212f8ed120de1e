"""Sends the numbers of a run or a diff to the project, and lists the project's reports."""

from verdict_client.diffs.records import Diff
from verdict_client.engine.preflight import models_asked
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import is_file, resolve
from verdict_client.releases.report_numbers import diff_numbers, run_numbers
from verdict_client.runs.results import load_current_summary, load_scored_cases, plan_of_run
from verdict_client.runs.sources import require_whole_file
from verdict_client.store.database import Store
from verdict_client.workspace.git import current_commit
from verdict_shared.errors import InvalidInput
from verdict_shared.names import check_version_prefix
from verdict_shared.wire.base import Page
from verdict_shared.wire.reports import NewReport, Report, RunNumbers


def check_can_report(context: ProjectContext) -> None:
    """Fail before any model call is paid for, if there is no project or key to report with."""
    _ = context.project_to_change


def plan_run_report(context: ProjectContext, run_id: str, reason: str | None) -> NewReport:
    return NewReport(run=_numbers(context.store, run_id), git_commit=current_commit(context.workspace), reason=reason)


def plan_diff_report(context: ProjectContext, diff: Diff, reason: str | None) -> NewReport:
    return NewReport(
        run=_numbers(context.store, diff.head.run_id),
        diff=diff_numbers(diff, _numbers(context.store, diff.base.run_id)),
        git_commit=current_commit(context.workspace),
        reason=reason,
    )


def send_report(context: ProjectContext, report: NewReport) -> Report:
    return context.project_to_change.report(report)


def report_warnings(report: NewReport) -> list[str]:
    """Why a protected environment would not accept this report as evidence, or would count it lower."""
    runs = [report.run, *([report.diff.base] if report.diff else [])]
    if not all(run.own_judges for run in runs):
        chosen = "a model that --model, --models or a …_DEFAULT_MODEL variable chose is not the version's own judge"
        return [f"{chosen}, so this opens no protected environment. Name the model in the rubric."]
    if any(run.errors for run in runs):
        return ["a run with errors opens no protected environment."]
    taught = (
        f"the rubric has {report.run.examples:,} of these cases as examples, and a report counts them as not matching."
    )
    return [taught] if report.run.examples else []


def _numbers(store: Store, run_id: str) -> RunNumbers:
    run = load_current_summary(store, run_id)
    require_whole_file(store, run.run_id)
    if run.partly_rerun:
        raise InvalidInput(
            f"Some cases of {run.run_id} were asked again on their own, and so had more chances than the rest. "
            "That is no evidence. `verdict run --report` judges them all afresh.",
            code="partly_rerun",
        )
    plan = plan_of_run(store, run)
    own_judges = run.repointed_to is None and list(run.models_asked) == models_asked(plan, here=False)
    return run_numbers(run, plan.version.rubric, load_scored_cases(store, run), own_judges=own_judges)


def list_reports(context: ProjectContext, reference: str | None, environment: str | None, limit: int) -> Page[Report]:
    """The newest reports on one version, or on every version if there is no `reference`."""
    if reference is None and environment is not None:
        raise InvalidInput("With --env, give a rubric's name.")
    version = None if reference is None else _resolve_version_id(context, reference, environment)
    return context.project.reports(version, limit)


def _resolve_version_id(context: ProjectContext, reference: str, environment: str | None) -> str:
    # A version can be reported on without being uploaded, so an id is not looked up.
    if reference.startswith("rv_") and environment is None and not is_file(reference):
        return check_version_prefix(reference)
    return resolve(context, reference, environment).version.id
