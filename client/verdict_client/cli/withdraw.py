"""`verdict withdraw`."""

import click

from verdict_client.cli.common import confirm, json_option, with_hub, yes_option
from verdict_client.cli.output import say, say_json
from verdict_client.operations.context import Context
from verdict_shared.hub.reference import CardReference
from verdict_shared.names import short_id


@click.command()
@click.argument("publication_id", metavar="pub_...")
@with_hub
@yes_option
@json_option
def withdraw(context: Context, publication_id: str, yes: bool, as_json: bool) -> None:
    """Take your publication off the hub, for good. Copies that others already took stay theirs."""
    hub = context.signed_in_hub
    if not yes:
        live = hub.publication(publication_id)
        confirm(f"Withdraw {CardReference(live.owner, live.slug, short_id(live.version_id))} for good?", yes=False)
    gone = hub.withdraw(publication_id)
    if as_json:
        say_json(gone)
    else:
        say(f"Withdrew {gone.id}, which was {CardReference(gone.owner, gone.slug, short_id(gone.version_id))}.")
