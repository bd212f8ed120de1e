"""`verdict run`."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

import click

from verdict_client.cli.common import FILE, json_option, reference_env_option, with_references
from verdict_client.cli.exits import FAILED
from verdict_client.cli.listing import columns_of, columns_options
from verdict_client.cli.output import note, one_line, say, say_json, say_table, warn
from verdict_client.operations.context import Context
from verdict_client.operations.references import resolve
from verdict_client.operations.run import DEFAULT_CONCURRENCY, OnProgress, check_cases, run_cases
from verdict_client.records import Agreement, CaseNote, Run, Split
from verdict_shared.documents.sections import show_number
from verdict_shared.names import short_id

LOG_EVERY_SECONDS = 5


@click.command("run")
@click.option("--rubric", "-r", "reference", required=True, metavar="REF", help="A file, a name or a version.")
@reference_env_option
@click.option("--cases", "-d", "path", required=True, type=FILE, help="JSON Lines, a JSON array, CSV or TSV.")
@click.option(
    "--concurrency",
    type=click.IntRange(1, 256),
    default=DEFAULT_CONCURRENCY,
    show_default=True,
    metavar="N",
    help="Calls in flight at once.",
)
@click.option("--split", type=click.Choice(get_args(Split), case_sensitive=False), help="Only the cases of this split.")
@click.option("--rerun", is_flag=True, help="Judge again, even if a stored run would do.")
@columns_options
@json_option
@with_references
def command(
    context: Context,
    reference: str,
    environment: str | None,
    path: Path,
    concurrency: int,
    split: Split | None,
    rerun: bool,
    input_column: str | None,
    expect: tuple[str, ...],
    as_json: bool,
) -> None:
    """Judge every case in a file, and compare the answers with its labels.

    The same command finishes an interrupted run, retries a run's errors, and reuses a complete run.
    Exits 1 when an error left any case incomplete.

    \b
    Example:
      verdict run -r rubrics/intent.yaml -d messages.csv --expect intent=category
    """
    columns = columns_of(input_column, expect)
    resolved = resolve(context, reference, environment)
    warn(resolved.warnings)
    with check_cases(resolved, path, columns, split) as cases:
        warn(cases.warnings)
        try:
            with _progress_bar() if sys.stderr.isatty() else _progress_lines() as on_progress:
                run = run_cases(context, cases, concurrency=concurrency, rerun=rerun, on_progress=on_progress)
        except KeyboardInterrupt:
            note("The answers so far are kept, and the same command finishes the run.")
            raise
    if run.reused:
        note("This version has already judged these cases, so the stored run is shown. --rerun judges them again.")
    if as_json:
        say_json(run)
    else:
        _show(resolved.version.rubric.name, run)
    if run.failed:
        note(f"error: {run.failed:,} of {run.cases:,} cases failed, and the same command retries them:")
        for line in _listed(run.first_failures, run.failed):
            note(line)
        sys.exit(FAILED)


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
    """For a log: a line as judging starts, and one every few seconds."""
    due = time.monotonic() + LOG_EVERY_SECONDS

    def report(stage: str, done: int, total: int) -> None:
        nonlocal due
        if (stage, done) == ("Judging", 1):
            note(f"Judging {total:,} case{'s' * (total != 1)}")
        elif time.monotonic() >= due:
            note(f"{stage}: {done:,} of {total:,} cases")
            due = time.monotonic() + LOG_EVERY_SECONDS

    yield report


def _show(name: str, run: Run) -> None:
    say(f"{one_line(name)} ({short_id(run.version_id)}), {run.run_id}")
    mean = "" if run.mean_score is None else f", mean score {show_number(run.mean_score)}"
    say(f"Cases {run.cases:,}, passed {run.passed:,}, errors {run.failed:,}, calls {run.calls:,}{mean}")
    agreements = {**run.criteria, "(all criteria)": Agreement(labelled=run.labelled, agreed=run.agreed)}
    rows = [
        [name, f"{each.agreed:,} of {each.labelled:,}", f"{each.agreed / each.labelled:.1%}"]
        for name, each in (agreements | {"(verdict)": run.verdicts}).items()
        if each.labelled
    ]
    if not rows:
        return
    say()
    say_table(["Criterion", "Agreed", "Share"], rows)
    say(
        f"\nLabelled cases by source: {', '.join(f'{source} {count:,}' for source, count in run.label_sources.items())}"
    )
    if disagreed := run.labelled - run.agreed + run.verdicts.labelled - run.verdicts.agreed:
        say("\nDisagreements:")
        for line in _listed(run.first_disagreements, disagreed):
            say(line)


def _listed(notes: Sequence[CaseNote], count: int) -> Iterator[str]:
    yield from (f"  {one_line(each.case[:100])}: {one_line(each.message)}" for each in notes)
    if count > len(notes):
        yield f"  and {count - len(notes):,} more"
