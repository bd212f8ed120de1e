"""`verdict diff`."""

import sys
from contextlib import ExitStack
from pathlib import Path

import click
import msgspec

from verdict_client.cli.cases import (
    by_option,
    cases_options,
    concurrency_option,
    open_runner,
    repeat_option,
    rerun_option,
)
from verdict_client.cli.options import FILE, json_option, reason_option, with_references
from verdict_client.cli.output import FAILED, note, say_json, say_output, warn
from verdict_client.cli.report import report_option, send_and_note_report
from verdict_client.cli.spending import Spending, show_estimate, spending_options
from verdict_client.diffs.base_and_head import DiffTarget, labels_source, run_sides
from verdict_client.diffs.case_texts import diff_with_texts
from verdict_client.diffs.compare import compare_runs
from verdict_client.diffs.diff_text import diff_markdown, diff_output
from verdict_client.diffs.fail_on import failures, read_conditions
from verdict_client.diffs.planned_sides import plan_sides
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import ResolvedRubric
from verdict_client.releases.reports import check_can_report, plan_diff_report
from verdict_client.runs.cases import CaseSource
from verdict_client.runs.runner import Runner
from verdict_client.workspace.cases.table_cases import Columns


@click.command("diff")
@click.option("--base", required=True, metavar="REF", help="What to compare with: a file, a name, a version or a run.")
@click.option("--env", "environment", metavar="E", help="The base is the version that E runs.")
@click.option("--head", metavar="REF", help="The change. With --env, it defaults to the locked rubric of that name.")
@click.option("--head-env", metavar="E", help="The head is the version that E runs.")
@cases_options(required=False)
@click.option("--labels", type=FILE, help="Corrected labels, for the cases with the same ids.")
@click.option("--fail-on", multiple=True, metavar="LIST", help="Exit 1 on these: regressed, worse, near_flip, ...")
@by_option
@spending_options
@concurrency_option
@rerun_option
@repeat_option
@click.option("--limit", type=click.IntRange(0), default=50, show_default=True, metavar="N", help="Answers to list.")
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@click.option("--no-text", is_flag=True, help="Leave out the cases' text and place.")
@report_option
@reason_option
@json_option
@with_references
def diff_command(
    context: ProjectContext,
    base: str,
    environment: str | None,
    head: str | None,
    head_env: str | None,
    source: CaseSource | None,
    labels: Path | None,
    fail_on: tuple[str, ...],
    by: tuple[str, ...],
    spending: Spending,
    concurrency: int,
    rerun: bool,
    repeat: int | None,
    limit: int,
    markdown: bool,
    no_text: bool,
    report: bool,
    reason: str | None,
    as_json: bool,
) -> None:
    """Judge the same cases with two versions, or take two runs, and show what was fixed and what regressed.

    Stored answers are reused, and a change of policy alone is scored from the base's answers.
    A case regresses as it does for a protected environment. With --fail-on, an error in the head exits 1 too.

    \b
    Example:
      verdict diff --base reply --head rubrics/reply.yaml -d cases/reply.jsonl --fail-on regressed
      verdict diff --base reply --env prod -d cases/reply.jsonl --report
    """
    if markdown and as_json:
        raise click.UsageError("Choose one of --markdown and --json.")
    if head is None and environment is None and head_env is None:
        raise click.UsageError("Say what to compare the base with, by --head.")
    conditions = read_conditions(fail_on)
    if report and not spending.dry_run:
        check_can_report(context)
    old = DiffTarget.of(context, base, environment)
    new = DiffTarget.of(context, base if head is None else head, head_env)
    unfrozen = _unfrozen_edit(new.resolved) if head is None else []
    with ExitStack() as stack:
        if spending.dry_run:
            runner = Runner(context.store, rerun=rerun, for_evidence=report)
            planned = plan_sides(runner, old, new, source, stack, warn, repeat=repeat)
            show_estimate(planned, as_json=as_json)
            warn(unfrozen)
            return
        with open_runner(context, concurrency, rerun=rerun, budget=spending.budget, for_evidence=report) as runner:
            corrections = labels_source(CaseSource(labels, Columns()), source) if labels else None
            sides = run_sides(runner, old, new, source, corrections, stack, warn, repeat=repeat, by=by)
        diff = compare_runs(context.store, sides.base, sides.head, by=sides.columns)
        diff = diff if no_text else diff_with_texts(context.store, diff, sides.cases, access=None)

    failed = failures(diff, conditions)
    if as_json:
        say_json(msgspec.to_builtins(diff) | {"failures": failed})
    else:
        say_output(diff_markdown(diff, conditions, failed, limit) if markdown else diff_output(diff, limit))
    warn([*diff.warnings, *unfrozen])
    for failure in failed:
        note(f"error: --fail-on: {failure}.")
    if report:
        send_and_note_report(context, plan_diff_report(context, diff, reason))
    if failed:
        sys.exit(FAILED)


def _unfrozen_edit(head: ResolvedRubric) -> list[str]:
    """With no --head, the head is the locked version, which someone who has just edited its file does not expect."""
    remedy = "To compare the edit, give the file as --head, or first run `verdict version freeze` on it."
    return [f"{warning} {remedy}" for warning in head.warnings]
