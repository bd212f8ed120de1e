"""What a key may do. Every rule of access is here, and there is no I/O.

- A role includes the ones before it: reader, contributor, promoter, admin.
- A key that is narrowed to a project can do nothing in another.
- Narrowing to environments limits the reads of those who cannot promote, and the writes of those who can.
- A key manages only keys that reach no further than it does, and makes none that outlives it.
"""

from dataclasses import dataclass

from verdict_shared.errors import NotAllowed
from verdict_shared.wire.access import ROLES, Key, NewKey, Role


@dataclass(frozen=True)
class Caller:
    org_id: int
    key: Key

    @property
    def actor(self) -> str:
        """How history names the caller."""
        return self.key.handle or self.key.name

    @property
    def speaks_for_account(self) -> bool:
        """Whether the key may act on the hub under its handle."""
        return self.key.handle is not None

    @property
    def is_member(self) -> bool:
        return self.key.org is not None

    @property
    def readable_environments(self) -> list[str] | None:
        """None means all."""
        return None if self.has_role("promoter") else self.key.environments

    def has_role(self, role: Role) -> bool:
        return ROLES.index(self.key.role) >= ROLES.index(role)

    def require_role(self, role: Role) -> None:
        if not self.has_role(role):
            raise NotAllowed(f"This needs the {role} role, and the key {self.key.name!r} has {self.key.role}.")

    def require_project(self, project: str) -> None:
        if self.key.project not in (None, project):
            raise NotAllowed(f"The key {self.key.name!r} is only for the project {self.key.project!r}.")

    def require_reading(self, environment: str) -> None:
        if self.readable_environments is not None:
            self.require_writing(environment)

    def require_writing(self, environment: str | None) -> None:
        """With None, require every environment."""
        if self.key.environments is not None and environment not in self.key.environments:
            raise NotAllowed(f"The key {self.key.name!r} is only for: {', '.join(self.key.environments)}.")

    def require_making(self, new: NewKey) -> None:
        if not self.covers(new):
            raise NotAllowed(
                f"The key {self.key.name!r} is narrowed, and can only make keys that are at least as narrow."
            )
        if (end := self.key.expires_at) and not (new.expires_at and new.expires_at <= end):
            raise NotAllowed(
                f"The key {self.key.name!r} expires at {end:%Y-%m-%d %H:%M:%S}Z, "
                "and can only make keys that expire by then."
            )

    def covers(self, other: Key | NewKey) -> bool:
        mine = self.key.environments
        return (
            self.has_role(other.role)
            and self.key.project in (None, other.project)
            and (mine is None or (other.environments is not None and set(other.environments) <= set(mine)))
        )
