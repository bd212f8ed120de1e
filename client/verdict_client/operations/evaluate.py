"""Judging one subject."""

from collections.abc import Sequence

from verdict_client import settings
from verdict_client.engine.inputs.reading import read_inputs
from verdict_client.engine.permissions import OWN_INPUTS, Permissions
from verdict_client.engine.plan import plan_of
from verdict_client.engine.scoring.verdict import score
from verdict_client.engine.send import obstacles, send
from verdict_client.operations.context import Context
from verdict_client.operations.references import Resolved
from verdict_client.records import Evaluation, Inputs, new_id
from verdict_client.store import evaluations, versions
from verdict_shared.rubric.frozen import Version


def evaluate_version(
    version: Version, inputs: Inputs, *, origin: str | None, allow: Sequence[str] | None = None
) -> Evaluation:
    """Judge, and keep nothing. Inputs that cannot be read raise; a judge's error is part of the evaluation.

    `origin` is the server that the version came from, or None if it was written on this machine. `allow` lists the
    endpoints that it may then use, and defaults to VERDICT_ALLOW.
    """
    plan = plan_of(version)
    return score(plan, send(plan, read_inputs(inputs, OWN_INPUTS), permissions_for(origin, allow)), new_id("ev"))


def why_unrunnable(version: Version, *, origin: str | None, allow: Sequence[str] | None = None) -> list[str]:
    """A line for each judge that this machine cannot ask: for its type, or for want of an allowance or a key."""
    return obstacles(plan_of(version), permissions_for(origin, allow))


def permissions_for(origin: str | None, allow: Sequence[str] | None = None) -> Permissions:
    if allow is None:
        allow = settings.allowed_endpoints()
    elif isinstance(allow, str):
        allow = allow.split(",") if allow else []
    return Permissions.parse(allow, written_here=origin is None)


def keep_evaluation(context: Context, resolved: Resolved, evaluation: Evaluation) -> None:
    """With its version, because a stored result must outlive edits to the file."""
    versions.save(context.store, resolved.version, resolved.origin)
    evaluations.save(context.store, evaluation)
