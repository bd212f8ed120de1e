"""What the commands of `verdict flow` print."""

from verdict_client.flows.checking import CheckedFlow
from verdict_client.flows.records import FlowRun, NamedLane
from verdict_client.flows.resuming import Resumed
from verdict_client.records.usage import describe_usage
from verdict_shared.formatting import Output, Table
from verdict_shared.names import short_id
from verdict_shared.terminal import escape_line

_WHY = {
    "completed": "",
    "failed": ", for want of an outcome",
    "pending_human": ", to wait for a person",
    "dismissed": ", since it was dismissed",
}


def flow_check_output(checked: CheckedFlow) -> Output:
    yield f"{escape_line(checked.name)}: valid{_revision_suffix(checked.environment, checked.revision)}\n"
    rows = (
        [
            name,
            ", ".join(entry for entry, first in checked.entries.items() if first == name) or None,
            stage.rubric,
            short_id(stage.version_id),
            ", ".join(f"{outcome} -> {target}" for outcome, target in stage.routes.items()),
        ]
        for name, stage in checked.stages.items()
    )
    yield Table(["Stage", "Entries", "Rubric", "Version", "Routes"], rows)
    if checked.lanes:
        yield ""
        yield Table(["Lane", "Label", "Kind"], ([lane.key, lane.label, lane.kind] for lane in checked.lanes))


def flow_run_output(run: FlowRun) -> Output:
    yield f"{escape_line(run.flow)}, from {escape_line(run.entry)}{_revision_suffix(run.environment, run.revision)}\n"
    rows = (
        [step.stage, step.outcome, short_id(step.version_id), f"{step.seconds * 1000:,.0f} ms", step.evaluation.id]
        for step in run.path
    )
    yield Table(["Stage", "Outcome", "Version", "Time", "Evaluation"], rows)
    usage = describe_usage(run.usage, "request")
    yield f"\nLane {describe_lane(run.destination)}{_WHY[run.status]}, after {usage} ({run.id})"


def describe_resumed(resumed: Resumed) -> str:
    run = resumed.run
    if resumed.held_up:
        state = f"has yet to go on. {resumed.held_up}"
    elif run.status == "pending_human":
        state = f"waits for a person at stage {run.path[-1].stage!r} ({run.path[-1].evaluation.id})."
    else:
        state = f"ended in the lane {describe_lane(run.destination)}. {run.error or ''}"
    return escape_line(f"The run {run.id} of {run.flow} {state}".rstrip())


def describe_lane(lane: NamedLane) -> str:
    """Such as `papers (Papers desk, agent)`, or just `drop`."""
    key, *others = dict.fromkeys([lane.key, lane.label, lane.kind])
    return escape_line(f"{key} ({', '.join(others)})" if others else key)


def _revision_suffix(environment: str | None, revision: int | None) -> str:
    return f" ({environment} at revision {revision})" if environment else ""
