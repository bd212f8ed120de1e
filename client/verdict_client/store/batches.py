"""Subjects that were judged together, to be ranked."""

import msgspec
from blake3 import blake3

from verdict_client.records import Batch
from verdict_client.store.database import Connection, Store
from verdict_client.store.rows import decode, only_row


def save(connection: Connection, batch: Batch) -> None:
    """Its version must be saved first. Batches of the same subjects under rubrics of one title are one contest."""
    (title,) = connection.execute("SELECT title FROM versions WHERE id = ?", [batch.version_id]).fetchone()
    contest = blake3(msgspec.json.encode([title, sorted(batch.members)])).hexdigest(length=20)
    connection.execute(
        "INSERT INTO batches (id, contest, batch) VALUES (?, ?, ?) ON CONFLICT (id) DO NOTHING",
        [batch.id, contest, msgspec.json.encode(batch)],
    )


def load(store: Store, batch_id: str) -> Batch:
    """A unique prefix of the id will do."""
    return decode(only_row(store, "batches", "batch", batch_id)[0], Batch)
