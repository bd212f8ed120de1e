"""`verdict prune`."""

import sys

import click

from verdict_client.cli.options import confirm, json_option, with_whole_store, yes_option
from verdict_client.cli.output import FAILED, note_output, say, say_json, say_output, say_result, warn
from verdict_client.project.context import ProjectContext
from verdict_client.pruning.deleting import apply_prune
from verdict_client.pruning.plan import plan_prune
from verdict_client.pruning.prune_text import describe_deleted, plan_output
from verdict_shared.times import parse_duration


@click.command("prune")
@click.option("--older-than", "age", required=True, metavar="TIME", help="Such as 30d or 12h.")
@click.option("--tenant", metavar="T", help="Only this tenant's (else every tenant's).")
@click.option("--include-rated", is_flag=True, help="Also delete what was rated or reviewed, with its ratings.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@yes_option
@json_option
@with_whole_store
def prune_command(
    context: ProjectContext, age: str, tenant: str | None, include_rated: bool, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Delete old evaluations and their inputs, after showing what will go.

    Their batches, flow runs and decisions go too. Whatever waits for a person, is queued or has a webhook to send
    stays, and so do runs and the counts of usage. Exits 1 if deleted text could not be erased from a folder's files.

    \b
    Example:
      verdict prune --older-than 30d
      verdict prune --older-than 12h --tenant acme --include-rated --yes
    """
    context.store.keep_connections(1)
    plan = plan_prune(context.store, parse_duration(age), tenant, include_rated=include_rated)
    shown = plan.report
    if dry_run:
        say_result(shown, plan_output(shown), as_json=as_json)
        return
    (note_output if as_json else say_output)(plan_output(shown))
    if not shown.is_empty:
        confirm(f"Delete these from {context.store} for good?", yes=yes)
    report = apply_prune(plan)
    if as_json:
        say_json(report)
    elif not shown.is_empty:
        say(describe_deleted(shown, report))
    if report.warnings:
        warn(report.warnings)
        sys.exit(FAILED)
