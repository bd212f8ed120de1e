"""Finds the rounds of a leaderboard: the batches that compared mostly the same subjects, under one rubric title."""

from collections.abc import Iterable, Iterator

from verdict_client.records import Batch
from verdict_client.store.database import Store
from verdict_client.watch import queries
from verdict_client.watch.views.recent import title_lookup

# How far to look on each side for rounds with other subjects. Those with the very same ones are found at any distance.
MAX_NEARBY = 1_000


def find_rounds(store: Store, batch: Batch) -> list[Batch]:
    """Oldest first, with `batch` among them."""
    find_title = title_lookup(store)
    title = find_title(batch.version_id)
    nearby = [
        each for each in queries.batches_near(store, batch.id, MAX_NEARBY) if find_title(each.version_id) == title
    ]
    at = [each.id for each in nearby].index(batch.id)
    earlier = list(_linked(batch, reversed(nearby[:at])))
    return [*reversed(earlier), batch, *_linked(batch, nearby[at + 1 :])]


def _linked(start: Batch, others: Iterable[Batch]) -> Iterator[Batch]:
    """Each round may build on the last, so that the subjects can all be replaced, a few at a time."""
    last = start
    for other in others:
        if _shares_most(other, last) or _shares_most(other, start):
            yield (last := other)


def _shares_most(one: Batch, other: Batch) -> bool:
    return 2 * len(one.members.keys() & other.members.keys()) > min(len(one.members), len(other.members))
