"""Lists what a prune would delete. It only reads, a page at a time, so it holds up no writer."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from verdict_client.pruning.groups import TABLES, Criteria, Group, Reason, Table, load_groups
from verdict_client.records import Record
from verdict_client.store import keys
from verdict_client.store.database import DEFAULT_TENANT, Store
from verdict_client.store.receipts import Receipt
from verdict_client.store.rows import END, decode
from verdict_shared.errors import InvalidInput

_PAGE = 100


class TenantCounts(Record, frozen=True, kw_only=True):
    """What goes from one tenant's store. `rubrics` counts the `evaluations` by title.

    `results` are the texts and rankings that `verdict serve` stored. `kept` counts, by reason, the old things that
    stay. There a batch, a flow run or a text counts once.
    """

    tenant: str
    evaluations: int
    batches: int
    flow_runs: int
    decisions: int
    results: int
    rubrics: dict[str, int]
    kept: dict[Reason, int]

    @property
    def is_empty(self) -> bool:
        return not (self.evaluations or self.batches or self.flow_runs or self.decisions or self.results)


class PruneReport(Record, frozen=True, kw_only=True):
    """What is older than `before`, and whether it has been `deleted`."""

    before: datetime
    include_rated: bool
    deleted: bool
    tenants: list[TenantCounts]
    warnings: list[str]

    @property
    def is_empty(self) -> bool:
        return all(each.is_empty for each in self.tenants)


@dataclass
class Tally:
    rows: Counter[Table] = field(default_factory=Counter)
    titles: Counter[str] = field(default_factory=Counter)
    kept: Counter[Reason] = field(default_factory=Counter)

    def add(self, group: Group) -> None:
        if group.reason:
            self.kept[group.reason] += 1
        else:
            self.rows[group.table] += 1
            self.titles.update(group.titles)

    def to_counts(self, tenant: str) -> TenantCounts:
        return TenantCounts(
            tenant=tenant,
            evaluations=self.titles.total(),
            batches=self.rows["batches"],
            flow_runs=self.rows["flow_runs"],
            decisions=self.rows["decisions"],
            results=self.rows["results"],
            rubrics=dict(self.titles.most_common()),
            kept={reason: count for reason, count in self.kept.items() if reason != "recent"},
        )


@dataclass(frozen=True)
class TenantPlan:
    """`ids` are the rows that go, each with its number of evaluations. `receipts` has their idempotency keys."""

    tenant: str
    store: Store
    ids: dict[Table, dict[str, int]]
    receipts: dict[str, str]
    tally: Tally


@dataclass(frozen=True)
class PrunePlan:
    criteria: Criteria
    tenants: list[TenantPlan]

    @property
    def report(self) -> PruneReport:
        counts = [each.tally.to_counts(each.tenant) for each in self.tenants]
        before, include_rated = self.criteria
        return PruneReport(before=before, include_rated=include_rated, deleted=False, tenants=counts, warnings=[])


def plan_prune(root: Store, age: timedelta, tenant: str | None = None, *, include_rated: bool = False) -> PrunePlan:
    """With no `tenant`, it covers them all."""
    try:
        criteria = Criteria(datetime.now(UTC) - age, include_rated)
    except OverflowError:
        raise InvalidInput("Nothing can be that old. Give a shorter time, such as 30d.") from None
    if tenant is not None:
        stores = {tenant: keys.tenant_store(root, tenant)}
    else:
        others = sorted(keys.tenants(root) - {DEFAULT_TENANT}) if root.exists() else []
        stores = {name: root.of_tenant(name) for name in (DEFAULT_TENANT, *others)}
    return PrunePlan(criteria, [_plan_tenant(name, each, criteria) for name, each in stores.items() if each.exists()])


def _plan_tenant(tenant: str, store: Store, criteria: Criteria) -> TenantPlan:
    # Read first: an evaluation that is stored during the scan may belong to a group that the scan has passed.
    with store.connect() as connection:
        (newest,) = connection.execute("SELECT coalesce(max(number), 0) FROM evaluations").fetchone()
    going: dict[Table, dict[str, int]] = {table: {} for table in TABLES}
    tally, grouped = Tally(), set[str]()
    for table in TABLES:
        # A run's cases are left to their run.
        wanted = "run_id IS NULL AND number <= ?" if table == "evaluations" else "number <= ?"
        query = f"SELECT number, id FROM {table} WHERE {wanted} AND number > ? ORDER BY number LIMIT ?"  # noqa: S608
        for page in _pages(store, query, newest if table == "evaluations" else END, start=0):
            with store.connect() as connection:
                groups = load_groups(connection, table, [row[1] for row in page if row[1] not in grouped], criteria)
            for group in groups:
                tally.add(group)
                grouped.update(group.evaluation_ids if table != "evaluations" else ())
                if not group.reason:
                    going[table][group.id] = len(group.evaluation_ids)
    return TenantPlan(tenant, store, going, _receipts_for(store, going), tally)


def _receipts_for(store: Store, going: dict[Table, dict[str, int]]) -> dict[str, str]:
    """No index leads from an id to its receipt, so all are read once."""
    query = "SELECT key, receipt FROM receipts WHERE key > ? ORDER BY key LIMIT ?"
    found = ((decode(stored, Receipt).id, key) for page in _pages(store, query, start="") for key, stored in page)
    return {made: key for made, key in found if any(made in ids for ids in going.values())}


def _pages(store: Store, query: str, *parameters: object, start: int | str) -> Iterator[list[tuple[Any, ...]]]:
    """The query's first column is its cursor, and its last two parameters are that and the page's size."""
    while True:
        with store.connect() as connection:
            page = list(connection.execute(query, [*parameters, start, _PAGE]))
        if not page:
            return
        yield page
        start = page[-1][0]
