"""Chooses one question's new examples from labelled texts.

A text's place in the draw depends only on the text and the seed. So the order of the cases does not matter, and a
larger number keeps the choices of a smaller one.
"""

import heapq
from collections import Counter, defaultdict
from typing import Literal

from blake3 import blake3

from verdict_shared.rubric.examples import ExampleAnswer, ExampleOwner, comparable
from verdict_shared.rubric.limits import MAX_EXAMPLE_CHARS

SkipReason = Literal["conflicting", "too_long", "not_text"]


class ExampleChooser:
    """Is given every case with `offer`, and keeps no text. `chosen` then says which cases to read again.

    `counts` has the number of examples of each answer. A score counts under its nearest level.
    """

    def __init__(self, owner: ExampleOwner, seed: int) -> None:
        self.owner = owner
        self.counts = owner.counts()
        self.offered = 0
        self.skipped = Counter[SkipReason]()
        self.conflicting_lines: list[int] = []
        self._seed = f"{seed}:"
        self._present = {
            self._draw(text): owner.nearest(answer) for answer, texts in owner.by_answer().items() for text in texts
        }
        # By a text's place in the draw: the answer, position and line of each case that has it.
        self._cases: defaultdict[bytes, list[tuple[ExampleAnswer, int, int]]] = defaultdict(list)

    def offer(self, text: str | None, label: ExampleAnswer, position: int, line: int) -> None:
        self.offered += 1
        if text is None or len(text) > MAX_EXAMPLE_CHARS:
            self.skipped["too_long" if text else "not_text"] += 1
        else:
            self._cases[self._draw(text)].append((self.owner.nearest(label), position, line))

    def chosen(self, per_answer: int | None) -> set[int]:
        """The positions of the cases that bring each answer up to `per_answer`, or of all that are new."""
        candidates: defaultdict[ExampleAnswer, list[tuple[bytes, int]]] = defaultdict(list)
        for draw, cases in self._cases.items():
            answer, position, _ = cases[0]
            if self._present.get(draw, answer) != answer or any(other != answer for other, _, _ in cases):
                self.skipped["conflicting"] += len(cases)
                self.conflicting_lines += [line for _, _, line in cases]
            elif draw not in self._present:
                candidates[answer].append((draw, position))
        positions: set[int] = set()
        for answer, own in candidates.items():
            wanted = len(own) if per_answer is None else per_answer - self.counts[answer]
            positions.update(position for _, position in heapq.nsmallest(wanted, own))
        return positions

    def _draw(self, text: str) -> bytes:
        return blake3((self._seed + comparable(text)).encode()).digest(length=16)
