"""`verdict run` and `rescore`, which make a run from a file of cases."""

import sys
from dataclasses import replace

import click

from verdict_client.cli.cases import (
    cases_options,
    concurrency_option,
    note_failed_repeats,
    note_failures,
    open_cases,
    open_runner,
    repeat_option,
    rerun_option,
    warn_of_optional_errors,
)
from verdict_client.cli.options import (
    json_option,
    reason_option,
    reference_env_option,
    rubric_option,
    with_references,
    with_store,
)
from verdict_client.cli.output import FAILED, note, say_result, warn
from verdict_client.cli.report import report_option, send_and_note_report
from verdict_client.cli.spending import Spending, show_estimate, spending_options
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import ResolvedRubric, resolve
from verdict_client.records import Run
from verdict_client.releases.reports import check_can_report, plan_run_report
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.cases import CaseSource
from verdict_client.runs.dry_run.estimate import PlannedRun
from verdict_client.runs.mentions import comparison_with_texts, run_with_texts
from verdict_client.runs.model_comparison import choose_models, plan_model_runs, run_models
from verdict_client.runs.parts import PartWanted
from verdict_client.runs.relabel import rescore
from verdict_client.runs.repeats import run_with_flips
from verdict_client.runs.run_text import model_comparison_output, run_output
from verdict_client.runs.runner import Runner
from verdict_client.runs.send_to_inbox import add_run_to_inbox
from verdict_client.versions.drift import DriftCheck
from verdict_client.versions.freeze import refreeze
from verdict_shared.errors import InvalidInput
from verdict_shared.formatting import counted


@click.command("run")
@rubric_option
@reference_env_option
@cases_options()
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Judge only the first N cases.")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Judge N cases at random, the same each time.")
@click.option("--seed", type=click.IntRange(0, 2**32), metavar="N", help="Choose another sample. The default is 0.")
@spending_options
@concurrency_option
@rerun_option
@repeat_option
@click.option("--models", metavar="LIST", help="Compare decision models: jev, clef, local or PROVIDER:MODEL.")
@click.option("--update-lock", is_flag=True, help="Freeze the file, judge afresh, and make this its locked run.")
@report_option
@reason_option
@json_option
@with_references
def run_command(
    context: ProjectContext,
    reference: str,
    environment: str | None,
    source: CaseSource,
    limit: int | None,
    sample: int | None,
    seed: int | None,
    spending: Spending,
    concurrency: int,
    rerun: bool,
    repeat: int | None,
    models: str | None,
    update_lock: bool,
    report: bool,
    reason: str | None,
    as_json: bool,
) -> None:
    """Judge every case in a file, and compare the answers with its labels.

    No answer is bought twice: a judge is asked only what no earlier run asked it.
    The same command finishes an interrupted run, and retries a run's errors.
    Exits 1 when an error left any case incomplete, or with --models when no model answered.

    \b
    Example:
      verdict run -r rubrics/intent.yaml -d messages.csv --expect intent=category
      verdict run -r rubrics/intent.yaml -d messages.csv --sample 200
      verdict run -r rubrics/intent.yaml -d messages.csv --dry-run
      verdict run -r rubrics/intent.yaml -d cases.jsonl --models jev,clef,local
    """
    if models is not None:
        _refuse_with_models(repeat, update_lock=update_lock, report=report)
    if report and (limit or sample):
        raise InvalidInput("--report is for evidence on a whole file, so it cannot go with --limit or --sample.")
    source = replace(source, part=PartWanted(limit, sample, seed))
    if report and not spending.dry_run:
        check_can_report(context)
    resolved = resolve(context, reference, environment)
    if models is not None:
        _compare_models(context, resolved, source, models, spending, concurrency, rerun=rerun, as_json=as_json)
        return
    if spending.dry_run:
        # --update-lock would judge the file as it is now.
        resolved = resolve(context, str(resolved.file)) if update_lock and resolved.file else resolved
        with open_cases(resolved.version.rubric, source) as cases:
            runner = Runner(context.store, rerun=rerun or update_lock, for_evidence=report)
            show_estimate([PlannedRun(runner, resolved, cases, times=repeat)], as_json=as_json)
        return
    resolved = refreeze(context, resolved) if update_lock else resolved
    with open_cases(resolved.version.rubric, source) as cases:
        drift = DriftCheck(context, resolved)
        warn([] if update_lock else drift.before_judging())
        with open_runner(
            context, concurrency, rerun=rerun or update_lock, budget=spending.budget, for_evidence=report
        ) as runner:
            run = run_with_flips(runner, resolved, cases, repeat)
        sent_to_inbox = add_run_to_inbox(context.store, run, cases)
        run = run_with_texts(run, CaseTexts.of_checked(cases))
    if run.reused:
        note("This version has already judged these cases, so the stored run is shown. --rerun judges them again.")
    say_result(run, run_output(resolved.version.rubric, run), as_json=as_json)
    warn(run.warnings)
    warn_of_optional_errors(run)
    if sent_to_inbox:
        note(f"{counted(sent_to_inbox, 'case')} with no label for what is in doubt went to `verdict inbox`.")
    _record_in_lock(drift, run, update_lock=update_lock)
    if run.failed:
        afresh = {"--rerun": rerun, "--update-lock": update_lock, "--repeat": repeat}
        without = " and ".join(flag for flag, is_given in afresh.items() if is_given)
        note_failures(resolved, run, "the same command" + f" without {without}" * bool(without))
    if report:
        send_and_note_report(context, plan_run_report(context, run.run_id, reason))
    if note_failed_repeats(run) or run.failed:
        sys.exit(FAILED)


