"""The quotas and rates of a tenant and of its keys."""

from verdict_client.records import Record
from verdict_client.store.database import Connection, Store

# In place of a key's id: the whole tenant for a limit, and a caller with no key for what was used.
NO_KEY = ""
MAX_LIMIT = 10**12


class Limit(Record, frozen=True, kw_only=True):
    """`quota` is in judgments for a UTC month, and `rate` for any minute. With no `keyId`, it is the whole tenant's."""

    key_id: str | None = None
    quota: int | None = None
    rate: int | None = None


def limits_on(connection: Connection, key_id: str | None) -> list[Limit]:
    """The tenant's and this key's, which both apply."""
    rows = connection.execute(f"{_SELECT} WHERE key_id IN (?, ?) ORDER BY key_id", [NO_KEY, key_id or NO_KEY])
    return [_limit(*row) for row in rows]


def list_limits(connection: Connection) -> list[Limit]:
    return [_limit(*row) for row in connection.execute(f"{_SELECT} ORDER BY key_id")]


def change_limit(store: Store, key_id: str | None, **changes: int | None) -> Limit:
    """Sets the `quota` or the `rate`, or removes it with None. One that is not given stays."""
    with store.writing() as connection:
        old = next((each for each in limits_on(connection, key_id) if each.key_id == key_id), Limit())
        new = Limit(key_id=key_id, quota=changes.get("quota", old.quota), rate=changes.get("rate", old.rate))
        connection.execute("DELETE FROM usage_limits WHERE key_id = ?", [key_id or NO_KEY])
        if (new.quota, new.rate) != (None, None):
            insert = "INSERT INTO usage_limits (key_id, quota, rate) VALUES (?, ?, ?)"
            connection.execute(insert, [key_id or NO_KEY, new.quota, new.rate])
    return new


_SELECT = "SELECT key_id, quota, rate FROM usage_limits"


def _limit(key_id: str, quota: int | None, rate: int | None) -> Limit:
    return Limit(key_id=key_id or None, quota=quota, rate=rate)
