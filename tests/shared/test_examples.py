"""The `examples` key: its spellings, its refusals, and how a change to it is told."""

import json

import pytest

from tests.shared.rubrics import rubric_with, version_of
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.comparison import Difference, compare_rubrics
from verdict_shared.rubric.frozen import open_version
from verdict_shared.rubric.limits import MAX_EXAMPLE_CHARS, MAX_EXAMPLES, MAX_TOTAL_EXAMPLES
from verdict_shared.rubric.parts import judging_hash

CHOICE = "name: R\ncriteria:\n  - id: q\n    name: Q\n    choices: [billing, card_arrival]\n    examples:"
BINARY = "name: R\ncriteria:\n  - id: q\n    name: Q\n    scale: {type: binary}\n    examples:"
ORDINAL = "name: R\ncriteria:\n  - id: q\n    name: Q\n    scale: {type: ordinal, labels: [low, high]}\n    examples:"
NUMERIC = "name: R\ncriteria:\n  - id: q\n    name: Q\n    scale: {type: numeric, min: 1, max: 5}\n    examples:"
CHECK = "name: R\ncriteria: [{id: q, name: Q}]\nchecks:\n  - id: c\n    question: Is it?\n    examples:"


@pytest.mark.parametrize(
    ("start", "frozen", "spellings"),
    [
        (CHOICE, {"billing": ("a", "b")}, ["{billing: [b, a, b]}", "{BILLING: [' a', \"b\\n\"], card_arrival: []}"]),
        (BINARY, {"yes": ("a",)}, ["{yes: [a]}", "{true: [a]}", "{'Yes': [a]}", "{1: [a]}", "{Y: [a]}"]),
        (CHECK, {"no": ("a",)}, ["{no: [a]}", "{False: [a]}", "{0: [a]}"]),
        (ORDINAL, {"high": ("1.10",)}, ["{High: [1.10]}", "{1: ['1.10']}"]),
        (NUMERIC, {"2.5": ("a",), "4": ("b",)}, ["{4.0: [b], 2.50: [a]}", "{'2,5': [a], '4': [b]}"]),
        (CHOICE, {}, ["", "{}", "{billing: []}"]),
    ],
)
def test_spellings_that_mean_the_same_freeze_to_one_version(start, frozen, spellings):
    (version,) = {version_of(f"{start} {spelling}\n") for spelling in spellings}
    assert (version.rubric.checks or version.rubric.criteria)[0].examples == frozen
    assert (b"examples" in version.frozen) == bool(frozen)
    assert version_of(version.to_yaml()) == open_version(version.id, version.frozen) == version


def test_a_number_that_is_another_levels_label_keeps_its_meaning():
    levels = [{"value": 0, "label": "2", "description": "Low"}, {"value": 2, "description": "High"}]
    version = version_of(rubric_with({"levels": levels, "examples": {"0": ["low"], "2.0": ["high"]}}))
    assert open_version(version.id, version.frozen).rubric.criteria[0].examples == {"02": ("high",), "2": ("low",)}


@pytest.mark.parametrize(
    ("start", "lines", "line", "message"),
    [
        (CHOICE, ["biling: [a]"], 7, "not an answer to this question; did you mean 'billing'?"),
        (NUMERIC, ["1: [a]", "6: [b]"], 8, "not an answer to this question; use a number from 1 to 5"),
        (CHECK, ["pass: [a]"], 7, "use yes or no"),
        (BINARY, ["yes: [a]", "true: [b]"], 8, "is the same answer as 'yes'"),
        (CHOICE, ["billing:", "  - a", "  - ' '"], 9, "an example must not be empty"),
        (CHOICE, ["billing:", "  - a", "  -"], 9, "has no value"),
        (CHOICE, ["billing: [a]", "card_arrival:", "  - b", "  - ' a'"], 10, "an example of 'billing', on line 7"),
        (CHOICE, ["billing: a"], 7, "expected a list"),
        (CHOICE, ["billing:", "  - Subject: help"], 8, "put it in quotes"),
        (CHOICE, [f"billing: [{'a' * (MAX_EXAMPLE_CHARS + 1)}]"], 7, "at most 20,000 characters"),
        (CHOICE, [f"billing: {json.dumps([*range(MAX_EXAMPLES + 1)])}"], 6, "at most 12,000 examples"),
    ],
    ids=range(11),
)
def test_a_mistake_is_one_problem_on_its_line(start, lines, line, message):
    with pytest.raises(InvalidInput) as refusal:
        version_of(start + "".join(f"\n      {each}" for each in lines))
    (problem,) = refusal.value.problems
    assert problem.line == line
    assert message in problem.message


def router(examples):
    return version_of(rubric_with({"choices": [f"o{number}" for number in range(20)], "examples": examples}))


def told(old, new):
    return [each.text for each in compare_rubrics(router(old).rubric, router(new).rubric)]


def test_examples_are_part_of_the_question():
    old, new = router({}), router({"o1": list("abc")})
    assert compare_rubrics(old.rubric, new.rubric) == [
        Difference("questions", "criterion tone: 3 examples added to o1")
    ]
    assert judging_hash(old.frozen) != judging_hash(new.frozen)


def test_changes_are_counted_and_never_quoted():
    assert told({"o1": ["a", "b"], "o2": ["c"]}, {"o1": ["x"], "o2": ["b", "c"]}) == [
        "criterion tone: 1 example added to o1",
        "criterion tone: 1 example removed from o1",
        "criterion tone: 1 example moved from o1 to o2",
    ]
    many = {f"o{number}": [f"text {number} {each}" for each in range(number)] for number in range(20)}
    assert told({}, many) == ["criterion tone: 190 examples added to 19 answers, such as o19 (19), o18 (18), o17 (17)"]


def test_a_new_question_is_told_with_the_number_of_its_examples():
    new = version_of(rubric_with(checks=[{"id": "c", "question": "Is it?", "examples": {"yes": ["secret"]}}]))
    (difference,) = compare_rubrics(version_of(rubric_with()).rubric, new.rubric)
    assert difference.text == 'check c, with 1 example, added: {question: "Is it?"}'


def test_the_examples_of_all_questions_have_a_limit_too():
    examples = {"yes": [str(number) for number in range(MAX_TOTAL_EXAMPLES // 2 + 1)]}
    criteria = [{"id": name, "name": name, "scale": {"type": "binary"}, "examples": examples} for name in "ab"]
    with pytest.raises(InvalidInput, match="at most 20,000 examples, and this has 20,002"):
        version_of({"name": "R", "criteria": criteria})
