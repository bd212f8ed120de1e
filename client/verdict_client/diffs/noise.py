"""Reads a diff's changed answers against how much a side's answers change when it is only asked again."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from verdict_client.diffs.records import Noise, NoiseReading
from verdict_client.diffs.significance import sign_flip
from verdict_client.records import Run
from verdict_client.records.flips import FlippedCase, FlipRates
from verdict_client.runs.flips import AnswerReader, FlipCounter, QuestionKey, count_flips, report_rates
from verdict_client.runs.labels import ScoredCase
from verdict_client.runs.repeats import find_repeats
from verdict_client.store.database import Store
from verdict_shared.intervals import SIGNIFICANCE
from verdict_shared.rubric.schema import Rubric


class SideNoise(NamedTuple):
    counter: FlipCounter
    report: FlipRates


def find_noise(store: Store, base: Run, head: Run) -> tuple[SideNoise | None, SideNoise | None]:
    """What `--repeat` has measured of each side's version and model, now or earlier."""
    old, new = find_repeats(store, base), find_repeats(store, head)
    return _measure(store, old), None if new == old else _measure(store, new)


def _measure(store: Store, runs: Sequence[Run]) -> SideNoise | None:
    if not runs:
        return None
    counter = count_flips(store, runs)
    return SideNoise(counter, report_rates(counter, runs))


class NoiseCounter:
    """The measure is the base's noise, or else the head's. Only the cases on which it was measured count."""

    def __init__(self, rubrics: tuple[Rubric, Rubric], base: SideNoise | None, head: SideNoise | None) -> None:
        self._readers = [AnswerReader(rubric) for rubric in rubrics]
        self._base, self._head = base, head
        self._sides = [side.counter for side in (base, head) if side]
        self._measured = set(self._sides[0].rates() if self._sides else ())
        self._seen: set[int] = set()
        self._same_answers = True
        self._changed = Counter[QuestionKey]()
        # By question, how many cases have each difference between whether they changed and their chance of a flip.
        self._excess = defaultdict[QuestionKey, Counter[float]](Counter)

    def add(self, base: ScoredCase, head: ScoredCase) -> None:
        digest = head[0].digest
        if not (self._sides and self._sides[0].has_seen(digest)) or int(digest, 16) in self._seen:
            return
        self._seen.add(int(digest, 16))
        self._same_answers &= base[0].answers.by_seat == head[0].answers.by_seat
        before, chances = dict(self._readers[0].read(base[1])), self._sides[0].chances_of(digest)
        for question, answer in self._readers[1].read(head[1]):
            if question in before and question in self._measured:
                changed = answer != before[question]
                self._changed[question] += changed
                self._excess[question][changed - chances.get(question, 0)] += 1

    def unstable(self, digest: str) -> set[QuestionKey]:
        """The questions on which this case has flipped between the runs of one side."""
        return {question for side in self._sides for question in side.chances_of(digest)}

    def unstable_cases(self) -> tuple[FlippedCase, ...]:
        """Those of the base, and then those that flip only in the head."""
        found: dict[str, FlippedCase] = {}
        for side in self._sides:
            found |= {each.digest: each for each in side.least_stable_first() if each.digest not in found}
        return tuple(found.values())

    def noise(self) -> Noise | None:
        if not self._sides:
            return None
        base, head = (side.report if side else None for side in (self._base, self._head))
        return Noise(base=base, head=head, questions=tuple(map(self._reading, self._excess)))

    def _reading(self, question: QuestionKey) -> NoiseReading:
        differences, changed = self._excess[question], self._changed[question]
        excess = math.fsum(amount * cases for amount, cases in differences.items())
        p_value = min(1.0, sign_flip(differences) * len(self._excess)) if excess > 0 else 1.0
        if self._same_answers:  # as after a change of policy, so no change can be noise
            excess, p_value = changed, float(not changed)
        return NoiseReading(
            kind=question.kind,
            id=question.id,
            cases=differences.total(),
            changed=changed,
            expected=round(abs(changed - excess), 6),
            p_value=p_value,
            beyond_noise=p_value < SIGNIFICANCE,
        )
