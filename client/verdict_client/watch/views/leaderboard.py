"""A batch's leaderboard, with its other rounds."""

from collections.abc import Iterable
from typing import NamedTuple

from verdict_client.judging.batches import RankedSubject, load_ranking
from verdict_client.records import Batch
from verdict_client.store import evaluations, versions
from verdict_client.store.database import Store
from verdict_client.watch.views.gains import has_whole_total
from verdict_client.watch.views.rounds import find_rounds
from verdict_shared.documents.sections import Range
from verdict_shared.rubric.schema import Rubric

MAX_ROUNDS_SHOWN = 12


class Round(NamedTuple):
    """`number` counts from 1. `ranking` is by subject, and leaves out those that are still queued."""

    number: int
    batch: Batch
    total_range: Range
    ranking: dict[str, RankedSubject]


class Leaderboard(NamedTuple):
    """`shown` are the rounds around the `current` one, oldest first, out of all its `rounds`.

    `subjects` are in order of rank, and end with those that only the `previous` round had. `moved` has the places that
    a subject rose since that round.
    """

    rubric: Rubric
    current: Round
    previous: Round | None
    shown: list[Round]
    rounds: int
    subjects: list[str]
    moved: dict[str, int]


def load_leaderboard(store: Store, batch_id: str) -> Leaderboard:
    batch = evaluations.load_batch(store, batch_id)
    batches = find_rounds(store, batch)
    at = batches.index(batch)
    start = max(0, min(at - MAX_ROUNDS_SHOWN // 2, len(batches) - MAX_ROUNDS_SHOWN))
    window = enumerate(batches[start : start + MAX_ROUNDS_SHOWN], start + 1)
    shown = [_load_round(store, number, each) for number, each in window]
    current, previous = shown[at - start], shown[at - start - 1] if at else None
    return Leaderboard(
        rubric=versions.require(store, batch.version_id).rubric,
        current=current,
        previous=previous,
        shown=shown,
        rounds=len(batches),
        subjects=list(dict.fromkeys([*current.ranking, *batch.members, *(previous.ranking if previous else ())])),
        moved=_places_gained(previous, current) if previous else {},
    )


def _load_round(store: Store, number: int, batch: Batch) -> Round:
    ranking = {ranked.subject: ranked for ranked in load_ranking(store, batch).ranking}
    return Round(number, batch, versions.require(store, batch.version_id).rubric.total_range, ranking)


def _places_gained(before: Round, after: Round) -> dict[str, int]:
    """Counted among the subjects with a whole total in both, so nobody rises because another left or had an error."""
    if before.total_range != after.total_range:
        return {}
    in_both = _whole_totals(before) & _whole_totals(after)
    old, new = _places(before, in_both), _places(after, in_both)
    return {subject: old[subject] - new[subject] for subject in in_both if old[subject] != new[subject]}


def _whole_totals(judged: Round) -> set[str]:
    return {subject for subject, ranked in judged.ranking.items() if has_whole_total(ranked.evaluation)}


def _places(judged: Round, subjects: Iterable[str]) -> dict[str, int]:
    ranks = {subject: judged.ranking[subject].rank or 0 for subject in subjects}
    return {subject: sum(other < own for other in ranks.values()) for subject, own in ranks.items()}
