"""`--dry-run`, `--max-calls`, `--max-cost` and `--model`, with the calls counted at a stand-in."""

import itertools
import json
from collections import Counter
from pathlib import Path

import httpx
import pytest

from tests.client.engine.test_cost import report_usage, write_prices
from tests.client.rubrics import (
    benchmark,
    criterion,
    decision,
    gives,
    write_cases,
    write_rubric,
    yes_as_written,
    yes_no,
)
from tests.support.providers.cloudflare import Cloudflare
from verdict_client.engine.calls import transport
from verdict_client.store import store_at

CASES = 12
RUN, CHECK = (f"{command} -r rubric.json -d cases.jsonl" for command in ("run", "check"))
DIFF = "diff --base base.json --head rubric.json -d cases.jsonl"
MODELS = f"{RUN} --models jev,jev-preview"
# Each command, with the calls that it takes for one case.
COMMANDS = [
    (RUN, 1),
    (f"{RUN} --rerun", 1),
    (CHECK, 1),
    (MODELS, 2),
    (f"{MODELS} --rerun", 2),
    (DIFF, 2),
    (f"{DIFF} --rerun", 2),
    (f"{RUN} --repeat 3", 3),
    (f"{CHECK} --repeat 2", 2),
    (f"{DIFF} --repeat 2", 4),
]


def count_runs():
    with store_at(".verdict").connect() as connection:
        return connection.execute("SELECT count(*) FROM runs").fetchone()[0]


@pytest.fixture(autouse=True)
def _project(verdict, jev):
    jev.answer = yes_as_written
    write_prices({"typesafe:*": {"input": 10, "output": 0}})
    report_usage(jev, {"input_tokens": 1000, "output_tokens": 4})  # a cent a call
    write_rubric(yes_no("polite", description="The first wording"))
    Path("rubric.json").rename("base.json")
    write_rubric(yes_no("polite"))
    write_cases(*((f"case {number} 0.9", {"expected": {"polite": "yes"}}) for number in range(CASES)))


def test_usage_is_shown_by_every_command(verdict):
    usage = {"calls": CASES, "inputTokens": 12_000, "outputTokens": 48, "cost": 0.12}
    run = verdict.json(RUN)
    assert run.items() >= usage.items()
    assert run["newUsage"] == verdict.json(CHECK)["usage"] == verdict.json(DIFF)["usage"] == usage
    assert verdict.json(RUN)["newUsage"] == dict.fromkeys(usage, 0)
    assert verdict.json(MODELS)["models"][1].items() >= usage.items()
    rows = verdict.json("export", run["runId"])
    assert {key: pytest.approx(sum(row[key] for row in rows)) for key in usage} == usage
    for command in (RUN, CHECK, MODELS, "runs"):
        assert "$0.12" in verdict(command).stdout
    assert "cost $0.24" in verdict(f"{DIFF} --rerun").stdout


@pytest.mark.parametrize(("command", "calls"), COMMANDS)
def test_a_dry_run_needs_no_key_and_gives_the_calls_that_are_then_made(verdict, jev, monkeypatch, command, calls):
    with monkeypatch.context() as patch:
        patch.delenv("TYPESAFE_API_KEY")
        estimate = verdict.json(command, "--dry-run")
    assert (estimate["calls"], estimate["atMost"]["calls"], jev.requests) == (calls * CASES, calls * CASES, [])
    assert count_runs() == 0

    verdict(command, "--max-calls", CASES * calls - 5, exit_code=7)
    assert verdict.json(command, "--dry-run")["calls"] == 5
    verdict(command)
    assert len(jev.requests) == calls * CASES

    again = verdict.json(command, "--dry-run")["calls"]
    verdict(command)
    assert len(jev.requests) == calls * CASES + again


def test_a_run_that_an_earlier_release_began_has_an_unknown_cost(verdict):
    verdict(RUN, "--max-calls", 2, exit_code=7)
    with store_at(".verdict").writing() as connection:
        older = "CAST(json_remove(CAST(judged AS TEXT), '$.answers.cost', '$.answers.outputTokens') AS BLOB)"
        connection.execute(f"UPDATE run_cases SET judged = {older}")
    run = verdict.json(RUN)
    assert (run["calls"], run["outputTokens"], run["cost"], run["newUsage"]["cost"]) == (CASES, None, None, 0.1)
    assert "cost unknown" in verdict(RUN).stdout


