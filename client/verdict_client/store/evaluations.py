"""The evaluations that were made on this machine. Those in the inbox keep their inputs, for people to read."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence

import msgspec

from verdict_client.records import Kept, KeptInput
from verdict_client.store.database import Store
from verdict_client.store.rows import decode, only_row


def save(connection: sqlite3.Connection, kept: Kept, inputs: Sequence[KeptInput]) -> None:
    """One that is already held stays as it is, with its ratings."""
    evaluation = kept.evaluation
    in_inbox = evaluation.status == "pending_human"
    connection.execute(
        "INSERT OR IGNORE INTO evaluations (id, version_id, run_id, in_inbox, kept, inputs) VALUES (?, ?, ?, ?, ?, ?)",
        [
            evaluation.id,
            evaluation.version_id,
            kept.run_id,
            in_inbox,
            msgspec.json.encode(kept),
            msgspec.msgpack.encode(inputs) if in_inbox else None,
        ],
    )


def replace(connection: sqlite3.Connection, kept: Kept, inputs: Sequence[KeptInput]) -> None:
    """Unless the one that is held has been rated since `kept` took over its ratings."""
    if not connection.in_transaction:
        connection.execute("BEGIN IMMEDIATE")
    if (held := find(connection, kept.evaluation.id)) and held.answers.votes == kept.answers.votes:
        connection.execute("DELETE FROM evaluations WHERE id = ?", [kept.evaluation.id])
    save(connection, kept, inputs)


def load(store: Store, evaluation_id: str) -> Kept:
    """A unique prefix of the id will do."""
    return decode(only_row(store, "evaluations", "kept", evaluation_id)[0], Kept)


def inputs_of(store: Store, evaluation_id: str) -> list[KeptInput]:
    inputs = only_row(store, "evaluations", "inputs", evaluation_id)[0]
    return msgspec.msgpack.decode(inputs, type=list[KeptInput]) if inputs else []


def find(connection: sqlite3.Connection, evaluation_id: str) -> Kept | None:
    row = connection.execute("SELECT kept FROM evaluations WHERE id = ?", [evaluation_id]).fetchone()
    return decode(row[0], Kept) if row else None


def update(store: Store, evaluation_id: str, change: Callable[[Kept], Kept]) -> Kept:
    """Under the store's write lock, so that two people who rate at once are both counted."""
    with store.connect() as connection:
        connection.execute("BEGIN IMMEDIATE")
        row = connection.execute("SELECT kept FROM evaluations WHERE id = ?", [evaluation_id]).fetchone()
        kept = change(decode(row[0], Kept))
        connection.execute(
            "UPDATE evaluations SET kept = :kept, in_inbox = in_inbox AND :waits, inputs = iif(:waits, inputs, NULL)"
            " WHERE id = :id",
            {"kept": msgspec.json.encode(kept), "waits": bool(kept.evaluation.waiting), "id": evaluation_id},
        )
        return kept


def inbox(store: Store) -> Iterator[Kept]:
    """The oldest first."""
    if store.exists():
        with store.connect() as connection:
            for row in connection.execute("SELECT kept FROM evaluations WHERE in_inbox ORDER BY number"):
                yield decode(row[0], Kept)


def dismiss(store: Store, evaluation_or_run_id: str) -> int:
    """Takes an evaluation, or all those of a run, out of the inbox, and says how many there were."""
    with store.connect() as connection:
        query = "UPDATE evaluations SET in_inbox = 0, inputs = NULL WHERE in_inbox AND :id IN (id, run_id)"
        return connection.execute(query, {"id": evaluation_or_run_id}).rowcount
