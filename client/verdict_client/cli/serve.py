"""`verdict serve`, `watch` and `mcp`. Each imports its server only when it runs, since that needs an optional extra."""

import json
import logging
import secrets
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from verdict_client.cli.metering import limit_group, usage_command
from verdict_client.cli.options import (
    FILE,
    confirm,
    json_option,
    with_context_and_whole_store,
    with_context_options,
    with_store,
    with_whole_store,
    yes_option,
)
from verdict_client.cli.output import note, say, say_json, say_result, say_table, warn
from verdict_client.extras import require_extra
from verdict_client.project.context import ProjectContext
from verdict_client.store import keys, webhooks
from verdict_client.store.database import DEFAULT_TENANT
from verdict_client.store.keys import any_exist, key_by_id, make_key
from verdict_shared.terminal import escape_line
from verdict_shared.times import format_time

if TYPE_CHECKING:
    from verdict_client.serve.authentication import Authenticator

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.group("serve", invoke_without_command=True, subcommand_metavar="[COMMAND]")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=4700, show_default=True, help="0 picks a free one.")
@click.option("--env", "environment", metavar="E", help="Follow E live, and judge with the versions that it runs.")
@click.option("--flow", "flows", type=FILE, multiple=True, metavar="FILE", help="Offer this flow. Repeat it for more.")
@click.option("--allow-files", "files", type=_FOLDER, metavar="DIR", help="Let inputs read the files in this folder.")
@click.option("--allow-private-addresses", "private", is_flag=True, help="Let inputs and webhooks reach them.")
@click.option("--audit", type=float, default=0, metavar="SHARE", help="Send this random share, 0 to 1, to the inbox.")
@click.option("--keep-inputs", is_flag=True, help="Store inputs whole, images included, so that any can become a case.")
@click.option("--json", "as_json", is_flag=True, help='Print {"url": ...} once it is listening.')
@with_context_and_whole_store
def serve_group(context: ProjectContext, **options: Any) -> None:
    """Judge for other programs, over a REST API.

    It needs no key on loopback, until the first one is made. /openapi.json describes the routes, and agents
    connect to /mcp.

    \b
    Example:
      verdict serve --env prod
      curl 127.0.0.1:4700/v1/evaluations -d '{"rubric": "reply", "inputs": "Sorry about that."}'
    """
    call = click.get_current_context()
    if call.invoked_subcommand is None:
        _serve(context, **options)
    elif any(call.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE for name in call.params):
        # Ignoring a --store here would make a key in the wrong place.
        raise click.UsageError(f"Put the options after `{call.invoked_subcommand}` and its command.")


def _serve(
    context: ProjectContext,
    host: str,
    port: int,
    environment: str | None,
    flows: tuple[Path, ...],
    files: Path | None,
    private: bool,
    audit: float,
    keep_inputs: bool,
    as_json: bool,
) -> None:
    require_extra("web", "`verdict serve`", "dbos", "litestar", "standardwebhooks", "uvicorn")
    from verdict_client.engine.permissions import InputAccess
    from verdict_client.flows.serving import read_served_flows
    from verdict_client.gateway.context import TenantContext
    from verdict_client.gateway.hosting import Listener
    from verdict_client.gateway.rubrics import RubricCatalog, follow_environment
    from verdict_client.judging.evaluate import permissions_for
    from verdict_client.judging.store_options import StoreOptions
    from verdict_client.serve.app import serve

    options = StoreOptions(audit=audit, keep_inputs=keep_inputs)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    permissions_for(None)  # report an invalid VERDICT_ALLOW at start-up, and not to each caller
    rubrics = RubricCatalog(context, None if environment is None else follow_environment(context, environment))
    served_flows = read_served_flows(context, rubrics.rubric_set, flows)
    warn(warning for flow in served_flows.values() for warning in flow.warnings)
    if rubrics.has_no_names() and not flows:  # this also reports a broken lock at start-up
        warn(["no rubric has a name here yet, so requests must bring their own. `verdict version freeze` locks one."])
    access = InputAccess(files.resolve() if files else None, private_addresses=private, confined=True)
    listener = Listener(host, port)

    def announce(authenticator: "Authenticator") -> None:
        if not (listener.is_loopback or any_exist(context.store)):
            warn(["off loopback every request needs a key, and there is none. Run `verdict serve key create`."])
        if as_json:
            say(json.dumps({"url": listener.url}))
        else:
            keys = "with" if authenticator.needs_keys() else "without"
            note(f"Serving on {listener.url}, {keys} keys. Ctrl-C stops it.")

    tenant = TenantContext(context, rubrics, context.store, access, store_options=options)
    serve(tenant, served_flows, listener, announce)


@serve_group.group("key")
def serve_key_group() -> None:
    """Manage the keys that callers hold. Once there is one, every request needs one."""


@serve_key_group.command("create")
@click.option("--tenant", "owner", default=DEFAULT_TENANT, show_default=True, metavar="T", help="Whose data it sees.")
@click.option("--name", required=True, metavar="N", help="Who or what holds the key.")
@with_whole_store
@json_option
def serve_key_create(context: ProjectContext, owner: str, name: str, as_json: bool) -> None:
    """Make a key and print it, once. Nothing else goes to stdout.

    \b
    Example:
      verdict serve key create --tenant acme --name helpdesk
    """
    made = make_key(context.store, owner, name)
    note(f"Made {made.id}, for the tenant {made.tenant}. It is shown only now.")
    if as_json:
        say_json(made)
    else:
        note(f"The tenant's webhooks are signed with {made.webhook_secret}")
        say(made.key)


