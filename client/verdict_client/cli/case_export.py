"""`verdict cases export`, which turns stored evaluations and their ratings into a cases file."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from verdict_client.cli.options import FILE, json_option, with_references_and_store
from verdict_client.cli.output import FAILED, note, say_file, say_result, warn
from verdict_client.files import display_path
from verdict_client.gold_sets.export import NOTHING_EXPORTED, check_destination, gather_cases, write_cases
from verdict_client.gold_sets.export_text import summary_lines
from verdict_client.gold_sets.selection import select_rubric
from verdict_client.project.context import ProjectContext


@click.group("cases")
def cases_group() -> None:
    """Turn stored evaluations and their ratings into cases."""


@cases_group.command("export")
@click.option("--rated", is_flag=True, help="Only the cases that have a label from a rating.")
@click.option("--disagreed", is_flag=True, help="Only those with a label that differs from the judges' answer.")
@click.option("--rubric", "-r", "reference", metavar="REF", help="The rubric, if the store has several.")
@click.option("--output", "-o", "path", type=FILE, help="Write this file, and not standard output.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@json_option
@with_references_and_store
def export_cases_command(
    context: ProjectContext,
    rated: bool,
    disagreed: bool,
    reference: str | None,
    path: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Write stored evaluations as cases that `verdict check` reads, in JSON Lines.

    A label is always a rater's answer, never a judge's, and each case says where it came from.
    --json prints the cases as one array or, with -o, the counts.

    \b
    Example:
      verdict cases export --rated --store reviews -o gold.jsonl
    """
    if path:
        check_destination(path, force=force)
    if not context.store.exists():
        warn([f"there is no store at {context.store}."])
    summary = NOTHING_EXPORTED
    if selection := select_rubric(context, reference, rated_only=rated or disagreed):
        with gather_cases(context.store, selection, disagreed=disagreed) as export:
            write_cases(export, path, force=force) if path else _say_cases(export.lines(), as_json=as_json)
            summary = export.summary
    elif not path:
        _say_cases([], as_json=as_json)
    if not path:
        note("\n".join(summary_lines(summary, None)))
        return
    say_result(summary, summary_lines(summary, display_path(path)), as_json=as_json)
    if not summary.cases:
        sys.exit(FAILED)


def _say_cases(lines: Iterable[bytes], *, as_json: bool) -> None:
    texts = (line.decode() for line in lines)
    say_file(_as_array(texts) if as_json else texts)


def _as_array(lines: Iterable[str]) -> Iterator[str]:
    yield "[\n"
    yield from (f"{',' if number else ' '}{line}" for number, line in enumerate(lines))
    yield "]\n"
