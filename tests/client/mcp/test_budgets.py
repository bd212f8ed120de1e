import pytest

from tests.client.mcp.samples import asking_a_model, cases

CASES = cases("kind", {f"sorry {number}": "yes" for number in range(3)})


@pytest.mark.parametrize(
    ("tool", "sides"), [("check_against_humans", ["rubric"]), ("diff", ["base", "head"])], ids=["check", "diff"]
)
def test_a_call_stops_at_its_limit_and_the_same_call_goes_on(owner, model, tool, sides):
    calls = len(CASES) * len(sides)
    given = {side: asking_a_model() for side in sides} | {"cases": CASES, "maxCalls": calls - 1}
    assert owner.refusal(tool, **given).startswith(f"budget_reached: Stopped by `maxCalls` {calls - 1}")
    assert len(model.requests) == calls - 1
    owner.call(tool, **given)
    assert len(model.requests) == calls


def test_a_limit_on_cost_is_refused_while_a_price_is_unknown(owner, model):
    refusal = owner.refusal("check_against_humans", rubric=asking_a_model(model="unheard-of"), cases=CASES, maxCost=1)
    assert refusal.startswith("unknown_price: `maxCost` cannot be kept")
    assert model.requests == []
