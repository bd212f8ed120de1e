"""`verdict audit`."""

import click

from verdict_client.cli.options import json_option, with_server
from verdict_client.cli.output import note, say, say_file, say_json
from verdict_client.project.context import ProjectContext
from verdict_client.remote.audit import read_audit_log
from verdict_shared import audit_csv
from verdict_shared.terminal import escape_line
from verdict_shared.times import format_time, parse_past_time
from verdict_shared.wire.audit import AuditEvent


@click.command("audit")
@click.option("--since", metavar="TIME", help="How long ago (2h, 7d), or an ISO date or time. In UTC by default.")
@click.option("--until", metavar="TIME", help="The same. A date includes that whole day.")
@click.option("--actor", metavar="WHO", help="A handle, or a key's name or id. Also finds a person's keys and runs.")
@click.option("--kind", "kinds", multiple=True, metavar="KINDS", help="Only these kinds, such as promote,override.")
@click.option(
    "--limit", default=50, show_default=True, type=click.IntRange(min=1), metavar="N", help="How many events."
)
@click.option("--cursor", metavar="NEXT", help="Go on from the `next` that --json gave.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, with the columns of the console's export.")
@with_server
@json_option
def audit_command(
    context: ProjectContext,
    since: str | None,
    until: str | None,
    actor: str | None,
    kinds: tuple[str, ...],
    limit: int,
    cursor: str | None,
    as_csv: bool,
    as_json: bool,
) -> None:
    """Show every change in the org, newest first. This is for its admins.

    \b
    Example:
      verdict audit --since 7d --actor carol --kind create_key,override
    """
    if as_csv and as_json:
        raise click.UsageError("Give --csv or --json, and not both.")
    log = read_audit_log(
        context.connection,
        limit,
        since=None if since is None else parse_past_time(since),
        until=None if until is None else parse_past_time(until, end=True),
        actor=actor,
        kinds=kinds,
        cursor=cursor,
    )
    if as_json:
        say_json(log)
        return
    if as_csv:
        say_file([audit_csv.HEADER, *map(audit_csv.event_line, log.events)])
    else:
        kind_width = max((len(event.kind) for event in log.events), default=0)
        for event in log.events:
            say(_describe(event, kind_width))
    if log.next:
        note("There are older events. Raise --limit to see them.")
    if not log.events:
        note("No event matches.")


def _describe(event: AuditEvent, kind_width: int) -> str:
    """One line, so that grep keeps an event whole."""
    place = f"{event.project}: " if event.project else ""
    why = f", saying {event.reason!r}" if event.reason else ""
    return escape_line(
        f"{format_time(event.at)}  {event.kind:<{kind_width}}  {place}{event.identity.describe()} {event.summary}{why}"
    )
