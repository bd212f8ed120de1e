"""What `--dry-run` prints."""

from collections.abc import Callable

from verdict_client.records.usage import Usage, format_cost
from verdict_client.runs.dry_run.estimate import Estimate
from verdict_shared.formatting import Output, Table, counted
from verdict_shared.terminal import escape_line


def estimate_output(estimate: Estimate) -> Output:
    yield from _calls_and_cost(estimate)
    for reason in estimate.refused:
        yield escape_line(f"This will be refused, and is not counted: {reason}")


def _calls_and_cost(estimate: Estimate) -> Output:
    least, most = estimate.at_least, estimate.at_most
    if not most.calls:
        yield "Dry run: this would make 0 calls, and cost nothing."
        return
    calls = counted(most.calls, "call") if least.calls == most.calls else f"{least.calls:,} to {most.calls:,} calls"
    cost = "at an unknown cost" if most.cost is None else f"for about {_span(least, most, _cost)}"
    yield f"Dry run: this would make {calls}, {'at no cost' if most.cost == 0 else cost}.\n"
    columns = (_calls, _input_tokens, _output_tokens, _cost)
    yield Table(
        ["Model", "Calls", "Input tokens", "Output tokens", "Cost"],
        ([each.model, *(_span(each.at_least, each.at_most, show) for show in columns)] for each in estimate.models),
    )
    yield ""
    if least.calls != most.calls:
        yield "The range depends on which checks abort, and which answers are escalated."
    if estimate.based_on:
        yield f"Tokens are estimated from what {' and '.join(estimate.based_on)} used."
    else:
        yield "Tokens are guessed from the length of the texts. After a few calls (--max-calls 10), they are measured."
    for each in estimate.models:
        if each.remedy:
            yield escape_line(f"To see the cost, {each.remedy}")


def _span(least: Usage, most: Usage, show: Callable[[Usage], str]) -> str:
    low, high = show(least), show(most)
    return high if low == high or high == format_cost(None) else f"{low} to {high}"


def _calls(usage: Usage) -> str:
    return f"{usage.calls:,}"


def _input_tokens(usage: Usage) -> str:
    return f"{usage.input_tokens:,}"


def _output_tokens(usage: Usage) -> str:
    return f"{usage.output_tokens or 0:,}"


def _cost(usage: Usage) -> str:
    return format_cost(usage.cost)
