"""Options that take several values, as in `-i a b`."""

import click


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
