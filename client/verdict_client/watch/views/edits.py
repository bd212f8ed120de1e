"""Tells whether an evaluation's inputs are edits of another's."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from verdict_client.records import StoredInput
from verdict_client.store import evaluations
from verdict_client.store.database import Store

# How many evaluations or batches may have their text read in one search.
MAX_TEXTS_READ = 50

_COMPARED_CHARS = 20_000
_FEW_WORDS = 12
# Scripts that put no space between words are compared by character.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W{_UNSPACED}]+")


def edits(store: Store, earlier_id: str, inputs: Sequence[StoredInput]) -> bool:
    """Whether each input is an edit of the earlier evaluation's. It is false unless the store has both."""
    before = evaluations.load_inputs(store, earlier_id) if inputs else []
    return 0 < len(before) == len(inputs) and all(
        new.image is not None and new.image == old.image
        if new.media_type or old.media_type
        else is_edit(old.text, new.text)
        for old, new in zip(before, inputs, strict=True)
    )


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
