"""The work of the tools that judge: one subject, labelled cases, or both sides of a diff. Each can be cancelled."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from verdict_client.diffs.base_and_head import DiffTarget, run_sides
from verdict_client.diffs.case_texts import diff_with_texts
from verdict_client.diffs.compare import compare_runs
from verdict_client.diffs.records import Diff
from verdict_client.engine.cost.budget import Budget
from verdict_client.engine.cost.meter import current_meter
from verdict_client.engine.dispatch import Dispatcher
from verdict_client.engine.inputs.conversion import mistyped_input_warnings
from verdict_client.engine.plan import judging_plan
from verdict_client.gateway.prechecks import precheck_rubric
from verdict_client.gateway.rubrics import RubricGiven
from verdict_client.judging.evaluate import save_draft
from verdict_client.mcp.context import Progress, RequestContext
from verdict_client.mcp.files import CasesArgument
from verdict_client.mcp.references import is_run_id, resolve_rubric
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Evaluation, Inputs, Model
from verdict_client.runs.agreement import AgreementReport
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.cases import check_cases
from verdict_client.runs.mentions import agreement_with_texts
from verdict_client.runs.results import load_agreement, plan_of_run, shown_again
from verdict_client.runs.runner import OnProgress, Runner
from verdict_client.runs.storage import load_summary
from verdict_client.store.folder import FolderStore
from verdict_client.versions.drift import DriftCheck
from verdict_shared.errors import InvalidInput

_MAX_INPUT_WARNINGS = 5


def evaluate(context: RequestContext, resolved: ResolvedRubric, inputs: Inputs) -> Evaluation:
    precheck_rubric(resolved)
    judged = context.tenant.judge(resolved, inputs, Dispatcher(stop=context.stop))
    if not resolved.version.rubric.fields:
        context.warn(mistyped_input_warnings(inputs)[:_MAX_INPUT_WARNINGS])
    try:
        save_draft(context.tenant.store, judged)
    except InvalidInput as error:  # the answer is paid for, so the caller still gets it
        context.warn([f"This evaluation was not kept. {context.redact(error).message}"])
    warn_of_drift(context, resolved, judged.evaluation.models)
    return judged.evaluation


def check(
    context: RequestContext,
    resolved: ResolvedRubric,
    given: CasesArgument,
    *,
    rerun: bool,
    budget: Budget | None = None,
    is_later_page: bool = False,
) -> AgreementReport:
    precheck_rubric(resolved)
    with given.source(context.tenant.access) as source, check_cases(resolved.version.rubric, source) as cases:
        context.warn(cases.warnings)
        if not cases.labelled:
            message = "No case has a label for this rubric, so there is nothing to check against."
            raise InvalidInput(" ".join([message, *cases.warnings]), code="no_labels")
        with _runner(context, budget, runs=1, rerun=rerun, is_later_page=is_later_page) as runner:
            with current_meter().admitting(lambda: runner.judgments_needed(resolved, cases)):
                run = runner.run(resolved, cases)
            texts = CaseTexts.of_checked(cases)
            report = agreement_with_texts(load_agreement(runner.store, run), texts)
    context.warn([texts.notice] if texts.notice else [])
    context.warn(run.warnings)
    if failed := run.failed + run.optional_errors:
        context.warn([f"{failed:,} of {run.cases:,} cases have errors, so the agreement is not that of all the cases."])
    warn_of_drift(context, resolved, run.models)
    return report


def resolve_diff_target(context: RequestContext, given: RubricGiven, environment: str | None) -> DiffTarget:
    """A side of a diff. A run is looked for only in the caller's own store."""
    resolved = resolve_rubric(context, given, environment)
    warn_of_drift(context, resolved)
    if environment is None and isinstance(given, str) and is_run_id(given):
        run = shown_again(load_summary(context.tenant.store, given))
        return DiffTarget(resolved, plan_of_run(context.tenant.store, run), run)
    precheck_rubric(resolved)
    return DiffTarget(resolved, judging_plan(resolved.version), None)


def diff(
    context: RequestContext,
    base: DiffTarget,
    head: DiffTarget,
    given: CasesArgument | None,
    *,
    rerun: bool,
    budget: Budget | None = None,
    is_later_page: bool = False,
) -> Diff:
    to_judge = (base.run is None) + (head.run is None)
    if to_judge and not given:
        raise InvalidInput("There are no cases to judge. Only two run_… ids need none.", code="no_cases")
    with ExitStack() as stack:
        source = stack.enter_context(given.source(context.tenant.access)) if given else None
        runner = stack.enter_context(_runner(context, budget, runs=to_judge, rerun=rerun, is_later_page=is_later_page))
        sides = run_sides(runner, base, head, source, None, stack, context.warn)
        found = compare_runs(runner.store, sides.base, sides.head)
        return diff_with_texts(runner.store, found, sides.cases, access=context.tenant.access)


def warn_of_drift(context: RequestContext, resolved: ResolvedRubric, models: tuple[Model, ...] = ()) -> None:
    """Drift warnings contain paths, so only the owner gets them."""
    if context.by_owner:
        drift = DriftCheck(context.tenant.project_context, resolved)
        context.warn(drift.before_judging() + drift.after_judging(models))


@contextmanager
def _runner(
    context: RequestContext, budget: Budget | None, *, runs: int, rerun: bool, is_later_page: bool
) -> Iterator[Runner]:
    """A later page shows more of the runs that the first page made, so nothing is judged or fetched again."""
    with ExitStack() as stack:
        if not isinstance(store := context.tenant.store, FolderStore):
            if budget:
                raise InvalidInput(
                    "This server keeps no runs, so what a call had paid for would be lost at its limit. "
                    "Give fewer cases in place of `maxCalls` or `maxCost`.",
                    code="invalid_arguments",
                )
            store = FolderStore(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            context.warn(["This server keeps no runs: their ids name nothing later, and another call judges afresh."])
        yield Runner(
            store,
            rerun=rerun and not is_later_page,
            refresh=not is_later_page,
            on_progress=_progress_reporter(context, runs),
            stop=context.stop,
            budget=budget,
        )


def _progress_reporter(context: RequestContext, runs: int) -> OnProgress:
    """Report one count over all the runs, so that progress never goes back."""
    begun = 0

    def report(stage: str, done: int, total: int) -> None:
        nonlocal begun, runs
        if stage == "Judging":
            begun += done == 0
            runs = max(runs, begun)  # a base is judged again if the head finds that an alias has moved
            which = f" in run {begun} of {runs}" if runs > 1 else ""
            message = f"Judged {done:,} of {total:,} cases{which}"
            context.on_progress(Progress((begun - 1) * total + done, runs * total, message))

    return report
