"""The exception hierarchy. The CLI turns these into exit codes, and the web apps into HTTP problems."""

from collections.abc import Iterable

import msgspec


class Problem(msgspec.Struct, frozen=True, omit_defaults=True):
    """One problem in an input, and where it is."""

    message: str
    file: str | None = None
    line: int | None = None
    path: str | None = None

    def __str__(self) -> str:
        place = (
            f"{self.file}:{self.line}" if self.file and self.line else self.file or (self.line and f"line {self.line}")
        )
        return ": ".join(part for part in (place, self.path, self.message) if part)


class VerdictError(Exception):
    """An expected error. `code` is stable; `message` is for people and names the remedy."""

    code = "error"

    def __init__(self, message: str, *, code: str | None = None, problems: Iterable[Problem] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.problems = tuple(problems)
        if code is not None:
            self.code = code

    def __str__(self) -> str:
        return "\n  ".join([self.message, *map(str, self.problems)])


class InvalidInput(VerdictError):
    """A file, argument or request that cannot be used as it is."""

    code = "invalid_input"


class TooLarge(InvalidInput):
    """An input past a stated limit."""

    code = "too_large"


class VerificationFailed(InvalidInput):
    """Content that is not what its version id promises."""

    code = "version_mismatch"


class LocalError(InvalidInput):
    """One of this machine's own files cannot be used. The message may name paths, so a server only logs it.

    It is an `InvalidInput` because the command line and the SDK's callers choose those files.
    """


class StorageError(LocalError):
    """The store cannot be opened, is damaged, or is from a newer Verdict."""

    code = "unusable_store"


class NotFound(VerdictError):
    """Something that was named does not exist."""

    code = "not_found"


class NotPromoted(NotFound):
    """The environment runs no version under this name."""

    code = "not_promoted"


class Withdrawn(NotFound):
    """A publication that was taken down for good."""

    code = "withdrawn"


class Conflict(VerdictError):
    """Refused because of the current state or a policy. Nothing was changed."""

    code = "conflict"


class RateLimited(Conflict):
    """Too many requests. The message says how long to wait."""

    code = "rate_limited"


class BudgetReached(VerdictError):
    """A command was stopped at its limit on calls or cost. What it has paid for is stored."""

    code = "budget_reached"


class NotSignedIn(VerdictError):
    """There is no key, or the server does not accept it."""

    code = "not_signed_in"


class NotAllowed(VerdictError):
    """The key is valid but may not do this."""

    code = "not_allowed"


class Unreachable(VerdictError):
    """The server, or its database, gave no usable answer."""

    code = "unreachable"


class OutcomeUnknown(Unreachable):
    """A write was sent and no reply came back, so it may or may not have been applied."""

    code = "outcome_unknown"
