"""Finds the previous evaluation of the same subject, by a rubric of the same title.

Invariant: where the store cannot tell that two evaluations share a subject, neither is the other's previous one.
"""

import itertools
from collections.abc import Sequence
from pathlib import PurePath

from verdict_client.records import StoredEvaluation, StoredInput
from verdict_client.store import evaluations
from verdict_client.store.database import Store
from verdict_client.watch import queries
from verdict_client.watch.queries import SubjectSummary
from verdict_client.watch.views.edits import MAX_TEXTS_READ, edits, is_edit
from verdict_client.watch.views.items import file_name
from verdict_client.watch.views.rounds import find_rounds

# How many of the rubric's earlier evaluations are looked at.
MAX_EARLIER = 2_000


def find_previous(store: Store, stored: StoredEvaluation, inputs: Sequence[StoredInput]) -> StoredEvaluation | None:
    """A run's case has none, since Compare pairs those."""
    if stored.run_id:
        return None
    member = _in_earlier_round(store, stored)
    # A service may call the members of every batch "a" and "b".
    if member and ((stored.is_draft and member.is_draft) or edits(store, member.evaluation.id, inputs)):
        return member
    is_located = _is_located(stored.locations)
    if not (is_located or inputs):
        return None
    texts_read = 0
    for evaluation_id, earlier in queries.subjects_before(store, stored.evaluation.id, MAX_EARLIER):
        if stored.batch_id and earlier.batch_id == stored.batch_id:
            continue
        if is_located and earlier.locations:
            is_same = earlier.locations == stored.locations
            # A service may write each of its subjects to one scratch file.
            if is_same and not ((stored.is_draft and earlier.is_draft) or _names_only_urls(stored)):
                texts_read += 1
                is_same = texts_read <= MAX_TEXTS_READ and edits(store, evaluation_id, inputs)
        elif inputs and texts_read < MAX_TEXTS_READ and _may_be_same(stored, earlier):
            texts_read += 1
            is_same = _has_same_inputs(stored, inputs, earlier, evaluations.load_inputs(store, evaluation_id))
        else:
            continue
        if is_same:
            return evaluations.load(store, evaluation_id)
    return None


def _in_earlier_round(store: Store, stored: StoredEvaluation) -> StoredEvaluation | None:
    """The member of the same name, in the latest earlier round of its leaderboard that judged one."""
    if not stored.batch_id:
        return None
    rounds = find_rounds(store, evaluations.load_batch(store, stored.batch_id))
    earlier = list(itertools.takewhile(lambda batch: batch.id != stored.batch_id, rounds))
    members = [batch.members[stored.subject] for batch in reversed(earlier) if stored.subject in batch.members]
    with store.connect() as connection:
        return next(filter(None, (evaluations.find(connection, member) for member in members)), None)


def _is_located(locations: Sequence[str | None]) -> bool:
    return bool(locations) and all(locations)


def _names_only_urls(stored: StoredEvaluation) -> bool:
    return all(name.startswith(("http://", "https://")) for name in stored.subject.split(", "))


def _may_be_same(stored: StoredEvaluation, earlier: SubjectSummary) -> bool:
    """Rules out what it can without reading any text."""
    if stored.locations and earlier.locations and stored.locations != earlier.locations:
        return False
    return (stored.is_draft and earlier.is_draft) or stored.subject == earlier.subject


def _has_same_inputs(
    stored: StoredEvaluation, inputs: Sequence[StoredInput], earlier: SubjectSummary, before: Sequence[StoredInput]
) -> bool:
    """A service's texts may differ in one word and still be two customers', so only drafts count as edited."""
    if [each.names for each in inputs] != [each.names for each in before]:
        return False
    knows_locations = bool(stored.locations and earlier.locations)
    for at, (new, old) in enumerate(zip(inputs, before, strict=True)):
        if knows_locations and stored.locations[at]:
            continue
        if new.media_type or old.media_type:
            is_same = new.image is not None and new.image == old.image
        elif (stored.is_draft and earlier.is_draft) or (not knows_locations and _names_one_file(new, old)):
            is_same = is_edit(old.text, new.text)
        else:
            is_same = new.text == old.text and not new.cut
        if not is_same:
            return False
    return True


def _names_one_file(new: StoredInput, old: StoredInput) -> bool:
    """An earlier release stored only a name, which may as well be an upload's."""
    one, other = file_name(new), file_name(old)
    return bool(one and other and PurePath(one) == PurePath(other))
