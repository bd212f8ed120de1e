"""Signing in with GitHub. No type here has room for a GitHub token."""

from typing import Annotated, Literal

from msgspec import Meta

from verdict_shared.wire.access import CreatedKey
from verdict_shared.wire.base import Name, Reply, Request

Ticket = Annotated[str, Meta(pattern=r"^[0-9a-f]{48}$(?!\n)")]
Seconds = Annotated[float, Meta(gt=0, le=86_400)]


class SignIn(Reply, frozen=True, kw_only=True):
    """The person enters `userCode` at `verificationUri`. Whoever holds `ticket` then gets their key."""

    ticket: Ticket
    user_code: str
    verification_uri: str
    expires_in: Seconds
    interval: Seconds


class SignInPoll(Request, frozen=True, kw_only=True):
    """With `hubOnly` the key belongs to no org, whatever the memberships."""

    ticket: Ticket
    org: Name | None = None
    hub_only: bool = False


class SignInProgress(Reply, frozen=True, kw_only=True):
    """`pending`: poll again after `interval`. `choose_org`: poll again with one of `orgs`. `done`: here is `key`."""

    state: Literal["pending", "choose_org", "done"]
    interval: Seconds
    orgs: tuple[str, ...] = ()
    key: CreatedKey | None = None
