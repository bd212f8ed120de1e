"""Rules that never fire, and outcomes that are never given."""

import itertools
import operator
import random

import pytest

from tests.client.lint.rubrics import BINARY, flaws

CRITERIA = (
    {"id": "p", "scale": BINARY},
    {"id": "s", "scale": {"type": "ordinal", "labels": ["poor", "fair", "good"]}},
    {"id": "c", "choices": ["a", "b", "other"]},
)
GO = {"key": "go", "tone": "pass"}


def rule_of(text):
    words = (condition.split() for condition in text.split(", "))
    when = [{"q": q, "op": op, "value": value if op.startswith("is") else float(value)} for q, op, value in words]
    return {"when": when, "then": "go"}


def linted(*rules, criteria=CRITERIA, **keys):
    return flaws(*criteria, **{"outcomes": [GO], "rules": list(map(rule_of, rules)), "fallback": "go"} | keys)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (["p gte 70"], "`p gte 70` never holds, since a probability is from 0 to 1"),
        (["p gt 1"], "a probability is from 0 to 1"),
        (["s lt 0"], "its score is from 0 to 2"),
        (["c conf_gte 1.1"], "a confidence is from 0 to 1"),
        (["c conf_lt 0"], "a confidence is from 0 to 1"),
        (["total gt 100"], "the total is from 0 to 100"),
        (["p gte 0.5, s gt 1, p lt 0.5"], "`p lt 0.5` never holds together with `p gte 0.5`"),
        (["c is a, c is b"], "together with `c is a`"),
        (["c is_not a, c is_not b, c is_not other"], "together with `c is_not a` and `c is_not b`"),
        (["p gte 0.5", "p gt 0.5, s gte 1"], "matched first by rules[0]"),
        (["c is_not a", "c is b"], "by rules[0]"),
        (["p gte 0", "s gte 1"], "by rules[0]"),
        (["p gte 0.5", "c is a", "p lt 0.5", "s gte 1"], "by rules[0] and rules[2]"),
        (["c is a", "c is b", "c is_not other"], "by rules[0] and rules[1]"),
        (["p gt 0.5, c is a", "p lte 0.5, s gte 1", "c is a, s gte 2"], "by rules[0] and rules[1]"),
    ],
)
def test_a_rule_that_can_never_fire(rules, message):
    [flaw] = linted(*rules)
    assert (flaw.rule, flaw.path[:2]) == ("rule-never-fires", ("rules", len(rules) - 1))
    assert flaw.message.endswith(message)


@pytest.mark.parametrize(
    "rules",
    [
        ["p gte 1", "s lte 0", "total gte 100", "c conf_gte 1"],
        ["p gte 0.5, p lte 0.5"],
        ["p gt 0.5", "p gte 0.5"],
        ["p gt 0.5", "p lt 0.5", "s gte 1"],
        ["s gt 1, s lt 2"],
        ["p gte 0.9, p conf_lt 0.9"],
        ["p gte 0.5, s gte 1", "p gte 0.5"],
        ["c is a", "c is_not b"],
    ],
    ids=str,
)
def test_a_rule_that_only_just_can(rules):
    assert linted(*rules) == []


@pytest.mark.parametrize(
    ("aggregation", "greatest"),
    [
        ({"normalize": [1, 5]}, 5),
        ({"normalize": False}, 1),
        ({"normalize": False, "method": "weighted_sum"}, 3),
        ({"normalize": False, "method": "formula", "formula": "s", "range": [0, 2]}, 2),
        ({"normalize": [0, 9.6], "precision": 0}, 10),
    ],
)
def test_the_total_has_the_range_that_the_policy_gives_it(aggregation, greatest):
    [flaw] = linted(f"total gt {greatest}", f"total gte {greatest}", aggregation=aggregation)
    assert flaw.path == ("rules", 0, "when", 0)


def test_a_sum_may_lack_an_optional_criterion():
    scale = {"type": "ordinal", "labels": ["poor", "good"], "values": [1, 2]}
    policy = {"normalize": False, "method": "weighted_sum"}
    for optional in (True, False):
        criteria = [{"scale": scale}, {"scale": scale, "optional": optional}]
        assert bool(linted("total lt 2", criteria=criteria, aggregation=policy)) != optional


def test_it_finds_just_the_rules_that_no_result_reaches():
    holds = {"gte": operator.ge, "gt": operator.gt, "lte": operator.le, "lt": operator.lt}
    conditions = [f"{q} {op} {value}" for q in "ps" for op in holds for value in (0, 0.5, 1, 2)]
    conditions += [f"c {op} {value}" for op in ("is", "is_not") for value in ("a", "b", "other")] * 2
    holds |= {"is": operator.eq, "is_not": operator.ne}
    values = itertools.product((0, 0.2, 0.5, 0.7, 1), (0, 0.2, 0.5, 0.7, 1, 1.5, 2), ("a", "b", "other"))
    results = [dict(zip("psc", each, strict=True)) for each in values]
    chance = random.Random(8)
    for _ in range(100):
        rules = [", ".join(chance.sample(conditions, chance.randint(1, 3))) for _ in range(10)]
        left, dead = results, []
        for index, rule in enumerate(map(rule_of, rules)):
            rest = [each for each in left if not all(holds[c["op"]](each[c["q"]], c["value"]) for c in rule["when"])]
            dead += [index] * (rest == left)
            left = rest
        expected = [(index,) for index in dead] + [()] * bool(left)
        assert [flaw.path[1:2] for flaw in linted(*rules, fallback=None) if flaw.rule != "always-holds"] == expected, (
            rules
        )


def test_a_search_too_hard_to_finish_is_given_up_and_hides_no_plain_case():
    # Eight pigeons do not fit into seven holes, so these rules match everything, but only a long search shows it.
    holes = [*"abcdef", "other"]
    rules = [f"q{a} is {hole}, q{b} is {hole}" for a, b in itertools.combinations(range(8), 2) for hole in holes]
    [flaw] = linted(*rules, "q0 conf_lt 0.5", rules[7], criteria=[{"choices": holes}] * 8)
    assert (flaw.path, flaw.message) == (("rules", 197), "whatever it matches is matched first by rules[7]")


def test_rules_need_a_fallback_unless_they_match_everything():
    assert [flaw.rule for flaw in linted("p gt 0.5", "p lt 0.5", fallback=None)] == ["no-fallback"]
    assert linted("p gte 0.5", "p lt 0.5", fallback=None) == []


def test_something_must_lead_to_an_outcome_unless_a_reviewer_can():
    stop = {"key": "stop", "tone": "fail"}
    [flaw] = linted("p gt 0.5", outcomes=[GO, stop])
    assert (flaw.rule, flaw.path) == ("unused-outcome", ("outcomes", 1))
    assert linted("p gt 0.5", outcomes=[GO | {"review": True}, stop]) == []


@pytest.mark.parametrize(
    ("rule", "fires"), [("p lt 20", True), ("c conf_gte -1", True), ("p gte 0", False), ("total lt 20", False)]
)
def test_a_value_out_of_range_that_everything_meets(rule, fires):
    assert [flaw.rule for flaw in linted(rule)] == ["always-holds"] * fires
