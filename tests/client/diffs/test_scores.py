import pytest

from tests.client.diffs.samples import labelled, says
from tests.client.rubrics import UNIT, criterion, decision, gives, write_cases

WORSE = "--json --fail-on worse"


@pytest.fixture(autouse=True)
def _cases(verdict):
    write_cases(*(f"sorry {number}" for number in range(8)))


def test_a_mean_that_falls_from_100_to_0_is_worse(diff):
    result = diff(says("sorry"), says("thanks"), WORSE, exit_code=1)
    assert (result["conclusion"], result["basis"], result["pValue"]) == ("worse", "scores", 2 / 2**8)
    assert [result["scores"][key] for key in ("cases", "baseMean", "headMean", "fell", "rose")] == [8, 100, 0, 8, 0]
    assert result["failures"] == ["the head is worse by its scores of unlabelled cases (p = 0.0078)"]
    for options in ("", "--markdown"):
        shown = diff(says("sorry"), says("thanks"), options).stdout
        assert "Worse: the mean score of 8 unlabelled cases fell from 100 to 0, with 8 lower and 0 higher" in shown


@pytest.mark.parametrize(
    ("base", "conclusion"), [(says("sorry", description="Another"), "inconclusive"), (says("thanks"), "better")]
)
def test_scores_that_do_not_fall_pass_worse_and_still_cannot_show_a_regression(diff, base, conclusion):
    assert diff(base, says("sorry"), WORSE)["conclusion"] == conclusion
    assert "no case has a label" in diff(base, says("sorry"), "--fail-on worse,regressed", exit_code=1).stderr


def test_too_few_scores_cannot_show_that_the_head_is_no_worse(diff):
    write_cases(*((f"sorry {number % 5}", {"id": number}) for number in range(20)))
    result = diff(says("sorry"), says("thanks"), WORSE, exit_code=1)
    assert (result["conclusion"], result["scores"]["cases"]) == ("inconclusive", 5)
    assert result["failures"][0].startswith("no case has a label")


def test_totals_on_another_range_are_not_compared(diff):
    rated = criterion("good", gives(1), scale=UNIT)
    result = diff(rated, [rated, {"aggregation": {"normalize": [0, 10]}}], WORSE, exit_code=1)
    assert (
        "The base scores from 0 to 100 and the head from 0 to 10, so their totals are not compared."
        in result["warnings"]
    )
    assert (result["conclusion"], result["scores"]) == ("inconclusive", None)


def test_a_labelled_case_is_held_to_its_label_and_not_to_its_score(diff):
    write_cases(*(labelled(f"sorry {number}", polite="no") for number in range(8)))
    result = diff(says("sorry"), says("thanks"), WORSE)
    assert (result["conclusion"], result["scores"]) == ("better", None)


def test_a_label_on_a_choice_without_values_leaves_the_score_unlabelled(diff, jev):
    jev.answer = lambda *_: [1, 0]
    topic = criterion("topic", decision(), choices=[{"id": "card"}, {"id": "cash"}])
    write_cases(*(labelled(f"sorry {number}", topic="card") for number in range(12)))
    result = diff([topic, says("sorry"), {}], [topic, says("thanks"), {}], WORSE, exit_code=1)
    assert (result["conclusion"], result["basis"], result["labelled"]) == ("worse", "scores", 12)
