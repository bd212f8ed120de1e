"""`verdict check`, which measures how far the judges agree with labelled cases."""

import sys
from dataclasses import replace

import click

from verdict_client.cli.cases import (
    by_option,
    cases_options,
    concurrency_option,
    note_failed_repeats,
    note_failures,
    open_cases,
    open_runner,
    repeat_option,
    warn_of_optional_errors,
)
from verdict_client.cli.options import (
    SHARE,
    check_drift,
    json_option,
    model_option,
    reference_env_option,
    rubric_option,
    strict_option,
    with_references,
)
from verdict_client.cli.output import FAILED, note, say_result, warn
from verdict_client.cli.spending import Spending, show_estimate, spending_options
from verdict_client.judging.model_choice import choose_model
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import resolve
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.cases import CaseSource
from verdict_client.runs.checking import asks_afresh, report_with_texts, require_labels
from verdict_client.runs.dry_run.estimate import PlannedRun
from verdict_client.runs.repeats import run_with_flips
from verdict_client.runs.run_text import agreement_output
from verdict_client.runs.runner import Runner
from verdict_client.runs.slices import column_readers
from verdict_client.versions.drift import DriftCheck


@click.command("check")
@rubric_option
@reference_env_option
@cases_options("-g")
@click.option("--min-agreement", type=SHARE, metavar="X", help="Exit 1 if agreement is under X, as in 0.8.")
@click.option("--min-coverage", type=SHARE, metavar="X", help="Exit 1 if the judges decide under X of the labels.")
@model_option
@by_option
@repeat_option
@spending_options
@click.option("--reuse", is_flag=True, help="Use stored answers, and ask only for the rest.")
@concurrency_option
@strict_option
@json_option
@with_references
def check_command(
    context: ProjectContext,
    reference: str,
    environment: str | None,
    source: CaseSource,
    min_agreement: float | None,
    min_coverage: float | None,
    model: str | None,
    by: tuple[str, ...],
    repeat: int | None,
    spending: Spending,
    reuse: bool,
    concurrency: int,
    strict: bool,
    as_json: bool,
) -> None:
    """Judge labelled cases afresh, and measure how far the judges agree with the labels.

    It asks every question again unless you pass --reuse. The same command finishes an interrupted check.
    Exits 1 when an error left any case incomplete, or a minimum is not met. A label that the judges leave undecided
    does not agree. With --min-coverage, agreement is measured over the decided labels alone.

    \b
    Example:
      verdict check -r rubrics/reply.yaml -g cases/reply.jsonl --min-agreement 0.8
      verdict check -r rubrics/reply.yaml -g cases/reply.jsonl --min-agreement 0.95 --min-coverage 0.7
      verdict check -r rubrics/intent.yaml -g messages.csv --by language --repeat 3
    """
    rerun = asks_afresh(reuse=reuse, repeat=repeat)
    resolved = resolve(context, reference, environment)
    choice = None if model is None else choose_model(resolved, model)
    drift = DriftCheck(context, resolved, choice)
    check_drift(drift.before_judging(), strict=strict)
    with open_cases(resolved.version.rubric, replace(source, by=by)) as cases:
        require_labels(cases)
        columns = column_readers(by, resolved.version.rubric, CaseTexts.of_checked(cases))
        if spending.dry_run:
            planned = PlannedRun(Runner(context.store, rerun=rerun), resolved, cases, choice, repeat)
            show_estimate([planned], as_json=as_json)
            return
        with open_runner(context, concurrency, rerun=rerun, budget=spending.budget) as runner:
            run = run_with_flips(runner, resolved, cases, repeat, choice)
        run, report = report_with_texts(context.store, run, CaseTexts.of_checked(cases), columns)  # as the file is now
    say_result(report, agreement_output(resolved.version.rubric, report), as_json=as_json)
    warn(run.warnings)
    warn_of_optional_errors(run)
    if run.failed:
        same = "the same command"
        retry = same if reuse else f"{same} with --reuse{' in place of --repeat' * bool(repeat)}"
        note_failures(resolved, run, retry)
    shortfalls = report.shortfalls(min_agreement, min_coverage)
    for shortfall in shortfalls:
        note(f"error: {shortfall}.")
    check_drift(drift.after_judging(run.models), strict=strict)
    if note_failed_repeats(run) or run.failed or shortfalls:
        sys.exit(FAILED)
