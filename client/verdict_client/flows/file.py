"""Reads a flow file, and checks all that needs no rubric: names, targets and cycles."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from verdict_client.files import display_path, read_file
from verdict_client.flows.records import LANES, FlowShape, Lane, NamedLane
from verdict_shared.documents.nodes import MAX_BYTES
from verdict_shared.documents.problems import ProblemReport, suggest
from verdict_shared.documents.reading import read_document
from verdict_shared.documents.sections import Section
from verdict_shared.errors import InvalidInput
from verdict_shared.names import NAME_PATTERN

FLOW_VERSION = 1
MAX_STAGES = 100
MAX_ENTRIES = 100
MAX_LANES = 100
MAX_NAME_CHARS = 100

_Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARS)]
_Environment = Annotated[str, Meta(pattern=NAME_PATTERN, description="a name of up to 63 of a-z, 0-9, '-' and '_'")]


class WrittenStage(Section, frozen=True, kw_only=True):
    rubric: Annotated[str, Meta(min_length=1, max_length=1000)]
    routes: dict[str, _Name]


class WrittenLane(Section, frozen=True, kw_only=True):
    key: _Name
    label: _Name | None = None
    kind: Lane


class WrittenFlow(Section, frozen=True, kw_only=True):
    flow_version: Annotated[int, Meta(ge=1)] = 1
    name: _Name
    env: _Environment | None = None
    entries: dict[str, _Name]
    stages: dict[str, WrittenStage]
    lanes: tuple[WrittenLane, ...] = ()
    resume: bool = True

    @property
    def lane_keys(self) -> list[str]:
        return list(dict.fromkeys([*LANES, *(lane.key for lane in self.lanes)]))

    @property
    def named_lanes(self) -> tuple[NamedLane, ...]:
        return tuple(NamedLane(key=lane.key, label=lane.label or lane.key, kind=lane.kind) for lane in self.lanes)


@dataclass(frozen=True)
class FlowText:
    """A flow's unparsed text. `path` is None if it was given as a mapping."""

    content: bytes
    path: Path | None = None

    @classmethod
    def of(cls, flow: str | os.PathLike[str] | Mapping[str, Any]) -> "FlowText":
        if isinstance(flow, str | os.PathLike):
            return cls(read_file(Path(flow), MAX_BYTES), Path(flow).absolute())
        if not isinstance(flow, Mapping):
            raise InvalidInput(f"A flow is given as a file's path or as a mapping, and not as {type(flow).__name__}.")
        try:
            return cls(json.dumps(dict(flow), default=os.fspath).encode())
        except (TypeError, ValueError, RecursionError) as error:
            raise InvalidInput(f"A flow holds only JSON values: {error}.", code="invalid_flow") from None

    @property
    def folder(self) -> Path:
        """The folder that the flow's rubric paths are relative to."""
        return self.path.parent if self.path else Path.cwd()


def read_flow(text: FlowText) -> tuple[WrittenFlow, ProblemReport]:
    """Returns the flow and its problems so far. The caller adds its rubrics' problems, then calls `raise_if_any()`."""
    report = ProblemReport("flow", display_path(text.path) if text.path else None)
    flow = read_document(text.content, WrittenFlow, report)
    if flow.flow_version > FLOW_VERSION:
        raise InvalidInput(
            f"{report.file or 'This flow'} has flowVersion {flow.flow_version}, from a newer Verdict. "
            "Upgrade verdict-rubrics.",
            code="newer_flow",
        )
    if len(flow.stages) > MAX_STAGES or len(flow.entries) > MAX_ENTRIES:
        report.stop(f"a flow has at most {MAX_STAGES} stages and {MAX_ENTRIES} entries; split it")
    if len(flow.lanes) > MAX_LANES:
        report.stop(f"a flow names at most {MAX_LANES} lanes; split it")
    _check_names(flow, report)
    _check_lanes(flow, report)
    _check_targets(flow, report)
    _check_cycles(flow, report)
    return flow, report


def reached_from(shape: FlowShape, starts: Iterable[str]) -> set[str]:
    """The `starts`, and every stage that they can lead to."""
    reached, ahead = set(), list(starts)
    while ahead:
        if (name := ahead.pop()) in shape.stages and name not in reached:
            reached.add(name)
            ahead += shape.stages[name].routes.values()
    return reached


def longest_path(shape: FlowShape, start: str) -> int:
    """The most stages that an item can pass from this one on, itself included."""
    length, ahead = 0, {start}
    while ahead := ahead & shape.stages.keys():  # this ends, since a flow has no cycle
        length, ahead = length + 1, {target for name in ahead for target in shape.stages[name].routes.values()}
    return length


def _check_names(flow: WrittenFlow, report: ProblemReport) -> None:
    if not flow.name.strip():
        report.add_unless_follow_on(("name",), "is blank; give the flow a title")
    lanes = {key.casefold() for key in flow.lane_keys}
    for key, names in (("entries", flow.entries.keys()), ("stages", flow.stages.keys())):
        if not names:
            report.add_unless_follow_on((key,), "must not be empty; add one")
        for name in names:
            if not name.strip() or len(name) > MAX_NAME_CHARS:
                report.add((key, name), f"needs a name of 1 to {MAX_NAME_CHARS} characters")
            elif key == "stages" and name.casefold() in lanes:
                report.add((key, name), "is the name of a lane; call the stage something else")


def _check_lanes(flow: WrittenFlow, report: ProblemReport) -> None:
    seen = set()
    for number, lane in enumerate(flow.lanes):
        key, path = lane.key.casefold(), ("lanes", number, "key")
        if not (key.strip() and key.isprintable()):
            report.add_unless_follow_on(path, "must be printable, and not blank")
        elif key in seen:
            report.add_unless_follow_on(path, f"{lane.key!r} is the key of an earlier lane; choose another")
        elif key in LANES and lane.key != lane.kind and report.readable(("lanes", number, "kind")):
            report.add_unless_follow_on(path, f"{lane.key!r} is kept for the lane of kind {key}; choose another")
        seen.add(key)


def _check_targets(flow: WrittenFlow, report: ProblemReport) -> None:
    if not flow.stages:
        return
    lanes = flow.lane_keys
    for entry, target in flow.entries.items():
        if target not in flow.stages:
            what = "is a lane, and an entry leads to a stage" if target in lanes else "is no stage"
            report.add_unless_follow_on(("entries", entry), f"{target!r} {what}; {suggest(target, flow.stages)}")
    for name, stage in flow.stages.items():
        for outcome, target in stage.routes.items():
            if target not in flow.stages and target not in lanes:
                message = f"{target!r} is no stage or lane; {suggest(target, [*lanes, *flow.stages])}"
                report.add_unless_follow_on(("stages", name, "routes", outcome), message)


def _check_cycles(flow: WrittenFlow, report: ProblemReport) -> None:
    """Reports each cycle at the route that closes it, then removes that route and searches again."""
    lanes = set(flow.lane_keys)
    sources: dict[str, dict[str, str]] = {name: {} for name in flow.stages}
    for name, stage in flow.stages.items():
        for outcome, target in stage.routes.items():
            if target in sources and target not in lanes:
                sources[target].setdefault(name, outcome)
    while True:
        try:
            return TopologicalSorter(sources).prepare()
        except CycleError as error:
            cycle: list[str] = error.args[1]
        outcome = sources[cycle[-1]].pop(cycle[-2])
        message = f"closes the cycle {' -> '.join(cycle)}; lead it to a later stage or a lane"
        report.add(("stages", cycle[-2], "routes", outcome), message)
