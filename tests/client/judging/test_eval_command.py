from pathlib import Path

import pytest

from tests.client.rubrics import BROKEN, benchmark, criterion, gives, write_rubric
from verdict_client import load_evaluation

EVAL = "eval -r rubric.json"
WORDS = benchmark("formula", expression="words / 10")


def test_the_json_has_the_documented_fields_and_is_what_was_stored(verdict):
    policy = {"grades": [{"label": "ok", "min": 20}], "gates": [{"criterion": "size", "min": 2}]}
    write_rubric(criterion("size", WORDS), aggregation=policy)
    evaluation = verdict.json(EVAL, "-i", "text:three short words")
    gate = {"criterion": "size", "min": 2, "max": None, "score": 3, "passed": True, "message": None}
    assert evaluation["aggregate"] == {"score": 30, "lowestScore": None, "grade": "ok", "passed": True, "gates": [gate]}
    assert (evaluation["id"][:3], evaluation["versionId"][:3], evaluation["status"]) == ("ev_", "rv_", "completed")
    assert (evaluation["checks"], evaluation["usage"]) == (
        [],
        {"calls": 0, "inputTokens": 0, "outputTokens": 0, "cost": 0},
    )
    assert evaluation["criteria"][0].keys() >= {"id", "status", "score", "label", "choice", "confidence", "ratings"}
    assert load_evaluation(evaluation["id"], store=".verdict").to_dict() == evaluation


@pytest.mark.parametrize(
    "inputs", ["-i a=b.md text:x=y - --fail", "-i a=b.md --fail -i text:x=y --input -", "--input=a=b.md text:x=y -"]
)
def test_inputs_may_be_listed_or_repeated(verdict, inputs):
    write_rubric(criterion("size", WORDS), aggregation={"passThreshold": 0})
    Path("a=b.md").write_text("one two")
    assert verdict.json(f"{EVAL} {inputs}", stdin="three four five")["aggregate"]["score"] == 60


def test_a_tag_routes_an_input_to_its_criterion(verdict):
    write_rubric(criterion("a", WORDS, inputs=["cv"]), criterion("b", benchmark("jsonpath", path="n", input="form")))
    Path("cv.md").write_text("one two")
    evaluation = verdict.json(EVAL, "-i", "cv=cv.md", 'json:{"n": 0}', 'form=json:{"n": 0.7}')
    assert [result["score"] for result in evaluation["criteria"]] == [2, 7]


@pytest.mark.parametrize(("policy", "code"), [({"passThreshold": 50}, 0), ({"passThreshold": 51}, 1), ({}, 1)])
def test_fail_exits_1_unless_it_passed(verdict, policy, code):
    write_rubric(criterion("a", gives(0.5)), aggregation=policy)
    assert "Score 50" in verdict(f"{EVAL} -i text:x").stdout
    verdict(f"{EVAL} -i text:x --fail", exit_code=code)


def test_a_judges_error_exits_1_and_the_rest_is_still_shown(verdict):
    write_rubric(criterion("tone", {"type": "decision"}), criterion("size", gives(0.5)))
    result = verdict(f"{EVAL} -i text:x", exit_code=1)
    assert "error: tone: TYPESAFE_API_KEY is not set" in result.stderr
    assert "Score 50, incomplete" in result.stdout


def test_an_optional_criterions_error_is_shown_and_fails_nothing(verdict):
    write_rubric(criterion("extra", BROKEN, optional=True), criterion("size", gives(0.5)))
    assert "error: the formula divides by zero" in verdict(f"{EVAL} -i text:x").stdout


def test_an_unmet_gate_is_explained_and_users_text_stays_text(verdict):
    gate = {"criterion": "a", "min": 6, "message": "[red]Longer\x1b[2J"}
    write_rubric(criterion("a", gives(0.5)), aggregation={"gates": [gate]})
    output = verdict(f"{EVAL} -i text:x").stdout
    assert "Gate not met: a needs at least 6, and has 5. [red]Longer" in output
    assert "\x1b" not in output


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (["Hello there"], "There is no file 'Hello there'. To judge it as text, put text: in front."),
        (["json:{oops"], "not valid JSON"),
        (["-", "a=-"], "only once"),
    ],
)
def test_a_bad_input_exits_2_and_stores_nothing(verdict, inputs, message):
    write_rubric(criterion("a", gives(1)))
    assert message in verdict(EVAL, "-i", *inputs, exit_code=2).stderr
    assert not Path(".verdict").exists()
