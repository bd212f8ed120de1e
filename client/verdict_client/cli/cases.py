"""The options, progress display and closing notes of the commands that judge a file of cases."""

import functools
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from verdict_client.cli.options import FILE, Callback, columns_options, split_option
from verdict_client.cli.output import note, warn
from verdict_client.engine.cost.budget import Budget
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Run, Split
from verdict_client.runs.cases import CaseSource, CheckedCases, check_cases
from verdict_client.runs.failures import optional_failures, other_blockers, repeat_failures
from verdict_client.runs.repeats import MAX_REPEATS
from verdict_client.runs.run_text import failure_lines
from verdict_client.runs.runner import DEFAULT_CONCURRENCY, MAX_CONCURRENCY, OnProgress, Runner
from verdict_client.workspace.cases.table_cases import Columns
from verdict_shared.formatting import counted
from verdict_shared.rubric.schema import Rubric
from verdict_shared.terminal import escape_line

LOG_EVERY_SECONDS = 5

concurrency_option = click.option(
    "--concurrency",
    type=click.IntRange(1, MAX_CONCURRENCY),
    default=DEFAULT_CONCURRENCY,
    show_default=True,
    metavar="N",
    help="Calls in flight at once.",
)
rerun_option = click.option("--rerun", is_flag=True, help="Ask afresh, even where a stored answer would do.")
repeat_option = click.option(
    "--repeat", type=click.IntRange(1, MAX_REPEATS), metavar="N", help="Judge afresh N times, and show what flips."
)
by_option = click.option("--by", multiple=True, metavar="COLUMN", help="Also give the figures for each value of it.")


def cases_options(*flags: str, required: bool = True) -> Callable[[Callback], Callback]:
    """Adds the options that name a cases file and say how to read it, and passes them as one `source`."""
    options = (
        click.option(
            "--cases",
            "-d",
            *flags,
            "path",
            required=required,
            type=FILE,
            help="JSON Lines, JSON, CSV, TSV, .xlsx or Parquet.",
        ),
        split_option,
    )

    def decorate(command: Callback) -> Callback:
        @functools.wraps(command)
        def wrapper(*, path: Path | None, split: Split | None, columns: Columns, **others: Any) -> None:
            if split and not path:
                raise click.UsageError("--split chooses among the cases given with -d, and there are none.")
            command(source=CaseSource(path, columns, split) if path else None, **others)

        return functools.reduce(lambda inner, option: option(inner), reversed(options), columns_options(wrapper))

    return decorate


@contextmanager
def open_cases(rubric: Rubric, source: CaseSource) -> Iterator[CheckedCases]:
    with check_cases(rubric, source) as cases:
        warn(cases.warnings)
        yield cases


@contextmanager
def open_runner(
    context: ProjectContext, concurrency: int, *, rerun: bool, budget: Budget | None, for_evidence: bool = False
) -> Iterator[Runner]:
    """A runner that shows its progress."""
    previous_handler = signal.getsignal(signal.SIGINT)
    if previous_handler is signal.default_int_handler:  # a background job keeps ignoring SIGINT
        signal.signal(signal.SIGINT, _interrupt)
    try:
        with _progress_bar() if sys.stderr.isatty() else _progress_lines() as on_progress:
            yield Runner(context.store, concurrency, rerun, on_progress, for_evidence=for_evidence, budget=budget)
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _interrupt(*_: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C may kill: answers are already stored
    # Not through sys.stderr, which the interrupted code may be writing to.
    os.write(
        2,
        b"\nThe answers so far are kept, and the same command finishes the run.\n"
        b"Waiting for the calls in flight. Ctrl-C again gives those up.\n",
    )
    raise KeyboardInterrupt


@contextmanager
def _progress_bar() -> Iterator[OnProgress]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Judging", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)


@contextmanager
def _progress_lines() -> Iterator[OnProgress]:
    """Progress for a log file: a line when judging starts, and then one every few seconds."""
    due = time.monotonic() + LOG_EVERY_SECONDS

    def report(stage: str, done: int, total: int) -> None:
        nonlocal due
        if not done:
            note(f"Judging {counted(total, 'case')}")
        elif time.monotonic() >= due:
            note(f"{stage}: {done:,} of {total:,} cases")
            due = time.monotonic() + LOG_EVERY_SECONDS

    yield report


def note_failures(resolved: ResolvedRubric, run: Run, retry: str) -> None:
    """`retry` is the command that asks only for what is missing."""
    note("\n".join(failure_lines(run, retry)))
    warn(other_blockers(resolved, run))


def note_failed_repeats(run: Run) -> bool:
    """Whether a case failed in any run of a `--repeat`. `note_failures` tells of the last."""
    for failure in repeat_failures(run):
        note(f"error: {escape_line(failure)}")
    return bool(run.flips and run.flips.errors)


def warn_of_optional_errors(run: Run) -> None:
    warn(optional_failures(run))
