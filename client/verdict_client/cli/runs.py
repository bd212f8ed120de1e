"""`verdict runs`."""

from pathlib import Path

import click

from verdict_client.cli.options import FILE, json_option, with_store
from verdict_client.cli.output import note, say_result
from verdict_client.project.context import ProjectContext
from verdict_client.runs.listing import RunFilter, list_runs, versions_of
from verdict_client.runs.listing_text import runs_table


@click.command("runs")
@click.option("--rubric", "-r", "reference", metavar="REF", help="Only this version, or this rubric's versions.")
@click.option("--cases", "-d", "file", type=FILE, help="Only the runs of this file.")
@click.option("--unfinished", is_flag=True, help="Only the runs that are going on, or ended early.")
@click.option("--limit", default=20, show_default=True, type=click.IntRange(min=1), metavar="N", help="How many.")
@with_store
@json_option
def runs_command(
    context: ProjectContext, reference: str | None, file: Path | None, unfinished: bool, limit: int, as_json: bool
) -> None:
    """List the runs on this machine, newest first, with each one's file and agreement.

    \b
    Example:
      verdict runs
      verdict runs -r rubrics/reply.yaml -d cases/reply.jsonl --limit 5
    """
    wanted = RunFilter(None if reference is None else versions_of(context, reference), file, unfinished)
    runs, has_more = list_runs(context.store, wanted, limit)
    say_result(runs, [runs_table(runs)] if runs else [], as_json=as_json)
    if has_more:
        note("There are older runs. Raise --limit to see them.")
    if not (runs or as_json):
        note("No run yet. `verdict run` makes one." if wanted == RunFilter() else "No run matches.")
