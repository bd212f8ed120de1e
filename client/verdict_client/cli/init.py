"""`verdict init`."""

import click

from verdict_client.cli.common import json_option
from verdict_client.cli.output import note, say, say_json
from verdict_client.operations.init import STARTER_CASES, STARTER_RUBRIC, start_project


@click.command("init")
@click.option("--project", metavar="P", help="The project's name (else the folder's).")
@click.option("--server", metavar="URL", help="A server to name in verdict.yaml.")
@json_option
def command(project: str | None, server: str | None, as_json: bool) -> None:
    """Start a project here, with a rubric that needs no model key and some cases for it."""
    started = start_project(project, server)
    if as_json:
        say_json(started)
        return
    for file in started.created:
        say(f"Created {file}")
    note(
        "\nNext:\n"
        f'  verdict eval -r {STARTER_RUBRIC} -i "text:Sorry about that. I will refund you today."\n'
        f"  verdict run -r {STARTER_RUBRIC} -d {STARTER_CASES}\n"
        f"  verdict version freeze {STARTER_RUBRIC}"
    )
