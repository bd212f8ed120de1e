"""A refusal names its cause and a remedy, and costs no call."""

import pytest
from mcp import MCPError

from tests.client.mcp.samples import TONE, cases

LABELLED = cases("kind", {"sorry": "yes"})


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("run_rubric", {"rubric": "tone"}, ["invalid_arguments", "`inputs`"]),
        ("run_rubric", {"rubric": "tone", "input": "hi"}, ["unknown field `input`", "takes rubric, inputs"]),
        ("run_rubric", {"rubric": "tone", "inputs": []}, ["nothing to judge"]),
        ("run_rubric", {"rubric": "tone", "inputs": [{"type": "text"}]}, ["Input 1", "`text`"]),
        ("run_rubric", {"rubric": "toen", "inputs": "hi"}, ["rubric_not_found", "'tone'", "find_rubrics"]),
        ("run_rubric", {"rubric": "", "inputs": "hi"}, ["rubric_not_found"]),
        ("run_rubric", {"rubric": "a\0b", "inputs": "hi"}, ["rubric_not_found"]),
        ("run_rubric", {"rubric": {"name": "x"}, "inputs": "hi"}, ["invalid_rubric", "criteria", "validate_rubric"]),
        ("read_rubric", {"rubric": "rv_" + "0" * 12}, ["version_not_found", "read_history"]),
        ("read_rubric", {"rubric": "tone", "environment": "prod"}, ["not_promoted", "read_environment"]),
        ("read_rubric", {"rubric": TONE, "environment": "prod"}, ["by its name"]),
        ("validate_rubric", {"rubric": "tone"}, ["only names a rubric", "find_rubrics"]),
        ("find_rubrics", {"pageSize": 201}, ["<= 200", "pageSize"]),
        ("check_against_humans", {"rubric": "tone", "cases": []}, ["no_cases"]),
        ("check_against_humans", {"rubric": "tone", "cases": [{"inputs": ["hi"]}]}, ["no_labels", "`expected`"]),
        (
            "check_against_humans",
            {"rubric": "tone", "cases": LABELLED + cases("kind", {"hi": "perhaps"})},
            ["cases:2", "perhaps", "Nothing was judged"],
        ),
        ("check_against_humans", {"rubric": "tone", "cases": "reply,kind\nhi,yes\n"}, ["`inputColumn`"]),
        ("check_against_humans", {"rubric": "tone", "cases": LABELLED, "split": "evaluation"}, ["evaluation split"]),
        ("diff", {"base": "tone", "head": "tone"}, ["no_cases", "Pass `cases`"]),
        ("diff", {"base": "run_0000000000", "head": "tone", "cases": LABELLED}, ["run_not_found", "runId"]),
        ("diff", {"base": "run_00000000", "head": "run_00000001", "split": "evaluation"}, ["`split`", "`cases`"]),
        ("calibration_report", {"rubric": "tone", "target": 80}, ["<= 1", "target"]),
        ("read_environment", {"environment": "prdo"}, ["environment_not_found", "list_environments"]),
        ("read_environment", {"environment": "../keys"}, ["invalid_name"]),
        ("read_history", {"environment": "prdo"}, ["environment_not_found"]),
    ],
)
def test_a_refusal_says_why(owner, model, tool, arguments, said):
    refusal = owner.refusal(tool, **arguments)
    assert [words for words in said if words not in refusal] == [], refusal
    assert model.requests == []


def test_a_refusal_is_short_however_much_is_wrong(agent):
    wrong = cases("kind", {f"case {number}": f"{number}{'x' * 5000}" for number in range(60)})
    refusal = agent.refusal("check_against_humans", rubric="tone", cases=wrong)
    assert len(refusal) < 25_000
    assert "and 40 more" in refusal


def test_an_unknown_tool_is_an_error_of_the_protocol(agent):
    with pytest.raises(MCPError, match="no tool 'promote'"):
        agent.call("promote")


@pytest.mark.parametrize(
    ("given", "is_near"),
    [
        ({"path": "reply.txt"}, True),
        ({"type": "txt", "text": "Sorry"}, True),
        ({"type": "text", "text": "Sorry"}, False),
        ({"ticket": 7, "text": "Sorry"}, False),
    ],
)
def test_an_object_that_nearly_is_an_input_is_judged_as_data_with_a_warning(owner, given, is_near):
    said = owner.start("run_rubric", rubric=TONE, inputs=given).result(60)
    assert not said.is_error
    assert any("as JSON data" in each.text for each in said.content) == is_near
