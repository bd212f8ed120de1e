"""The maths, against other implementations and worked examples."""

import math
import random

import krippendorff
import pytest
from scipy.stats import binomtest

from verdict_client.calibration.calibration_text import agreement_bar
from verdict_client.calibration.pairing import Pair
from verdict_client.calibration.records import CalibrationOptions
from verdict_client.calibration.reliability import compute_figures, krippendorff_alpha
from verdict_client.calibration.sampling import Observation


def figures(*groups, **options):
    """A group is a confidence and its ratings: + agreed, - did not, and ? has no pair."""
    marks = [(confidence, mark) for confidence, written in groups for mark in written]
    observations = [
        Observation(subject, confidence, (1 + confidence) / 2, None if mark == "?" else pair(mark == "+"))
        for subject, (confidence, mark) in enumerate(marks)
    ]
    return compute_figures(observations, CalibrationOptions(**options))


def pair(agreed):
    return Pair(agreed, None, "ai_unreviewed", "labelled")


@pytest.mark.parametrize("metric", ["interval", "nominal"])
@pytest.mark.parametrize("seed", range(25))
def test_alpha_equals_the_krippendorff_packages(metric, seed):
    draw = random.Random(seed)
    values = [round(draw.uniform(-50, 50), 2) for _ in range(draw.randint(2, 9))]
    truths, care, absence = draw.choices(values, k=draw.randint(15, 60)), draw.random(), draw.uniform(0, 0.5)

    def answer(truth):
        return math.nan if draw.random() < absence else truth if draw.random() < care else draw.choice(values)

    by_rater = [list(map(answer, truths)) for _ in range(draw.randint(2, 6))]
    written = str if metric == "nominal" else float
    subjects = [[written(each) for each in given if not math.isnan(each)] for given in zip(*by_rater, strict=True)]
    expected = krippendorff.alpha(by_rater, level_of_measurement=metric)
    assert krippendorff_alpha(subjects, metric) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("metric", ["interval", "nominal"])
@pytest.mark.parametrize("subjects", [[], [[1.0], [2.0]], [[0.1, 0.1, 0.1], [0.1, 0.1], [2.0]]])
def test_alpha_is_null_unless_answers_can_be_compared_and_vary(subjects, metric):
    assert krippendorff_alpha(subjects, metric) is None


@pytest.mark.parametrize("seed", range(10))
def test_the_intervals_equal_scipys(seed):
    draw = random.Random(seed)
    confidences = [draw.random() for _ in range(draw.randint(5, 300))]
    groups = [(0.99, "+"), *((each, "+" if draw.random() < each else "-") for each in confidences)]
    found = figures(*groups, buckets=draw.randint(1, 12))
    for tally in (found, *(bucket for bucket in found.buckets if bucket.pairs)):
        expected = binomtest(tally.agreed, tally.pairs).proportion_ci(method="wilson")
        assert tally.interval == pytest.approx(tuple(expected), abs=1e-12)


@pytest.mark.parametrize(
    ("buckets", "confidence", "edges"),
    [
        (5, 0, (0, 0.2)),
        (5, 0.199999999, (0, 0.2)),
        (5, 0.2, (0.2, 0.4)),
        (5, 0.6, (0.6, 0.8)),  # in floats 3 * 0.2 is over 0.6
        (5, 0.8, (0.8, 1)),
        (5, 1, (0.8, 1)),
        (100, 0.29, (0.29, 0.3)),  # and 0.29 * 100 is under 29
        (3, 0.333333333, (0.333333333, 0.666666667)),  # a third, as the engine rounds it
        (1, 1, (0, 1)),
    ],
)
def test_a_bucket_includes_its_lower_edge_and_the_last_includes_one(buckets, confidence, edges):
    found = figures((confidence, "+"), buckets=buckets).buckets
    assert (len(found), [(bucket.low, bucket.high) for bucket in found if bucket.pairs]) == (buckets, [edges])


@pytest.mark.parametrize(
    ("groups", "suggested"),
    [
        pytest.param([(0.7, "+--"), (0.9, "+++")], 0.8, id="three pairs are enough"),
        pytest.param([(0.7, "+--"), (0.9, "++")], None, id="two are not"),
        pytest.param([(0.7, "+--"), (0.9, "++???")], None, id="unpaired ratings do not make up the three"),
        pytest.param([(0.3, "+++"), (0.5, "++"), (0.7, "+++"), (0.9, "+++")], 0.6, id="a thin bucket is a floor"),
        pytest.param([(0.3, "+++"), (0.5, "+--"), (0.7, "+++")], 0.6, id="so is one under the target"),
        pytest.param([(0.5, "+++++"), (0.9, "+")], None, id="nothing below makes up for the highest"),
        pytest.param([(0.5, "---"), (0.7, "++++-")], 0.6, id="exactly the target meets it"),
        pytest.param([(0.1, "---"), (0.5, "+++"), (0.9, "+++")], 0.2, id="empty buckets are passed over"),
        pytest.param([(0.9, "+++")], 0, id="nothing speaks against any confidence"),
        pytest.param([(0.1, "---"), (0.9, "???")], None, id="empty buckets alone support nothing"),
    ],
)
def test_the_three_pair_rule(groups, suggested):
    suggestion = figures(*groups).suggestion
    assert (suggestion and suggestion.min_confidence) == suggested


def test_the_share_for_people_is_of_every_rating_and_not_only_of_the_pairs():
    suggestion = figures((0.1, "-??"), (0.5, "??"), (0.9, "+++??")).suggestion
    assert (suggestion.min_confidence, suggestion.share_to_people, suggestion.untested) == (0.2, 0.3, 2)
    assert (suggestion.accepted.ratings, suggestion.accepted.pairs, suggestion.accepted.agreement) == (7, 3, 1)


def test_ece_weighs_each_buckets_gap_by_its_pairs():
    # Top probabilities of 0.6 and 0.9, against agreements of 1/2 and 6/6.
    found = figures((0.2, "+-"), (0.39, "????"), (0.8, "++++++"))
    assert found.ece == pytest.approx((2 * 0.1 + 6 * 0.1) / 8)
    assert figures((0.2, "+---"), (0.8, "+")).ece == pytest.approx((4 * 0.35 + 1 * 0.1) / 5)


def test_what_cannot_be_computed_is_null():
    found = figures((0.9, "??"))
    assert {found.agreement, found.interval, found.error, found.bias, found.ece, found.suggestion} == {None}
    assert {(each.agreement, each.top_probability, each.standing) for each in found.buckets} == {(None, None, "empty")}


@pytest.mark.parametrize(
    ("agreement", "target", "drawn"),
    [
        (0.5, 0.8, "##########......|...."),
        (0.799, 0.8, "###############.|...."),
        (0.8, 0.8, "################|...."),
        (1, 1, "####################|"),
        (0, 0.01, "|...................."),
    ],
)
def test_a_bar_reaches_the_mark_only_if_it_meets_the_target(agreement, target, drawn):
    assert agreement_bar(agreement, target) == drawn
