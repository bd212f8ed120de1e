import pytest

from tests.support.team import write_rubric
from verdict_client import Conflict, InvalidInput, NotAllowed


@pytest.fixture
def sdk(client):
    return client(timeout=10)


def test_the_whole_loop_works_as_calls(sdk):
    staging, prod = (sdk.environment(environment=name) for name in ("staging", "prod"))
    [old] = sdk.push(write_rubric("old"))
    staging.promote("reply.yaml", reason="First")
    prod.promote(from_environment="staging")
    assert prod.rubric("reply").version_id == old.version_id

    [new] = sdk.push(write_rubric("new"))
    assert prod.promote("reply", expect=old.version_id).events[0].to_version_id == new.version_id
    # A service sees its own changes at once, though a minute has not passed.
    assert prod.rubric("reply").version_id == new.version_id
    prod.rollback("reply", reason="Too strict")
    assert prod.rubric("reply").version_id == old.version_id
    assert [(event.kind, event.reason) for event in prod.history(limit=2)] == [
        ("rollback", "Too strict"),
        ("promote", None),
    ]

    with pytest.raises(Conflict) as refusal:
        prod.promote("reply")
    assert refusal.value.code == "rolled_back"
    assert prod.promote("reply", again=True).revision == 5


def test_a_plan_applies_only_to_the_state_and_the_environment_that_it_shows(team, sdk):
    prod = sdk.environment(environment="prod")
    team.freeze("planned")
    plan = prod.plan_promotion("reply")
    with pytest.raises(InvalidInput, match="is for prod"):
        sdk.environment(environment="staging").apply_promotion(plan)
    team.ship("other")
    with pytest.raises(Conflict) as refusal:
        prod.apply_promotion(plan)
    assert refusal.value.code == "pointer_conflict"


def test_a_name_moves_to_another_file_only_when_it_is_given(sdk):
    sdk.push(write_rubric("old"))
    other = write_rubric("new", "next/reply.yaml")
    with pytest.raises(Conflict, match="holds the name"):
        sdk.push(other)
    assert sdk.push(other, name="reply")[0].file == other


def test_a_reader_cannot_promote(team, service):
    team.freeze("please")
    with pytest.raises(NotAllowed):
        service().promote("reply")


def test_a_misspelt_option_is_not_ignored(team, sdk):
    team.freeze("please")
    with pytest.raises(TypeError, match="expected"):
        sdk.environment(environment="prod").promote("reply", expected="rv_12345678")
    with pytest.raises(TypeError, match="refersh"):
        sdk.environment(environment="prod", refersh=1)


def test_a_version_is_uploaded_again_only_if_the_server_has_lost_it(team, verdict, sdk):
    def uploads():
        return sum(request.method == "PUT" for request in team.proxy.requests)

    prod = sdk.environment(environment="prod")
    sdk.push(write_rubric("please"))
    prod.promote("reply")
    assert uploads() == 1
    for command in (
        "env unset reply --env prod",
        "project delete support",
        "project create support",
        "env create prod",
    ):
        verdict(f"{command} --yes")
    assert (prod.promote("reply").revision, uploads()) == (1, 2)
