"""`verdict mcp`."""

from pathlib import Path

import click

from verdict_client.cli.common import _with
from verdict_client.cli.output import warn
from verdict_client.extras import require_extra
from verdict_client.operations.context import Context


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
@_with("store", "tenant", "server", "project")
def command(context: Context, environment: str | None, folder: Path | None, private: bool) -> None:
    """Serve an agent over the Model Context Protocol, on standard input and output.

    The agent can find, validate, run, check and compare rubrics, and read environments and history. It cannot
    promote, roll back or publish. Hidden files, and those named like secrets, are never read.

    \b
    Example, as the command that an MCP client starts in the project's folder:
      verdict mcp --env prod
    """
    require_extra("mcp", "`verdict mcp`", "mcp")
    from verdict_client.desk.desk import Desk
    from verdict_client.desk.files import folder_for_owner
    from verdict_client.desk.rubrics import Rubrics, following
    from verdict_client.engine.permissions import Reach
    from verdict_client.mcp.stdio import serve_stdio
    from verdict_client.operations.evaluate import permissions_for

    permissions_for(None)  # a faulty VERDICT_ALLOW is for the user to hear of, and not the agent
    rubrics = Rubrics(context, None if environment is None else following(context, environment))
    if not (folder := folder or folder_for_owner(context.workspace)):
        warn(["this folder holds all of your files, so none will be read. Start in a project, or pass --allow-files."])
    serve_stdio(Desk(context, rubrics, context.store, Reach(folder, private, confined=True)))
