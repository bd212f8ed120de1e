"""Keys and roles."""

from datetime import datetime
from typing import Annotated, Literal, get_args

from msgspec import Meta

from verdict_shared.wire.base import Label, Name, Reply, Request

Role = Literal["reader", "contributor", "promoter", "admin"]
# Each includes the ones before it.
ROLES: tuple[Role, ...] = get_args(Role)


class NewKey(Request, frozen=True, kw_only=True):
    name: Label
    role: Role
    project: Name | None = None
    environments: Annotated[list[Name], Meta(min_length=1, max_length=100)] | None = None
    expires_at: Annotated[datetime, Meta(tz=True)] | None = None


class Key(Reply, frozen=True, kw_only=True):
    """What is known about a key, which never includes the key itself. A null `project` or `environments` means all."""

    id: str
    org: str
    name: str
    role: Role
    project: str | None
    environments: list[str] | None
    handle: str | None
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class CreatedKey(Key, frozen=True, kw_only=True):
    """A new key. This is the only time that `key` is shown."""

    key: str
