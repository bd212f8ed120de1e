"""`verdict hub`."""

import click

from verdict_client.cli.hub_search import search


@click.group("hub")
def group() -> None:
    """Search a hub, and sign in to publish there."""


group.add_command(search)
