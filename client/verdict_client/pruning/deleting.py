"""Deletes what a plan lists, and nothing else.

Invariants:
- Each group is examined again under the write lock. One that has been rated since the plan, say, stays.
- A group goes in one transaction with its jobs, receipt, webhook and index rows, so no interruption splits it.
- A transaction is small, and other writers get a turn after each.
"""

import time
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from verdict_client.flows import storage
from verdict_client.pruning.groups import Criteria, Group, execute_for, load_groups
from verdict_client.pruning.plan import PrunePlan, PruneReport, Tally, TenantCounts, TenantPlan
from verdict_client.store.database import Connection
from verdict_shared.errors import StorageError

# A larger group has a transaction of its own.
ROWS_PER_TRANSACTION = 200

# What is stored under the id of an evaluation, or of its group.
_DELETES = (
    "DELETE FROM evaluations WHERE id IN ({})",
    "DELETE FROM reviews WHERE evaluation_id IN ({})",
    "DELETE FROM rated WHERE evaluation_id IN ({})",
    "DELETE FROM jobs WHERE id IN ({})",
    "DELETE FROM webhooks WHERE about IN ({})",
    "DELETE FROM batches WHERE id IN ({})",
    "DELETE FROM results WHERE id IN ({})",
    "DELETE FROM decisions WHERE id IN ({})",
)


def apply_prune(plan: PrunePlan) -> PruneReport:
    """Reports what really went. Even with nothing to delete, it erases what an interrupted prune left readable."""
    counts, warnings = [], []
    for each in plan.tenants:
        counts.append(_prune_tenant(each, plan.criteria))
        try:
            each.store.erase_deleted()
        except StorageError as error:
            warnings.append(f"Deleted text may still be read in the store's files, so prune again. {error.message}")
    return replace(plan.report, deleted=True, tenants=counts, warnings=warnings)


def _prune_tenant(plan: TenantPlan, criteria: Criteria) -> TenantCounts:
    tally = Tally(kept=plan.tally.kept.copy())
    if any(plan.ids.values()):
        plan.store.note_deletion()
    for table, sizes in plan.ids.items():
        for ids in _transactions(sizes):
            with plan.store.writing() as connection:
                locked_at = time.monotonic()
                groups = load_groups(connection, table, ids, criteria)
                _delete(connection, [group for group in groups if not group.reason], plan.receipts)
            time.sleep(time.monotonic() - locked_at)  # or SQLite's writers, which poll, would seldom get the lock
            for group in groups:
                tally.add(group)
    return tally.to_counts(plan.tenant)


def _transactions(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    ids, rows = list[str](), 0
    for group_id, evaluations in sizes.items():
        if ids and rows + evaluations >= ROWS_PER_TRANSACTION:
            yield ids
            ids, rows = [], 0
        ids.append(group_id)
        rows += max(evaluations, 1)
    if ids:
        yield ids


def _delete(connection: Connection, groups: Sequence[Group], receipt_keys: Mapping[str, str]) -> None:
    ids = [each for group in groups for each in group.ids]
    for statement in _DELETES:
        execute_for(connection, statement, ids)
    for group in groups:
        if group.table == "flow_runs":
            storage.delete(connection, group.id)
    keys = [receipt_keys[group.id] for group in groups if group.id in receipt_keys]
    execute_for(connection, "DELETE FROM receipts WHERE key IN ({})", keys)