def _refuse_with_models(repeat: int | None, *, update_lock: bool, report: bool) -> None:
    if update_lock:
        raise InvalidInput("--models leaves the lock as it is, so it cannot go with --update-lock.")
    if report:
        raise InvalidInput("--report is for evidence on a version's own judges, so it cannot go with --models.")
    if repeat:
        raise InvalidInput("--repeat measures one model against itself, so it cannot go with --models.")


def _record_in_lock(drift: DriftCheck, run: Run, *, update_lock: bool) -> None:
    warn([] if update_lock else drift.after_judging(run.models))
    try:
        if drift.lock_run(run, replace=update_lock):
            note("verdict.lock now records this run's questions and models. Commit it.")
    except InvalidInput as error:
        if update_lock:
            raise
        warn([f"this run was not recorded in the lock. {error.message}"])


def _compare_models(
    context: ProjectContext,
    resolved: ResolvedRubric,
    source: CaseSource,
    names: str,
    spending: Spending,
    concurrency: int,
    *,
    rerun: bool,
    as_json: bool,
) -> None:
    choices = choose_models(resolved, names.split(","))
    warn(resolved.warnings)
    with open_cases(resolved.version.rubric, source) as cases:
        if spending.dry_run:
            planned = plan_model_runs(Runner(context.store, rerun=rerun), resolved, cases, choices)
            show_estimate(planned.values(), as_json=as_json)
            return
        with open_runner(context, concurrency, rerun=rerun, budget=spending.budget) as runner:
            comparison = run_models(runner, resolved, cases, choices)
        comparison = comparison_with_texts(comparison, texts := CaseTexts.of_checked(cases))
    say_result(comparison, model_comparison_output(resolved.version.rubric.name, comparison), as_json=as_json)
    warn([texts.notice] if texts.notice else [])
    warn(comparison.warnings)
    if all(row.error for row in comparison.models):
        note("error: no model answered.")
        sys.exit(FAILED)


@click.command("rescore")
@click.argument("run_id", metavar="run_...")
@cases_options()
@json_option
@with_store
def rescore_command(context: ProjectContext, run_id: str, source: CaseSource, as_json: bool) -> None:
    """Score a run's stored answers against corrected labels, with no calls. The result is a new run.

    A case is found by its id, else by its inputs. A file that has every case, with its inputs, replaces the labels.
    Any other changes only those that it gives.

    \b
    Example:
      verdict rescore run_5f2c -d cases/reply.jsonl
    """
    rubric, before, after, warnings = rescore(context.store, run_id, source)
    warn(warnings)
    if after.run_id == before.run_id:
        note("No label differs, so this is the same run.")
    elif before.labelled:
        note(f"With its own labels, {before.run_id} agreed on {before.agreed:,} of {before.labelled:,} answers.")
    after = run_with_texts(after, CaseTexts.of_run(context.store, after.run_id, access=None))
    say_result(after, run_output(rubric, after), as_json=as_json)
    warn(after.warnings)
