"""Each rule on questions, with examples that fire and near misses that do not."""

import pytest

from tests.client.lint.rubrics import BINARY, LENGTH, flaws, found

FIELDS = [{"key": "question"}, {"key": "answer", "label": "Draft reply"}, {"key": "context"}]
DESCRIBED = {"anchors": {"0": "Useless", "10": "Perfect"}}


@pytest.mark.parametrize(
    "choices",
    [
        ["billing", "delivery"],
        ["mother", "brother", "nonet"],
        {"leak": "Shares other people's data", "off_topic": "Answers another question"},
        {"phishing": "Comes from an unknown sender", "spam": None},
    ],
)
def test_a_pick_one_needs_a_way_out(choices):
    assert found({"choices": choices}) == ["no-none-option"]


@pytest.mark.parametrize(
    "last",
    [
        *({name: None} for name in ("other", "None of these", "noneOfTheAbove", "UNKNOWN", "unclear", "N/A", "tie")),
        *({"rest": text} for text in ("Anything else", "It fits none of the above", "Other topics", "Can't tell")),
        {"not_billing": None},
        {"yes": None, "no": None},
    ],
    ids=str,
)
def test_a_way_out_has_many_spellings(last):
    assert found({"choices": {"billing": None} | last}) == []


@pytest.mark.parametrize(
    "name",
    [
        "How good is the reply?",
        "how well does `answer` read",
        "Rate the tone of the reply",
        "Please score clarity from 1 to 5.",
        "On a scale of 1 to 10, is it helpful?",
        "Is it polite on a scale of 1 to 5?",
        "To what extent is it right?",
        "From 1 to 10, how good is the reply?",
        "On a 5-point scale, how clear is it?",
        "Rate helpfulness",
        "Quality of the reply (1-5)",
        "Read the reply. How would you rate it?",
    ],
)
def test_a_rating_is_no_yes_no_question(name):
    assert found({"name": name, "scale": BINARY}) == ["rating-as-yes-no"]
    assert found({"name": name} | DESCRIBED) == []


@pytest.mark.parametrize(
    "name",
    [
        "Does it explain how to reset a password?",
        "Does it say how good the product is?",
        "How to undo it is explained",
        "Rate limits are respected",
        "Is the interest rate the one that was quoted?",
        "Does it ask the customer to rate us on a scale of 1 to 5?",
        'Does it end with "Thanks. How good was our service?"',
        "Is it polite?",
        "Does it mention the terms and conditions?",
        "Does it give the name and address of the sender?",
        "Does it ask them to log in and confirm their address?",
        "Does it explain what went wrong and why?",
        "Does it claim that the drug is safe and legal?",
        "Does the text claim the drug is safe and legal?",
        "Does it give the number of guests (1-8)?",
        "Is it rude or unsafe?",
        "Is it a refund? Or an exchange?",
        "Does it ask 'Who are you? What do you want?'",
        "Is it short? Ignore the greeting and the signature.",
        "Does it compare the short and complete editions?",
    ],
)
def test_a_plain_yes_no_question_is_left_alone(name):
    assert found({"name": name, "scale": BINARY}) == []


@pytest.mark.parametrize(
    "name",
    [
        "Is it polite? Does it solve the problem?",
        "Is the reply polite and does it solve the problem?",
        "Does it greet them, and is the name right?",
        "Is the answer accurate and polite?",
        "Is `answer` both concise and factually correct?",
        "Does the reply apologise and offer a refund?",
        "Apologises and explains the delay",
        "Is the code correct and tested?",
        "Is the summary accurate and free of jargon?",
        "Does the reply answer the question and stay polite?",
    ],
)
def test_two_questions_in_one(name):
    assert found({"name": name, "scale": BINARY}) == ["two-questions"]


def test_ratings_and_pick_ones_can_ask_twice_too():
    options = {"choices": ["a", "other"]}
    assert found({"name": "How clear and accurate is it?"} | DESCRIBED) == ["two-questions"]
    assert found({"name": "What is the topic and how urgent is it?"} | options) == ["two-questions"]
    assert found({"name": "Which reply is clear and correct?"} | options) == []


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"name": "Tone", "description": "How warm is it?"}, ["rating-as-yes-no"]),
        ({"name": "Tone", "description": "Is it warm? Is it right?"}, ["two-questions"]),
        ({"description": "How long it is does not matter."}, []),
        ({"description": "Would you send it? Would you sign it?"}, []),
        ({"name": "How good is it?", "scale": BINARY | {"labels": ["poor", "good"]}}, []),
    ],
)
def test_a_description_counts_where_it_is_the_question(keys, expected):
    assert found({"scale": BINARY} | keys) == expected


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("Is `anwser` right?", "did you mean 'answer'?"),
        ("Is `Answer` right?", "did you mean 'answer'?"),
        ("Does `answer` use `contxt`?", "did you mean 'context'?"),
        ("Is `anser.text` right?", "did you mean 'answer'?"),
        ("Does `answer` follow from `passages`?", "use one of: question, answer, context"),
        ("Is `Draft reply` right?", "models know it by its key, so write `answer`"),
    ],
)
def test_a_reference_must_name_a_field(name, remedy):
    [flaw] = flaws({"name": name, "scale": BINARY}, fields=FIELDS)
    assert (flaw.rule, flaw.remedy) == ("unknown-field", remedy)
    assert found({"name": name, "scale": BINARY}) == []


