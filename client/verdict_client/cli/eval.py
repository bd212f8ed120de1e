"""`verdict eval`."""

import sys
from collections.abc import Iterator

import click

from verdict_client.cli.common import json_option, reference_env_option, with_references
from verdict_client.cli.exits import FAILED
from verdict_client.cli.listing import taking_lists
from verdict_client.cli.output import note, one_line, say, say_json, say_table, warn
from verdict_client.operations.context import Context
from verdict_client.operations.evaluate import evaluate_version, keep_evaluation
from verdict_client.operations.references import resolve
from verdict_client.operations.typed_inputs import inputs_from
from verdict_client.records import (
    CriterionResult,
    Evaluation,
    GateResult,
)
from verdict_shared.documents.sections import show_number
from verdict_shared.errors import InvalidInput
from verdict_shared.names import short_id


@click.command("eval", cls=taking_lists("-i", "--input"))
@click.option("--rubric", "-r", "reference", required=True, metavar="REF", help="A file, a name or a version.")
@reference_env_option
@click.option("--input", "-i", "words", required=True, multiple=True, metavar="INPUT...", help="What to judge.")
@click.option("--fail", is_flag=True, help="Exit 1 unless it passed.")
@json_option
@with_references
def command(
    context: Context, reference: str, environment: str | None, words: tuple[str, ...], fail: bool, as_json: bool
) -> None:
    """Judge one subject, and keep the evaluation on this machine.

    An input is a path, text:..., json:... or - for standard input, optionally after TAG=.
    Exits 1 when a judge's error left the result incomplete.

    \b
    Example:
      verdict eval -r rubrics/reply.yaml -i reply=reply.md 'order=json:{"refunded": true}'
    """
    resolved = resolve(context, reference, environment)
    warn(resolved.warnings)
    inputs = inputs_from(words, sys.stdin.buffer if sys.stdin else None)
    evaluation = evaluate_version(resolved.version, inputs, origin=resolved.origin)
    try:
        keep_evaluation(context, resolved, evaluation)
    except InvalidInput as error:
        warn([f"this evaluation was not kept. {error.message}"])
    if as_json:
        say_json(evaluation)
    else:
        _show(resolved.version.rubric.name, evaluation)
    if evaluation.error:
        note(f"error: {one_line(evaluation.error)}")
    if evaluation.error or (fail and not evaluation.aggregate.passed):
        sys.exit(FAILED)


def _show(name: str, evaluation: Evaluation) -> None:
    say(f"{one_line(name)} ({short_id(evaluation.version_id)})\n")
    say_table(["Criterion", "Score", "Answer", "Why"], map(_row, evaluation.criteria))
    say()
    for line in _conclusions(evaluation):
        say(one_line(line))


def _row(result: CriterionResult) -> list[str | None]:
    score = None if result.score is None else show_number(result.score)
    voices = [voice for rating in result.ratings for voice in rating.members or [rating]]
    details = [voice.detail or f"{voice.judge} gives {voice.score:g}" for voice in voices if voice.score is not None]
    why = f"error: {result.error}" if result.error else "; ".join(details)
    return [result.id, score, result.choice or result.label, why or "not judged"]


def _conclusions(evaluation: Evaluation) -> Iterator[str]:
    aggregate = evaluation.aggregate
    yield from (f"Check {check.id}: error: {check.error}" for check in evaluation.checks if check.error)
    yield from (_unmet(gate) for gate in aggregate.gates if not gate.passed)
    parts = ["No score" if aggregate.score is None else f"Score {show_number(aggregate.score)}"]
    parts += [f"grade {aggregate.grade}"] if aggregate.grade else []
    parts += ["incomplete"] if evaluation.error else []
    parts += [] if aggregate.passed is None else ["passed" if aggregate.passed else "not passed"]
    yield f"{', '.join(parts)} ({evaluation.id})"


def _unmet(gate: GateResult) -> str:
    bounds = [("at least", gate.min), ("at most", gate.max)]
    needs = " and ".join(f"{words} {show_number(bound)}" for words, bound in bounds if bound is not None)
    has = "no score" if gate.score is None else show_number(gate.score)
    return f"Gate not met: {gate.criterion} needs {needs or 'a score'}, and has {has}. {gate.message or ''}".rstrip()
