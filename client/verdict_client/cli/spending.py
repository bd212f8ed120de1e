"""`--dry-run`, `--max-calls` and `--max-cost`, for the commands that judge a file of cases."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import click

from verdict_client.cli.options import Callback
from verdict_client.cli.output import say_result
from verdict_client.engine.cost.budget import Budget
from verdict_client.engine.cost.pricing import check_declared_prices
from verdict_client.runs.dry_run.estimate import PlannedRun, estimate_runs
from verdict_client.runs.dry_run.estimate_text import estimate_output


class Spending(NamedTuple):
    dry_run: bool
    budget: Budget | None


def spending_options(command: Callback) -> Callback:
    """Adds the three options, and passes them as one `spending`."""

    @click.option("--dry-run", is_flag=True, help="Make no call: show how many it would take, and their cost.")
    @click.option("--max-calls", type=click.IntRange(0), metavar="N", help="Stop after N calls, to be resumed.")
    @click.option("--max-cost", type=_dollars, metavar="USD", help="Stop at this many dollars, to be resumed.")
    @functools.wraps(command)
    def wrapper(*, dry_run: bool, max_calls: int | None, max_cost: float | None, **others: Any) -> None:
        check_declared_prices()
        command(spending=Spending(dry_run, Budget.of(max_calls, max_cost)), **others)

    return wrapper


def _dollars(text: str) -> float:
    try:
        return float(text.removeprefix("$"))
    except ValueError:
        raise ValueError("give US dollars, as in 2.50") from None


def show_estimate(runs: Iterable[PlannedRun], *, as_json: bool) -> None:
    estimate = estimate_runs(runs)
    say_result(estimate, estimate_output(estimate), as_json=as_json)
