"""What a command prints, and the code that it exits with.

Everything is printed through these functions, which escape control characters in users' text.
"""

import errno
import io
import itertools
import json
import logging
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout

import click
import msgspec

from verdict_shared.errors import InvalidInput, VerdictError
from verdict_shared.formatting import Table, group_errors
from verdict_shared.terminal import escape_line, escape_lines, exit_code_for

# The other exit codes come from the kind of error: see `exit_code_for`.
FAILED = 1
BAD_INPUT = 2
WAITS_FOR_APPROVAL = 6
INTERRUPTED = 130

# These have a problem for each name of a promotion, and thousands would push the error itself off the screen.
_REFUSALS_BY_NAME = ("policy_unmet", "pointer_conflict", "rolled_back")
_MAX_NAMES_REFUSED = 50


def say(text: str = "") -> None:
    """Print a result on stdout. Wrap what a user or server wrote in `escape_line`, so that it cannot forge a line."""
    click.echo(escape_lines(text))


def note(text: str = "") -> None:
    """Print progress or context on stderr."""
    click.echo(escape_lines(text), err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"warning: {escape_line(warning)}")


def say_json(record: object) -> None:
    # Through `json`, which unlike msgspec escapes everything beyond ASCII, control characters included.
    # msgspec indents it, since `json` takes several times as long when it does.
    click.echo(msgspec.json.format(json.dumps(json.loads(msgspec.json.encode(record))), indent=2))


def say_result(record: object, text: str | Iterable[str | Table], *, as_json: bool) -> None:
    """Print `record` with --json, and otherwise `text`."""
    say_json(record) if as_json else say_output(text)


def note_output(text: Iterable[str | Table]) -> None:
    """Print a plan's lines and tables on stderr."""
    with redirect_stdout(sys.stderr):
        say_output(text)


def say_output(text: str | Iterable[str | Table]) -> None:
    for part in [text] if isinstance(text, str) else text:
        say(part) if isinstance(part, str) else say_table(*part)


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In a pipe each row stays on one line, for grep. A terminal that is too narrow gets folded cells."""
    from rich.cells import cell_len

    table = [["-" if cell is None else escape_line(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in itertools.zip_longest(*table, fillvalue="")]
    if sys.stdout and sys.stdout.isatty() and sum(widths) + 2 * (len(widths) - 1) > shutil.get_terminal_size().columns:
        _say_folded_table(table[0], table[1:])
        return
    # Padded here, since rich would take most of the time of a command that lists a large project.
    heading, *lines = (
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=False)).rstrip()
        for row in table
    )
    click.echo("\n".join([click.style(heading, bold=True), *lines]))


def _say_folded_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    import rich.table
    from rich.console import Console
    from rich.text import Text

    table = rich.table.Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(Text(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console()
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Turn an error into a message and an exit code."""
    # Retries are not logged. The last failure is reported below.
    logging.getLogger("stamina").disabled = True
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # for a terminal whose encoding lacks a character
    try:
        yield
    except VerdictError as error:
        note(f"error: {escape_line(error.message)}")
        shown = error.problems[:_MAX_NAMES_REFUSED] if error.code in _REFUSALS_BY_NAME else error.problems
        for problem in shown:
            note(f"  {escape_line(str(problem))}")
        if hidden := len(error.problems) - len(shown):
            note(f"  and {hidden:,} more")
        sys.exit(exit_code_for(error))
    except KeyboardInterrupt:
        note("Interrupted.")
        sys.exit(INTERRUPTED)
    except OSError as error:
        if error.errno == errno.EPIPE:
            raise  # click ends quietly when the reader of stdout has gone
        note(f"error: {escape_line(str(error))}")
        sys.exit(BAD_INPUT)


@contextmanager
def warn_if_not_saved(warning: str) -> Iterator[None]:
    """Turn a failure to write the store into a warning, so that the user still gets the answer that they paid for."""
    try:
        yield
    except InvalidInput as error:
        warn([f"{warning} {error.message}"])


def note_errors(errors: Iterable[tuple[str, str]]) -> None:
    """Print (place, message) pairs on stderr."""
    for line in group_errors(errors):
        note(f"error: {escape_line(line)}")


def say_file(lines: Iterable[str]) -> None:
    """Print the lines of a CSV or JSON Lines file, which have their own endings."""
    if sys.stdout.isatty():
        for line in lines:
            say(line.rstrip("\r\n"))
    else:
        # As bytes, so that the file is UTF-8 and whole whatever the locale.
        sys.stdout.buffer.writelines(line.encode() for line in lines)
        sys.stdout.buffer.flush()
