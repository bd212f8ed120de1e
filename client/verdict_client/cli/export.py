"""`verdict export`, which writes every answer of a stored run."""

import json

import click
import msgspec

from verdict_client.cli.options import (
    with_store,
)
from verdict_client.cli.output import say, say_file, warn
from verdict_client.project.context import ProjectContext
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.export import csv_lines
from verdict_client.runs.results import load_answer_rows


@click.command("export")
@click.argument("run_id", metavar="RUN")
@click.option("--csv", "output_format", flag_value="csv", default=True, help="As CSV, which is the default.")
@click.option("--json", "output_format", flag_value="json", help="As one JSON array.")
@click.option("--no-text", is_flag=True, help="Leave out the cases' text and place, and do not read their file.")
@with_store
def export_command(context: ProjectContext, run_id: str, output_format: str, no_text: bool) -> None:
    """Write every answer of a run to standard output, one to a row, with people's ratings.

    Each case's text and line are read from the run's file, and are empty if that no longer has the case.

    \b
    Example:
      verdict export run_3f9a1c --csv > answers.csv
    """
    texts = None if no_text else CaseTexts.of_run(context.store, run_id, access=None)
    rows = load_answer_rows(context.store, run_id, texts)
    if output_format == "json":
        say("[")
        for number, row in enumerate(rows):
            say(f"{',' if number else ' '}{json.dumps(msgspec.to_builtins(row))}")
        say("]")
    else:
        say_file(csv_lines(rows))
    warn([texts.notice] if texts and texts.notice else [])