def test_a_dry_run_goes_by_what_earlier_answers_used(verdict):
    guessed = verdict.json(RUN, "--dry-run")
    assert (guessed["basedOn"], 0 < guessed["cost"] < 0.12) == ([], True)
    verdict(RUN, "--max-calls", 2, exit_code=7)
    measured = verdict.json(RUN, "--dry-run")
    assert (measured["calls"], measured["outputTokens"], measured["cost"]) == (10, 40, pytest.approx(0.1, rel=0.05))
    assert "this would make 10 calls, for about $0.1" in verdict(RUN, "--dry-run").stdout


def test_a_dry_run_gives_a_range_for_what_depends_on_answers(verdict):
    def calls(*criteria, **keys):
        write_rubric(*criteria, **keys)
        estimate = verdict.json(RUN, "--dry-run")
        return estimate["calls"] // CASES, estimate["atMost"]["calls"] // CASES

    safe = {"id": "safe", "question": "Is it safe?"}
    assert calls(yes_no("polite"), yes_no("clear")) == (1, 1)
    assert calls(yes_no("polite"), checks=[safe]) == (2, 2)
    assert calls(yes_no("polite"), checks=[safe | {"action": "abort"}]) == (1, 2)
    unsure = decision(
        minConfidence=0.9, onLowConfidence="human", escalateTo={"type": "llm", "provider": "openai", "samples": 2}
    )
    assert calls(yes_no("polite", unsure)) == (1, 3)
    assert "12 to 36 calls" in verdict(RUN, "--dry-run").stdout
    assert calls(criterion("rule", gives(1))) == (0, 0)


def test_an_unknown_price_is_unknown_in_a_dry_run_and_refuses_a_limit_on_cost(verdict, jev):
    command = f"{RUN} --models jev,inception:unheard-of"
    estimate = verdict.json(command, "--dry-run")
    assert (estimate["cost"], [each["atMost"]["cost"] is None for each in estimate["models"]]) == (None, [False, True])
    assert "at an unknown cost" in verdict(command, "--dry-run").stdout
    assert "give inception:unheard-of a price" in verdict(command, "--max-cost", 5, exit_code=2).stderr

    write_rubric(yes_no("polite", benchmark("http", url=f"{jev.origin}/score")))
    assert f"give {jev.origin} a price" in verdict(DIFF, "--max-cost", 5, exit_code=2).stderr
    assert jev.requests == []


