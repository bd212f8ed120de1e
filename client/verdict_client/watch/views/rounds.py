"""Finds the rounds of a leaderboard: the batches that compared mostly the same subjects, under one rubric title."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from verdict_client.records import Batch
from verdict_client.store import evaluations
from verdict_client.store.database import Store
from verdict_client.watch import queries
from verdict_client.watch.views.edits import MAX_TEXTS_READ, edits
from verdict_client.watch.views.recent import title_lookup
from verdict_shared.errors import NotFound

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
    earlier = list(_linked(store, batch, reversed(nearby[:at])))
    return [*reversed(earlier), batch, *_linked(store, batch, nearby[at + 1 :])]


def _linked(store: Store, start: Batch, others: Iterable[Batch]) -> Iterator[Batch]:
    """Each round may build on the last, so that the subjects can all be replaced, a few at a time."""
    last, misses, by_name = start, 0, not _is_from_service(store, start)
    for other in others:
        if not (alike := [each for each in (last, start) if _shares_most(other, each)]):
            continue
        names_suffice = by_name and not _is_from_service(store, other)
        if names_suffice or (misses < MAX_TEXTS_READ and any(_edits_most(store, other, each) for each in alike)):
            yield (last := other)
        else:
            misses += 1


def _is_from_service(store: Store, batch: Batch) -> bool:
    """A service may call the members of every batch "a" and "b". An earlier release stored no `locations`."""
    with store.connect() as connection:
        member = next(filter(None, (evaluations.find(connection, each) for each in batch.members.values())), None)
    return bool(member and member.locations and not member.is_draft)


def _edits_most(store: Store, one: Batch, other: Batch) -> bool:
    """Whether most of the members that both have are edits. A service may put one baseline in every batch."""
    names = one.members.keys() & other.members.keys()
    edited = 0
    for name in names:
        with suppress(NotFound):  # it is still queued
            edited += edits(store, one.members[name], evaluations.load_inputs(store, other.members[name]))
    return 2 * edited > len(names)


def _shares_most(one: Batch, other: Batch) -> bool:
    return 2 * len(one.members.keys() & other.members.keys()) > min(len(one.members), len(other.members))
