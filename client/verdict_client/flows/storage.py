"""Stores flow runs and reads them back. Traffic is counted as each run is stored, separately for each shape."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import msgspec
from blake3 import blake3

from verdict_client.flows.records import SAFE_LANE, FlowRun, FlowShape, NamedLane
from verdict_client.store.database import Connection, Store
from verdict_client.store.rows import END, decode, row_by_prefix
from verdict_shared.documents.problems import suggest
from verdict_shared.errors import InvalidInput, NotFound

OTHER_SHAPES = 10


_SHAPES = "SELECT id, shape, runs, last_run FROM flow_shapes"


class Edge(NamedTuple):
    """An entry, or an exit from the stage `name`: by an `outcome`, or because there was none to follow."""

    kind: Literal["entry", "route", "failed", "pending_human", "dismissed"]
    name: str
    outcome: str | None = None


class StoredShape(NamedTuple):
    """`last_run` is the number of its newest run."""

    id: str
    shape: FlowShape
    runs: int
    last_run: int


class EdgeTraffic(NamedTuple):
    """How many `runs` took an `edge` to its `target`, a stage or a lane."""

    edge: Edge
    target: str
    runs: int


class FlowActivity(NamedTuple):
    """One shape of a flow, with its own runs only. Pass `older` as `before` to list more of them."""

    stored: StoredShape
    traffic: list[EdgeTraffic]
    recent: list[FlowRun]
    older: int | None
    others: list[StoredShape]

    @property
    def is_current(self) -> bool:
        return all(other.last_run < self.stored.last_run for other in self.others)

    @property
    def lanes(self) -> dict[NamedLane, int]:
        """How many runs ended in each lane that the shape leads to."""
        lanes = self.stored.shape.all_lanes.values()
        reached = {lane: [each.runs for each in self.traffic if each.target == lane.key] for lane in lanes}
        return {lane: sum(runs) for lane, runs in reached.items() if runs}


def save(connection: Connection, shape: FlowShape, run: FlowRun) -> None:
    """Stores a run and counts its traffic. Call it in a write transaction."""
    shape_id = _shape_id(shape)
    connection.execute(
        "INSERT INTO flow_runs (id, shape_id, lane, run) VALUES (?, ?, ?, ?)",
        [run.id, shape_id, run.destination.key, msgspec.json.encode(run)],
    )
    connection.execute(
        "INSERT INTO flow_shapes (id, flow, shape, runs, last_run)"
        " VALUES (?, ?, ?, 1, (SELECT number FROM flow_runs WHERE id = ?)) ON CONFLICT (id)"
        " DO UPDATE SET shape = excluded.shape, runs = flow_shapes.runs + 1, last_run = excluded.last_run",
        [shape_id, _digest([shape.name, shape.environment]), msgspec.json.encode(shape), run.id],
    )
    _add_traffic(connection, shape_id, Counter(_edges_taken(run)))


def update(connection: Connection, run: FlowRun) -> None:
    """Replaces a stored run, and moves its traffic to the edges that it has now taken."""
    shape_id, earlier = _row_of_run(connection, run.id)
    row = [run.destination.key, msgspec.json.encode(run), run.id]
    connection.execute("UPDATE flow_runs SET lane = ?, run = ? WHERE id = ?", row)
    change = Counter(_edges_taken(run))
    change.subtract(_edges_taken(earlier))
    _add_traffic(connection, shape_id, change)


def delete(connection: Connection, run_id: str) -> None:
    """Deletes a run and its traffic, but not its evaluations. A shape goes with its last run."""
    shape_id, run = _row_of_run(connection, run_id)
    connection.execute("DELETE FROM flow_runs WHERE id = ?", [run_id])
    _add_traffic(connection, shape_id, dict.fromkeys(_edges_taken(run), -1))
    connection.execute("DELETE FROM flow_shapes WHERE id = ? AND runs = 1", [shape_id])
    connection.execute(
        "UPDATE flow_shapes SET runs = runs - 1, last_run = (SELECT max(number) FROM flow_runs WHERE shape_id = :id)"
        " WHERE id = :id",
        {"id": shape_id},
    )


def load_with_shape(connection: Connection, run_id: str) -> tuple[FlowShape, FlowRun]:
    shape_id, run = _row_of_run(connection, run_id)
    row = connection.execute("SELECT shape FROM flow_shapes WHERE id = ?", [shape_id]).fetchone()
    return decode(row[0], FlowShape), run


def _row_of_run(connection: Connection, run_id: str) -> tuple[str, FlowRun]:
    if not (row := connection.execute("SELECT shape_id, run FROM flow_runs WHERE id = ?", [run_id]).fetchone()):
        raise NotFound(f"This machine holds no flow run {run_id}.", code="flow_run_not_found")
    return row[0], decode(row[1], FlowRun)


def _add_traffic(connection: Connection, shape_id: str, change: Mapping[Edge, int]) -> None:
    for edge, runs in change.items():
        row = {"shape": shape_id, "way": msgspec.json.encode(edge), "runs": runs}
        if runs:
            connection.execute(
                "INSERT INTO flow_traffic (shape_id, way, runs) VALUES (:shape, :way, :runs)"
                " ON CONFLICT (shape_id, way) DO UPDATE SET runs = flow_traffic.runs + :runs",
                row,
            )
        if runs < 0:
            connection.execute("DELETE FROM flow_traffic WHERE shape_id = :shape AND way = :way AND runs = 0", row)


def load(store: Store, run_id: str) -> FlowRun:
    """Loads a run by its id, or a unique prefix of it."""
    return decode(row_by_prefix(store, "flow_runs", "run", run_id)[0], FlowRun)


def current_flows(store: Store, limit: int, runs: int, before: int = END) -> tuple[list[FlowActivity], int | None]:
    """The most recently run flows, and the `before` for the next page. Sorted by name, so a live page keeps still."""
    if not store.exists():
        return [], None
    query = f"""{_SHAPES} WHERE last_run IN (SELECT max(last_run) FROM flow_shapes GROUP BY flow)
        AND last_run < ? ORDER BY last_run DESC LIMIT ?"""  # noqa: S608 - all ours
    with store.connect() as connection:
        found = [_stored_shape(*row) for row in connection.execute(query, [before, limit + 1])]
        shown = sorted(found[:limit], key=lambda stored: (stored.shape.name.casefold(), stored.shape.environment or ""))
        older = found[limit - 1].last_run if len(found) > limit else None
        return [_load_activity(connection, stored, runs, END) for stored in shown], older


def open_shape(store: Store, shape_id: str, runs: int, before: int = END, lane: str | None = None) -> FlowActivity:
    """Loads a shape's activity by its id, or a unique prefix. With a `lane`'s key, it lists only that lane's runs."""
    stored = _stored_shape(*row_by_prefix(store, "flow_shapes", "id, shape, runs, last_run", shape_id))
    if lane is not None and lane not in (lanes := stored.shape.all_lanes):
        raise InvalidInput(f"This flow has no lane {lane[:100]!r}; {suggest(lane[:100], lanes)}")
    with store.connect() as connection:
        return _load_activity(connection, stored, runs, before, lane)


