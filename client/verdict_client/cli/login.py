"""`verdict login`, `logout` and `whoami`."""

import sys

import click

from verdict_client import settings
from verdict_client.cli.common import has_terminal, json_option, with_server
from verdict_client.cli.output import one_line, say, say_json, warn
from verdict_client.operations import login as operations
from verdict_client.operations.context import Context
from verdict_shared.errors import InvalidInput
from verdict_shared.keys import reach_of, state_of

_MAX_KEY_BYTES = 1000


@click.command()
@click.option("--with-key", is_flag=True, help="Read the key from stdin.")
@with_server
@json_option
def login(context: Context, with_key: bool, as_json: bool) -> None:
    """Check a key with the server, and save it for that server alone.

    \b
    Example:
      verdict login --server https://verdict.example.com --with-key < key.txt
    """
    if not with_key:
        raise InvalidInput("Sign in with a key: pass --with-key, and give the key on stdin.")
    if not context.known_server:
        raise InvalidInput("Say which server to sign in to, with --server URL.", code="no_server")
    if has_terminal():
        key = click.prompt(f"Key for {context.server}", hide_input=True, err=True)
    else:
        key = sys.stdin.buffer.read(_MAX_KEY_BYTES).decode("utf-8-sig", errors="replace")
    identity = operations.log_in(context, key)
    if settings.key() not in (None, key.strip()):
        warn(["VERDICT_KEY is set, and is used instead of this key with --server or VERDICT_SERVER."])
    _present(identity, as_json)


@click.command()
@with_server
@json_option
def logout(context: Context, as_json: bool) -> None:
    """Forget the key saved for a server. It stays valid until it is revoked."""
    server = operations.log_out(context)
    if as_json:
        say_json({"server": server, "forgotten": server is not None})
    else:
        say(f"Forgot the key for {server}." if server else "No key was saved for that server.")


@click.command()
@with_server
@json_option
def whoami(context: Context, as_json: bool) -> None:
    """Show the key in use, and what it may do."""
    _present(operations.whoami(context), as_json)


def _present(identity: operations.Identity, as_json: bool) -> None:
    if as_json:
        say_json(identity)
        return
    say(one_line(f"Signed in to {identity.server} as {identity.name}, in the org {identity.org}."))
    say(one_line(f"{identity.id}: {reach_of(identity)}, {state_of(identity)}"))
