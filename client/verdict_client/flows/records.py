"""A flow's shape, and the record of one item's run through it."""

from datetime import datetime
from typing import Literal, get_args

from verdict_client.records.base import PublicRecord, Record
from verdict_client.records.evaluations import Evaluation
from verdict_client.records.usage import Usage

Lane = Literal["agent", "deliver", "store", "escalate", "drop"]
LANES: tuple[Lane, ...] = get_args(Lane)
# Where an item goes when a stage gives no outcome that can be followed.
SAFE_LANE: Lane = "escalate"
# Nothing acts on an item in these, so an outcome may lead there before it has been reviewed.
HOLDING_LANES: tuple[Lane, ...] = ("escalate", "store", "drop")

FlowStatus = Literal["completed", "pending_human", "failed"]

VersionSource = Literal["server", "stale", "fallback", "pinned"]


class StageShape(Record, frozen=True, kw_only=True):
    """`rubric` is the reference as written. `routes` maps each outcome to a stage or a lane."""

    rubric: str
    routes: dict[str, str]


class FlowShape(Record, frozen=True, kw_only=True):
    """A flow's graph, without its versions. `environment` is null unless a stage takes its rubric from one."""

    name: str
    environment: str | None
    entries: dict[str, str]
    stages: dict[str, StageShape]


class FlowStep(Record, frozen=True, kw_only=True):
    """A stage that was judged. `source` says how the environment gave its version, and is null for a local rubric."""

    stage: str
    outcome: str | None
    version_id: str
    source: VersionSource | None
    seconds: float
    evaluation: Evaluation


class FlowRun(PublicRecord, frozen=True, kw_only=True):
    """One item's `path` from an entry to a `lane`.

    Unless it is `completed`, the last stage gave no outcome, or one that must be reviewed first: `error` says why, and
    the lane is `escalate`. `revision` is that of the one snapshot of `environment` which the run used.
    """

    id: str
    flow: str
    entry: str
    lane: Lane
    status: FlowStatus
    error: str | None
    path: tuple[FlowStep, ...]
    environment: str | None
    revision: int | None
    started_at: datetime
    seconds: float
    usage: Usage
