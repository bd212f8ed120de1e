"""A flow's shape, and the record of one item's run through it."""

from datetime import datetime
from typing import Literal, get_args

import msgspec

from verdict_client.records.base import PublicRecord, Record
from verdict_client.records.evaluations import Evaluation
from verdict_client.records.usage import Usage

# The kinds of lane. Every flow has one lane of each kind, whose key is the kind, and may name more.
Lane = Literal["agent", "deliver", "store", "escalate", "drop"]
LANES: tuple[Lane, ...] = get_args(Lane)
# Where an item goes when a stage gives no outcome that can be followed.
SAFE_LANE: Lane = "escalate"
# Nothing acts on an item in these, so an outcome may lead there before it has been reviewed.
HOLDING_LANES: tuple[Lane, ...] = ("escalate", "store", "drop")

FlowStatus = Literal["completed", "pending_human", "failed", "dismissed"]

VersionSource = Literal["server", "stale", "fallback", "pinned"]


class NamedLane(Record, frozen=True, kw_only=True):
    """Routes lead to its `key`, people read its `label`, and its `kind` says what happens to an item there."""

    key: str
    label: str
    kind: Lane

    @classmethod
    def of_kind(cls, kind: Lane) -> "NamedLane":
        return cls(key=kind, label=kind, kind=kind)


class StageShape(Record, frozen=True, kw_only=True):
    """`rubric` is the reference as written. `routes` maps each outcome to a stage or a lane."""

    rubric: str
    routes: dict[str, str]


class FlowShape(Record, frozen=True, kw_only=True, omit_defaults=True):
    """A flow's graph, without its versions. `environment` is null unless a stage takes its rubric from one.

    `lanes` are those that the flow names. If it `resumes`, a run that waits for a person goes on after the rating.
    Defaults are not encoded, so that a new field changes no stored shape's id.
    """

    name: str
    environment: str | None
    entries: dict[str, str]
    stages: dict[str, StageShape]
    lanes: tuple[NamedLane, ...] = ()
    resumes: bool = True

    @property
    def all_lanes(self) -> dict[str, NamedLane]:
        """Every lane that a route may lead to, by key, in the order of their kinds."""
        lanes = {lane.key: lane for lane in (*map(NamedLane.of_kind, LANES), *self.lanes)}
        return dict(sorted(lanes.items(), key=lambda each: LANES.index(each[1].kind)))


class FlowStep(Record, frozen=True, kw_only=True):
    """A stage that was judged. `source` says how the environment gave its version, and is null for a local rubric."""

    stage: str
    outcome: str | None
    version_id: str
    source: VersionSource | None
    seconds: float
    evaluation: Evaluation


_UNNAMED = NamedLane.of_kind(SAFE_LANE)


class FlowRun(PublicRecord, frozen=True, kw_only=True):
    """One item's `path` from an entry to a lane. `destination` is that lane, and `lane` is its kind.

    Unless it is `completed`, the last stage gave no outcome, or one that must be reviewed first: `error` says why, and
    the lane is `escalate`. `revision` is that of the one snapshot of `environment` which the run used.

    A stored run that is `pending_human` goes on after the rating, under the same id. `resumedAt` says when it did.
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
    destination: NamedLane = _UNNAMED
    resumed_at: datetime | None = None

    def __post_init__(self) -> None:
        if self.destination is _UNNAMED:  # a run that was stored before lanes had names
            msgspec.structs.force_setattr(self, "destination", NamedLane.of_kind(self.lane))
