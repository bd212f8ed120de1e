import json
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from tests.client.engine.providers.test_plugins import SOURCE, install  # noqa: F401
from tests.client.rubrics import benchmark, criterion, decision, evaluate, gives, write_rubric, yes_no
from tests.support.llm import Anthropic
from verdict_client.engine.calls.reported_usage import (
    ReportedUsage,
    read_chat_usage,
    read_decision_usage,
    read_messages_usage,
)
from verdict_client.engine.calls.retrying import RetryingCall
from verdict_client.engine.cost import list_prices
from verdict_client.engine.cost.pricing import Tariff
from verdict_client.records import NO_USAGE, Answers, Usage
from verdict_client.records.usage import describe_usage, format_cost, total_usage
from verdict_client.workspace.prices import declared_prices
from verdict_client.workspace.project import Workspace
from verdict_shared.errors import LocalError
from verdict_shared.rubric.judges import DecisionJudge, HttpBenchmark, LlmJudge

pytestmark = pytest.mark.usefixtures("verdict")

MILLION = ReportedUsage(input_tokens=1_000_000, output_tokens=1_000_000)


def write_prices(prices):
    Path("verdict.yaml").write_text(f"project: test\nprices: {json.dumps(prices)}\n")


def report_usage(stand_in, usage):
    """Has a decision model's stand-in send `usage`, or what it gives for the request."""
    serve = type(stand_in).serve
    stand_in.serve = lambda request: serve(stand_in, request) | {"usage": usage(request) if callable(usage) else usage}


def test_a_total_with_an_unknown_part_is_unknown():
    known, unknown = Usage(calls=1, input_tokens=5, output_tokens=2, cost=0.1), Usage(calls=1, input_tokens=7)
    assert total_usage([known] * 3) == Usage(calls=3, input_tokens=15, output_tokens=6, cost=0.3)
    assert known + unknown == unknown + known == Usage(calls=2, input_tokens=12, output_tokens=None, cost=None)
    assert describe_usage(known) == "1 call, 5 input tokens, 2 output tokens, cost $0.10"
    assert describe_usage(known + unknown) == "2 calls, 12 input tokens, cost unknown"


def test_what_an_earlier_release_stored_has_unknown_output_and_cost():
    stored, unknown = b'{"calls": 2, "inputTokens": 9}', Usage(calls=2, input_tokens=9, output_tokens=None, cost=None)
    assert msgspec.json.decode(stored, type=Answers).usage == msgspec.json.decode(stored, type=Usage) == unknown


def test_a_small_cost_is_not_rounded_to_nothing():
    costs = [0, 0.0000042, 0.012345, 0.5, 0.99996, 1234.5, None]
    assert list(map(format_cost, costs)) == ["$0.00", "$0.0000042", "$0.0123", "$0.50", "$1.00", "$1,234.50", "unknown"]


@pytest.mark.parametrize(
    ("read", "usage", "expected"),
    [
        (
            read_messages_usage,
            {"input_tokens": 5, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 3, "output_tokens": 9},
            {"input_tokens": 28, "output_tokens": 9, "cached_tokens": 20, "cache_write_tokens": 3},
        ),
        (
            read_chat_usage,
            {
                "prompt_tokens": 30,
                "completion_tokens": 50,
                "total_tokens": 80,
                "prompt_tokens_details": {"cached_tokens": 20},
                "completion_tokens_details": {"reasoning_tokens": 40},
            },
            {"input_tokens": 30, "output_tokens": 50, "cached_tokens": 20},
        ),
        (
            read_chat_usage,
            {"prompt_tokens": 30, "completion_tokens": 10, "total_tokens": 80},
            {"input_tokens": 30, "output_tokens": 50},
        ),
        (read_decision_usage, {"input_tokens": 3, "cost": 0.25}, {"input_tokens": 3, "cost": 0.25}),
        (read_chat_usage, {"cost": 1, "is_byok": True, "cost_details": {"upstream_inference_cost": 20}}, {"cost": 21}),
        (read_chat_usage, {"cost": 1, "is_byok": True}, {}),
        (read_decision_usage, {"input_tokens": -1, "output_tokens": True, "cost": "0.1"}, {}),
        (read_messages_usage, {"cache_read_input_tokens": 20}, {}),
        (read_chat_usage, [], {}),
    ],
)
def test_each_apis_usage_is_read(read, usage, expected):
    assert read({"usage": usage}) == ReportedUsage(**expected)


