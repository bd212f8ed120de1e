"""The log of decisions. A row is never changed."""

from collections.abc import Iterator

import msgspec

from verdict_client.judging.records import DecisionResult, DecisionSummary
from verdict_client.store.database import Connection, Store
from verdict_client.store.rows import decode, row_by_prefix

# Small, since each row holds a whole state.
_PAGE = 20


def log(store: Store, decision: DecisionResult) -> DecisionResult:
    """Appends a decision to the log, and returns it marked as `logged`. Rows are never changed."""
    with store.writing() as connection:
        return insert(connection, decision)


def insert(connection: Connection, decision: DecisionResult) -> DecisionResult:
    """As `log`, in the caller's write transaction."""
    logged = msgspec.structs.replace(decision, logged=True)
    connection.execute("INSERT INTO decisions (id, decision) VALUES (?, ?)", [logged.id, msgspec.json.encode(logged)])
    return logged


def load(store: Store, decision_id: str) -> DecisionResult:
    """Loads a decision by its id, or a unique prefix of it."""
    return decode(row_by_prefix(store, "decisions", "decision", decision_id)[0], DecisionResult)


def newest(store: Store, before: int | None = None) -> Iterator[tuple[int, DecisionSummary]]:
    """The logged decisions, newest first, each with its sequence number."""
    query = "SELECT number, decision FROM decisions WHERE number < ? ORDER BY number DESC LIMIT ?"
    before = 2**63 - 1 if before is None else before
    while store.exists():
        with store.connect() as connection:
            page = [(row[0], decode(row[1], DecisionSummary)) for row in connection.execute(query, [before, _PAGE])]
        yield from page
        if len(page) < _PAGE:
            return
        before = page[-1][0]
