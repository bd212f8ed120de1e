"""`verdict flow`."""

import sys
from pathlib import Path

import click

from verdict_client.cli.inputs import inputs_encoding_option, parse_inputs
from verdict_client.cli.options import (
    FILE,
    check_drift,
    command_with_list_options,
    json_option,
    strict_option,
    with_context,
    with_store,
)
from verdict_client.cli.output import FAILED, note, say_result, warn, warn_if_not_saved
from verdict_client.flows import storage, waits
from verdict_client.flows.checking import check_flow, drift_after, drift_before
from verdict_client.flows.file import FlowText
from verdict_client.flows.flow_tables import describe_resumed, flow_check_output, flow_run_output
from verdict_client.flows.loading import Flow, open_flow
from verdict_client.flows.resuming import Resumer, resume
from verdict_client.flows.running import route, save_flow_run
from verdict_client.project.context import ProjectContext
from verdict_client.records.evaluations import outstanding_waits
from verdict_shared.terminal import escape_line

_env_option = click.option(
    "--env", "environment", metavar="E", help="Take the rubrics that stages name from E (else from the flow's `env`)."
)


@click.group("flow")
def flow_group() -> None:
    """Check and run flows, which chain rubrics by their outcomes."""


@flow_group.command("check")
@click.argument("file", type=FILE)
@_env_option
@json_option
@with_context
def flow_check(context: ProjectContext, file: Path, environment: str | None, as_json: bool) -> None:
    """List every problem in a flow, and exit 2 if there is one. It asks no judge.

    \b
    Example:
      verdict flow check flows/support.yaml --env staging
    """
    checked = check_flow(context, _open_flow(context, file, environment))
    warn(checked.warnings)
    say_result(checked, flow_check_output(checked), as_json=as_json)


@flow_group.command("run", cls=command_with_list_options("-i", "--input"))
@click.argument("file", type=FILE)
@click.option("--input", "-i", "words", required=True, multiple=True, metavar="INPUT...", help="What to judge.")
@inputs_encoding_option
@click.option("--entry", metavar="NAME", help="Where to start, if the flow has several entries.")
@_env_option
@strict_option
@json_option
@with_context
def flow_run(
    context: ProjectContext,
    file: Path,
    words: tuple[str, ...],
    encoding: str | None,
    entry: str | None,
    environment: str | None,
    strict: bool,
    as_json: bool,
) -> None:
    """Take one item through a flow to its lane, and keep the run on this machine.

    Inputs are written as for `verdict eval`. Exits 1 when a stage gave no outcome, or one that must be reviewed before
    the item goes on. The lane is then escalate. A run that waits for a person goes on after the rating.

    \b
    Example:
      verdict flow run flows/support.yaml --entry inbound -i message=ticket.txt
    """
    flow = _open_flow(context, file, environment)
    warn(flow.warnings)
    check_drift(drift_before(context, flow), strict=strict)
    routed = route(flow, parse_inputs(words, encoding), entry)
    is_saved = False
    with warn_if_not_saved("this run was not kept."):
        save_flow_run(context.store, routed)
        is_saved = True
    say_result(routed.run, flow_run_output(routed.run), as_json=as_json)
    for step in routed.run.path:
        if step.outcome is not None and step.evaluation.error:
            warn([f"stage {step.stage!r} had an error that its outcome does not rest on: {step.evaluation.error}"])
        if is_saved and outstanding_waits(step.evaluation):
            note(f"Stage {step.stage!r} waits for a person. Start with `verdict inbox {step.evaluation.id}`.")
    if routed.run.error:
        note(f"error: {escape_line(routed.run.error)}")
    check_drift(drift_after(context, routed), strict=strict)
    if routed.run.error:
        sys.exit(FAILED)


@flow_group.command("show")
@click.argument("run_id", metavar="RUN")
@json_option
@with_store
def flow_show(context: ProjectContext, run_id: str, as_json: bool) -> None:
    """Show a stored run as it stands now. One that waited for a person may have gone on.

    \b
    Example:
      verdict flow show flow_5be20c
    """
    run = storage.load(context.store, run_id)
    say_result(run, flow_run_output(run), as_json=as_json)
    if run.error and not as_json:
        note(escape_line(run.error))


@flow_group.command("resume")
@click.argument("run_id", metavar="[RUN]", required=False)
@json_option
@with_store
def flow_resume(context: ProjectContext, run_id: str | None, as_json: bool) -> None:
    """Take on the runs that people have answered, and that could not go on then.

    A rating takes its run on by itself, unless the rater lacks a key or a provider is down. Exits 1 if a run is still
    held up.

    \b
    Example:
      verdict flow resume --store reviews
    """
    store, resumer = context.store, Resumer.here()
    due = [storage.load(store, run_id).id] if run_id else waits.due_runs(store)
    resumed = [resume(store, each, resumer) for each in due]
    lines = list(map(describe_resumed, resumed)) or ["No run is ready to go on."]
    say_result([each.run for each in resumed], lines, as_json=as_json)
    if held_up := [each for each in resumed if each.held_up]:
        warn(map(describe_resumed, held_up if as_json else ()))
        sys.exit(FAILED)


def _open_flow(context: ProjectContext, file: Path, environment: str | None) -> Flow:
    flow = open_flow(context, FlowText.of(file), environment)
    if environment is not None and flow.shape.environment is None:
        warn(["--env changes nothing here, since every stage gives a path or a version's id, and none a name."])
    return flow