def _load_activity(
    connection: Connection, stored: StoredShape, runs: int, before: int, lane: str | None = None
) -> FlowActivity:
    query = "SELECT way, runs FROM flow_traffic WHERE shape_id = ?"
    counts = {decode(edge, Edge): count for edge, count in connection.execute(query, [stored.id])}
    query = f"""{_SHAPES} WHERE flow = (SELECT flow FROM flow_shapes WHERE id = :id)
        AND id <> :id ORDER BY last_run DESC LIMIT :most"""  # noqa: S608 - all ours
    others = [_stored_shape(*row) for row in connection.execute(query, {"id": stored.id, "most": OTHER_SHAPES})]
    query = f"""SELECT number, run FROM flow_runs WHERE shape_id = ? {"AND lane = ?" if lane else ""}
        AND number < ? ORDER BY number DESC LIMIT ?"""  # noqa: S608 - all ours
    rows = list(connection.execute(query, [stored.id, *([lane] if lane else []), before, runs + 1]))
    recent = [decode(run, FlowRun) for _, run in rows[:runs]]
    older = rows[runs - 1][0] if len(rows) > runs else None
    return FlowActivity(stored, _traffic(stored.shape, counts), recent, older, others)


def _traffic(shape: FlowShape, counts: dict[Edge, int]) -> list[EdgeTraffic]:
    """Every entry and route, used or not, and each exit without an outcome that some run took."""
    targets = {Edge("entry", entry): first for entry, first in shape.entries.items()}
    for name, stage in shape.stages.items():
        targets |= {Edge("route", name, outcome): target for outcome, target in stage.routes.items()}
        stops = Edge("pending_human", name), Edge("dismissed", name), Edge("failed", name)
        targets |= {edge: SAFE_LANE for edge in stops if edge in counts}
    return [EdgeTraffic(edge, target, counts.get(edge, 0)) for edge, target in targets.items()]


def _edges_taken(run: FlowRun) -> Iterator[Edge]:
    yield Edge("entry", run.entry)
    *earlier, last = run.path
    yield from (Edge("route", step.stage, step.outcome) for step in earlier)
    yield Edge("route", last.stage, last.outcome) if run.status == "completed" else Edge(run.status, last.stage)


def _stored_shape(shape_id: str, shape: bytes, runs: int, last_run: int) -> StoredShape:
    return StoredShape(shape_id, decode(shape, FlowShape), runs, last_run)


def _shape_id(shape: FlowShape) -> str:
    """Only the graph counts: a lane's label and `resumes` are no part of it."""
    lanes = (msgspec.structs.replace(lane, label="") for lane in sorted(shape.lanes, key=lambda lane: lane.key))
    return f"shape_{_digest(msgspec.structs.replace(shape, lanes=tuple(lanes), resumes=True))}"


def _digest(value: object) -> str:
    """Keys are sorted, so the order in the flow file makes no difference."""
    return blake3(msgspec.json.encode(value, order="sorted")).hexdigest(length=12)
