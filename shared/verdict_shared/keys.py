"""How both command lines ask for a key and describe one."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from verdict_shared.errors import InvalidInput
from verdict_shared.names import check_name
from verdict_shared.wire.access import Key, NewKey, Role

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def new_key(name: str, role: Role, project: str | None, environments: Sequence[str], expires: str | None) -> NewKey:
    if not (0 < len(name.strip()) <= 100 and name.isprintable()):
        raise InvalidInput("A key's name is one line of 1 to 100 characters.", code="invalid_name")
    # An empty value, as from an unset shell variable, is refused: taking it for "not given" would widen the key.
    return NewKey(
        name=name.strip(),
        role=role,
        project=None if project is None else check_name(project, "project"),
        environments=[check_name(each, "environment") for given in environments for each in given.split(",")] or None,
        expires_at=None if expires is None else _expiry(expires),
    )


def reach_of(key: Key) -> str:
    """Such as "reader of support-bot (prod)"."""
    environments = f" ({', '.join(key.environments)})" if key.environments else ""
    return f"{key.role} of {key.project or 'every project'}{environments}"


def state_of(key: Key) -> str:
    if key.revoked_at:
        return "revoked"
    if not key.expires_at:
        return "active"
    return "expired" if key.expires_at <= datetime.now(UTC) else f"active until {key.expires_at:%Y-%m-%d %H:%M}Z"


def _expiry(text: str) -> datetime:
    try:
        if duration := re.fullmatch(r"([0-9]+)([smhdw])", text):
            return datetime.now(UTC) + timedelta(**{_UNITS[duration[2]]: int(duration[1])})
        moment = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise InvalidInput(
            f"{text[:40]!r} is no expiry. Give a duration such as 90d, or a date such as 2030-01-31."
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
