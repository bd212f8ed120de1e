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

_server_option = click.option("--server", metavar="URL", help="The server (else VERDICT_SERVER, else verdict.yaml's).")
_project_option = click.option(
    "--project", metavar="P", help="The project (else VERDICT_PROJECT, else verdict.yaml's)."
)


def with_context(command: Callback) -> Callback:
    """Add --server and --project, and pass the `Context` that they make as the first argument."""

    @_server_option
    @_project_option
    @functools.wraps(command)
    def wrapper(server: str | None, project: str | None, **arguments: Any) -> None:
        command(Context(server=server, project=project), **arguments)

    return wrapper


def with_server(command: Callback) -> Callback:
    """Like `with_context`, for a command that is about no one project."""

    @_server_option
    @functools.wraps(command)
    def wrapper(server: str | None, **arguments: Any) -> None:
        command(Context(server=server), **arguments)

    return wrapper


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
