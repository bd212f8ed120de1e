"""What `lines`, `rank` and `decide` share."""

from collections import defaultdict
from collections.abc import Iterable

import click

from verdict_client.cli.output import note, one_line

model_option = click.option("--model", metavar="M", help="jev, clef or PROVIDER:MODEL (else TypeSafe's default).")


def note_errors(errors: Iterable[tuple[str, str]]) -> None:
    """From pairs of a place and a message. A line for each message, since a missing key fails every place alike."""
    places: defaultdict[str, list[str]] = defaultdict(list)
    for place, message in errors:
        places[message].append(place)
    for message, (first, *others) in places.items():
        note(one_line(f"error: {first}{f' and {len(others):,} more' if others else ''}: {message}"))
