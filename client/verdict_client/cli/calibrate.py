"""`verdict calibrate`."""

from typing import get_args

import click

from verdict_client.calibration.calibrate import calibrate_version
from verdict_client.calibration.calibration_text import calibration_output
from verdict_client.calibration.records import (
    DEFAULT_BUCKETS,
    DEFAULT_LIMIT,
    DEFAULT_TARGET,
    CalibrationOptions,
    SampleOption,
)
from verdict_client.cli.options import SHARE, json_option, reference_env_option, with_references_and_store
from verdict_client.cli.output import say_result, warn
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import resolve


@click.command("calibrate", context_settings={"show_default": True})
@click.argument("reference", metavar="REF")
@reference_env_option
@click.option("--target", type=SHARE, default=DEFAULT_TARGET, metavar="X", help="The agreement to reach.")
@click.option("--buckets", default=DEFAULT_BUCKETS, metavar="N", help="Split confidence into N equal ranges.")
@click.option("--limit", default=DEFAULT_LIMIT, metavar="N", help="Read the newest N subjects.")
@click.option(
    "--sample",
    type=click.Choice(get_args(SampleOption)),
    default="fairest",
    help="The pairs to use. The fairest is the first kind of these that has enough.",
)
@json_option
@with_references_and_store
def calibrate_command(
    context: ProjectContext,
    reference: str,
    environment: str | None,
    target: float,
    buckets: int,
    limit: int,
    sample: SampleOption,
    as_json: bool,
) -> None:
    """Hold stored decision ratings against people's ratings and cases' labels, and suggest a minConfidence.

    It reads the runs and evaluations on this machine, and asks no judge.

    \b
    Example:
      verdict calibrate rubrics/reply.yaml --target 0.9
    """
    options = CalibrationOptions(target=target, buckets=buckets, limit=limit, sample=sample)
    resolved = resolve(context, reference, environment)
    warn(resolved.warnings)
    if not context.store.exists():
        warn([f"there is no store at {context.store}."])
    calibration = calibrate_version(context.store, resolved, options)
    say_result(calibration, calibration_output(resolved.version.rubric.name, calibration), as_json=as_json)
