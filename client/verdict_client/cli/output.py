"""Everything that the CLI prints goes through here, so that users' text stays text in a terminal."""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import click
import msgspec

from verdict_shared.terminal import many_lines, one_line

__all__ = ["note", "one_line", "say", "say_json", "say_table", "shown_time", "warn"]


def say(text: str = "") -> None:
    """A result, on stdout. Wrap what a user or server wrote in `one_line`, so that it cannot forge a line."""
    click.echo(many_lines(text))


def note(text: str = "") -> None:
    """Progress or context, on stderr."""
    click.echo(many_lines(text), err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"warning: {one_line(warning)}")


def say_json(record: object) -> None:
    # Through `json`, which unlike msgspec escapes everything beyond ASCII, control characters included.
    click.echo(json.dumps(json.loads(msgspec.json.encode(record)), indent=2))


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(Text(one_line(heading)), overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("-" if cell is None else one_line(str(cell))) for cell in row))
    # In a pipe each row stays on one line, for grep.
    console = Console(width=None if sys.stdout and sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


def shown_time(moment: datetime | None) -> str | None:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S}Z" if moment else None
