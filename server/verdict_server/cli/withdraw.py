"""`verdict-server withdraw`: the operator's take-down."""

import click

from verdict_server.cli.common import echo_json, json_option, with_database, yes_option
from verdict_server.hub.service import publishing
from verdict_shared.hub.reference import CardReference
from verdict_shared.names import check_publication_id


@click.command("withdraw")
@click.argument("publication_id", metavar="pub_...")
@yes_option
@json_option
def command(publication_id: str, as_json: bool) -> None:
    """Take any publication off the hub, for good.

    Its content is erased, readers get 410, and its owner cannot publish that version again.
    """
    check_publication_id(publication_id)
    gone = with_database(lambda database: publishing.withdraw(database, None, publication_id))
    if as_json:
        echo_json(gone)
    else:
        click.echo(f"Took down {gone.id}, which was {CardReference(gone.owner, gone.slug, gone.version_id)}.")
