"""Finds the tenant that a request is from, for both the REST API and MCP."""

from collections.abc import Mapping
from dataclasses import dataclass

from verdict_client.gateway.context import TenantContext
from verdict_client.gateway.loopback import require_own_origin
from verdict_client.store import keys
from verdict_shared.errors import NotSignedIn


@dataclass(frozen=True)
class Authenticator:
    """It caches nothing, so revoking a key takes effect at once."""

    default_tenant: TenantContext
    is_loopback: bool

    def needs_keys(self) -> bool:
        """Once a key exists, loopback needs keys too, since a proxy may be in front."""
        return not self.is_loopback or keys.any_exist(self.default_tenant.store)

    def authenticate(self, method: str, headers: Mapping[str, str]) -> TenantContext:
        """This blocks. Header names are in lower case."""
        # A key is checked even where none is needed: its holder expects a tenant, and must not get another.
        if "authorization" in headers:
            scheme, _, secret = headers["authorization"].partition(" ")
            key = keys.find(self.default_tenant.store, secret.strip()) if scheme.lower() == "bearer" else None
            if key is None or key.revoked_at:
                raise NotSignedIn("This server has no such key, or it was revoked.", code="invalid_key")
            return self.default_tenant.for_tenant(key.tenant, key.id)
        if self.needs_keys():
            raise NotSignedIn("Send a key from `verdict serve key create`, as Authorization: Bearer KEY.")
        require_own_origin(method, headers)
        return self.default_tenant