@pytest.mark.parametrize("limit", ["--max-calls 5", "--max-cost 0.055"])
@pytest.mark.parametrize(("command", "calls"), COMMANDS)
def test_a_stopped_command_is_resumed_with_nothing_paid_twice(verdict, jev, command, calls, limit):
    for stops in range(1, (calls * CASES - 1) // 5 + 1):
        stopped = verdict(f"{command} {limit}", exit_code=7)
        assert (stopped.stdout, len(jev.requests)) == ("", 5 * stops)
        assert f"Stopped by {limit.replace('0.', '$0.')}, after 5 calls" in stopped.stderr
    verdict(f"{command} {limit}")
    assert len(jev.requests) == calls * CASES


@pytest.mark.parametrize("limit", [f"--max-calls {CASES}", "--max-cost 0.12"])
def test_a_budget_that_is_just_enough_stops_nothing(verdict, limit):
    verdict(f"{RUN} {limit}")
    verdict(f"{RUN} --max-calls 0 --max-cost 0")


@pytest.mark.usefixtures("quick_retries")
@pytest.mark.parametrize("concurrency", [1, 64])
def test_retries_count_against_the_limit_on_calls(verdict, jev, concurrency):
    arrivals = itertools.count()
    jev.before = lambda request: (529, {"detail": "Busy"}, {}) if next(arrivals) % 2 else None
    write_rubric(yes_no("polite"), yes_no("clear", decision(model="jev-preview")))
    verdict(RUN, "--max-calls", 17, "--concurrency", concurrency, exit_code=7)
    assert len(jev.requests) == 17

    jev.before = lambda request: None
    run = verdict.json(RUN)
    assert (run["failed"], run["calls"], run["newCalls"], run["cost"]) == (0, 17 + 15, 15, 0.24)


def test_a_limit_on_cost_is_passed_by_one_call_at_most_when_calls_get_dearer(verdict, jev):
    Path("cases.jsonl").write_text(
        "".join(json.dumps({"inputs": [f"{'word ' * 2**number} 0.9"]}) + "\n" for number in range(CASES))
    )
    report_usage(jev, lambda request: {"input_tokens": len(request.body["state"]), "output_tokens": 0})
    verdict(RUN, "--max-cost", 0.02, "--concurrency", 64, exit_code=7)
    costs = [len(request.body["state"]) * 10 / 1e6 for request in jev.requests]
    assert sum(costs[:-1]) < 0.02


def test_a_reply_with_no_usage_stops_a_limit_on_cost(verdict, jev):
    report_usage(jev, {})
    assert "the cost of a call is unknown" in verdict(RUN, "--max-cost", 5, exit_code=7).stderr
    assert len(jev.requests) == 1


@pytest.mark.usefixtures("quick_retries")
def test_a_call_whose_reply_is_lost_has_an_unknown_cost_and_counts_against_the_limit(verdict, jev, monkeypatch):
    arrivals, post_json = itertools.count(), transport.post_json

    def time_out_once(*arguments, **keys):
        reply = post_json(*arguments, **keys)
        if next(arrivals) == 1:
            raise httpx.ReadTimeout("")
        return reply

    monkeypatch.setattr(transport, "post_json", time_out_once)
    assert "Stopped by --max-cost $0.05," in verdict(RUN, "--max-cost", 0.05, "--concurrency", 1, exit_code=7).stderr
    assert len(jev.requests) == 5
    run = verdict.json(RUN)
    assert (run["calls"], run["outputTokens"], run["cost"], run["newUsage"]["cost"]) == (CASES + 1, None, None, 0.08)


@pytest.mark.parametrize("command", [RUN, CHECK, DIFF, f"{RUN} --dry-run"])
def test_a_mistake_in_the_prices_is_refused_before_answers_are_bought_at_an_unknown_cost(verdict, jev, command):
    write_prices({"typesafe:*": {"input": 10}})
    assert "verdict.yaml:2: prices.typesafe:*: needs both" in verdict(command, exit_code=2).stderr
    assert jev.requests == []


@pytest.mark.parametrize("limit", ["--max-cost nan", "--max-cost -1", "--max-cost much", "--max-calls -1"])
def test_a_limit_must_be_a_number(verdict, jev, limit):
    verdict(f"{RUN} {limit}", exit_code=2)
    assert jev.requests == []


def test_a_stopped_run_cannot_be_exported_or_compared(verdict):
    verdict(CHECK, "--max-calls", 3, exit_code=7)
    run_id = verdict.json(CHECK, "--dry-run")["basedOn"][0]
    for command in (f"export {run_id}", f"diff --base {run_id} --head {run_id}"):
        assert run_id in verdict(command, exit_code=2).stderr


def test_eval_and_check_ask_another_model_which_is_no_evidence_for_the_version(verdict, jev, monkeypatch):
    with Cloudflare() as clef:
        for variable, value in clef.variables.items():
            monkeypatch.setenv(variable, value)
        evaluation = verdict.json("eval -r rubric.json --model clef -i text:Hi")
        report = verdict.json(CHECK, "--model", "clef")
    assert (len(clef.requests), jev.requests) == (1 + CASES, [])
    assert [each["asked"] for each in evaluation["models"] + report["models"]] == ["cloudflare:clef"] * 2
    assert report["repointedTo"] == "cloudflare:clef"
    assert verdict.json("calibrate rubric.json")["ratings"] == 0
    assert verdict.json("report", report["runId"], "--dry-run")["run"]["ownJudges"] is False
    assert verdict.json(RUN)["newCalls"] == CASES
    assert Counter(request.body["model"] for request in jev.requests) == {"jev-latest": CASES}


def test_another_model_needs_a_decision_judge(verdict):
    write_rubric(criterion("polite", gives(1)))
    for command in (CHECK, "eval -r rubric.json -i text:Hi"):
        assert "has no decision judge" in verdict(command, "--model", "jev", exit_code=2).stderr
