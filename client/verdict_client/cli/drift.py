"""Warns of drift from the lock, or with `--strict` stops for it."""

import sys
from collections.abc import Sequence

import click

from verdict_client.cli.exits import FAILED
from verdict_client.cli.output import note, warn

strict_option = click.option(
    "--strict", is_flag=True, help="Exit 1 if the file, its questions or its model differ from the lock."
)


def heed(warnings: Sequence[str], *, strict: bool) -> None:
    warn(warnings)
    if warnings and strict:
        note("error: this rubric has drifted from verdict.lock, and --strict does not allow that.")
        sys.exit(FAILED)
