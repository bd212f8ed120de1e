"""The workspace, store, server and hub that a command works with. Each is found on first use."""

import copy
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from verdict_client import settings
from verdict_client.files import display_path
from verdict_client.remote.address import ServerAddress
from verdict_client.store import keys, store_at
from verdict_client.store.database import Store
from verdict_client.store.folder import FolderStore
from verdict_client.workspace.credentials import read_credentials
from verdict_client.workspace.project import PROJECT_FILE, Workspace
from verdict_shared.caching import cached_property
from verdict_shared.errors import InvalidInput, NotSignedIn
from verdict_shared.names import check_name
from verdict_shared.server_url import normal_url

if TYPE_CHECKING:
    from verdict_client.project.aliases import AliasFinder
    from verdict_client.remote.connection import ServerConnection
    from verdict_client.remote.hub import RemoteHub
    from verdict_client.remote.org import RemoteOrg
    from verdict_client.remote.project import RemoteProject
    from verdict_client.workspace.rubric_index import RubricIndex


class NoKey(NotSignedIn):
    """The server is known, and no key was given or saved."""


class ProjectContext:
    """A setting comes from these arguments, else from an environment variable, else from a file.

    With `keyless_ci`, a job in GitHub Actions that has no key gets one for its OIDC token. The SDK leaves it off, so
    that a service under test in CI behaves as it does in production.
    """

    def __init__(
        self,
        *,
        server: str | None = None,
        key: str | None = None,
        project: str | None = None,
        hub: str | None = None,
        store: str | os.PathLike[str] | None = None,
        tenant: str | None = None,
        keyless_ci: bool = False,
    ) -> None:
        # An empty value usually means an unset shell variable. Falling back could reach the wrong server or project.
        given = {"server": server, "key": key, "project": project, "hub": hub}
        if empty := [name for name, value in given.items() if value is not None and not value.strip()]:
            raise InvalidInput(f"The {empty[0]} that was given is empty.")
        self._hub = hub or settings.hub()
        self._server = server or settings.server()
        self._key = key.strip() if key else settings.key()
        self.given_project = project or settings.project()
        self._project_is_explicit = project is not None
        self._store = store
        self.tenant = tenant
        self._keyless_ci = keyless_ci
        self._folder = Path.cwd()

    def for_project(self, project: str) -> "ProjectContext":
        """The same workspace and connection, for another project."""
        other = ProjectContext(project=check_name(project, "project"), keyless_ci=self._keyless_ci)
        other.workspace, other.known_server = self.workspace, self.known_server
        other._server, other._key = self._server, self._key
        with suppress(NotSignedIn):  # raised again when a key is needed
            if self.address.key or project == self.known_project:  # a workflow's key is for one project
                other.address, other.connection = self.address, self.connection
        return other

    def refreshed(self) -> "ProjectContext":
        """The same settings and store, with nothing remembered of the rubric files. For a program that stays up."""
        other = copy.copy(self)
        other.store = self.store
        for name in ("rubric_index", "aliases"):
            vars(other).pop(name, None)
        return other

    def close(self) -> None:
        """Close the idle connections to the server, if any were opened."""
        if "connection" in vars(self):
            self.connection.close()

    def __getstate__(self) -> dict[str, Any]:
        """Another process opens its own connections."""
        return {name: value for name, value in vars(self).items() if name not in ("connection", "store", "whole_store")}

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace.around(self._folder)

    @cached_property
    def rubric_index(self) -> "RubricIndex":
        from verdict_client.workspace.rubric_index import RubricIndex

        return RubricIndex(self.workspace)

    @cached_property
    def aliases(self) -> "AliasFinder":
        from verdict_client.project.aliases import AliasFinder

        return AliasFinder(self.rubric_index)

    @cached_property
    def store(self) -> Store:
        """The chosen tenant's part of `whole_store`."""
        return self.whole_store if self.tenant is None else keys.tenant_store(self.whole_store, self.tenant)

    @cached_property
    def whole_store(self) -> Store:
        store = store_at(self._store or self.workspace.data_dir)
        if self._store and isinstance(store, FolderStore) and store.folder.is_file():
            raise InvalidInput(f"{display_path(store.folder)} is a file. A store is a folder.", code="invalid_store")
        return store

    @cached_property
    def project_name(self) -> str:
        if self.given_project:
            return check_name(self.given_project, "project")
        if project_file := self.workspace.project_file():
            return project_file.project
        raise InvalidInput(
            "No project is named. Pass --project, set VERDICT_PROJECT, or run `verdict init`.", code="no_project"
        )

    @property
    def known_project(self) -> str | None:
        return self.project_name if self.given_project or self.workspace.project_file() else None

    def require_own_project(self, project: str, checkout: Workspace | None = None) -> None:
        """Refuse to change a project from another project's checkout, unless the caller named it explicitly.

        VERDICT_PROJECT does not count, since it is easily left over from other work.
        """
        checkout = checkout or self.workspace
        if self._project_is_explicit or not (found := checkout.project_file()) or found.project == project:
            return
        cause = f"VERDICT_PROJECT names {project!r}" if project == self.given_project else f"this is for {project!r}"
        raise InvalidInput(
            f"Nothing was changed: {cause}, but {display_path(checkout.root / PROJECT_FILE)} names {found.project!r}. "
            "Say which project you mean with --project (in the SDK, `project=`).",
            code="project_mismatch",
        )

    def require_own_files(self, files: Iterable[Path]) -> None:
        """Apply `require_own_project` to the checkout of each file that is about to be uploaded."""
        for folder in sorted({file.parent for file in files}):
            self.require_own_project(self.project_name, Workspace.around(folder))

    @cached_property
    def known_server(self) -> str | None:
        if self._server:
            return normal_url(self._server)
        if (project_file := self.workspace.project_file()) and project_file.server:
            return normal_url(project_file.server)
        signed_in = list(read_credentials().servers)
        return signed_in[0] if len(signed_in) == 1 else None

    @property
    def server(self) -> str:
        if self.known_server:
            return self.known_server
        if signed_in := read_credentials().servers:
            raise InvalidInput(
                f"You are signed in to {', '.join(signed_in)}. Choose one with --server or VERDICT_SERVER.",
                code="no_server",
            )
        raise NotSignedIn(
            "No server is named. Run `verdict login --server URL`, or set VERDICT_SERVER and VERDICT_KEY.",
            code="no_server",
        )

    @cached_property
    def address(self) -> ServerAddress:
        # A key from the caller goes only where the caller says, so a cloned verdict.yaml cannot redirect it.
        if self._key and self._server:
            return ServerAddress(self.server, self._key)
        if key := read_credentials().servers.get(self.server):
            return ServerAddress(self.server, key)
        if self._key:
            raise NotSignedIn(
                "VERDICT_KEY is sent only to a server that you name yourself, never to one from verdict.yaml. "
                f"If you trust {self.server}, set VERDICT_SERVER to it."
            )
        if self._keyless_ci and (endpoint := settings.token_endpoint()):
            return self._workflow_address(endpoint)
        if self._keyless_ci and settings.in_github_actions():
            raise NoKey(
                f"This job has no key for {self.server}, and cannot ask GitHub for an OIDC token. Give it "
                "`permissions: id-token: write`, which a fork's pull request never gets, or set VERDICT_KEY."
            )
        raise NoKey(f"Not signed in to {self.server}. Run `verdict login`, or set VERDICT_SERVER and VERDICT_KEY.")

    def _workflow_address(self, endpoint: settings.TokenEndpoint) -> ServerAddress:
        """A server from verdict.yaml will do, since a token is good only at the server that it is sent to."""
        from verdict_client.remote.keyless import workflow_address

        org = check_name(given, "org") if (given := settings.org()) else None
        return workflow_address(self.server, endpoint, org, self.known_project)

    @cached_property
    def known_hub(self) -> str | None:
        if self._hub:
            return normal_url(self._hub)
        if (project_file := self.workspace.project_file()) and project_file.hub:
            return normal_url(project_file.hub)
        return next(reversed(read_credentials().hubs), None) or self.known_server

    @property
    def hub(self) -> str:
        if self.known_hub:
            return self.known_hub
        raise InvalidInput("No hub is named. Pass --hub URL, or set VERDICT_HUB.", code="no_hub")

    @cached_property
    def hub_address(self) -> ServerAddress:
        """The key saved for the hub. Failing that, if the hub is also a server in use, that server's key."""
        saved = read_credentials()
        if key := saved.hubs.get(self.hub):
            return ServerAddress(self.hub, key)
        if self._key and self._server and self.hub == self.server:
            return self.address
        if key := saved.servers.get(self.hub):
            return ServerAddress(self.hub, key)
        raise NotSignedIn(f"Not signed in to the hub {self.hub}. Run `verdict hub login --hub {self.hub}`.")

    # These import httpx on first use, so that commands which stay on this machine start quickly.

    @cached_property
    def connection(self) -> "ServerConnection":
        from verdict_client.remote.connection import ServerConnection

        return ServerConnection(self.address)

    @property
    def org(self) -> "RemoteOrg":
        from verdict_client.remote.org import RemoteOrg

        return RemoteOrg(self.connection)

    @property
    def project(self) -> "RemoteProject":
        from verdict_client.remote.project import RemoteProject

        return RemoteProject(self.connection, self.project_name)

    @property
    def project_to_change(self) -> "RemoteProject":
        """Use this to write or to plan a write, so that the wrong project is refused before a prompt or a paid call."""
        project = self.project
        self.require_own_project(self.project_name)
        return project

    @property
    def public_hub(self) -> "RemoteHub":
        """The hub as anyone sees it. No key is sent."""
        return _hub_at(ServerAddress(self.hub, None))

    @property
    def signed_in_hub(self) -> "RemoteHub":
        return _hub_at(self.hub_address)


def _hub_at(address: ServerAddress) -> "RemoteHub":
    from verdict_client.remote.connection import ServerConnection
    from verdict_client.remote.hub import RemoteHub

    return RemoteHub(ServerConnection(address))
