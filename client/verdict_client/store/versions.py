"""The versions that this machine has frozen or fetched."""

from collections.abc import Iterable

from verdict_client.store.database import Connection, Store
from verdict_client.store.rows import prefix_range, row_by_prefix
from verdict_shared.errors import NotFound
from verdict_shared.names import short_id
from verdict_shared.rubric.frozen import Version, open_version
from verdict_shared.terminal import escape_line


def save(store: Store, version: Version, origin: str | None, name: str | None = None) -> None:
    """Save a version, and one of its names. A version that is already stored keeps its first origin."""
    save_all(store, [(version, origin, name)])


def save_all(store: Store, versions: Iterable[tuple[Version, str | None, str | None]]) -> None:
    """As `save` for each version, origin and name, in one transaction."""
    with store.connect() as connection:
        for version, origin, name in versions:
            insert(connection, version, origin, name)


def insert(connection: Connection, version: Version, origin: str | None, name: str | None) -> None:
    """As `save`, in the caller's transaction."""
    connection.execute(
        "INSERT INTO versions (id, title, frozen, origin) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (id) DO UPDATE SET frozen = excluded.frozen WHERE versions.frozen <> excluded.frozen",
        (version.id, rubric_title(version), version.frozen, origin),
    )
    if name:
        statement = "INSERT INTO names (name, version_id) VALUES (?, ?) ON CONFLICT DO NOTHING"
        connection.execute(statement, (name, version.id))


def rubric_title(version: Version) -> str:
    """The rubric's `name`, cut to fit an index, and without characters that PostgreSQL refuses."""
    return escape_line(version.rubric.name)[:200]


def ids_starting(store: Store, prefix: str, name: str | None = None) -> list[str]:
    """The ids with this prefix. With a `name`, only those of versions that have had that name."""
    if not store.exists():
        return []
    query = """SELECT id FROM versions WHERE id >= :low AND id < :high
        AND (:name IS NULL OR id IN (SELECT version_id FROM names WHERE name = :name))"""
    with store.connect() as connection:
        low, high = prefix_range(prefix)
        return [row[0] for row in connection.execute(query, {"low": low, "high": high, "name": name})]


def ids_named(store: Store, name: str) -> set[str]:
    """The id of every version that has had this name."""
    if not store.exists():
        return set()
    with store.connect() as connection:
        return {row[0] for row in connection.execute("SELECT version_id FROM names WHERE name = ?", [name])}


def ids_in_order(store: Store, name: str, *, except_origin: str) -> list[str]:
    """As `ids_named`, in the order that they got the name, and without the versions that came from this origin."""
    if not store.exists():
        return []
    query = f"""SELECT version_id FROM names JOIN versions ON versions.id = version_id
        WHERE name = ? AND (origin IS NULL OR origin <> ?) ORDER BY names.{store.row_position}"""  # noqa: S608 - ours
    with store.connect() as connection:
        return [row[0] for row in connection.execute(query, [name, except_origin])]


def load(store: Store, version_id: str) -> tuple[Version, str | None] | None:
    """A version, verified like a fetched one, and its origin."""
    if not store.exists():
        return None
    with store.connect() as connection:
        return _find(connection, version_id)


def require(store: Store, version_id: str) -> Version:
    """The version of a stored run or evaluation, which is saved before either."""
    return _or_not_found(load(store, version_id), version_id)


def require_in(connection: Connection, version_id: str) -> Version:
    """As `require`, for a caller that already holds a connection."""
    return _or_not_found(_find(connection, version_id), version_id)


def _find(connection: Connection, version_id: str) -> tuple[Version, str | None] | None:
    if not (row := connection.execute("SELECT frozen, origin FROM versions WHERE id = ?", [version_id]).fetchone()):
        return None
    frozen = row[0].encode() if isinstance(row[0], str) else row[0]  # as it is after an edit by hand
    return open_version(version_id, frozen), row[1]


def _or_not_found(found: tuple[Version, str | None] | None, version_id: str) -> Version:
    if found:
        return found[0]
    raise NotFound(f"This machine no longer holds {short_id(version_id)}.", code="version_not_found")


def id_of_run(store: Store, run_id: str) -> str:
    """The id of the version that a run judged with. A unique prefix of the run's id will do."""
    return str(row_by_prefix(store, "runs", "version_id", run_id)[0])
