"""Stores and reads flow runs, lines, rankings and decisions as the API shows them, whether judged or still queued."""

import time
from collections.abc import Callable
from typing import Literal, TypeVar

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import asdict, replace

from verdict_client.flows import storage
from verdict_client.flows.records import FlowRun
from verdict_client.gateway.context import NotSavedFlag
from verdict_client.judging import decision_log
from verdict_client.judging.lines import JudgedText, NumberedLine, insert_lines, sum_up_lines
from verdict_client.judging.records import DecisionResult, JudgedLines, RankedItems
from verdict_client.judging.store_options import StoreOptions
from verdict_client.records import Record
from verdict_client.serve.queue import jobs
from verdict_client.serve.queue.job_status import Job, is_id, not_found, to_job_status
from verdict_client.serve.queue.jobs import JobKind, Stage
from verdict_client.store import evaluations, versions, webhooks
from verdict_client.store.database import Connection, Store
from verdict_client.store.rows import decode
from verdict_shared.errors import NotFound

T = TypeVar("T")

# Where each kind is read, by its id.
PATHS: dict[JobKind, str] = {
    "evaluation": "/v1/evaluations",
    "flow_run": "/v1/flow-runs",
    "lines": "/v1/lines",
    "rank": "/v1/rank",
    "decision": "/v1/decisions",
}


class InQueue(Record, frozen=True, kw_only=True):
    """A flow run, a text, a ranking or a decision that has no result yet."""

    id: str
    status: Literal["queued", "running"]
    job: Job


class ListedJob(Record, frozen=True, kw_only=True):
    """`url` is a path on this server, where its result is read."""

    id: str
    kind: JobKind
    url: str
    job: Job


class ServedFlowRun(FlowRun, frozen=True, kw_only=True):
    """One item's `path` from an entry to a `lane`, with a `job` if it was queued."""

    job: Job | UnsetType = UNSET
    kept: NotSavedFlag | UnsetType = UNSET


class ServedLines(JudgedLines, frozen=True, kw_only=True):
    """A text's lines. It has an `id` if it was sent with `async`, a `webhook` or an `Idempotency-Key`.

    It has `failed` if any line has, once no line waits for a person. It has a `job` if it was queued.
    """

    status: Literal["completed", "pending_human", "failed"]
    id: str | UnsetType = UNSET
    job: Job | UnsetType = UNSET


class ServedRanking(RankedItems, frozen=True, kw_only=True):
    """The most relevant first. It is stored, with an `id`, only for `async`, a `webhook` or an `Idempotency-Key`."""

    id: str | UnsetType = UNSET
    job: Job | UnsetType = UNSET
    kept: NotSavedFlag | UnsetType = UNSET


class ServedDecision(DecisionResult, frozen=True, kw_only=True):
    """A model's answers, with what it was asked, and a `job` if it was queued."""

    job: Job | UnsetType = UNSET


def save_lines(connection: Connection, lines_id: str, text: JudgedText, options: StoreOptions) -> None:
    webhooks.wait_for(connection, lines_id, (line.evaluation.id for line in text.result.lines))
    insert_lines(connection, text, options, lines_id)
    _insert(connection, lines_id, text.result)
    webhooks.mark_final(connection, lines_id)


def save_ranking(connection: Connection, rank_id: str, ranked: RankedItems) -> None:
    _insert(connection, rank_id, ranked)
    webhooks.mark_final(connection, rank_id)


def save_decision(connection: Connection, decision: DecisionResult) -> None:
    decision_log.insert(connection, decision)
    webhooks.mark_final(connection, decision.id)


def load_flow_run(store: Store, run_id: str) -> ServedFlowRun | InQueue:
    return _load(
        store, run_id, "flow", "flow_run", lambda job: ServedFlowRun(**asdict(storage.load(store, run_id)), job=job)
    )


def load_lines(store: Store, lines_id: str) -> ServedLines | InQueue:
    """With each line's evaluation as it stands now, since people may have rated it."""

    def load(job: Job | UnsetType) -> ServedLines:
        first = _select(store, lines_id, JudgedLines)
        with store.connect() as connection:
            stored = [evaluations.find(connection, line.evaluation.id) for line in first.lines]
        now = [each.evaluation if each else line.evaluation for line, each in zip(first.lines, stored, strict=True)]
        lines = [NumberedLine(line.line, line.text) for line in first.lines]
        result = sum_up_lines(versions.require(store, first.version_id), lines, first.by, now)
        waits = any(each and not each.dismissed and each.evaluation.status == "pending_human" for each in stored)
        return replace(to_served_lines(result, waits_for_people=waits), id=lines_id, job=job)

    return _load(store, lines_id, "lines", "lines", load)


def to_served_lines(result: JudgedLines, *, waits_for_people: bool) -> ServedLines:
    return ServedLines(
        **asdict(replace(result, kept=True)),
        status="pending_human" if waits_for_people else "failed" if result.errors else "completed",
    )


def load_ranking(store: Store, rank_id: str) -> ServedRanking | InQueue:
    def load(job: Job | UnsetType) -> ServedRanking:
        return ServedRanking(**asdict(_select(store, rank_id, RankedItems)), id=rank_id, job=job)

    return _load(store, rank_id, "rank", "ranking", load)


def load_decision(store: Store, decision_id: str) -> ServedDecision | InQueue:
    def load(job: Job | UnsetType) -> ServedDecision:
        return ServedDecision(**asdict(decision_log.load(store, decision_id)), job=job)

    return _load(store, decision_id, "dec", "decision", load)


def list_jobs(store: Store, stage: Stage, limit: int, before: int | None) -> list[tuple[int, ListedJob]]:
    """Of every kind, newest first. Each comes with its cursor."""
    with store.connect() as connection:
        found = jobs.newest(connection, stage, limit, before=before)
    return [
        (number, ListedJob(id=job.id, kind=job.kind, url=f"{PATHS[job.kind]}/{job.id}", job=to_job_status(job)))
        for number, job in found
    ]


def _load(store: Store, given: str, prefix: str, noun: str, load: Callable[[Job | UnsetType], T]) -> T | InQueue:
    if not is_id(given, prefix):
        raise not_found(noun, given)
    # Read the job first. If it has ended its result exists, whatever happens between the two reads.
    with store.connect() as connection:
        job = jobs.find(connection, given)
    if job and job.stage == "open":
        return InQueue(id=job.id, status="queued" if job.next_attempt_at else "running", job=to_job_status(job))
    try:
        return load(to_job_status(job) if job else UNSET)
    except NotFound:
        raise not_found(noun, given) from None


def _insert(connection: Connection, result_id: str, result: JudgedLines | RankedItems) -> None:
    row = [result_id, int(time.time()), msgspec.json.encode(result)]
    connection.execute("INSERT INTO results (id, created_at, result) VALUES (?, ?, ?)", row)


def _select(store: Store, result_id: str, kind: type[T]) -> T:
    with store.connect() as connection:
        row = connection.execute("SELECT result FROM results WHERE id = ?", [result_id]).fetchone()
    if row is None:
        raise NotFound(f"{result_id} is not stored.")
    return decode(row[0], kind)
