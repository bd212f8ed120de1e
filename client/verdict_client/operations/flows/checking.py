"""What there is to say of a flow that has loaded."""

from verdict_client.operations.context import Context
from verdict_client.operations.drift import Drift
from verdict_client.operations.flows.loading import Flow
from verdict_client.operations.flows.running import Routed
from verdict_client.records import Record


class CheckedStage(Record, frozen=True, kw_only=True):
    rubric: str
    version_id: str
    routes: dict[str, str]


class CheckedFlow(Record, frozen=True, kw_only=True):
    name: str
    environment: str | None
    revision: int | None
    entries: dict[str, str]
    stages: dict[str, CheckedStage]
    warnings: list[str]


def check_flow(context: Context, flow: Flow) -> CheckedFlow:
    stages = {
        name: CheckedStage(rubric=stage.rubric, version_id=flow.rubrics[name].resolved.version.id, routes=stage.routes)
        for name, stage in flow.shape.stages.items()
    }
    return CheckedFlow(
        name=flow.shape.name,
        environment=flow.shape.environment,
        revision=flow.revision,
        entries=flow.shape.entries,
        stages=stages,
        warnings=flow.warnings + drift_before(context, flow),
    )


def drift_before(context: Context, flow: Flow) -> list[str]:
    found = (Drift(context, chosen.resolved).before_judging() for chosen in flow.rubrics.values())
    return list(dict.fromkeys(warning for each in found for warning in each))


def drift_after(context: Context, routed: Routed) -> list[str]:
    found = (Drift(context, each.resolved).after_judging(each.evaluation.models) for each in routed.judged)
    return list(dict.fromkeys(warning for each in found for warning in each))