def test_rules_are_known_to_cost_nothing():
    assert evaluate(criterion("rule", gives(1))).usage == NO_USAGE
    assert Tariff.of(DecisionJudge(provider="local")).is_free


def test_the_replys_cost_comes_first_then_the_projects_price_and_then_the_list_price(jev):
    report_usage(jev, {"input_tokens": 1000, "output_tokens": 40})
    listed = evaluate(yes_no("polite")).usage
    assert (listed.calls, listed.input_tokens, listed.output_tokens) == (1, 1000, 40)
    assert 0 < listed.cost < 0.001

    write_prices({"typesafe:jev-latest": {"input": 2, "output": 100}})
    assert evaluate(yes_no("polite")).usage.cost == 0.006
    write_prices({"typesafe:*": {"call": 1}, f"TypeSafe:{jev.model}": {"input": 1, "output": 0, "call": 0.5}})
    assert evaluate(yes_no("polite")).usage.cost == 0.501

    report_usage(jev, {"input_tokens": 1000, "output_tokens": 40, "cost": 0.07})
    assert evaluate(yes_no("polite")).usage.cost == 0.07


def test_a_count_that_a_reply_lacks_makes_the_cost_unknown_unless_it_is_free(jev):
    report_usage(jev, {"input_tokens": 1000})
    write_prices({"typesafe:*": {"input": 1, "output": 1}})
    assert evaluate(yes_no("polite")).usage == Usage(calls=1, input_tokens=1000, output_tokens=None, cost=None)
    write_prices({"typesafe:*": {"input": 1, "output": 0}})
    assert evaluate(yes_no("polite")).usage.cost == 0.001


def test_without_the_library_a_price_is_unknown(verdict, jev, monkeypatch):
    monkeypatch.setattr(list_prices, "has_list_prices", lambda: False)
    write_rubric(yes_no("polite"), criterion("rule", gives(1)))
    assert verdict.json("eval -r rubric.json -i text:Hi")["usage"]["cost"] is None
    assert "cost unknown" in verdict("eval -r rubric.json -i text:Hi").stdout


def test_a_generative_judges_cached_tokens_have_their_own_price(monkeypatch):
    write_prices({"anthropic:*": {"input": 10, "cachedInput": 1, "output": 100}})
    with Anthropic().serving(monkeypatch):
        usage = evaluate(yes_no("polite", {"type": "llm", "provider": "anthropic", "samples": 2})).usage
    assert usage == Usage(calls=2, input_tokens=240, output_tokens=60, cost=2 * (100 * 10 + 20 + 30 * 100) / 1e6)


def test_a_vendors_list_price_counts_cached_tokens_and_the_service_tier():
    def cost(**keys):
        return Tariff.of(LlmJudge(provider="openai")).cost_of(ReportedUsage(input_tokens=900, output_tokens=9, **keys))

    assert 0 < cost(cached_tokens=800) < cost() < cost(service_tier="priority")


def test_a_server_that_a_rubric_names_has_a_list_price_only_if_it_is_a_vendors():
    assert Tariff.of(LlmJudge(provider="openai", base_url="http://127.0.0.1:1/v1")).cost_of(MILLION) is None
    assert Tariff.of(LlmJudge(provider="openai", base_url="https://api.openai.com/v1")).cost_of(MILLION) > 0
    assert Tariff.of(DecisionJudge(provider="systemone", model="clef")).cost_of(MILLION) is None


