"""Finds the previous evaluation of the same subject, by a rubric of the same title.

Invariant: where the store cannot tell that two evaluations share a subject, neither is the other's previous one.
"""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from verdict_client.records import StoredEvaluation, StoredInput
from verdict_client.store import evaluations
from verdict_client.store.database import Store
from verdict_client.watch import queries
from verdict_client.watch.queries import SubjectSummary
from verdict_client.watch.views.items import file_name
from verdict_client.watch.views.rounds import find_rounds

# How many of the rubric's earlier evaluations are looked at, and how many of those may have their text read.
MAX_EARLIER = 2_000
MAX_TEXTS_READ = 50

_COMPARED_CHARS = 20_000
_FEW_WORDS = 12
# Scripts that put no space between words are compared by character.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W{_UNSPACED}]+")


def find_previous(store: Store, stored: StoredEvaluation, inputs: Sequence[StoredInput]) -> StoredEvaluation | None:
    """A run's case has none, since Compare pairs those."""
    if stored.run_id:
        return None
    member = _in_earlier_round(store, stored)
    # A service may call the members of every batch "a" and "b".
    if member and ((stored.is_draft and member.is_draft) or _edits(store, member.evaluation.id, inputs)):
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
                is_same = texts_read <= MAX_TEXTS_READ and _edits(store, evaluation_id, inputs)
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


def _edits(store: Store, earlier_id: str, inputs: Sequence[StoredInput]) -> bool:
    """Whether each input is an edit of the earlier evaluation's. It is false unless the store has both."""
    before = evaluations.load_inputs(store, earlier_id) if inputs else []
    return 0 < len(before) == len(inputs) and all(
        new.image is not None and new.image == old.image
        if new.media_type or old.media_type
        else is_edit(old.text, new.text)
        for old, new in zip(before, inputs, strict=True)
    )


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


def is_edit(before: str, after: str) -> bool:
    """Whether most of the shorter text is in the longer one, and makes up a fair part of it."""
    if before == after:
        return True
    words = (_WORD.findall(text[:_COMPARED_CHARS].casefold()) for text in (before, after))
    shorter, longer = sorted(words, key=lambda each: (len(each), sum(map(len, each))))
    if not shorter or 6 * len(shorter) < len(longer):
        return False
    if len(shorter) <= _FEW_WORDS:  # by length, so that "I", "my" and "the" count for little
        kept = Counter(shorter) & Counter(longer)
        return 4 * sum(map(len, kept.elements())) >= 3 * sum(map(len, shorter))
    # Any two long texts on one topic share their words, but not their pairs of words.
    pairs = Counter(itertools.pairwise(shorter))
    return 2 * (pairs & Counter(itertools.pairwise(longer))).total() >= pairs.total()
