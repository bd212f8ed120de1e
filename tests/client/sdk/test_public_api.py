import inspect
from pathlib import Path

import pytest

import verdict_client
from tests.support.team import write_rubric
from verdict_client import AsyncEnvironment, AsyncVerdict, Environment, NotSignedIn, Verdict, evaluate


def test_the_public_names_are_these_and_all_load():
    assert {getattr(verdict_client, name).__name__ for name in verdict_client.__all__} == {
        *("Verdict", "AsyncVerdict", "Environment", "AsyncEnvironment", "evaluate", "load_evaluation", "calibrate"),
        *("Calibration", "Change", "Evaluation", "HeldRubric", "PromotionPlan"),
        *("lines", "rank", "decide", "run_flow", "JudgedLines", "RankedItems", "DecisionResult", "FlowRun"),
        *("NamedLane", "load_flow_run", "resume_flow_run"),
        *("VerdictError", "InvalidInput", "VerificationFailed", "NotFound", "NotPromoted", "Conflict"),
        *("NotSignedIn", "NotAllowed", "Unreachable", "OutcomeUnknown", "BudgetReached", "VerdictWarning"),
        *("run", "check", "diff", "load_run", "RunResult", "CheckedRun", "DiffResult", "CaseResult", "DryRun"),
    }


def methods(twin):
    return {name: inspect.signature(method).parameters for name, method in vars(twin).items() if name[0] != "_"}


@pytest.mark.parametrize(("sync", "twin"), [(Verdict, AsyncVerdict), (Environment, AsyncEnvironment)])
def test_the_twins_have_the_same_methods_and_parameters(sync, twin):
    assert methods(sync) == methods(twin)


def test_evaluate_needs_no_server_and_keeps_nothing(verdict):
    assert evaluate(Path(write_rubric("please")), "Hold, please").aggregate.score == 100
    assert [path.name for path in Path().iterdir()] == ["reply.yaml"]


def test_a_key_does_not_follow_the_project_file(verdict):
    Path("verdict.yaml").write_text("project: support\nserver: http://127.0.0.1:8787\n")
    with pytest.raises(NotSignedIn, match="VERDICT_SERVER"):
        Verdict(key="vk_acme_" + "0" * 48).environment(environment="prod")


async def tell(news):
    raise AssertionError(news)


@pytest.mark.parametrize("options", [{"key": ""}, {"on_error": tell}, {"allow": ["no origin"]}, {"timeout": 0}])
def test_a_bad_option_is_refused_at_once(options):
    with pytest.raises(verdict_client.InvalidInput):
        Verdict(**{"server": "http://127.0.0.1:8787", "key": "vk_acme_" + "0" * 48} | options)


def test_an_evaluation_converts_to_the_json_that_the_cli_prints(verdict):
    printed = verdict.json("eval -i text:please -r", write_rubric("please"))
    assert evaluate("reply.yaml", "please").to_dict() | {"id": printed["id"]} == printed
