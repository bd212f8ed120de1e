"""Removes a name from an environment."""

from collections.abc import Iterable
from dataclasses import dataclass

from verdict_client.operations.context import Context
from verdict_client.operations.guards import check_reason
from verdict_client.workspace.git import current_commit
from verdict_shared.errors import Conflict, NotPromoted
from verdict_shared.names import check_name
from verdict_shared.wire.promotions import Applied, Guard, Unset
from verdict_shared.wire.registry import EnvironmentState


@dataclass(frozen=True)
class UnsetPlan:
    environment: str
    version_id: str
    write: Unset


def plan_unset(context: Context, environment: str, name: str, reason: str | None) -> UnsetPlan:
    state = context.project.environment(environment)
    if not (version_id := state.running.get(check_name(name, "rubric"))):
        raise NotPromoted(f"{environment} does not run {name!r}.")
    write = Unset(
        changes=[Guard(name=name, expected_revision=state.pointers[name].revision, expected_version_id=version_id)],
        reason=check_reason(reason),
        git_commit=current_commit(context.workspace),
        expected_environment_id=state.id,
    )
    return UnsetPlan(environment, version_id, write)


def apply_unset(context: Context, plan: UnsetPlan) -> Applied:
    return context.project.move_pointers(plan.environment, plan.write)


def require_nothing_running(environments: Iterable[EnvironmentState]) -> None:
    """The server refuses such a deletion too. This spares the user a question first."""
    for state in environments:
        if name := min(state.running, default=None):
            raise Conflict(
                f"{state.name} still runs {name!r}. Unset every name first: "
                f"`verdict env unset {name} --env {state.name}`.",
                code="pointers_set",
            )
