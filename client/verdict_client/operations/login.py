"""Saves and forgets keys."""

from verdict_client.operations.context import Context
from verdict_client.workspace.credentials import editing_credentials, read_credentials
from verdict_shared.errors import NotSignedIn
from verdict_shared.wire.access import Key


class Identity(Key, frozen=True, kw_only=True):
    server: str


def whoami(context: Context) -> Identity:
    key = context.org.whoami()
    return Identity(server=context.server, **{field: getattr(key, field) for field in key.__struct_fields__})


def log_in(context: Context, key: str) -> Identity:
    """The key is saved only if the server accepts it."""
    if not key.strip():
        raise NotSignedIn("No key was given on stdin.", code="invalid_key")
    identity = whoami(Context(server=context.server, key=key))
    with editing_credentials() as credentials:
        credentials.servers[context.server] = key.strip()
    return identity


def log_out(context: Context) -> str | None:
    """The server whose key was forgotten, if there was one. The key itself stays valid until it is revoked."""
    saved = read_credentials().servers
    if not saved or context.server not in saved:
        return None
    with editing_credentials() as credentials:
        credentials.servers.pop(context.server, None)
    return context.server
