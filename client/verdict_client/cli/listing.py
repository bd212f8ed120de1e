"""Options that take several values: `-i a b`, and the columns of a table of cases."""

from collections.abc import Sequence

import click

from verdict_client.cli.common import Callback
from verdict_client.workspace.cases.table_cases import Columns
from verdict_shared.errors import InvalidInput


def taking_lists(*flags: str) -> type[click.Command]:
    """A command on which each of these flags takes all the words up to the next flag. click's take a fixed number."""

    class Command(click.Command):
        def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
            words: list[str] = []
            listing = None
            for word in args:
                if word.startswith("-") and word != "-":
                    flag = word.partition("=")[0] if word.startswith("--") else word[:2]
                    listing = flag if flag in flags else None
                elif listing and words[-1] != listing:
                    words.append(listing)
                words.append(word)
            return super().parse_args(ctx, words)

    return Command


def columns_options(command: Callback) -> Callback:
    text = click.option("--input-column", metavar="C", help="In a table, the column to judge (else text or input).")
    labels = click.option("--expect", multiple=True, metavar="CRITERION=COLUMN", help="In a table, a column of labels.")
    return text(labels(command))


def columns_of(input_column: str | None, expect: Sequence[str]) -> Columns:
    labels: dict[str, str] = {}
    for pair in expect:
        criterion, _, column = map(str.strip, pair.partition("="))
        if not (criterion and column) or labels.setdefault(criterion, column) != column:
            raise InvalidInput(f"--expect takes CRITERION=COLUMN, once for each criterion, and not {pair!r}.")
    return Columns(input_column, labels)
