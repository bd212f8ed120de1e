"""How each answer is classed, and what fails a diff."""

import random

import pytest
from scipy.stats import binomtest

from tests.client.diffs.samples import changed_answers, labelled, nonzero, says
from tests.client.rubrics import (
    BINARY,
    BROKEN,
    criterion,
    decision,
    gives,
    write_cases,
    yes,
    yes_as_written,
    yes_no,
)
from verdict_client.diffs.significance import mcnemar


def by_wording(jev, base, head):
    """The stand-in gives `head` to a question that says so, and `base` to any other."""
    jev.answer = lambda state, key, question: head if "Reworded" in repr(question) else base


def test_each_class_and_regressions_first(diff):
    write_cases(
        "neither",
        "old",
        labelled("old new", polite="yes"),
        labelled("none", polite="yes"),
        labelled("new", polite="yes"),
        labelled("only old", polite="yes"),
    )
    result = diff(says("old"), says("new"))
    assert nonzero(result["counts"]) == dict.fromkeys(
        ["same", "changed", "kept_match", "kept_miss", "fixed", "regressed"], 1
    )
    assert changed_answers(result) == [
        ("only old", "polite", "regressed"),
        ("old", "polite", "changed"),
        ("new", "polite", "fixed"),
    ]
    assert (nonzero(result["verdicts"]), result["pValue"], result["regressions"]) == ({}, 1, 1)


@pytest.mark.parametrize(
    ("head", "change"),
    [
        (criterion("tone", decision(), choices=["cold", "warm", "flat"]), "kept_match"),
        (criterion("tone", decision(), choices=["warm", "icy"]), "incomparable"),
        (criterion("tone", decision(), scale={"type": "ordinal", "labels": ["cold", "warm"]}), "incomparable"),
    ],
)
def test_only_an_added_option_leaves_other_answers_comparable(diff, jev, head, change):
    write_cases(labelled("a", tone="warm"))
    base = criterion("tone", decision(), choices=["warm", "cold"])
    answers = iter([[1, 0], [0, 1, 0] if change == "kept_match" else [1, 0]])
    jev.answer = lambda *_: next(answers)
    result = diff(base, head)
    assert (nonzero(result["counts"]), result["regressions"]) == ({change: 1}, change == "incomparable")


def test_a_label_may_name_an_option_that_only_the_head_has(diff, jev):
    write_cases(labelled("a", tone="flat"))
    answers = iter([[1, 0], [0, 0, 1]])
    jev.answer = lambda *_: next(answers)
    base, head = (criterion("tone", decision(), choices=["warm", "cold", *more]) for more in ([], ["flat"]))
    assert changed_answers(diff(base, head)) == [("a", "tone", "fixed")]
    assert "cases.jsonl:1: tone" in diff(head, base, "", exit_code=2).stderr


def test_removing_a_labelled_criterion_is_a_regression_to_a_protected_environment(diff):
    write_cases(labelled("a", prompt="no"), "b")
    result = diff([says("x"), says("y", "prompt"), {}], says("x"))
    assert (nonzero(result["counts"]), result["regressions"]) == ({"same": 2, "incomparable": 2}, 1)


def test_an_answer_handed_to_a_person_is_not_a_match(diff, jev):
    write_cases(labelled("a", polite="yes"))
    by_wording(jev, yes(0.6), yes(0.6))
    result = diff(yes_no("polite"), yes_no("polite", decision(minConfidence=0.9, onLowConfidence="human")))
    assert (nonzero(result["counts"]), result["regressedCases"], result["regressions"]) == ({"asked_human": 1}, 1, 1)


def test_an_answer_that_both_sides_hand_to_a_person_is_counted_and_not_listed(diff, jev):
    write_cases(labelled("A doubtful reply", polite="yes"))
    by_wording(jev, yes(0.6), yes(0.6))
    base, head = (yes_no("polite", decision(minConfidence=least, onLowConfidence="human")) for least in (0.8, 0.9))
    shown = diff(base, head, "").stdout
    assert ("asked_human" in shown, "A doubtful reply" in shown) == (True, False)
    assert "A doubtful reply" in diff(yes_no("polite"), head, "").stdout


