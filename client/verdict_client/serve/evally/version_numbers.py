"""Numbers a name's versions 1, 2 and so on, as Evally's callers know them.

The numbers are in the default tenant's store, so all tenants and workers share them, and none ever changes. Versions
get theirs in the order of their upload if the name is promoted, and otherwise in the order that they were frozen.
"""

import logging
import time
from contextlib import suppress
from dataclasses import replace

from verdict_client.gateway.context import TenantContext
from verdict_client.gateway.redaction import EnvironmentUnavailable
from verdict_client.gateway.rubrics import POSTED
from verdict_client.project.references import ResolvedRubric, fetch_version, find_local_version
from verdict_client.serve.evally import numbers
from verdict_client.store import store_at, versions
from verdict_client.store.database import Store
from verdict_shared.errors import InvalidInput, NotAllowed, NotFound, VerdictError
from verdict_shared.names import check_version_prefix, short_id

logger = logging.getLogger(__name__)

# While the registry is away, one request in this time waits for it.
RETRY_SECONDS = 60


class VersionNumbers:
    """Each `current` is what a name resolves to now."""

    def __init__(self) -> None:
        self._next_try = 0.0

    def number_of(self, tenant: TenantContext, current: ResolvedRubric, ran: ResolvedRubric) -> int | None:
        """None if it has no number yet and its place cannot be found out, since a guess could never be taken back."""
        try:
            known = numbers.numbered_versions(tenant.project_context.store, current.name or "")
            if ran.version.id not in known:
                if time.monotonic() < self._next_try:
                    return None
                known = _number_new_versions(tenant, current, ran)
        except VerdictError as error:
            logger.error("%s has no number yet. %s", short_id(ran.version.id), error)
            self._next_try = time.monotonic() + RETRY_SECONDS
            return None
        return known.index(ran.version.id) + 1


def find_version(tenant: TenantContext, current: ResolvedRubric, given: int | str) -> ResolvedRubric:
    """The version of `current`'s name that has this number or id."""
    name = current.name or ""
    known = numbers.numbered_versions(tenant.project_context.store, name)
    version_id = _pick(known, given) or _pick(known := _number_new_versions(tenant, current, current), given)
    if version_id is None:
        raise NotFound(f"{name!r} has no version {given}. Its newest is {len(known)}.", code="version_not_found")
    return current if version_id == current.version.id else replace(_load(tenant, current, version_id), name=name)


def _pick(known: list[str], given: int | str) -> str | None:
    if isinstance(given, int) or (given.isascii() and given.isdecimal() and len(given) < 10):
        return known[int(given) - 1] if 0 < int(given) <= len(known) else None
    if not given.startswith("rv_"):
        raise InvalidInput("`version` is a number from 1, or a version's id.", code="invalid_version")
    prefix = check_version_prefix(given)
    if len(matches := [each for each in known if each.startswith(prefix)]) > 1:
        raise InvalidInput(f"More than one version starts with {given}. Give more digits.", code="ambiguous_version")
    return matches[0] if matches else None


def _number_new_versions(tenant: TenantContext, current: ResolvedRubric, ran: ResolvedRubric) -> list[str]:
    store, name = tenant.project_context.store, current.name or ""
    history = _uploaded(tenant, name) if tenant.rubrics.is_promoted(current) else _frozen(tenant, name)
    # A pinned caller needs its version after the lock has moved on, and on a worker that never had the file.
    versions.save_all(store, [(each.version, each.origin, name) for each in (current, ran)])
    for version_id in history:
        if not versions.ids_starting(store, version_id) and (held := _held(_local_store(tenant), version_id)):
            versions.save(store, held.version, held.origin, name)
    return numbers.number_versions(store, name, [*history, current.version.id, ran.version.id])


def _uploaded(tenant: TenantContext, name: str) -> list[str]:
    try:
        return [each.version_id for each in reversed(tenant.project_context.project.uploads(name=name))]
    except NotAllowed:  # a key that may read only its environment
        return _frozen(tenant, name)
    except VerdictError as error:
        raise EnvironmentUnavailable(error.message) from None


def _frozen(tenant: TenantContext, name: str) -> list[str]:
    """A posted rubric may have any `id`, and so is left out: no caller can add a version to a name."""
    found: list[str] = []
    with suppress(InvalidInput):  # the project's folder may be read-only
        found += versions.ids_in_order(_local_store(tenant), name, except_origin=POSTED)
    return found + versions.ids_in_order(tenant.project_context.store, name, except_origin=POSTED)


def _load(tenant: TenantContext, current: ResolvedRubric, version_id: str) -> ResolvedRubric:
    context = tenant.project_context
    if found := find_local_version(context, context.store, version_id) or _held(_local_store(tenant), version_id):
        return found
    if not tenant.rubrics.is_promoted(current):
        raise NotFound(f"This server no longer holds {short_id(version_id)}.", code="version_not_found")
    try:
        return fetch_version(context, current.name or "", version_id)
    except VerdictError as error:
        raise EnvironmentUnavailable(error.message) from None


def _held(store: Store, version_id: str) -> ResolvedRubric | None:
    with suppress(InvalidInput):
        if stored := versions.load(store, version_id):
            return ResolvedRubric(*stored)
    return None


def _local_store(tenant: TenantContext) -> Store:
    """Where `freeze` keeps versions, although the server may use another store."""
    return store_at(tenant.project_context.workspace.data_dir)
