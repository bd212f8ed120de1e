import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from tests.shared.generated import rubrics
from tests.shared.respelling import reworded
from tests.shared.rubrics import benchmark, everything, problems_of, read, rubric_with, seeded
from verdict_shared.documents.json_schema import json_schema
from verdict_shared.rubric.schema import Rubric

SCHEMA = json.loads(json.dumps(json_schema(Rubric)))
VALIDATOR = Draft202012Validator(SCHEMA)


def test_the_schema_is_valid_json_schema():
    assert list(Draft202012Validator(Draft202012Validator.META_SCHEMA).iter_errors(SCHEMA)) == []


@seeded(40)
@given(rubrics, st.randoms(use_true_random=True))
def test_the_schema_accepts_every_spelling_that_the_reader_accepts(rubric, random):
    document = reworded(rubric, random)
    read(document)
    assert list(VALIDATOR.iter_errors(document)) == []


@pytest.mark.parametrize(
    "rubric",
    [
        everything(),
        rubric_with(version=3, context=True),
        rubric_with({"choices": [1, True, {"id": 2}]}),
        rubric_with(scale={"type": "ordinal", "labels": [1, 2]}),
    ],
)
def test_the_schema_accepts_numbers_and_booleans_as_text(rubric):
    read(rubric)
    assert list(VALIDATOR.iter_errors(rubric)) == []


@pytest.mark.parametrize(
    "rubric",
    [
        {"name": "Reply"},
        rubric_with({"wieght": 2}),
        rubric_with({"weight": -1}),
        rubric_with({"id": "my-id"}),
        rubric_with({"choices": ["only"]}),
        rubric_with({"judge": benchmark("regex", keywords=["a"])}),
        rubric_with(aggregation={"normalize": True}),
    ],
)
def test_the_schema_flags_the_mistakes_of_shape_that_the_reader_does(rubric):
    assert problems_of(rubric)
    assert not VALIDATOR.is_valid(rubric)
