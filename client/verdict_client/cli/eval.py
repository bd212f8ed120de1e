"""`verdict eval`, `reaggregate`, `compare` and `lines`, which judge inputs given on the command line."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from verdict_client.cli.evaluation_output import exit_if_failed, show_evaluation, show_lines, show_ranking
from verdict_client.cli.inputs import inputs_encoding_option, parse_inputs, read_single_input
from verdict_client.cli.options import (
    check_drift,
    command_with_list_options,
    json_option,
    model_option,
    reference_env_option,
    rubric_option,
    strict_option,
    with_references,
    with_references_and_store,
)
from verdict_client.cli.output import FAILED, note, note_errors, say_json, warn_if_not_saved
from verdict_client.judging.batches import judge_subjects, rank, save_batch
from verdict_client.judging.evaluate import judge, reaggregate, save_draft
from verdict_client.judging.line_fields import LineFieldMapping
from verdict_client.judging.lines import judge_lines, save_lines
from verdict_client.judging.model_choice import choose_model
from verdict_client.judging.records import Unit
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import is_file, resolve
from verdict_client.records import outstanding_waits
from verdict_client.versions.drift import DriftCheck
from verdict_shared.errors import InvalidInput
from verdict_shared.formatting import counted
from verdict_shared.terminal import escape_line

_fail_option = click.option("--fail", is_flag=True, help="Exit 1 unless it passed.")


@click.command("eval", cls=command_with_list_options("-i", "--input"))
@rubric_option
@reference_env_option
@click.option("--input", "-i", "words", required=True, multiple=True, metavar="INPUT...", help="What to judge.")
@inputs_encoding_option
@model_option
@_fail_option
@strict_option
@json_option
@with_references
def eval_command(
    context: ProjectContext,
    reference: str,
    environment: str | None,
    words: tuple[str, ...],
    encoding: str | None,
    model: str | None,
    fail: bool,
    strict: bool,
    as_json: bool,
) -> None:
    """Judge one subject, and keep the evaluation on this machine.

    An input is a path, a URL, text:..., json:... or - for standard input, optionally after TAG=.
    For a rubric with fields, the tag is the field, or one JSON object holds them all.
    Exits 1 when a judge's error left the result incomplete.

    \b
    Example:
      verdict eval -r rubrics/reply.yaml -i reply=reply.md 'order=json:{"refunded": true}'
    """
    resolved = resolve(context, reference, environment)
    choice = None if model is None else choose_model(resolved, model)
    drift = DriftCheck(context, resolved, choice)
    check_drift(drift.before_judging(), strict=strict)
    judged = judge(resolved, parse_inputs(words, encoding), choice=choice)
    evaluation, is_saved = judged.evaluation, False
    with warn_if_not_saved("this evaluation was not kept."):
        save_draft(context.store, judged)
        is_saved = True
    show_evaluation(resolved.version.rubric, evaluation, as_json=as_json)
    if is_saved and outstanding_waits(evaluation):
        note(f"To rate it, start with `verdict inbox {evaluation.id}`.")
    check_drift(drift.after_judging(evaluation.models), strict=strict)
    exit_if_failed(evaluation, must_pass=fail)


@click.command("reaggregate")
@click.argument("evaluation_id", metavar="EVALUATION")
@rubric_option
@reference_env_option
@_fail_option
@json_option
@with_references_and_store
def reaggregate_command(
    context: ProjectContext, evaluation_id: str, reference: str, environment: str | None, fail: bool, as_json: bool
) -> None:
    """Show what a past evaluation would have been under another policy.

    It makes no call, and the stored evaluation stays as it is.

    \b
    Example:
      verdict reaggregate ev_3f9a1c -r rubrics/reply.yaml
    """
    resolved = resolve(context, reference, environment)
    evaluation = reaggregate(context.store, evaluation_id, resolved.version)
    show_evaluation(resolved.version.rubric, evaluation, as_json=as_json)
    exit_if_failed(evaluation, must_pass=fail)


@click.command("compare")
@click.argument("subjects", nargs=-1, required=True, metavar="SUBJECT...")
@rubric_option
@reference_env_option
@click.option("--input", "-i", "shared", multiple=True, metavar="INPUT", help="Judged along with every subject.")
@inputs_encoding_option
@strict_option
@json_option
@with_references
def compare_command(
    context: ProjectContext,
    subjects: tuple[str, ...],
    reference: str,
    environment: str | None,
    shared: tuple[str, ...],
    encoding: str | None,
    strict: bool,
    as_json: bool,
) -> None:
    """Judge several subjects under one rubric, and rank them: what passed first, and then by score.

    A subject is an input, as for `verdict eval`. Exits 1 when a judge's error left any of them incomplete.

    \b
    Example:
      verdict compare -r rubrics/cv.yaml ada.pdf grace.pdf -i role=role.md
    """
    resolved = resolve(context, reference, environment)
    drift = DriftCheck(context, resolved)
    check_drift(drift.before_judging(), strict=strict)
    # So that ./a.md in one round and a.md in the next are one subject.
    names = {str(Path(word)) if is_file(word) else word: word for word in subjects}
    inputs = parse_inputs([*names.values(), *shared], encoding)
    judged = judge_subjects(resolved, {name: [inputs[at], *inputs[len(names) :]] for at, name in enumerate(names)})
    batch_id = None
    with warn_if_not_saved("these evaluations were not kept."):
        batch_id = save_batch(context.store, judged).id
    evaluations = {name: each.evaluation for name, each in judged.items()}
    ranking = rank(resolved.version.id, evaluations, batch_id)
    say_json(ranking) if as_json else show_ranking(resolved.version.rubric, ranking)
    errors = {name: each.error for name, each in evaluations.items() if each.error}
    for name, error in errors.items():
        note(f"error: {escape_line(name[:60])}: {escape_line(error)}")
    check_drift(drift.after_judging(model for each in evaluations.values() for model in each.models), strict=strict)
    if errors:
        sys.exit(FAILED)


@click.command("lines")
@click.argument("word", metavar="TEXT")
@rubric_option
@reference_env_option
@click.option("--by", type=click.Choice(["line", "sentence"]), default="line", help="What to judge (else each line).")
@click.option("--before", is_flag=True, help="Give each one the three before it, as context.")
@click.option("--field", metavar="KEY", help="The field that takes the line (else the first that is free).")
@click.option("--set", "pairs", multiple=True, metavar="KEY=VALUE", help="A fixed value for another field.")
@inputs_encoding_option
@click.option("--fail", is_flag=True, help="Exit 1 unless every line passed, or has an outcome whose tone is pass.")
@strict_option
@json_option
@with_references
def lines_command(
    context: ProjectContext,
    word: str,
    reference: str,
    environment: str | None,
    by: Unit,
    before: bool,
    field: str | None,
    pairs: tuple[str, ...],
    encoding: str | None,
    fail: bool,
    strict: bool,
    as_json: bool,
) -> None:
    """Judge each line or sentence of a text, and keep the evaluations on this machine.

    TEXT is a path, a URL, text:... or - for standard input. Blank lines are skipped.
    Exits 1 when a judge's error left any line incomplete.

    \b
    Example:
      verdict lines -r rubrics/sentence-check.yaml draft.md --by sentence --before
      verdict lines -r rubrics/claim.yaml claims.txt --set "source=$(cat report.md)"
    """
    resolved = resolve(context, reference, environment)
    drift = DriftCheck(context, resolved)
    check_drift(drift.before_judging(), strict=strict)
    mapping = LineFieldMapping(by=by, before=before, field=field, fixed=_fixed_fields(pairs))
    judged = judge_lines(resolved, read_single_input(word, encoding), mapping)
    result = judged.result
    with warn_if_not_saved("these evaluations were not kept."):
        result = save_lines(context.store, judged)
    say_json(result) if as_json else show_lines(resolved.version.rubric, result)
    if result.kept and (waiting := sum(bool(outstanding_waits(each.evaluation)) for each in result.lines)):
        note(f"`verdict inbox` now has {counted(waiting, by)} for a person to look at.")
    note_errors((f"line {each.line}", each.evaluation.error) for each in result.lines if each.evaluation.error)
    check_drift(drift.after_judging(model for each in result.lines for model in each.evaluation.models), strict=strict)
    if result.errors or (fail and not result.passed):
        sys.exit(FAILED)


def _fixed_fields(pairs: Sequence[str]) -> dict[str, str]:
    fixed: dict[str, str] = {}
    for pair in pairs:
        key, sign, value = (part.strip() for part in pair.partition("="))
        if not (key and sign) or fixed.setdefault(key, value) != value:
            raise InvalidInput(f"--set takes KEY=VALUE, once for each field, and not {pair[:60]!r}.")
    return fixed
