"""What is deleted together, and why it may have to stay.

A batch, a flow run or a text is shown with all of its evaluations, so such a group goes whole or stays whole.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from verdict_client.flows.records import FlowRun
from verdict_client.judging.records import DecisionSummary, JudgedLines
from verdict_client.records import Batch, StoredEvaluation
from verdict_client.store.database import Connection
from verdict_client.store.rows import decode
from verdict_client.store.webhooks import StoredWebhook
from verdict_shared.errors import StorageError

Table = Literal["batches", "flow_runs", "results", "decisions", "evaluations"]
Reason = Literal["recent", "waiting", "queued", "webhook", "rated", "damaged"]

_IDS_PER_STATEMENT = 500


class Criteria(NamedTuple):
    """A group is old if nothing in it was judged or rated since `before`."""

    before: datetime
    include_rated: bool = False


class Group(NamedTuple):
    """A row of `table`, with the evaluations that it shows. It has a `reason` if it must stay."""

    table: Table
    id: str
    evaluation_ids: Sequence[str]
    reason: Reason | None = None
    # The rubric of each of its evaluations.
    titles: Sequence[str] = ()

    @property
    def ids(self) -> set[str]:
        """Each may have a job, a receipt or a webhook."""
        return {self.id, *self.evaluation_ids}


_Contents = tuple[datetime, Sequence[str]]


def _read_batch(_id: str, stored: bytes) -> _Contents:
    batch = decode(stored, Batch)
    return batch.created_at, list(batch.members.values())


def _read_flow_run(_id: str, stored: bytes) -> _Contents:
    run = decode(stored, FlowRun)
    return run.resumed_at or run.started_at, [step.evaluation.id for step in run.path]


def _read_result(result_id: str, created_at: int, stored: bytes) -> _Contents:
    lines = decode(stored, JudgedLines).lines if result_id.startswith("lines_") else ()
    return datetime.fromtimestamp(created_at, UTC), [line.evaluation.id for line in lines]


def _read_decision(_id: str, stored: bytes) -> _Contents:
    return decode(stored, DecisionSummary).created_at, ()


def _read_evaluation(evaluation_id: str) -> _Contents:
    """Its time is looked at with those of every group's evaluations."""
    return datetime.min.replace(tzinfo=UTC), [evaluation_id]


# Each table's columns, and what gives a row's time and evaluations. Evaluations that are in no other group come last.
TABLES: dict[Table, tuple[str, Callable[..., _Contents]]] = {
    "batches": ("id, batch", _read_batch),
    "flow_runs": ("id, run", _read_flow_run),
    "results": ("id, created_at, result", _read_result),
    "decisions": ("id, decision", _read_decision),
    "evaluations": ("id", _read_evaluation),
}


def load_groups(connection: Connection, table: Table, ids: Sequence[str], criteria: Criteria) -> list[Group]:
    """Those of these rows that still exist."""
    query = f"SELECT {TABLES[table][0]} FROM {table} WHERE id IN ({{}})"  # noqa: S608 - the names are ours
    groups = [_to_group(table, row, criteria) for row in execute_for(connection, query, ids)]
    old = [each for group in groups if not group.reason for each in group.ids]
    reasons, titles = _reasons_and_titles(connection, old, criteria)

    def examined(group: Group) -> Group:
        reason = group.reason or next((reason for reason, held in reasons.items() if held & group.ids), None)
        return group._replace(reason=reason, titles=[titles[each] for each in group.evaluation_ids if each in titles])

    return list(map(examined, groups))


def execute_for(connection: Connection, statement: str, ids: Sequence[str]) -> list[tuple[Any, ...]]:
    """Runs a statement whose `{}` stands for the ids, for a few hundred of them at a time."""
    rows: list[tuple[Any, ...]] = []
    for start in range(0, len(ids), _IDS_PER_STATEMENT):
        part = ids[start : start + _IDS_PER_STATEMENT]
        found = connection.execute(statement.format(", ".join("?" * len(part))), part)
        rows += found if statement.startswith("SELECT") else ()
    return rows


def _to_group(table: Table, row: tuple[Any, ...], criteria: Criteria) -> Group:
    try:
        time, evaluation_ids = TABLES[table][1](*row)
    except StorageError:
        return Group(table, row[0], (), "damaged")
    return Group(table, row[0], evaluation_ids, None if time < criteria.before else "recent")


def _reasons_and_titles(
    connection: Connection, ids: Sequence[str], criteria: Criteria
) -> tuple[dict[Reason, set[str]], dict[str, str]]:
    """The ids that each reason holds back, with the reason to report first, and each evaluation's title."""

    def select(query: str) -> set[str]:
        return {row[0] for row in execute_for(connection, query, ids)}

    reasons: dict[Reason, set[str]] = {
        "recent": set(),
        "waiting": select("SELECT run_id FROM flow_waits WHERE run_id IN ({})"),
        "queued": select("SELECT id FROM jobs WHERE stage = 'open' AND id IN ({})"),
        "webhook": set(_with_webhook_to_send(connection, ids)),
        "rated": set(),
        "damaged": set(),
    }
    titles = {}
    query = "SELECT id, title, in_inbox, kept FROM evaluations WHERE id IN ({})"
    for evaluation_id, title, in_inbox, kept in execute_for(connection, query, ids):
        titles[evaluation_id] = title
        if reason := _why_evaluation_stays(kept, criteria, in_inbox=in_inbox):
            reasons[reason].add(evaluation_id)
    return reasons, titles


def _why_evaluation_stays(kept: bytes, criteria: Criteria, *, in_inbox: bool) -> Reason | None:
    try:
        stored = decode(kept, StoredEvaluation)
    except StorageError:
        return "damaged"
    if stored.created_at >= criteria.before:
        return "recent"
    if in_inbox:
        return "waiting"
    if stored.is_rated and not criteria.include_rated:
        return "rated"
    votes = (vote for each in (*stored.answers.votes.values(), *stored.labels.values()) for vote in each)
    return "recent" if any(vote.at >= criteria.before for vote in votes) else None


def _with_webhook_to_send(connection: Connection, ids: Sequence[str]) -> Iterator[str]:
    for about, stored in execute_for(connection, "SELECT about, webhook FROM webhooks WHERE about IN ({})", ids):
        with suppress(StorageError):  # a damaged one cannot be sent
            if decode(stored, StoredWebhook).may_be_sent_yet:
                yield about
