"""The evaluations that wait for a rater, and the question to show them next."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from verdict_client.records import StoredEvaluation, Wait, inbox_waits
from verdict_client.review.rating_forms import QuestionRef, open_waits
from verdict_client.store import evaluations
from verdict_client.store.database import Store
from verdict_client.watch import queries
from verdict_client.watch.views.recent import title_lookup
from verdict_shared.rubric.outcomes import OUTCOME


class WaitingEvaluation(NamedTuple):
    number: int
    stored: StoredEvaluation
    rubric: str
    waits: list[Wait]


class WaitingPage(NamedTuple):
    """A page of the inbox, oldest first. `later` is the `after` of the next page, if there is one."""

    items: list[WaitingEvaluation]
    later: int | None


def load_inbox(store: Store, rater: str | None, limit: int, after: int = 0) -> WaitingPage:
    """What waits for this rater or, with None, for anyone."""
    found = list(itertools.islice(_iter_waiting(store, rater, after), limit + 1))
    return WaitingPage(found[:limit], found[limit - 1].number if len(found) > limit else None)


def next_question(store: Store, rater: str, after: QuestionRef | None = None) -> QuestionRef | None:
    """The rater's next open question. At the end of the inbox it wraps round to those they skipped."""
    number, rest = 0, list[QuestionRef]()
    if after:
        stored = evaluations.load(store, after.evaluation_id)
        number = queries.evaluation_number(store, stored.evaluation.id)
        if evaluations.is_in_inbox(store, stored.evaluation.id):
            rest = _later_questions(stored, rater, after.criterion)
    items = itertools.chain(_iter_waiting(store, rater, number), _iter_waiting(store, rater, 0))
    firsts = (QuestionRef(item.stored.evaluation.id, item.waits[0].criterion) for item in items)
    return next(itertools.chain(rest, firsts), None)


def _iter_waiting(store: Store, rater: str | None, after: int) -> Iterator[WaitingEvaluation]:
    find_title = title_lookup(store)
    for number, stored in evaluations.inbox(store, after):
        if waits := open_waits(stored, rater) if rater else list(inbox_waits(stored)):
            yield WaitingEvaluation(number, stored, find_title(stored.evaluation.version_id), waits)


def _later_questions(stored: StoredEvaluation, rater: str, criterion: str) -> list[QuestionRef]:
    order = (
        [each.id for each in stored.evaluation.checks] + [each.id for each in stored.evaluation.criteria] + [OUTCOME]
    )
    later = order[order.index(criterion) + 1 :] if criterion in order else order
    criteria = [wait.criterion for wait in open_waits(stored, rater)]
    return [QuestionRef(stored.evaluation.id, each) for each in criteria if each in later]
