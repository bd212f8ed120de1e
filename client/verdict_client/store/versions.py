"""The versions that this machine has frozen or fetched."""

from verdict_client.store.database import Store
from verdict_shared.errors import NotFound
from verdict_shared.names import short_id
from verdict_shared.rubric.frozen import Version, open_version


def save(store: Store, version: Version, origin: str | None, name: str | None = None) -> None:
    """Keep a version, and a name that it goes by. One that is already held keeps its first origin."""
    with store.connect() as connection:
        connection.execute(
            "INSERT INTO versions (id, frozen, origin) VALUES (?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET frozen = excluded.frozen WHERE frozen IS NOT excluded.frozen",
            (version.id, version.frozen, origin),
        )
        if name:
            connection.execute("INSERT OR IGNORE INTO names (name, version_id) VALUES (?, ?)", (name, version.id))


def ids_starting(store: Store, prefix: str, name: str | None = None) -> list[str]:
    """With a `name`, only the versions that have gone by it."""
    if not store.exists():
        return []
    query = """SELECT id FROM versions WHERE id GLOB :pattern
        AND (:name IS NULL OR id IN (SELECT version_id FROM names WHERE name = :name))"""
    with store.connect() as connection:
        return [row[0] for row in connection.execute(query, {"pattern": f"{prefix}*", "name": name})]


def load(store: Store, version_id: str) -> tuple[Version, str | None] | None:
    """A version, verified like a fetched one, and its origin."""
    if not store.exists():
        return None
    with store.connect() as connection:
        query = "SELECT CAST(frozen AS BLOB), origin FROM versions WHERE id = ?"
        row = connection.execute(query, [version_id]).fetchone()
    return (open_version(version_id, row[0]), row[1]) if row else None


def held(store: Store, version_id: str) -> Version:
    """The version of a stored run or evaluation, which is saved before either."""
    if found := load(store, version_id):
        return found[0]
    raise NotFound(f"This machine no longer holds {short_id(version_id)}.", code="version_not_found")
