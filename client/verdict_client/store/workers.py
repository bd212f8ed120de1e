"""The processes that work the queue. Each counts its beats, so that no two machines' clocks are ever compared."""

from verdict_client.store.database import Store


def beat(root: Store, worker_id: str) -> None:
    with root.connect() as connection:
        connection.execute(
            "INSERT INTO workers (id, beats) VALUES (?, 1) ON CONFLICT (id) DO UPDATE SET beats = workers.beats + 1",
            [worker_id],
        )


def beats(root: Store) -> dict[str, int]:
    with root.connect() as connection:
        return {row[0]: row[1] for row in connection.execute("SELECT id, beats FROM workers")}


def remove(root: Store, worker_id: str) -> None:
    with root.connect() as connection:
        connection.execute("DELETE FROM workers WHERE id = ?", [worker_id])