@pytest.mark.parametrize(
    "text",
    [
        "Compare `answer` with `context.passages[0]`.",
        "Pick `billing` over `other`, whatever `q0` was, even for `null`.",
        "Look for `rm -rf`, `print()`, `--force`, `README.md`, `DROP` and `<script>`.",
        "It may call `eval`, `exec` or `compile`.",
        "Look for the word `sorry`, and for the `retry` header.",
        "Go by its `status`.",
        "```\nlet a = `name`\n```",
        "One ` alone.",
    ],
)
def test_code_and_the_rubrics_own_names_are_no_references(text):
    schema = {"properties": {"context": {"properties": {"status": {}}}}}
    assert found({"description": text, "choices": ["billing", "other"]}, fields=FIELDS, inputSchema=schema) == []


def test_a_key_written_with_a_space_is_no_field():
    [flaw] = flaws({"name": "Is `user message` rude?", "scale": BINARY}, fields=[{"key": "user_message"}])
    assert (flaw.rule, flaw.remedy) == ("unknown-field", "did you mean 'user_message'?")


def test_references_are_followed_wherever_a_judge_reads():
    criterion = {"name": "Is `question` clear?", "scale": BINARY, "inputs": ["answer"], "anchors": {"yes": "See `b2`"}}
    check = {"id": "c", "question": "Is it?", "criteria": {"true": "See `c3`"}}
    assert [(flaw.path, flaw.message) for flaw in flaws(criterion, fields=FIELDS, context="`a1`", checks=[check])] == [
        (("context",), "there is no field `a1`"),
        (("checks", 0, "criteria", "true"), "there is no field `c3`"),
        (("criteria", 0, "name"), "its judges do not see `question`"),
        (("criteria", 0, "anchors", "yes"), "there is no field `b2`"),
    ]


def levels(*texts):
    return {"levels": [{"value": value, "description": text} for value, text in enumerate(texts)]}


@pytest.mark.parametrize(
    ("criterion", "fires"),
    [
        ({}, True),
        (levels("1", "2", "3"), True),
        (levels("Level 1", "2 stars", "3/5"), True),
        ({"scale": {"type": "ordinal", "labels": ["1", "2"]}}, True),
        ({"anchors": {"10": "Perfect"}}, True),
        ({"judge": {"type": "llm"}}, True),
        (DESCRIBED, False),
        (levels("Poor", "2", "Good"), False),
        (levels("0 errors", "1 error"), False),
        (levels("差", "好"), False),
        ({"scale": {"type": "ordinal", "labels": ["poor", "good"]}}, False),
        ({"description": "0 = useless, 10 = perfect"}, False),
        ({"name": "How many sources does it cite?"}, False),
        ({"judge": {"type": "human"}}, False),
    ],
)
def test_a_model_needs_words_for_its_levels(criterion, fires):
    assert found(criterion) == ["bare-levels"] * fires


def test_only_a_decision_model_gives_evidence():
    criterion = {"scale": BINARY, "evidence": "answer"}
    panel = {"type": "panel", "judges": [{"type": "llm"}, {"type": "decision"}]}
    assert found(criterion | {"judge": {"type": "llm"}}, fields=FIELDS) == ["unused-evidence"]
    assert found(criterion | {"judge": panel}, fields=FIELDS) == []


def test_checks_are_linted_and_benchmarks_are_not():
    name = "How clear and correct is `it2`?"
    checks = [{"id": "c", "question": name}]
    assert [
        (flaw.rule, flaw.path) for flaw in flaws({"name": name, "judge": LENGTH}, checks=checks, fields=FIELDS)
    ] == [(rule, ("checks", 0, "question")) for rule in ("rating-as-yes-no", "two-questions", "unknown-field")]


def test_english_words_are_not_looked_for_in_another_language():
    assert found({"choices": ["rechnung", "sonstiges"]}, {}, language="de") == ["bare-levels"]
