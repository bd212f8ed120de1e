"""`verdict serve usage` and `verdict serve limit`."""

from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import get_args

import click

from verdict_client.cli.options import json_option, with_whole_store
from verdict_client.cli.output import note, say_result
from verdict_client.metering.limits import MAX_LIMIT, change_limit
from verdict_client.metering.periods import month_around, parse_month
from verdict_client.metering.report import Grouping, Payers, limit_statuses, usage_report
from verdict_client.metering.usage_text import limits_table, report_text
from verdict_client.project.context import ProjectContext
from verdict_shared.errors import InvalidInput

_DAY = click.DateTime(["%Y-%m-%d"])
_JUDGMENTS = click.IntRange(0, MAX_LIMIT)

_tenant_option = click.option("--tenant", "owner", metavar="T", help="This tenant, with all of its keys.")
_key_option = click.option("--key", "key_id", metavar="ID", help="This key, by the id in `verdict serve key list`.")


@click.command("usage")
@_tenant_option
@_key_option
@click.option("--month", metavar="YYYY-MM", help="This UTC month (else the present one).")
@click.option("--since", type=_DAY, metavar="YYYY-MM-DD", help="From this UTC day on, in place of a month.")
@click.option("--until", type=_DAY, metavar="YYYY-MM-DD", help="Up to and including this UTC day.")
@click.option("--by", type=click.Choice(get_args(Grouping)), default="day", show_default=True, help="One row for each.")
@with_whole_store
@json_option
def usage_command(
    context: ProjectContext,
    owner: str | None,
    key_id: str | None,
    month: str | None,
    since: datetime | None,
    until: datetime | None,
    by: Grouping,
    as_json: bool,
) -> None:
    """Show the judgments, tokens and money that each tenant and key used, and their limits.

    \b
    Example:
      verdict serve usage --tenant acme --month 2027-01 --by key
    """
    now = datetime.now(UTC)
    first, last = _period(month, since and since.date(), until and until.date(), now.date())
    report = usage_report(Payers.find(context.store, owner, key_id), first, last, by, now)
    say_result(report, report_text(report), as_json=as_json)


def _period(month: str | None, since: date | None, until: date | None, today: date) -> tuple[date, date]:
    if month is None:
        first, last = month_around(until or today)
        return since or first, until or last
    if since or until:
        raise InvalidInput("Give --month, or --since and --until, and not both.")
    return month_around(parse_month(month))


@click.group("limit")
def limit_group() -> None:
    """Give a tenant or a key a monthly quota and a rate. A change is in force at once, on every worker."""


@limit_group.command("set")
@_tenant_option
@_key_option
@click.option("--quota", type=_JUDGMENTS, metavar="N", help="The most judgments in a UTC month. 0 allows none.")
@click.option("--rate", type=click.IntRange(1, MAX_LIMIT), metavar="N", help="The most judgments in any minute.")
@with_whole_store
@json_option
def limit_set(
    context: ProjectContext, owner: str | None, key_id: str | None, as_json: bool, **given: int | None
) -> None:
    """Set a quota, a rate or both. One that you leave out stays as it is.

    \b
    Example:
      verdict serve limit set --tenant acme --quota 50000 --rate 600
    """
    if not (changes := {name: value for name, value in given.items() if value is not None}):
        raise InvalidInput("Give --quota, --rate or both.")
    _change(context, owner, key_id, changes, as_json=as_json)


@limit_group.command("remove")
@_tenant_option
@_key_option
@click.option("--quota", is_flag=True, help="Only the quota.")
@click.option("--rate", is_flag=True, help="Only the rate.")
@with_whole_store
@json_option
def limit_remove(context: ProjectContext, owner: str | None, key_id: str | None, as_json: bool, **given: bool) -> None:
    """Remove a tenant's or a key's own limits. What it uses is still counted.

    \b
    Example:
      verdict serve limit remove --tenant acme --rate
    """
    chosen = [name for name, is_chosen in given.items() if is_chosen] or list(given)
    _change(context, owner, key_id, dict.fromkeys(chosen), as_json=as_json)


@limit_group.command("list")
@_tenant_option
@_key_option
@with_whole_store
@json_option
def limit_list(context: ProjectContext, owner: str | None, key_id: str | None, as_json: bool) -> None:
    """List the limits, with what is used and left this month."""
    _say_limits(Payers.find(context.store, owner, key_id), as_json=as_json)


def _change(
    context: ProjectContext, owner: str | None, key_id: str | None, changes: Mapping[str, int | None], *, as_json: bool
) -> None:
    if owner is None and key_id is None:
        raise InvalidInput("Say whose limit it is, with --tenant or --key.")
    payers = Payers.find(context.store, owner, key_id)
    [(tenant, store)] = payers.stores.items()
    change_limit(store, key_id, **changes)
    note(f"The limits of {key_id or f'the tenant {tenant}'} are now:")
    _say_limits(payers, as_json=as_json)


def _say_limits(payers: Payers, *, as_json: bool) -> None:
    found = limit_statuses(payers, datetime.now(UTC))
    say_result(found, [limits_table(found)] if found else "No limits.", as_json=as_json)
