"""The lint rules on examples."""

import pytest

from tests.client.lint.rubrics import BINARY, LENGTH, found

CHOICES = {"choices": ["billing", "delivery", "other"]}


@pytest.mark.parametrize(
    ("criterion", "rules"),
    [
        (CHOICES | {"examples": {"billing": ["a"], "delivery": ["b"]}}, []),
        (CHOICES | {"examples": {"billing": ["a"]}}, ["answer-without-examples"]),
        ({"scale": BINARY, "examples": {"yes": ["a"]}}, ["answer-without-examples"]),
        ({"examples": {"0": ["a"], "10": ["b"]}}, []),
        ({"examples": {"0": ["a"]}}, ["bare-levels", "answer-without-examples"]),
        ({"scale": BINARY, "examples": {"yes": ["Go  on"], "no": ["go on"]}}, ["conflicting-examples"]),
        ({"scale": BINARY, "examples": {"yes": ["a"], "no": ["Call +44 20 7946 0958"]}}, ["private-example"]),
        ({"judge": LENGTH, "examples": {"0": ["a"]}}, ["unused-examples"]),
    ],
)
def test_what_is_found_in_examples(criterion, rules):
    assert found(criterion) == rules