@pytest.mark.parametrize("condition", ["regressed", "worse"])
@pytest.mark.parametrize(
    "head", [yes_no("renamed"), yes_no("polite", decision(minConfidence=0.9, onLowConfidence="human"))]
)
def test_a_change_that_leaves_no_labelled_answer_to_compare_fails(diff, jev, head, condition):
    write_cases(labelled("a", polite="yes"))
    by_wording(jev, yes(0.6), yes(0.6))
    result = diff(yes_no("polite"), head, f"--json --fail-on {condition}", exit_code=1)
    assert result["failures"][-1] == "no labelled answer could be compared, so a regression would not show"


def test_labels_that_escape_the_comparison_are_pointed_out(diff):
    write_cases(labelled("a", polite="no", prompt="no"))
    result = diff([says("x"), says("y", "prompt"), {}], says("x"), "--fail-on regressed", exit_code=1)
    assert "cannot be compared, or now go to a person: 1." in result.stderr
    assert "0 cases fixed and 1 regressed" in result.stdout
    assert "regressed (incomparable)" in result.stdout


def test_the_case_of_a_scales_labels_makes_no_difference(diff, jev):
    write_cases(labelled("a", tone="warm"))
    by_wording(jev, [0, 1], [0, 1])
    scales = ({"type": "ordinal", "labels": labels} for labels in (["cold", "warm"], ["Cold", "Warm"]))
    assert nonzero(diff(*(criterion("tone", decision(), scale=scale) for scale in scales))["counts"]) == {
        "kept_match": 1
    }


def test_answers_on_a_scale_are_compared_by_their_nearest_level(diff):
    write_cases("a")
    scale = {"type": "numeric", "min": 0, "max": 4}
    changes = [
        nonzero(
            diff(criterion("size", gives(0.5), scale=scale), criterion("size", gives(share), scale=scale))["counts"]
        )
        for share in (0.55, 0.7)
    ]
    assert changes == [{"same": 1}, {"changed": 1}]


@pytest.mark.parametrize(
    ("base", "head", "near_flip"),
    [
        (yes(0.9), yes(0.55), 1),
        (yes(0.69), yes(0.59), 1),
        (yes(0.2), yes(0.45), 1),
        (yes(0.9), yes(0.6), 0),  # a margin of 0.1 is not under 0.1
        (yes(0.64), yes(0.55), 0),  # it was nearly as close before
        (yes(0.9), yes(0.45), 0),  # it has flipped
        ([0.7, 0.2, 0.1], [0.45, 0.4, 0.15], 1),
        ([0.7, 0.2, 0.1], [0.45, 0.3, 0.25], 0),
    ],
)
def test_a_near_flip_is_an_unchanged_answer_whose_margin_shrank(diff, jev, base, head, near_flip):
    write_cases("a")
    by_wording(jev, base, head)
    question = yes_no("q") if len(base) == 2 else criterion("q", decision(), choices=["a", "b", "c"])
    result = diff(question, question | {"description": "Reworded"}, "--json --fail-on near_flip", exit_code=near_flip)
    assert result["counts"]["near_flip"] == near_flip


def test_a_threshold_that_moves_towards_an_answer_is_a_near_flip(diff):
    write_cases("a")
    base = criterion("q", gives(0.8), scale=BINARY)
    assert nonzero(diff(base, base | {"threshold": 0.75})["counts"]) == {"same": 1, "near_flip": 1}


