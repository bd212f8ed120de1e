"""Options and the prompt that many commands share."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from verdict_client.cli.exits import FAILED
from verdict_client.cli.output import note, one_line
from verdict_client.operations.context import Context
from verdict_shared.errors import InvalidInput

Callback = Callable[..., None]

FILE = click.Path(path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
reason_option = click.option("--reason", metavar="TEXT", help="Why, for the history.")
reference_env_option = click.option("--env", "environment", metavar="E", help="Use the version that E runs.")

_PLACES = {
    "server": click.option("--server", metavar="URL", help="The server (else VERDICT_SERVER, else verdict.yaml's)."),
    "project": click.option("--project", metavar="P", help="The project (else VERDICT_PROJECT, else verdict.yaml's)."),
    "hub": click.option("--hub", metavar="URL", help="The hub (else VERDICT_HUB, verdict.yaml's, or the last used)."),
}


def _with(*places: str) -> Callable[[Callback], Callback]:
    """Add these options to a command, and pass the `Context` that they make as its first argument."""

    def decorate(command: Callback) -> Callback:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            given = {place: arguments.pop(place) for place in places}
            command(Context(**given), **arguments)

        return functools.reduce(lambda inner, place: _PLACES[place](inner), reversed(places), wrapper)

    return decorate


with_server = _with("server")
with_hub = _with("hub", "server")
with_context = _with("server", "project")
# For a command that takes any reference, a hub's too.
with_references = _with("server", "project", "hub")


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def confirm(question: str, *, yes: bool) -> None:
    """Return if the user agrees, and exit if not."""
    if yes:
        return
    if not has_terminal():
        raise InvalidInput(f"{question} There is no terminal to ask on, so pass --yes.", code="needs_confirmation")
    if not click.confirm(one_line(question), err=True):
        note("Nothing was changed.")
        sys.exit(FAILED)
