"""Decides whether the head is better, worse or neither. `--fail-on worse` rests on this.

Three tests are tried in turn, and the first that finds something decides:
1. Each case's labels taken together.
2. Each question's labels, since the noise of the other questions can hide one that broke.
3. The scores of the cases that have no label for them.

Each has a share of the chance of calling an unchanged rubric worse: 2.5%, 0.5% and 0.5%. That is 3.5% however many
questions there are. A test's p-value is scaled to its share, so that every one is significant under 0.05.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from verdict_client.diffs.records import Basis, Conclusion, Finding, QuestionChange, ScoreChange
from verdict_client.diffs.significance import mcnemar, rises_and_falls, sign_flip
from verdict_shared.intervals import SIGNIFICANCE

# The fewest cases that can show anything, by all moving the same way.
MIN_CASES = next(cases for cases in range(100) if mcnemar(cases, 0) < SIGNIFICANCE)

_QUESTIONS_SIGNIFICANCE = 0.01
_SCORES_SIGNIFICANCE_BESIDE_LABELS = 0.01


@dataclass
class LabelMoves:
    """How the cases moved against one question's labels, or against all of theirs.

    `balances` has how many cases gained each net number of times, over the runs. The others count a case in each run.
    """

    balances: Counter[float] = field(default_factory=Counter)
    compared: int = 0
    base_agreed: int = 0
    head_agreed: int = 0

    @property
    def agreement(self) -> tuple[float | None, float | None]:
        return (self.base_agreed / self.compared, self.head_agreed / self.compared) if self.compared else (None, None)


@dataclass
class ScoreMoves:
    """`differences` has how many cases' scores rose by each amount."""

    differences: Counter[float] = field(default_factory=Counter)
    base_sum: float = 0.0
    head_sum: float = 0.0

    def add(self, base: float, head: float) -> None:
        # To six digits, which bounds how many different ones there can be.
        self.differences[float(f"{round(head - base, 12):.6g}")] += 1
        self.base_sum += base
        self.head_sum += head


@dataclass(frozen=True)
class Moves:
    """All that the tests look at. `questions` are by criterion id, with None for the verdict."""

    has_labels: bool
    cases: LabelMoves
    questions: Mapping[str | None, LabelMoves]
    scores: ScoreMoves

    @property
    def can_show_anything(self) -> bool:
        labels = (each.balances for each in (self.cases, *self.questions.values()))
        return any(map(_can_show_anything, (*labels, self.scores.differences)))


def _can_show_anything(differences: Mapping[float, int]) -> bool:
    """A test of too few moves can raise no false alarm, so it takes no share from the others (Tarone's method)."""
    return sum(rises_and_falls(differences)) >= MIN_CASES


def conclude(moves: Moves, comparisons: int = 1) -> Finding:
    """`comparisons` is how many findings are shown together, as slices are. They share the chance of a false one."""
    p_value, conclusion = _test(moves.cases.balances, comparisons)
    fixed, regressed = rises_and_falls(moves.cases.balances)
    questions = tuple(_test_questions(moves.questions, comparisons))
    factor = SIGNIFICANCE / _SCORES_SIGNIFICANCE_BESIDE_LABELS if moves.has_labels else 1
    scores = _test_scores(moves.scores, comparisons * factor)
    basis: Basis = "labels"
    if conclusion == "inconclusive":
        if question := deciding_question(questions):
            basis, p_value, conclusion = "question", question.p_value, question.conclusion
        # Labels say what is right, and scores do not. So beside labels, scores can only raise an alarm.
        elif scores and (not moves.has_labels or (scores.conclusion == "worse" and fixed <= regressed)):
            basis, p_value, conclusion = "scores", scores.p_value, scores.conclusion
    base_agreement, head_agreement = moves.cases.agreement
    return Finding(
        conclusion=conclusion,
        p_value=p_value,
        basis=basis,
        fixed_cases=fixed,
        regressed_cases=regressed,
        base_agreement=base_agreement,
        head_agreement=head_agreement,
        questions=questions,
        scores=scores,
    )


def deciding_question(questions: Iterable[QuestionChange]) -> QuestionChange | None:
    """The question that most surely got worse, or else better."""
    found = (each for each in questions if each.conclusion != "inconclusive")
    return min(found, key=lambda each: (each.conclusion != "worse", each.p_value), default=None)


def _test(differences: Mapping[float, int], factor: float) -> tuple[float, Conclusion]:
    if (p_value := min(1.0, sign_flip(differences) * factor)) >= SIGNIFICANCE:
        return p_value, "inconclusive"
    return p_value, "better" if sum(amount * cases for amount, cases in differences.items()) > 0 else "worse"


def _test_questions(questions: Mapping[str | None, LabelMoves], comparisons: int) -> Iterable[QuestionChange]:
    # A lone question's test is the first test again, and needs no share of its own.
    tests = max(1, sum(_can_show_anything(each.balances) for each in questions.values()))
    factor = tests * SIGNIFICANCE / _QUESTIONS_SIGNIFICANCE if len(questions) > 1 else 1
    for name, moves in questions.items():
        p_value, conclusion = _test(moves.balances, comparisons * factor)
        (fixed, regressed), (base, head) = rises_and_falls(moves.balances), moves.agreement
        yield QuestionChange(
            criterion=name,
            labelled=moves.balances.total(),
            base_agreement=base,
            head_agreement=head,
            fixed_cases=fixed,
            regressed_cases=regressed,
            p_value=p_value,
            conclusion=conclusion,
        )


def _test_scores(moves: ScoreMoves, factor: float) -> ScoreChange | None:
    if not (cases := moves.differences.total()):
        return None
    (p_value, conclusion), (rose, fell) = _test(moves.differences, factor), rises_and_falls(moves.differences)
    return ScoreChange(
        cases=cases,
        base_mean=moves.base_sum / cases,
        head_mean=moves.head_sum / cases,
        rose=rose,
        fell=fell,
        p_value=p_value,
        conclusion=conclusion,
    )
