"""Counts how cases moved against their labels, and how their scores moved, for the tests in `conclusion`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from verdict_client.diffs.conclusion import LabelMoves, Moves, ScoreMoves
from verdict_client.diffs.records import AnswerDiff, CaseDiff
from verdict_client.records import Evaluation
from verdict_client.runs.label_counts import FactsByInput
from verdict_shared.rubric.outcomes import OUTCOME


class _LabelFact(NamedTuple):
    """What is true of one label in one pair of runs. No `criterion` means the verdict."""

    criterion: str | None
    pair: int
    what: str


# A fact about a whole case is a word.
_Fact = _LabelFact | str


class CaseMoves(NamedTuple):
    """What one case adds. `scores` are the base's and the head's, if they are to be tested."""

    digest: str
    facts: Sequence[_Fact]
    scores: tuple[float, float] | None


def case_moves(
    digest: str, shown: CaseDiff, pairs: Sequence[CaseDiff], scores: Sequence[tuple[Evaluation, Evaluation]]
) -> CaseMoves:
    """`shown` is from the two runs that the diff shows. `pairs` and `scores` are from each pair of runs to test."""
    labelled = [each for each in shown.answers if each.label is not None]
    means = None if any(map(_bears_on_the_score, labelled)) else _mean_scores(scores)
    regresses = any(each.loses_label for each in labelled)
    whole = {"case": True, "labelled": labelled, "regresses": regresses, "scored": means}
    facts: list[_Fact] = [fact for fact, holds in whole.items() if holds]
    facts += (
        _LabelFact(answer.criterion, number, what)
        for number, pair in enumerate(pairs)
        for answer in pair.answers
        for what in _label_facts(answer)
    )
    return CaseMoves(digest, facts, means)


def _label_facts(answer: AnswerDiff) -> Iterator[str]:
    # An error says nothing of which side is better, and nor does an answer that cannot be compared.
    if answer.label is None or answer.change in ("error", "incomparable"):
        return
    yield "compared"
    if answer.change != "kept_match":
        yield "gain" if answer.gains_label else "head misses"
        yield "loss" if answer.loses_label else "base misses"


def _bears_on_the_score(answer: AnswerDiff) -> bool:
    """Whether this label says if the score is right. That of a choice with no value does not."""
    has_score = any(side.score is not None for side in (answer.base, answer.head) if side)
    return has_score or answer.criterion in (None, OUTCOME)


def _mean_scores(pairs: Sequence[tuple[Evaluation, Evaluation]]) -> tuple[float, float] | None:
    totals = [
        (base.aggregate.score, head.aggregate.score)
        for base, head in pairs
        if base.status == head.status == "completed"
        and base.aggregate.score is not None
        and head.aggregate.score is not None
    ]
    return (fmean([base for base, _ in totals]), fmean([head for _, head in totals])) if totals else None


class MoveCounter:
    """Counts a whole diff, or a slice of one. Cases with equal inputs count once."""

    def __init__(self) -> None:
        self._inputs = FactsByInput[_Fact]()
        self._scores = ScoreMoves()

    def add(self, case: CaseMoves) -> None:
        new = self._inputs.add(case.digest, case.facts)
        if case.scores and "scored" in new:
            self._scores.add(*case.scores)

    @property
    def cases(self) -> int:
        return self._inputs.totals["case"]

    @property
    def labelled(self) -> int:
        return self._inputs.totals["labelled"]

    @property
    def regressions(self) -> int:
        return self._inputs.totals["regresses"]

    def moves(self) -> Moves:
        # In the order that they were met, which is the rubric's.
        questions = {fact.criterion: LabelMoves() for fact in self._inputs.totals if isinstance(fact, _LabelFact)}
        cases = LabelMoves()
        for facts, inputs in self._inputs.groups():
            tested = [fact for fact in facts if isinstance(fact, _LabelFact)]
            by_question = defaultdict[str | None, list[_LabelFact]](list)
            for fact in tested:
                by_question[fact.criterion].append(fact)
            for name, own in by_question.items():
                _add(questions[name], own, inputs)
            if tested:
                _add(cases, tested, inputs)
        return Moves(bool(self.labelled), cases, questions, self._scores)


def _add(moves: LabelMoves, facts: Sequence[_LabelFact], inputs: int) -> None:
    """In each pair of runs a case is one gain or one loss, by which it has more of, and agrees if no label misses."""
    pairs = defaultdict[int, Counter[str]](Counter)
    for fact in facts:
        pairs[fact.pair][fact.what] += 1
    balance = sum((each["gain"] > each["loss"]) - (each["gain"] < each["loss"]) for each in pairs.values())
    moves.balances[balance] += inputs
    moves.compared += inputs * len(pairs)
    moves.base_agreed += inputs * sum(not each["base misses"] for each in pairs.values())
    moves.head_agreed += inputs * sum(not each["head misses"] for each in pairs.values())
