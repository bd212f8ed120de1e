"""What tenants and keys have used, and how much of their limits is left, for the operator."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, NamedTuple

from msgspec.structs import asdict

from verdict_client.metering import ledger, reservations
from verdict_client.metering.ledger import UNITS_IN_A_DOLLAR, Tally
from verdict_client.metering.limits import Limit, list_limits
from verdict_client.records import Record
from verdict_client.store import keys
from verdict_client.store.database import DEFAULT_TENANT, Store
from verdict_shared.errors import InvalidInput

Grouping = Literal["day", "key", "tenant"]


class Used(Record, frozen=True, kw_only=True):
    """`cost` is in US dollars. It and `outputTokens` are null if any part is unknown; the known parts follow them."""

    judgments: int
    calls: int
    input_tokens: int
    output_tokens: int | None
    cost: float | None
    known_output_tokens: int
    known_cost: float
    calls_without_cost: int


class UsageRow(Used, frozen=True, kw_only=True):
    """`day` and the key are null in a row that sums over them. So is the key for callers that had none."""

    day: date | None
    tenant: str
    key_id: str | None
    key_name: str | None


class LimitStatus(Limit, frozen=True, kw_only=True):
    """`used` is this month's judgments, `reserved` those admitted and not yet made, and `left` the quota's rest."""

    tenant: str
    key_name: str | None
    used: int
    reserved: int
    left: int | None


class UsageReport(Record, frozen=True, kw_only=True):
    """`since` and `until` are UTC days, both included. `limits` are as they stand now, whatever the days."""

    since: date
    until: date
    by: Grouping
    rows: list[UsageRow]
    total: Used
    limits: list[LimitStatus]


@dataclass(frozen=True)
class Payers:
    """The tenants, or the one key, that a report is about."""

    stores: dict[str, Store]
    key_names: dict[str, str]
    key_id: str | None

    @classmethod
    def find(cls, root: Store, tenant: str | None = None, key_id: str | None = None) -> "Payers":
        """Everyone, unless one is named. A name that is not known is refused, so a typo cannot show as no use."""
        if key_id is not None:
            owner = keys.key_by_id(root, key_id).tenant
            if tenant not in (None, owner):
                raise InvalidInput(f"{key_id} belongs to the tenant {owner}, and not to {tenant!r}.")
            tenant = owner
        known = keys.list_keys(root)
        if tenant is None:
            stores = {name: root.of_tenant(name) for name in sorted({DEFAULT_TENANT, *(key.tenant for key in known)})}
        else:
            stores = {tenant: keys.tenant_store(root, tenant)}
        return cls(stores, {key.id: key.name for key in known}, key_id)

    def existing_stores(self) -> Iterator[tuple[str, Store]]:
        """Reading must not create a store."""
        return ((tenant, store) for tenant, store in self.stores.items() if store.exists())


class Entry(NamedTuple):
    day: date
    tenant: str
    key_id: str | None
    tally: Tally


def usage_report(payers: Payers, since: date, until: date, by: Grouping, now: datetime) -> UsageReport:
    entries = load_entries(payers, since, until)
    rows, total = group_entries(payers, entries, by), total_of(entries)
    return UsageReport(since=since, until=until, by=by, rows=rows, total=total, limits=limit_statuses(payers, now))


def load_entries(payers: Payers, since: date, until: date) -> list[Entry]:
    if since > until:
        raise InvalidInput(f"The first day, {since}, is after the last, {until}.")
    entries = []
    for tenant, store in payers.existing_stores():
        with store.connect() as connection:
            for day, key_id, tally in ledger.between(connection, since, until):
                if payers.key_id in (None, key_id):
                    entries.append(Entry(day, tenant, key_id, tally))
    return entries


def group_entries(payers: Payers, entries: Iterable[Entry], by: Grouping) -> list[UsageRow]:
    groups: dict[tuple[date | None, str, str | None], list[Entry]] = defaultdict(list)
    for each in entries:
        groups[each.day if by == "day" else None, each.tenant, None if by == "tenant" else each.key_id].append(each)
    rows = [
        UsageRow(day=day, tenant=tenant, key_id=key, key_name=payers.key_names.get(key or ""), **asdict(total_of(own)))
        for (day, tenant, key), own in groups.items()
    ]
    return sorted(rows, key=lambda row: (row.day or date.min, row.tenant, row.key_name or "", row.key_id or ""))


def total_of(entries: Iterable[Entry]) -> Used:
    total = sum((each.tally for each in entries), Tally())
    known_cost = total.cost_units / UNITS_IN_A_DOLLAR
    return Used(
        judgments=total.judgments,
        calls=total.calls,
        input_tokens=total.input_tokens,
        output_tokens=None if total.calls_without_tokens else total.output_tokens,
        cost=None if total.calls_without_cost else known_cost,
        known_output_tokens=total.output_tokens,
        known_cost=known_cost,
        calls_without_cost=total.calls_without_cost,
    )


def limit_statuses(payers: Payers, now: datetime) -> list[LimitStatus]:
    """For one key, its tenant's limit is there too, since that also holds it."""
    found = []
    for tenant, store in payers.existing_stores():
        with store.connect() as connection:
            for limit in list_limits(connection):
                if payers.key_id and limit.key_id not in (None, payers.key_id):
                    continue
                used = ledger.judgments_in_month(connection, now.date(), limit.key_id)
                reserved = reservations.total(connection, limit.key_id, now)
                left = None if limit.quota is None else max(limit.quota - used - reserved, 0)
                name = payers.key_names.get(limit.key_id or "")
                found.append(
                    LimitStatus(**asdict(limit), tenant=tenant, key_name=name, used=used, reserved=reserved, left=left)
                )
    return found
