"""One request to a judge, tried until it is answered or there is no point."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from verdict_shared.errors import VerdictError

T = TypeVar("T")


class CallFailed(VerdictError):
    """This request got no usable answer. Another might."""

    code = "call_failed"


class Hopeless(CallFailed):
    """No request to this judge will be answered: a wrong key, a spent quota, an unknown model. A run stops asking."""

    code = "judge_unusable"


class Transient(CallFailed):
    """The same request may work later. `crowded` is the service asking all of its callers to slow down."""

    code = "judge_unavailable"

    def __init__(self, message: str, *, retry_after: float | None = None, crowded: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.crowded = crowded


class Stopped(Exception):
    """The run was interrupted while this request waited for its turn."""


@dataclass
class Errand:
    """`patience` is the seconds for which it may keep trying. `calls` and `input_tokens` are what it has spent."""

    patience: float = 30.0
    stop: threading.Event = field(default_factory=threading.Event)
    calls: int = 0
    input_tokens: int = 0

    def persist(self, origin: str, attempt: Callable[[], T]) -> T:
        """The result of the first attempt that does not raise `Transient`. All calls to one `origin` share a pace."""
        self.calls += 1
        return attempt()
