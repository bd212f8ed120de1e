"""Moves pointers.

Invariants:
- A write applies whole, under one revision, and only if every pointer is as its author expected.
- A pointer moves in the same transaction as its history row, its stack and its receipt.
"""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa
from msgspec import UNSET

from verdict_server.db import Row
from verdict_server.registry.service import history
from verdict_server.registry.service.history import Move
from verdict_server.registry.service.receipts import Receipt
from verdict_server.registry.service.scope import Scope
from verdict_server.registry.service.stacks import Stacks
from verdict_server.registry.service.versions import not_pushed
from verdict_shared.errors import Conflict, InvalidInput, NotPromoted, Problem
from verdict_shared.names import short_id
from verdict_shared.wire.promotions import Applied, EventKind, Guard, Promotion, Rollback, Unset
from verdict_shared.wire.registry import NEVER_SET, Pointer

Write = Promotion | Rollback | Unset

_KINDS: dict[type[Write], EventKind] = {Promotion: "promote", Rollback: "rollback", Unset: "unset"}

# As text, which both databases read alike, so that one statement built in advance serves both.
_SET_POINTER = sa.text(
    "INSERT INTO pointers (environment_id, name, version_id, revision)"
    " VALUES (:environment_id, :name, :version_id, :revision)"
    " ON CONFLICT (environment_id, name) DO UPDATE SET version_id = excluded.version_id, revision = excluded.revision"
)


async def move_pointers(scope: Scope, environment_name: str, write: Write, idempotency_key: str | None) -> Applied:
    names = [change.name for change in write.changes]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise InvalidInput(f"`changes` names {repeated!r} twice. Give each name once.", code="invalid_request")

    async with scope.locked(scope.place(environment_name).topic) as work:
        receipt = Receipt(work, idempotency_key, environment_name, write) if idempotency_key else None
        if receipt and (first := await receipt.first_result()):
            return first

        environment = await work.environment(environment_name)
        stacks = Stacks(work, environment)
        current = await stacks.pointers(names)
        await _check_guards(stacks, write, current)
        targets, landings = await _targets(stacks, write, current)
        moves = [
            Move(name, current[name].version_id, to) for name, to in targets.items() if to != current[name].version_id
        ]

        applied = Applied(environment=environment_name, revision=environment.revision, events=[])
        if moves:
            events = await history.record(work, environment, _KINDS[type(write)], write, moves)
            applied = Applied(environment=environment_name, revision=events[0].revision, events=events)
            await _store(stacks, moves, landings, applied.revision)
        if receipt:
            await receipt.keep(applied)
        return applied


async def _check_guards(stacks: Stacks, write: Write, current: Mapping[str, Pointer]) -> None:
    environment = stacks.environment
    if write.expected_environment_id not in (None, environment.uid):
        raise Conflict(
            f"{environment.name} is not the environment that this was planned for: it was re-created, or is elsewhere.",
            code="pointer_conflict",
        )
    if stale := [change for change in write.changes if not _holds(change, current[change.name])]:
        accounts = [await _account_for(stacks, change, current[change.name]) for change in stale]
        raise Conflict(
            f"Nothing was changed, because {environment.name} is not as expected: {accounts[0]}. "
            "Look again, then retry.",
            code="pointer_conflict",
            problems=[Problem(account) for account in accounts[1:]],
        )


def _holds(guard: Guard, pointer: Pointer) -> bool:
    return guard.expected_revision == pointer.revision and guard.expected_version_id in (UNSET, pointer.version_id)


async def _account_for(stacks: Stacks, guard: Guard, pointer: Pointer) -> str:
    if pointer == NEVER_SET:
        return f"{guard.name} has never been set here"
    return (await history.event_of(stacks.work, pointer.revision, guard.name)).describe()


async def _targets(
    stacks: Stacks, write: Write, current: Mapping[str, Pointer]
) -> tuple[Mapping[str, str | None], Mapping[str | None, Row]]:
    """Where each name goes and, for a rollback, the stack entry that it lands on."""
    if isinstance(write, Promotion):
        await _admit_promotion(stacks, write)
        return {change.name: change.version_id for change in write.changes}, {}
    if isinstance(write, Unset):
        return dict.fromkeys(current), {}
    landings: dict[str | None, Row] = {}
    for change in write.changes:
        require_ever_set(stacks, change.name, current[change.name])
        landings[change.name] = await stacks.landing(change.name, current[change.name].version_id, change.version_id)
    return {entry.name: entry.version_id for entry in landings.values()}, landings


def require_ever_set(stacks: Stacks, name: str, pointer: Pointer) -> None:
    if pointer == NEVER_SET:
        raise NotPromoted(f"{name!r} has never been promoted to {stacks.environment.name}.")


async def _admit_promotion(stacks: Stacks, promotion: Promotion) -> None:
    changes = {(change.name, change.version_id): change for change in promotion.changes}
    uploads = await stacks.uploads({version_id for _, version_id in changes})
    if missing := sorted(changes.keys() - uploads.keys()):
        raise not_pushed(*missing[0])
    marks = [mark for wanted in changes if (mark := uploads[wanted])]
    if mark := next((mark for mark in marks if not changes[mark.name, mark.version_id].again), None):
        raise Conflict(
            f"{short_id(mark.version_id)} was rolled back in {stacks.environment.name}: {mark.event.describe()}. "
            "To promote it anyway, pass --again (in a request, `again`).",
            code="rolled_back",
        )
    await stacks.forgive(marks)


async def _store(stacks: Stacks, moves: Sequence[Move], landings: Mapping[str | None, Row], revision: int) -> None:
    if landings:
        for move in moves:
            await stacks.pop_to(landings[move.name], revision)
    else:
        await stacks.push(moves, revision)
    await stacks.work.connection.execute(
        _SET_POINTER,
        [
            {
                "environment_id": stacks.environment.id,
                "name": move.name,
                "version_id": move.to_version_id,
                "revision": revision,
            }
            for move in moves
        ],
    )