@serve_key_group.command("list")
@with_whole_store
@json_option
def serve_key_list(context: ProjectContext, as_json: bool) -> None:
    """List keys, without their secrets."""
    found = keys.list_keys(context.store)
    if as_json:
        say_json(found)
        return
    rows = ([k.id, k.tenant, k.name, format_time(k.created_at), "revoked" if k.revoked_at else "active"] for k in found)
    say_table(["ID", "TENANT", "NAME", "MADE", "STATE"], rows)


@serve_key_group.command("revoke")
@click.argument("key_id")
@with_whole_store
@yes_option
@json_option
def serve_key_revoke(context: ProjectContext, key_id: str, yes: bool, as_json: bool) -> None:
    """Revoke a key by its id, at once and for good."""
    found = key_by_id(context.store, key_id)
    confirm(f"Revoke {found.name!r}, of the tenant {found.tenant}?", yes=yes)
    revoked = keys.revoke(context.store, found)
    say_result(revoked, f"Revoked {revoked.id} ({escape_line(revoked.name)}).", as_json=as_json)


@serve_group.command("secret")
@click.option("--rotate", is_flag=True, help="Make a new one. The old one signs beside it for a day.")
@with_store
@json_option
def serve_secret(context: ProjectContext, rotate: bool, as_json: bool) -> None:
    """Print the secret that signs a tenant's webhooks."""
    current = webhooks.current_secret(context.store, rotate=rotate)
    say_result({"webhookSecret": current}, current, as_json=as_json)


serve_group.add_command(usage_command)
serve_group.add_command(limit_group)


@click.command("watch")
@click.option("--port", type=click.IntRange(0, 65535), default=4600, show_default=True, help="0 picks a free one.")
@click.option("--json", "as_json", is_flag=True, help='Print {"url": ..., "password": ...} once it is listening.')
@with_store
def watch_command(context: ProjectContext, port: int, as_json: bool) -> None:
    """Show evaluations, leaderboards, comparisons, calibration and the inbox in a browser, live.

    It also builds the project's rubrics in forms, and runs them over uploaded tables. It listens only on 127.0.0.1.
    Where the system cannot tell who connected, those pages ask for the password that it prints.

    \b
    Example:
      verdict watch --store reviews
    """
    require_extra("web", "`verdict watch`", "jinja2", "litestar", "rapidfuzz", "uvicorn")
    from verdict_client.gateway.hosting import Listener
    from verdict_client.watch.app import create_app

    context.store.ticks()  # so that a store which cannot be used is an error here, and not on every page
    if not (as_json or context.store.exists()):
        warn([f"{context.store} does not exist yet, so the pages are empty until something is judged there."])
    password = secrets.token_urlsafe(16)
    app, listener = create_app(context, password), Listener("127.0.0.1", port)
    with suppress(KeyboardInterrupt):
        if as_json:
            say(json.dumps({"url": listener.url, "password": password}))
        else:
            note(escape_line(f"Watching {context.store} on {listener.url}. Ctrl-C stops it."))
            note(f"If a page asks you to sign in, give any user name and the password {password}")
        listener.serve(app)


@click.command("mcp")
@click.option("--env", "environment", metavar="E", help="Follow E live: a name means the version that it runs.")
@click.option(
    "--allow-files",
    "folder",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    metavar="DIR",
    help="Let the agent read the files in DIR, instead of the project's.",
)
@click.option("--allow-private-addresses", "private", is_flag=True, help="Let URL inputs reach them.")
@with_context_options("store", "tenant", "server", "project")
def mcp_command(context: ProjectContext, environment: str | None, folder: Path | None, private: bool) -> None:
    """Serve an agent over the Model Context Protocol, on standard input and output.

    The agent can find, validate, run, check and compare rubrics, and read environments and history. It cannot
    promote, roll back or publish. Hidden files, and those named like secrets, are never read.

    \b
    Example, as the command that an MCP client starts in the project's folder:
      verdict mcp --env prod
    """
    require_extra("mcp", "`verdict mcp`", "mcp")
    from verdict_client.engine.permissions import InputAccess
    from verdict_client.gateway.context import TenantContext
    from verdict_client.gateway.rubrics import RubricCatalog, follow_environment
    from verdict_client.judging.evaluate import permissions_for
    from verdict_client.mcp.files import default_readable_folder
    from verdict_client.mcp.server import serve_stdio

    permissions_for(None)  # report an invalid VERDICT_ALLOW at start-up, and not to the agent
    followed = None if environment is None else follow_environment(context, environment, is_service=False)
    rubrics = RubricCatalog(context, followed)
    if not (folder := folder or default_readable_folder(context.workspace)):
        warn(["this folder holds all of your files, so none will be read. Start in a project, or pass --allow-files."])
    serve_stdio(TenantContext(context, rubrics, context.store, InputAccess(folder, private, confined=True)))
