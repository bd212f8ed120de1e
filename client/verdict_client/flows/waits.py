"""What a run that waits for a person needs in order to go on. It is stored with the run, and deleted when that ends."""

from collections.abc import Mapping
from datetime import datetime

import msgspec

from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.flows.records import FlowRun, VersionSource
from verdict_client.flows.rubrics import SelectedRubric
from verdict_client.judging.evaluate import insert_version
from verdict_client.judging.store_options import StoreOptions
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Record
from verdict_client.store import versions
from verdict_client.store.database import Connection, Store
from verdict_client.store.rows import decode


class StageVersion(Record, frozen=True, kw_only=True):
    version_id: str
    origin: str | None
    name: str | None
    source: VersionSource | None


class Claim(Record, frozen=True, kw_only=True):
    """Keeps others from paying for the stage that `holder` is judging. It lapses, since a holder may crash."""

    holder: str
    until: datetime


class FlowWait(Record, frozen=True, kw_only=True):
    """`stages` are those that lay ahead when the run first stopped. `attempts` counts those begun at the next one.

    The stages of a run that `is_served` are judged only by the queue of `verdict serve`, and count against `key_id`.
    """

    stages: dict[str, StageVersion]
    options: StoreOptions
    is_served: bool
    key_id: str | None
    attempts: int = 0
    claim: Claim | None = None


def add(
    connection: Connection,
    run: FlowRun,
    ahead: Mapping[str, SelectedRubric],
    inputs: JudgeInputs,
    options: StoreOptions,
    *,
    served: bool,
    key_id: str | None,
) -> None:
    """The `inputs` are stored only if a stage lies `ahead` to read them."""
    stages = {}
    for stage, (resolved, source) in ahead.items():
        insert_version(connection, resolved)
        stages[stage] = StageVersion(
            version_id=resolved.version.id, origin=resolved.origin, name=resolved.name, source=source
        )
    wait = FlowWait(stages=stages, options=options, is_served=served, key_id=key_id)
    read = {"exhibits": inputs.exhibits if ahead else (), "of_fields": inputs.of_fields}
    connection.execute(
        "INSERT INTO flow_waits (run_id, evaluation_id, is_due, tasks, wait, inputs) VALUES (?, ?, 0, 0, ?, ?)",
        [run.id, run.path[-1].evaluation.id, msgspec.json.encode(wait), msgspec.json.encode(read)],
    )


def find(connection: Connection, run_id: str) -> FlowWait | None:
    row = connection.execute("SELECT wait FROM flow_waits WHERE run_id = ?", [run_id]).fetchone()
    return decode(row[0], FlowWait) if row else None


def update(connection: Connection, run_id: str, wait: FlowWait) -> None:
    connection.execute("UPDATE flow_waits SET wait = ? WHERE run_id = ?", [msgspec.json.encode(wait), run_id])


def wait_at(connection: Connection, run: FlowRun, *, is_due: bool) -> None:
    """Notes that the run is at its last step. It `is_due` if it needs nothing more from a person there."""
    row = [run.path[-1].evaluation.id, int(is_due), run.id]
    connection.execute("UPDATE flow_waits SET evaluation_id = ?, is_due = ? WHERE run_id = ?", row)


def load_inputs(connection: Connection, run_id: str) -> JudgeInputs:
    row = connection.execute("SELECT inputs FROM flow_waits WHERE run_id = ?", [run_id]).fetchone()
    return decode(row[0], JudgeInputs)


def load_rubric(connection: Connection, stage: StageVersion) -> SelectedRubric:
    version = versions.require_in(connection, stage.version_id)
    return SelectedRubric(ResolvedRubric(version, stage.origin, stage.name), stage.source)


def due_runs(store: Store) -> list[str]:
    """The ids of the runs that a person has answered, and that have yet to go on. The oldest comes first."""
    if not store.exists():
        return []
    query = "SELECT id FROM flow_waits JOIN flow_runs ON id = run_id WHERE is_due = 1 ORDER BY number"
    with store.connect() as connection:
        return [row[0] for row in connection.execute(query)]
