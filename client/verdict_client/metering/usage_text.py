"""Usage and limits, as the command line and the page word them."""

from collections.abc import Iterator, Sequence

from verdict_client.metering.report import LimitStatus, UsageReport, UsageRow, Used
from verdict_client.records.usage import format_cost
from verdict_shared.formatting import Table, counted


def cost_text(used: Used) -> str:
    if used.cost is None and used.known_cost:
        return f"at least {format_cost(used.known_cost)}"
    return format_cost(used.cost)


def output_tokens_text(used: Used) -> str:
    if used.output_tokens is None:
        return f"at least {used.known_output_tokens:,}" if used.known_output_tokens else "unknown"
    return f"{used.output_tokens:,}"


def unknown_cost_note(used: Used) -> str:
    return (
        f"The cost of {counted(used.calls_without_cost, 'call')} is unknown: a model had no price, or a reply was "
        "lost. A price under `prices` in verdict.yaml applies to later calls."
    )


def report_text(report: UsageReport) -> Iterator[str | Table]:
    period = f"from {report.since} to {report.until} (UTC)"
    if report.rows:
        names = {"day": ["DAY", "TENANT", "KEY"], "key": ["TENANT", "KEY"], "tenant": ["TENANT"]}[report.by]
        rows = [[*(_names(row)[name] for name in names), *_figures(row)] for row in report.rows]
        total = ["Total", *[""] * (len(names) - 1), *_figures(report.total)]
        yield f"Used {period}:"
        yield Table([*names, "JUDGMENTS", "CALLS", "INPUT TOKENS", "OUTPUT TOKENS", "COST"], [*rows, total])
    else:
        yield f"Nothing was used {period}."
    if report.total.calls_without_cost:
        yield unknown_cost_note(report.total)
    if report.limits:
        yield "\nLimits, this month:"
        yield limits_table(report.limits)


def limits_table(limits: Sequence[LimitStatus]) -> Table:
    rows = [
        [
            each.tenant,
            _key(each, otherwise="all"),
            *(None if n is None else f"{n:,}" for n in (each.quota, each.used, each.reserved, each.left, each.rate)),
        ]
        for each in limits
    ]
    return Table(["TENANT", "KEY", "QUOTA", "USED", "RESERVED", "LEFT", "PER MINUTE"], rows)


def _names(row: UsageRow) -> dict[str, str]:
    return {"DAY": str(row.day), "TENANT": row.tenant, "KEY": _key(row, otherwise="none")}


def _key(row: UsageRow | LimitStatus, *, otherwise: str) -> str:
    return f"{row.key_name} ({row.key_id})" if row.key_id else otherwise


def _figures(used: Used) -> list[str]:
    counts = (f"{each:,}" for each in (used.judgments, used.calls, used.input_tokens))
    return [*counts, output_tokens_text(used), cost_text(used)]
