"""The versions that this machine has frozen or fetched."""

from verdict_client.store.database import Store
from verdict_shared.rubric.frozen import Version, open_version


def save_frozen(store: Store, version: Version, origin: str | None) -> None:
    """Keep a version that was frozen from a file. `origin` is the file's."""
    _save(store, version, origin, "frozen = excluded.frozen, origin = excluded.origin")


def save_fetched(store: Store, version: Version, origin: str) -> None:
    """Keep a version that a server gave. If it was also written here, it still counts as written here."""
    _save(store, version, origin, "frozen = excluded.frozen")


def _save(store: Store, version: Version, origin: str | None, on_conflict: str) -> None:
    insert = "INSERT INTO versions (id, frozen, origin) VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET "
    with store.connect() as connection:
        connection.execute(insert + on_conflict, (version.id, version.frozen, origin))


def ids_starting(store: Store, prefix: str) -> list[str]:
    if not store.exists():
        return []
    with store.connect() as connection:
        return [
            row[0] for row in connection.execute("SELECT id FROM versions WHERE id GLOB ? ORDER BY id", [f"{prefix}*"])
        ]


def load(store: Store, version_id: str) -> tuple[Version, str | None] | None:
    """A version, verified like a fetched one, and its origin."""
    if not store.exists():
        return None
    with store.connect() as connection:
        query = "SELECT CAST(frozen AS BLOB), origin FROM versions WHERE id = ?"
        row = connection.execute(query, [version_id]).fetchone()
    return (open_version(version_id, row[0]), row[1]) if row else None
