"""Tells a flow run that the evaluation which it waits for has changed. `flows/waits.py` has the rest of that table."""

from datetime import datetime

from verdict_client.store import outbox
from verdict_client.store.database import Connection
from verdict_client.store.outbox import QueueTask


def note_change(connection: Connection, evaluation_id: str) -> None:
    """Call it in the transaction that changes the evaluation, so that no crash leaves its run behind."""
    if run_id := run_waiting_for(connection, evaluation_id):
        mark_due(connection, run_id)


def run_waiting_for(connection: Connection, evaluation_id: str) -> str | None:
    row = connection.execute("SELECT run_id FROM flow_waits WHERE evaluation_id = ?", [evaluation_id]).fetchone()
    return str(row[0]) if row else None


def mark_due(connection: Connection, run_id: str, due_at: datetime | None = None) -> None:
    """Also gives the queue a task, in case `verdict serve` uses this store. A run that has ended is left alone."""
    connection.execute("UPDATE flow_waits SET is_due = 1, tasks = tasks + 1 WHERE run_id = ?", [run_id])
    if row := connection.execute("SELECT tasks FROM flow_waits WHERE run_id = ?", [run_id]).fetchone():
        outbox.add(connection, QueueTask(kind="resume", about=run_id, number=row[0], due_at=due_at))


def remove(connection: Connection, run_id: str) -> None:
    """Its tasks go too, since nothing empties the outbox of a store that is not served."""
    connection.execute("DELETE FROM flow_waits WHERE run_id = ?", [run_id])
    connection.execute("DELETE FROM outbox WHERE id > ? AND id < ?", [f"resume/{run_id}/", f"resume/{run_id}/a"])
