"""Where judging tells whoever pays for it what it is about to do, and what it did.

A server sets a caller's meter around everything that it does for that caller, so no route has to pass one on, and none
can forget to. The command line and the SDK set none, and get one that admits everything and counts nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from verdict_client.records.usage import Usage

# A function is for a number that takes work to find. It is called only if there is a limit to hold it against.
Judgments = int | Callable[[], int]


class Meter:
    """One request's meter. Its threads share it. `begin`, `count` and `add_usage` belong inside `admitting`."""

    def admitting(self, judgments: Judgments) -> AbstractContextManager[None]:
        """Reserves that many judgments, or raises. Those that are not counted by the end are given back.

        Inside another it reserves nothing, since the outermost speaks for the whole request.
        """
        return nullcontext()

    def begin(self, judgments: int = 1) -> None:
        """Call this before asking. What goes beyond the reservation is admitted now, or raises."""

    def count(self, judgments: int = 1) -> None:
        """Judgments that were begun have been made."""

    def add_usage(self, usage: Usage) -> None:
        """What a request to a judge used, whether or not it gave a judgment."""

    def take_back(self) -> None:
        """The work repeats other work, or will be repeated, so its judgments do not count. What it spent does."""

    def for_background(self) -> "Meter":
        """The same payer's meter, for work that the request does not wait for."""
        return self


_UNMETERED = Meter()
_current = ContextVar("meter", default=_UNMETERED)


def current_meter() -> Meter:
    return _current.get()


@contextmanager
def metered_by(meter: Meter) -> Iterator[None]:
    token = _current.set(meter)
    try:
        yield
    finally:
        _current.reset(token)


def replace_meter(meter: Meter) -> None:
    """For the rest of the enclosing `metered_by`."""
    _current.set(meter)
