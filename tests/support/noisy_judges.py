"""Simulates diffs of a rubric whose judge does not repeat itself, and counts how often `--fail-on worse` fails.

A case's answer to each criterion is right or wrong. The product scores every pattern of those, classifies every pair of
patterns, and counts it as one case. A trial draws the patterns, adds up those counts, and gives them to `conclude`.
"""

import functools
import itertools
from collections import Counter
from dataclasses import dataclass

import numpy as np

from tests.client.rubrics import decision, version, yes, yes_no
from verdict_client.diffs.change_counts import DiffCounter
from verdict_client.diffs.conclusion import LabelMoves, Moves, ScoreMoves, conclude
from verdict_client.diffs.noise import NoiseCounter
from verdict_client.engine.plan import judging_plan
from verdict_client.engine.scoring.evaluation import score_answers
from verdict_client.records import Answer, Answers, JudgedCase, Labels

CASES, FLIP_RATE, ACCURACY, WORSE_BY = 3_000, 0.04, 0.85, 0.03

# Ways to read "a 4% flip rate", as the share of answers that are unstable, and the chance that one of those departs
# from its usual answer. In the first two, two runs differ on 4% of the answers. In the last they differ on 7.7%.
NOISES = {
    "independent": (1.0, (1 - (1 - 2 * FLIP_RATE) ** 0.5) / 2),
    "unstable cases": (2 * FLIP_RATE, 0.5),
    "4% off the usual answer": (1.0, FLIP_RATE),
}


def rubric_keys(criteria):
    """With several criteria there is a verdict, which allows one miss, and an outcome, which needs the first two."""
    if criteria == 1:
        return {}
    misses = [{"q": f"q{n}", "op": "lt", "value": 0.5} for n in range(2)]
    return {
        "aggregation": {"passThreshold": 100 * (criteria - 1.5) / criteria},
        "outcomes": [{"key": "send", "tone": "pass"}, {"key": "hold", "tone": "fail"}],
        "rules": [{"when": [miss], "then": "hold"} for miss in misses],
        "fallback": "send",
    }


def labels(criteria):
    """Every label is a yes, so a right answer is a yes."""
    expected = {f"q{n}": 1.0 for n in range(criteria)} | ({"outcome": "send"} if criteria > 1 else {})
    return Labels(expected=expected, passed=True if criteria > 1 else None, source="unknown", split=None)


@functools.cache
def _balances(criteria):
    """The questions, and by the base's and the head's pattern what a case adds: to all its labels, then to each."""
    plan = judging_plan(version(*(yes_no(f"q{n}", decision()) for n in range(criteria)), **rubric_keys(criteria)))
    rubric, slots = plan.version.rubric, [question.slots[0].key for question in plan.questions.values()]

    def judged(pattern):
        given = {slot: Answer(probabilities=tuple(yes(pattern >> n & 1))) for n, slot in enumerate(slots)}
        case = JudgedCase(id="a", digest="a", labels=labels(criteria), answers=Answers(by_seat=given))
        return case, score_answers(plan, case.answers, "ev_")

    patterns, table = [judged(pattern) for pattern in range(2**criteria)], []
    for base, head in itertools.product(patterns, repeat=2):
        counter = DiffCounter(rubric, rubric, NoiseCounter((rubric, rubric), None, None))
        counter.add(base, head, ())
        moves = counter.moves.moves()
        table.append([next(iter(each.balances)) for each in (moves.cases, *moves.questions.values())])
    return list(moves.questions), np.array(table, np.int8)


@dataclass(frozen=True)
class Scenario:
    """A worse head's agreement is 3 points lower on its first criterion alone, which the others' noise can hide.

    If the loss is `spread`, as many answers break, but on any criterion: with five, each loses 0.6 points.
    """

    noise: str
    criteria: int = 1
    repeats: int = 1
    cases: int = CASES
    spread: bool = False

    def draw(self, rng, worse_by):
        """Each side's pattern of right answers, by run and case."""
        unstable_share, departs = NOISES[self.noise]
        shape = self.cases, self.criteria
        usual = rng.random(shape) < ACCURACY
        # A case that is unstable is so on every criterion.
        chances = departs * (rng.random((self.cases, 1)) < unstable_share)
        # Noise hides some of the answers that broke, so a few more must break for agreement to fall by `worse_by`.
        broken = round(self.cases * worse_by / (1 - 2 * unstable_share * departs))
        changed = usual.copy()
        may_break = usual if self.spread else usual & (np.arange(self.criteria) == 0)
        changed.flat[rng.choice(np.flatnonzero(may_break), broken, replace=False)] = False
        bits = 1 << np.arange(self.criteria)
        return [(side ^ (rng.random((self.repeats, *shape), np.float32) < chances)) @ bits for side in (usual, changed)]

    def finding(self, base, head):
        questions, table = _balances(self.criteria)
        balances = table[base * 2**self.criteria + head].sum(axis=0) + self.repeats
        cases, *each = (
            LabelMoves(Counter(dict(enumerate(np.bincount(column).tolist(), -self.repeats)))) for column in balances.T
        )
        return conclude(Moves(True, cases, dict(zip(questions, each, strict=True)), ScoreMoves()))

    def findings(self, trials, worse_by, seed=0):
        rng = np.random.default_rng(seed)
        return [self.finding(*self.draw(rng, worse_by)) for _ in range(trials)]


def share_failed(findings):
    return sum(each.conclusion == "worse" for each in findings) / len(findings)
