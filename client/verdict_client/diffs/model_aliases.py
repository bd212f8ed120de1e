"""Detects that a model alias, such as `jev-latest`, meant different models in two runs."""

from collections.abc import Iterator
from typing import NamedTuple

from verdict_client.records import Run
from verdict_client.runs.storage import finished_runs
from verdict_client.store.database import Store


class AliasMove(NamedTuple):
    alias: str
    before: str
    after: str


def alias_moves_between(first: Run, second: Run) -> list[AliasMove]:
    return [
        AliasMove(asked, before, after)
        for asked in second.models_asked
        if (before := _answered_by(first, asked)) and (after := _answered_by(second, asked)) and before != after
    ]


def alias_moves_since(store: Store, run: Run) -> Iterator[AliasMove]:
    """The run's aliases that a different model has answered for since, under any rubric."""
    later = _answered_after(store, run) if run.models else []
    for asked in run.models_asked:
        if last := next((each for each in later if _answered_by(each, asked)), None):
            yield from (move for move in alias_moves_between(run, last) if move.alias == asked)


def _answered_after(store: Store, run: Run) -> list[Run]:
    """Later runs on the same server, newest first."""
    with store.connect() as connection:
        later = [each for each in finished_runs(connection) if each.recency > run.recency]
    # Two self-hosted servers may give different models the same name.
    alike = (each for each in later if each.server_hash == run.server_hash)
    return sorted(alike, key=lambda each: each.recency, reverse=True)


def _answered_by(run: Run, asked: str) -> str:
    return " and ".join(model.answered for model in run.models if model.asked == asked)
