"""`verdict rubric new`."""

from pathlib import Path

import click

from verdict_client.authoring.router import write_router
from verdict_client.cli.cases import cases_options
from verdict_client.cli.options import FILE, json_option
from verdict_client.cli.output import note, say_result, warn
from verdict_client.runs.cases import CaseSource
from verdict_shared.terminal import escape_line


@click.command("new")
@cases_options()
@click.option("--labels", "column", required=True, metavar="COLUMN", help="The column whose values are the options.")
@click.option("--to", required=True, type=FILE, metavar="FILE", help="The file to write: YAML, or JSON if named so.")
@click.option("--force", is_flag=True, help="Overwrite the file if it exists.")
@json_option
def new_command(source: CaseSource, column: str, to: Path, force: bool, as_json: bool) -> None:
    """Write a rubric in which the local model chooses among the labels of your cases.

    It copies none of their texts. `verdict rubric examples` does that.

    \b
    Example:
      verdict rubric new -d tickets.xlsx --input-column Message --labels Team --to rubrics/router.yaml
    """
    if source.columns.expect:
        raise click.UsageError("The rubric has no criteria yet. Name the column of labels with --labels alone.")
    router = write_router(source, column, to, force=force)
    warn(router.warnings)
    wrote = f"Wrote {router.file}: {router.criterion} has {len(router.options)} options."
    say_result(router, escape_line(wrote), as_json=as_json)
    note("Next, teach it from the same cases with `verdict rubric examples`.")
