"""What `verdict prune` prints."""

from collections import Counter

from verdict_client.pruning.groups import Reason
from verdict_client.pruning.plan import PruneReport, TenantCounts
from verdict_shared.formatting import Output, Table, counted
from verdict_shared.times import format_time

_MOST_RUBRICS = 10
_WHY_KEPT: dict[Reason, str] = {
    "waiting": "waiting for a person",
    "queued": "still in the queue",
    "webhook": "with a webhook still to send",
    "rated": "rated or reviewed. Save the ratings with `verdict cases export`, then add --include-rated",
    "damaged": "damaged, and so of unknown age",
}


def plan_output(report: PruneReport) -> Output:
    if report.is_empty:
        yield f"Nothing from before {format_time(report.before)} can be deleted."
    else:
        yield f"These are from before {format_time(report.before)}, and will be deleted with their inputs:\n"
        headings = ["Tenant", "Evaluations", "Batches", "Flow runs", "Decisions", "Texts and rankings"]
        yield Table(headings, map(_row, (each for each in report.tenants if not each.is_empty)))
        yield from _rubrics(report)
        yield "\nRatings and reviews go too." if report.include_rated else "\nNo rating or review is deleted."
    kept = sum((Counter(each.kept) for each in report.tenants), Counter[Reason]())
    yield from (f"Kept: {kept[reason]:,} {why}." for reason, why in _WHY_KEPT.items() if kept[reason])


def describe_deleted(plan: PruneReport, report: PruneReport) -> str:
    changed = "" if _totals(plan) == _totals(report) else " The rest changed after it was listed."
    return f"Deleted {_totals(report)}.{changed}"


def _totals(report: PruneReport) -> str:
    evaluations, batches, flow_runs, decisions, results = map(sum, zip(*map(_counts, report.tenants), strict=True))
    others = [
        batches and f"{batches:,} {'batch' if batches == 1 else 'batches'}",
        flow_runs and counted(flow_runs, "flow run"),
        decisions and counted(decisions, "decision"),
        results and f"{results:,} of the stored texts and rankings",
    ]
    return ", ".join([counted(evaluations, "evaluation"), *(each for each in others if each)])


def _counts(counts: TenantCounts) -> list[int]:
    return [counts.evaluations, counts.batches, counts.flow_runs, counts.decisions, counts.results]


def _row(counts: TenantCounts) -> list[str]:
    return [counts.tenant, *(f"{count:,}" for count in _counts(counts))]


def _rubrics(report: PruneReport) -> Output:
    rubrics = sum((Counter(each.rubrics) for each in report.tenants), Counter[str]()).most_common()
    if rubrics:
        yield ""
        yield Table(["Rubric", "Evaluations"], ([title, f"{count:,}"] for title, count in rubrics[:_MOST_RUBRICS]))
    if others := rubrics[_MOST_RUBRICS:]:
        yield f"and {sum(count for _, count in others):,} of {counted(len(others), 'other rubric')}"
