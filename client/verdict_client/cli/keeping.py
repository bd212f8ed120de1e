"""Keeps a result without putting it at risk."""

from collections.abc import Callable

from verdict_client.cli.output import warn
from verdict_shared.errors import InvalidInput


def keep_or_warn(what: str, keep: Callable[[], object]) -> bool:
    """Whether it was kept. A store that cannot be written does not cost the user an answer that is paid for."""
    try:
        keep()
    except InvalidInput as error:
        warn([f"{what} was not kept. {error.message}"])
        return False
    return True
