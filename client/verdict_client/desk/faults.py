"""Keeps this machine's own troubles, whose messages name its files, from anyone but its owner."""

import logging

from verdict_client.desk.visit import Visit
from verdict_client.workspace.lock import LOCK_FILE
from verdict_client.workspace.project import PROJECT_FILE
from verdict_shared.errors import Conflict, Unreachable, VerdictError

_log = logging.getLogger(__name__)

# A file that a caller names is refused under other codes, by `desk.files`.
_OF_THE_MACHINE = frozenset({"unusable_store", "unwritable_file", "unreadable_file", "newer_format", "ambiguous_name"})


def as_told(visit: Visit, error: VerdictError) -> VerdictError:
    if visit.by_owner:
        return error
    if error.code == "busy":
        return Conflict("Another call is doing the same work. Try again once it ends.", code="busy")
    if error.code in _OF_THE_MACHINE or any(file in error.message for file in (LOCK_FILE, PROJECT_FILE)):
        _log.error("%s", error)
        return Unreachable("The server cannot use its own store or settings. Its log says why.", code="server_fault")
    return error
