import itertools
import random
from collections import Counter

import pytest
from scipy.stats import binomtest, fisher_exact

from tests.support.noisy_judges import NOISES, WORSE_BY, Scenario, share_failed
from verdict_client.diffs.conclusion import LabelMoves, Moves, ScoreMoves, conclude
from verdict_client.diffs.significance import mcnemar, sign_flip
from verdict_client.runs.slices import chance_of_so_few


@pytest.mark.parametrize("seed", range(10))
def test_the_permutation_test_counts_every_choice_of_signs(seed):
    rng = random.Random(seed)
    differences = [rng.choice([-3, -2, -1, 0, 1, 2, 5]) for _ in range(10)]
    flipped = itertools.product(*((each, -each) for each in differences))
    expected = sum(abs(sum(each)) >= abs(sum(differences)) for each in flipped) / 2**10
    assert sign_flip(Counter(differences)) == pytest.approx(expected)


def test_with_equal_sizes_it_is_the_sign_test():
    assert sign_flip({-100: 70, 100: 50, 0: 9}) == mcnemar(50, 70) == pytest.approx(binomtest(50, 120).pvalue)


def test_many_cases_of_nearly_one_size_give_nearly_the_sign_test():
    assert sign_flip({-1: 69, -1.0001: 1, 1: 50}) == pytest.approx(mcnemar(50, 70), rel=0.02)


def test_one_large_fall_is_not_a_finding():
    assert sign_flip({-1e300: 1, -1: 40, 1: 40}) > 0.3


@pytest.mark.parametrize("seed", range(10))
def test_a_slice_is_tested_against_the_rest_as_fisher_would(seed):
    rng = random.Random(seed)
    (agreed, missed), rest = table = [[rng.randint(0, 30), rng.randint(1, 9)] for _ in range(2)]
    found = chance_of_so_few(agreed, agreed + missed, agreed + rest[0], agreed + missed + sum(rest))
    assert found == pytest.approx(fisher_exact(table, alternative="less").pvalue)


def moved(fixed, regressed):
    return LabelMoves(Counter({1: fixed, -1: regressed}))


def finding(cases, questions, scores=None):
    found = conclude(Moves(bool(questions), cases, questions, ScoreMoves(Counter(scores))))
    assert (found.p_value < 0.05) == (found.conclusion != "inconclusive")
    return found.conclusion, found.basis


@pytest.mark.parametrize(
    ("cases", "questions", "scores", "expected"),
    [
        (moved(0, 5), {"a": moved(0, 5)}, None, ("inconclusive", "labels")),
        (moved(0, 6), {"a": moved(0, 6), "b": moved(0, 0)}, None, ("worse", "labels")),
        (moved(100, 120), {"a": moved(0, 20), "b": moved(100, 100)}, None, ("worse", "question")),
        (moved(120, 100), {"a": moved(20, 0), "b": moved(100, 100)}, None, ("better", "question")),
        (moved(30, 20), {"a": moved(30, 0), "b": moved(0, 20)}, None, ("worse", "question")),
        (moved(90, 20), {"a": moved(90, 0), "b": moved(0, 20)}, None, ("better", "labels")),
        (moved(0, 0), {}, {-100: 6}, ("worse", "scores")),
        (moved(0, 0), {}, {100: 6}, ("better", "scores")),
        (moved(0, 0), {}, {100: 6, -100: 5}, ("inconclusive", "scores")),
        (moved(0, 0), {"a": moved(0, 0)}, {-100: 50}, ("worse", "scores")),
        (moved(0, 0), {"a": moved(0, 0)}, {100: 50}, ("inconclusive", "labels")),
        (moved(3, 0), {"a": moved(3, 0)}, {-100: 50}, ("inconclusive", "labels")),
        (moved(9, 0), {"a": moved(9, 0)}, {-100: 50}, ("better", "labels")),
    ],
)
def test_which_test_decides(cases, questions, scores, expected):
    assert finding(cases, questions, scores) == expected


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("criteria", "repeats"), [(1, 1), (1, 3), (5, 1), (5, 3)])
def test_at_a_flip_rate_of_4_percent_worse_passes_the_unchanged_and_fails_those_3_points_worse(
    noise, criteria, repeats
):
    scenario = Scenario(noise, criteria, repeats)
    assert share_failed(scenario.findings(300, worse_by=0)) < 0.05
    assert share_failed(scenario.findings(200, worse_by=WORSE_BY)) > 0.95
