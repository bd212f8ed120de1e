"""`verdict rubric examples`."""

from pathlib import Path

import click

from verdict_client.authoring.examples.adding import add_examples
from verdict_client.authoring.examples.summary import WHO_HOLDS_THEM, summary_lines
from verdict_client.cli.cases import cases_options
from verdict_client.cli.options import FILE, json_option
from verdict_client.cli.output import note, say_result, warn
from verdict_client.runs.cases import CaseSource


@click.command("examples")
@click.argument("file", type=FILE)
@cases_options()
@click.option("--per-answer", type=click.IntRange(1), metavar="N", help="Top each answer up to N, chosen at random.")
@click.option("--all", "everything", is_flag=True, help="Add every case, however many its answer has.")
@click.option("--criterion", "only", multiple=True, metavar="ID", help="Only this criterion or check. Repeatable.")
@click.option("--seed", type=int, default=0, show_default=True, metavar="N", help="Another seed makes another choice.")
@click.option("--dry-run", is_flag=True, help="Say what would be added, and write nothing.")
@json_option
def examples_command(
    file: Path,
    source: CaseSource,
    per_answer: int | None,
    everything: bool,
    only: tuple[str, ...],
    seed: int,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Copy labelled cases into FILE, as examples of their answers.

    The file keeps its comments and the examples that it has, and repeating the command changes nothing.
    Examples are part of the rubric, so the server holds their text once you push it, and the hub once you publish it.

    \b
    Example:
      verdict rubric examples rubrics/router.yaml -d train.csv --expect intent=category --per-answer 10
      verdict rubric examples rubrics/router.yaml -d mistakes.jsonl --all
    """
    if everything == (per_answer is not None):
        raise click.UsageError("Give either --per-answer N, or --all to add every case.")
    result = add_examples(file, source, per_answer=per_answer, only=only, seed=seed, dry_run=dry_run)
    warn(result.warnings)
    say_result(result, summary_lines(result), as_json=as_json)
    if result.added:
        note(WHO_HOLDS_THEM)