@pytest.mark.parametrize("condition", ["regressed", "worse", "near_flip"])
@pytest.mark.parametrize("keys", [{}, {"optional": True}])
def test_an_error_in_the_head_fails_any_condition(diff, condition, keys):
    write_cases(labelled("sorry", polite="yes"))
    working, broken = (
        [each, says("x", "other"), {}] for each in (says("sorry"), criterion("polite", BROKEN, scale=BINARY, **keys))
    )
    result = diff(working, broken, f"--json --fail-on {condition}", exit_code=1)
    assert (result["counts"]["error"], result["failures"][-1]) == (1, "the head has errors in 1 of 1 cases")
    assert "The base has errors in 1 of 1 cases" in diff(broken, working, f"--fail-on {condition}").stderr
    assert diff(working, broken)["failures"] == []


@pytest.mark.parametrize("condition", ["regressed", "worse"])
def test_an_error_in_the_base_cannot_hide_a_regression(diff, condition):
    write_cases(labelled("sorry", polite="yes"))
    result = diff(criterion("polite", BROKEN, scale=BINARY), says("x"), f"--fail-on {condition}", exit_code=1)
    assert "the head misses 1 label on which the base has an error" in result.stderr


@pytest.mark.parametrize(("condition", "exit_code"), [("regressed", 1), ("worse", 1), ("changed", 0)])
def test_cases_with_no_labels_cannot_show_that_nothing_regressed(diff, condition, exit_code):
    write_cases("a")
    result = diff(says("x"), says("y"), f"--json --fail-on {condition}", exit_code)
    assert [failure[:19] for failure in result["failures"]] == ["no case has a label"] * exit_code


def test_the_gate_counts_the_regressions_that_a_protected_environment_would(diff, jev):
    jev.answer = yes_as_written
    write_cases(*(labelled(f"{number} {0.6 if number else 0.99}", polite="yes") for number in range(20)))
    unsure = yes_no("polite", decision(minConfidence=0.9, onLowConfidence="human"))
    result = diff(yes_no("polite"), unsure, "--json --fail-on regressed", exit_code=1)
    assert (result["regressions"], result["failures"], result["conclusion"]) == (19, ["regressed: 19 cases"], "worse")


def test_a_provider_that_is_down_for_the_head_fails_the_diff(diff, jev, quick_retries):
    write_cases(labelled("a", polite="yes"))
    diff(yes_no("polite"), yes_no("polite"))
    jev.before = lambda request: (401, {}, {})
    result = diff(yes_no("polite"), yes_no("polite", description="Reworded"), "--fail-on regressed", exit_code=1)
    assert "the head has errors in 1 of 1 cases" in result.stderr


@pytest.mark.parametrize(("regressed", "p", "exit_code"), [(5, 0.0625, 0), (6, 0.03125, 1)])
def test_worse_needs_more_than_chance(diff, regressed, p, exit_code):
    write_cases(*(labelled(f"old {number}", polite="yes") for number in range(regressed)))
    assert diff(says("old"), says("new"), "--json --fail-on worse", exit_code)["pValue"] == p
    assert diff(says("new"), says("old"), "--json --fail-on 'Worse, regressed'")["pValue"] == p


def test_the_test_is_over_cases_and_not_over_answers(diff):
    write_cases(labelled("old", a="yes", b="yes", c="yes"), labelled("old too", a="yes", c="no"))
    result = diff(*([*(says(word, name) for name in "abc"), {}] for word in ("old", "new")))
    assert (result["counts"]["regressed"], result["counts"]["fixed"]) == (4, 1)
    assert (result["regressedCases"], result["fixedCases"], result["regressions"]) == (1, 0, 2)


def test_the_paired_test_equals_scipys():
    draw = random.Random(6)
    for total in [*range(1, 40), *(draw.randrange(40, 3000) for _ in range(100)), 100_000]:
        fixed = draw.randint(0, total) if total < 40 else draw.randint(total * 9 // 20, total * 11 // 20)
        expected = binomtest(fixed, total).pvalue
        assert mcnemar(fixed, total - fixed) == pytest.approx(expected, rel=1e-8, abs=1e-300)
    assert mcnemar(0, 0) == 1
