"""Whole numbers for records and for a name's versions, for callers that cannot take an id.

Invariant: a row is never changed or deleted, not even when its record is pruned, so no number is given twice.
"""

from collections.abc import Iterable, Sequence

from verdict_client.store.database import Connection, Store


def number_records(store: Store, record_ids: Sequence[str]) -> list[int]:
    """Gives each new evaluation, decision or flow run the next number of one series."""
    with store.connect() as connection:
        for record_id in record_ids:
            connection.execute("INSERT INTO record_numbers (id) VALUES (?)", [record_id])
        query = "SELECT number FROM record_numbers WHERE id = ?"
        return [connection.execute(query, [record_id]).fetchone()[0] for record_id in record_ids]


def record_with_number(store: Store, number: int) -> str | None:
    with store.connect() as connection:
        row = connection.execute("SELECT id FROM record_numbers WHERE number = ?", [number]).fetchone()
    return row[0] if row else None


def numbered_versions(store: Store, name: str) -> list[str]:
    """The ids of the name's versions 1, 2 and so on."""
    with store.connect() as connection:
        return _numbered_versions(connection, name)


def number_versions(store: Store, name: str, version_ids: Iterable[str]) -> list[str]:
    """Gives the next numbers to those that have none, and returns all of the name's."""
    with store.writing() as connection:
        known = _numbered_versions(connection, name)
        every = list(dict.fromkeys([*known, *version_ids]))
        for number, version_id in enumerate(every[len(known) :], start=len(known) + 1):
            statement = "INSERT INTO version_numbers (name, number, version_id) VALUES (?, ?, ?)"
            connection.execute(statement, [name, number, version_id])
    return every


def _numbered_versions(connection: Connection, name: str) -> list[str]:
    query = "SELECT version_id FROM version_numbers WHERE name = ? ORDER BY number"
    return [row[0] for row in connection.execute(query, [name])]
