"""What `verdict flow check` reports about a valid flow, and drift warnings for its rubrics."""

from verdict_client.flows.loading import Flow
from verdict_client.flows.records import NamedLane
from verdict_client.flows.running import RoutedItem
from verdict_client.project.context import ProjectContext
from verdict_client.records import Record
from verdict_client.versions.drift import DriftCheck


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
    lanes: tuple[NamedLane, ...]
    warnings: list[str]


def check_flow(context: ProjectContext, flow: Flow) -> CheckedFlow:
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
        lanes=flow.shape.lanes,
        warnings=flow.warnings + drift_before(context, flow),
    )


def drift_before(context: ProjectContext, flow: Flow) -> list[str]:
    found = (DriftCheck(context, selected.resolved).before_judging() for selected in flow.rubrics.values())
    return list(dict.fromkeys(warning for each in found for warning in each))


def drift_after(context: ProjectContext, routed: RoutedItem) -> list[str]:
    found = (DriftCheck(context, each.resolved).after_judging(each.evaluation.models) for each in routed.judged)
    return list(dict.fromkeys(warning for each in found for warning in each))
