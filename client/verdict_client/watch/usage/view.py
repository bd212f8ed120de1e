"""One month's usage, arranged for the page."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

from verdict_client.metering.periods import month_around
from verdict_client.metering.report import (
    LimitStatus,
    Payers,
    UsageRow,
    Used,
    group_entries,
    limit_statuses,
    load_entries,
    total_of,
)


class Day(NamedTuple):
    date: date
    used: Used


class TenantUse(NamedTuple):
    total: UsageRow
    keys: list[UsageRow]


@dataclass(frozen=True)
class UsageView:
    """`tenants` and their keys come busiest first. Limits are about today, so an earlier month has none."""

    days: list[Day]
    total: Used
    tenants: list[TenantUse]
    limits: list[LimitStatus]
    previous_month: date
    next_month: date | None

    @property
    def busiest_day(self) -> Day:
        return max(self.days, key=lambda day: day.used.judgments)


def load_usage_view(payers: Payers, month: date, now: datetime) -> UsageView:
    first, last = month_around(month)
    entries, one_day = load_entries(payers, first, last), timedelta(days=1)
    dates = [first.replace(day=number) for number in range(1, last.day + 1)]
    by_key = _busiest_first(group_entries(payers, entries, "key"))
    return UsageView(
        days=[Day(day, total_of(each for each in entries if each.day == day)) for day in dates],
        total=total_of(entries),
        tenants=[
            TenantUse(total, [row for row in by_key if row.tenant == total.tenant])
            for total in _busiest_first(group_entries(payers, entries, "tenant"))
        ],
        limits=limit_statuses(payers, now) if now.date() in dates else [],
        previous_month=first - one_day,
        next_month=last + one_day if last < now.date() else None,
    )


def _busiest_first(rows: list[UsageRow]) -> list[UsageRow]:
    return sorted(rows, key=lambda row: -row.judgments)