@pytest.mark.parametrize(
    ("asked", "answered", "is_priced"),
    [
        ("gpt-4o", None, True),
        ("gpt-4o", "azure/gpt-4o-2024-08-06", True),
        ("fast", "gpt-4o", True),
        ("gpt-4o", "llama3:8b", False),
        ("gpt-4o", "gpt-oss:20b", False),
        ("gpt-oss-20b", "gpt-oss-20b", False),
        ("llama3", "llama3", False),
    ],
)
def test_a_gateway_has_the_list_price_only_for_a_model_that_the_vendor_alone_serves(
    monkeypatch, asked, answered, is_priced
):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    reported = msgspec.structs.replace(MILLION, model=answered)
    assert (Tariff.of(LlmJudge(provider="openai", model=asked)).cost_of(reported) is not None) == is_priced


def test_a_lost_reply_of_a_free_model_costs_nothing():
    write_prices({"systemone:*": {"input": 0, "output": 0}})
    assert Tariff.of(DecisionJudge(provider="systemone")).usage_of(RetryingCall(calls=1, lost=1)).cost == 0


def test_a_scoring_endpoint_is_priced_by_its_origin():
    tariff = Tariff.of(HttpBenchmark(url="https://scores.example/v1/score"))
    assert not tariff.is_known
    write_prices({"https://scores.example": {"call": 0.002}})
    assert tariff.cost_of(ReportedUsage(output_tokens=0)) == 0.002


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("errand.persist('acme', list)", Usage(calls=1, output_tokens=None, cost=None)),
        ("pass", Usage(calls=1, output_tokens=None, cost=None)),
        (
            "errand.persist('acme', list); errand.report(ReportedUsage(input_tokens=500, output_tokens=5))",
            Usage(calls=1, input_tokens=500, output_tokens=5, cost=0.00051),
        ),
        ("errand.report(ReportedUsage(cost=0.5))", Usage(calls=1, output_tokens=None, cost=0.5)),
    ],
)
def test_a_plugin_may_report_its_usage(install, code, expected):  # noqa: F811
    install(SOURCE.format(f"{code}; return Decision((Distribution((0.25, 0.75)),))"))
    write_prices({"acme:acme-1": {"input": 1, "output": 2}})
    assert evaluate(yes_no("polite", decision(provider="acme"))).usage == expected


@pytest.mark.parametrize(
    ("prices", "problem"),
    [
        ("{jev: {input: 1, output: 1}}", "must be PROVIDER:MODEL"),
        ("{'typesafe:*': {input: 1}}", "needs both `input` and `output`"),
        ("{'typesafe:*': {input: -1, output: 0}}", "input"),
        ("{'typesafe:*': {input: 1, output: 0, outptu: 1}}", "outptu"),
        ("[1]", "mapping"),
        ("{'typesafe:*': [", "verdict.yaml"),
    ],
)
def test_a_mistake_in_the_prices_is_named_and_stops_no_evaluation(jev, prices, problem):
    Path("verdict.yaml").write_text(f"project: test\nprices: {prices}\n")
    with pytest.raises(LocalError) as raised:
        declared_prices()
    assert problem in str(raised.value)
    assert Workspace(Path()).project_file().project == "test"
    evaluation = evaluate(yes_no("polite"))
    assert (evaluation.status, evaluation.usage.cost) == ("completed", None)


def test_the_library_is_not_imported_while_the_project_has_the_price(jev):
    write_prices({"typesafe:*": {"input": 1, "output": 0}})
    write_rubric(yes_no("polite"), criterion("rule", benchmark("length", max=10)))
    program = "import sys, verdict_client as v; assert v.evaluate('rubric.json', 'Hi').usage.cost; "
    subprocess.run([sys.executable, "-c", program + "assert 'genai_prices' not in sys.modules"], check=True)
