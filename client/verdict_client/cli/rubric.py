"""`verdict rubric`."""

import sys
from pathlib import Path

import click

from verdict_client.cli.common import FILE, json_option
from verdict_client.cli.exits import BAD_INPUT
from verdict_client.cli.output import note, one_line, say, say_json, warn
from verdict_client.operations.validate import validate_file
from verdict_shared.documents.json_schema import json_schema
from verdict_shared.names import short_id
from verdict_shared.rubric.schema import Rubric


@click.group("rubric")
def group() -> None:
    """Check rubric files."""


@group.command()
@click.argument("files", nargs=-1, required=True, type=FILE)
@json_option
def validate(files: tuple[Path, ...], as_json: bool) -> None:
    """List every problem in FILES, and exit 2 if there is one."""
    results = [validate_file(file) for file in files]
    for result in results:
        warn(result.warnings)
        for problem in result.problems:
            note(f"error: {one_line(str(problem))}")
        if result.valid and not as_json:
            say(f"{one_line(result.file)}: valid ({short_id(result.version_id)})")
    if as_json:
        say_json(results)
    if not all(result.valid for result in results):
        sys.exit(BAD_INPUT)


@group.command()
@click.option("--json", is_flag=True, expose_value=False, help="Accepted; the schema is always JSON.")
def schema() -> None:
    """Print the JSON Schema of a rubric file, for editors."""
    say_json(json_schema(Rubric))
