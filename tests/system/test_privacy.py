"""The registry never sees a case, an input or an answer."""

import asyncio
import json
import logging
from pathlib import Path

import pytest

from tests.support.serve import Serve
from tests.support.waiting import eventually
from tests.system.marked_rollout import MARKER, MODES, assert_the_marker_stays_out
from verdict_client import AsyncVerdict, Verdict


def test_a_marker_in_inputs_and_cases_reaches_no_request(team, verdict):
    Path("input.txt").write_text(f"please {MARKER}")
    case = {"id": MARKER, "name": MARKER, "inputs": [{"type": "text", "text": MARKER, "label": MARKER}]}
    Path("cases.jsonl").write_text(json.dumps(case | {"expected": {"polite": "no", MARKER: MARKER}}))
    Path("cases.csv").write_text(f"id,text,polite,note\n{MARKER},please {MARKER},yes,{MARKER}\n")
    team.ship("please")

    verdict("eval -r reply --env prod -i input.txt", f"{MARKER}=text:{MARKER}", f'json:{{"{MARKER}": "{MARKER}"}}')
    runs = [verdict.json("run -r reply --env prod -d", cases) for cases in ("cases.jsonl", "cases.csv")]
    with Verdict(timeout=10) as sync:
        stored = {"store": "reviews", "audit": 1, "metadata": {MARKER: MARKER}}
        assert sync.environment(environment="prod").evaluate("reply", f"please {MARKER}", **stored).aggregate.passed
    twin = AsyncVerdict(timeout=10).environment(environment="prod")
    assert asyncio.run(twin.evaluate("reply", [Path("input.txt"), {MARKER: MARKER}])).aggregate.passed
    # With runs and evaluations now in the store, everything that writes to the server.
    verdict("promote --env staging --yes", runs[0]["runId"])
    team.ship("thanks")
    for command in ("push reply.yaml", "status", "rollback --env prod --yes", "env unset reply --env prod --yes"):
        verdict(command)

    assert [run["agreed"] for run in runs] == [1, 1]
    sent = repr(team.proxy.requests)
    assert "/snapshot" in sent
    assert "thanks" in sent
    assert MARKER not in sent


@pytest.mark.parametrize("mode", MODES)
def test_a_marker_in_a_rollouts_inputs_keys_and_answers_is_in_no_request_row_or_log(team, monkeypatch, caplog, mode):
    def judge_with_both_clients(subjects, until):
        results = []
        options = {"rollouts": True, "timeout": 60, "on_shadow": lambda _, candidate: results.append(candidate)}

        async def judge_asynchronously():
            async with AsyncVerdict(**options) as twin:
                prod = twin.environment(environment="prod")
                results.extend([await prod.evaluate("reply", {MARKER: each}) for each in subjects[::2]])
                await asyncio.to_thread(eventually, until, 60)  # closing would drop the shadows that are still queued

        with Verdict(**options) as sync:
            prod = sync.environment(environment="prod")
            results.extend([prod.evaluate("reply", each, key=each) for each in subjects[1::2]])
            asyncio.run(judge_asynchronously())
        return repr([each.to_dict() for each in results]), caplog.text

    caplog.set_level(logging.DEBUG, "verdict_client")
    assert f"Cannot judge {MARKER}" in assert_the_marker_stays_out(team, monkeypatch, mode, judge_with_both_clients)


@pytest.mark.parametrize("mode", MODES)
def test_the_judging_api_keeps_the_marker_out_too(team, monkeypatch, mode):
    def judge_over_http(subjects, until):
        with Serve(Path.cwd(), "--env", "prod", VERDICT_ROLLOUTS="1") as serve, serve.caller() as caller:
            eventually(lambda: any(each["name"] == "reply" for each in caller.read("/v1/rubrics")["items"]), 60)
            results = [caller.evaluate("reply", each, key=each) for each in subjects[1::2]]
            results += [caller.evaluate("reply", {MARKER: each}) for each in subjects[::2]]
            eventually(until, 60)
        return repr(results), serve.log.read_text()

    assert_the_marker_stays_out(team, monkeypatch, mode, judge_over_http)
