"""Finds the cases whose text or id has some words."""

import threading
from collections.abc import Callable, Sequence

from verdict_client.records import CaseText
from verdict_client.runs.case_texts import CaseTexts
from verdict_shared.normalisation import caseless

MAX_QUERY_CHARS = 200

# Gives the id and the text of the case at an index.
CaseAt = Callable[[int], tuple[str, CaseText | None]]


class CaseSearch:
    """It remembers the last search for as long as the files are unchanged, since paging repeats it."""

    def __init__(self) -> None:
        self._last: tuple[object, dict[int, bool]] = (None, {})
        self._lock = threading.Lock()

    def matcher(self, query: str, files: Sequence[CaseTexts], case_at: CaseAt) -> Callable[[int], bool]:
        """Whether the case at an index has every word, in any letter case."""
        if not (words := caseless(query).split()):
            return lambda index: True
        key = words, [each.content_hash for each in files]
        with self._lock:
            if self._last[0] != key:
                self._last = key, {}
            known = self._last[1]

        def matches(index: int) -> bool:
            if index not in known:
                case_id, text = case_at(index)
                searched = caseless(f"{case_id}\n{text.text if text else ''}")
                known[index] = all(word in searched for word in words)
            return known[index]

        return matches
