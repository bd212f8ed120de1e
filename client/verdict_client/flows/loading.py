"""Loads a flow before any judge is asked: gives every stage its version, and checks that every outcome has a route."""

import functools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec

from verdict_client.flows.file import FlowText, WrittenFlow, WrittenStage, reached_from, read_flow
from verdict_client.flows.records import SAFE_LANE, FlowShape, StageShape
from verdict_client.flows.rubrics import RubricSet, SelectedRubric, fetch_rubric_set, is_rubric_name, local_rubric
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import ResolvedRubric
from verdict_shared.documents.problems import ProblemReport, suggest
from verdict_shared.errors import Conflict, InvalidInput, NotFound, VerdictError
from verdict_shared.rubric.schema import Rubric

if TYPE_CHECKING:
    from verdict_client.remote.snapshots import VerifiedSnapshot

GetLocalRubric = Callable[[str], ResolvedRubric]
# Called with the flow's `env` and its stages' rubric names. It returns None to use the lock file's names instead.
GetRubricSet = Callable[[str | None, Collection[str]], RubricSet | None]

# Errors that an edit to the flow can fix. Any other is this machine's or the server's, and is raised as it is.
_REFERENCE_ERRORS = ("invalid_rubric", "invalid_version_id", "ambiguous_version", "version_too_new", "drifted")


@dataclass(frozen=True)
class Flow:
    """A flow that is ready to run. `rubrics` is by stage, and an environment's all came from `snapshot`."""

    shape: FlowShape
    rubrics: Mapping[str, SelectedRubric]
    snapshot: "VerifiedSnapshot | None"

    @property
    def revision(self) -> int | None:
        return self.snapshot.revision if self.snapshot else None

    @property
    def warnings(self) -> list[str]:
        reached = reached_from(self.shape, self.shape.entries.values())
        routed = {SAFE_LANE, *(target for stage in self.shape.stages.values() for target in stage.routes.values())}
        return [
            *(f"no entry leads to the stage {name!r}." for name in self.shape.stages if name not in reached),
            *(f"no route leads to the lane {lane.key!r}." for lane in self.shape.lanes if lane.key not in routed),
        ]


def open_flow(context: ProjectContext, text: FlowText, environment: str | None = None) -> Flow:
    """Loads a flow in a project. `environment` overrides the flow's own `env`."""

    def get_rubric_set(written: str | None, _names: Collection[str]) -> RubricSet | None:
        name = written if environment is None else environment
        return None if name is None else fetch_rubric_set(context, name)

    return load_flow(text, functools.partial(local_rubric, context, text.folder), get_rubric_set)


def load_flow(text: FlowText, local: GetLocalRubric, get_rubric_set: GetRubricSet) -> Flow:
    """Raises an `InvalidInput` that lists every problem. `get_rubric_set` is called at most once."""
    try:
        return _bind_rubrics(*read_flow(text), functools.cache(local), get_rubric_set)
    except InvalidInput as error:
        if text.path or error.code != "invalid_flow":
            raise
        problems = (msgspec.structs.replace(problem, line=None) for problem in error.problems)  # a mapping has none
        raise InvalidInput(error.message, code=error.code, problems=problems) from None


def _bind_rubrics(
    written: WrittenFlow, report: ProblemReport, local: GetLocalRubric, get_rubric_set: GetRubricSet
) -> Flow:
    if not report.readable(("env",)):  # without it, the rubric names cannot be resolved
        report.raise_if_any()
    stages = {name: stage for name, stage in written.stages.items() if report.readable(("stages", name, "rubric"))}
    names = {stage.rubric for stage in stages.values() if is_rubric_name(stage.rubric)}
    try:
        rubric_set = get_rubric_set(written.env, names) if names else None
    except VerdictError:
        report.raise_if_any()  # report the file's own problems even when the server is down
        raise

    rubrics = {}
    for name, stage in stages.items():
        try:
            selected = (
                rubric_set.select(stage.rubric)
                if rubric_set and stage.rubric in names
                else SelectedRubric(local(stage.rubric))
            )
        except (NotFound, InvalidInput, Conflict) as error:
            if not (isinstance(error, NotFound) or error.code in _REFERENCE_ERRORS):
                raise
            for fault in error.problems or [error.message]:
                report.add(("stages", name, "rubric"), str(fault))
        else:
            rubrics[name] = selected
            _check_routes(name, stage, selected.resolved.version.rubric, report)
    report.raise_if_any()

    shape = FlowShape(
        name=written.name,
        environment=rubric_set.environment if rubric_set else None,
        entries=written.entries,
        stages={name: StageShape(rubric=stage.rubric, routes=stage.routes) for name, stage in stages.items()},
        lanes=written.named_lanes,
        resumes=written.resume,
    )
    return Flow(shape, rubrics, rubric_set.snapshot if rubric_set else None)


def _check_routes(name: str, stage: WrittenStage, rubric: Rubric, report: ProblemReport) -> None:
    if not (outcomes := [outcome.key for outcome in rubric.outcomes]):
        message = f"{stage.rubric} has no outcomes to route by; give it `outcomes` and `rules`"
        report.add(("stages", name, "rubric"), message)
        return
    for outcome in stage.routes:
        if outcome not in outcomes:
            message = f"{stage.rubric} has no such outcome; {suggest(outcome, outcomes)}"
            report.add(("stages", name, "routes", outcome), message)
    if stage.routes or report.readable(("stages", name, "routes")):
        for outcome in outcomes:
            if outcome not in stage.routes:
                message = f"the outcome {outcome!r} of {stage.rubric} has no route; lead it to a stage or a lane"
                report.add(("stages", name, "routes"), message)
