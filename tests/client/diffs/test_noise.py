import itertools
import threading
from collections import Counter

import numpy as np
import pytest

from tests.client.diffs.samples import labelled
from tests.client.rubrics import write_cases, yes, yes_no
from tests.support.noisy_judges import Scenario, rubric_keys
from verdict_client.runs import runner
from verdict_client.runs.results import finish_run
from verdict_shared.errors import InvalidInput

BASE, HEAD = yes_no("polite"), yes_no("polite", description="Reworded")
CASES = 30


class Counting:
    """For a stand-in: calls `is_yes` with the side, the case's number, the question, and how often it was asked."""

    def __init__(self, is_yes):
        self._is_yes, self._asked, self._lock = is_yes, Counter(), threading.Lock()

    def __call__(self, state, key, question):
        asking = int("Reworded" in str(question)), int(state), key
        with self._lock:
            self._asked[asking] += 1
            return yes(float(self._is_yes(*asking, self._asked[asking] - 1)))


def three_unstable_and(broken):
    return Counting(lambda head, case, key, turn: (turn + head) % 2 if case < 3 else not (head and case < 3 + broken))


@pytest.fixture(autouse=True)
def _cases(verdict, jev):
    jev.answer = three_unstable_and(broken=0)
    write_cases(*(labelled(str(number), polite="yes") for number in range(CASES)))


def test_with_no_repeat_the_noise_is_unknown(diff):
    result = diff(BASE, HEAD)
    assert (result["noise"], result["pairedRuns"]) == (None, 1)


def test_changes_among_unstable_cases_are_within_noise(diff, jev):
    result = diff(BASE, HEAD, "--json --repeat 2")
    assert len(jev.requests) == result["calls"] == 4 * CASES
    assert result["noise"]["base"]["criteria"]["polite"] == {"flipRate": 0.1, "flipped": 3, "cases": CASES}
    [reading] = result["noise"]["questions"]
    assert (reading["changed"], reading["expected"], reading["beyondNoise"]) == (3, 3, False)
    assert [each["unstable"] for case in result["cases"] for each in case["answers"]] == [True] * 3
    assert (result["regressions"], result["regressedCases"], result["pairedRuns"]) == (3, 0, 2)


def test_an_earlier_repeat_of_the_base_is_found_even_after_a_case_is_added(diff, verdict, jev):
    jev.answer = three_unstable_and(broken=10)
    diff(BASE, BASE)
    verdict("run -r base.json -d cases.jsonl --repeat 3")
    write_cases(*(labelled(str(number), polite="yes") for number in range(CASES + 1)))
    result = diff(BASE, HEAD)
    assert (result["calls"], result["pairedRuns"], result["noise"]["head"]) == (CASES + 2, 1, None)
    [reading] = result["noise"]["questions"]
    assert (reading["cases"], reading["changed"], reading["expected"], reading["beyondNoise"]) == (CASES, 10, 2, True)
    assert "polite 6.7% 10 of 30 2.0 beyond noise" in " ".join(diff(BASE, HEAD, "").stdout.split())
    assert "| `polite` | 6.7% | 10 of 30 | 2.0 | beyond noise" in diff(BASE, HEAD, "--markdown").stdout


def test_noise_that_another_model_had_is_not_used(diff, verdict, jev):
    diff(BASE, BASE, "--json --repeat 2")
    jev.model = "jev-9.9.9"
    assert diff(BASE, HEAD, "--json --rerun")["noise"] is None


def test_a_version_against_itself_has_separate_runs_on_each_side(diff):
    noise = diff(BASE, BASE, "--json --repeat 2")["noise"]
    assert len({*noise["base"]["runIds"], *noise["head"]["runIds"]}) == 4


def test_a_change_of_policy_scores_each_of_the_bases_runs(diff, jev):
    result = diff(BASE, yes_no("polite", weight=2), "--json --repeat 3")
    assert (len(jev.requests), result["pairedRuns"], result["cases"]) == (3 * CASES, 3, [])
    assert result["noise"]["head"]["criteria"] == result["noise"]["base"]["criteria"]


def test_corrected_labels_apply_to_every_run(diff, jev):
    jev.answer = three_unstable_and(broken=10)
    write_cases(*(labelled(str(number), polite="no") for number in range(CASES)), path="labels.jsonl")
    result = diff(BASE, HEAD, "--json --repeat 2 --labels labels.jsonl")
    assert (result["conclusion"], result["fixedCases"], result["pairedRuns"]) == ("better", 10, 2)


def test_an_error_in_any_run_of_the_head_fails_a_gate(diff, jev):
    steady, failed = jev.answer, []

    def answer(state, key, question):
        if "Reworded" in str(question) and state == "7" and not failed:
            return failed.append(state)
        return steady(state, key, question)

    jev.answer = answer
    result = diff(BASE, HEAD, "--json --repeat 2 --fail-on worse", exit_code=1)
    assert result["failures"] == ["the head has errors in 1 of 30 cases"]


@pytest.mark.parametrize("head", [BASE, HEAD])
@pytest.mark.parametrize("stopped_in", [2, 3, 4])
def test_an_interrupted_diff_goes_on_and_buys_no_run_twice(diff, jev, monkeypatch, head, stopped_in):
    finished = itertools.count(1)

    def finish_or_stop(stored, plan, evidence_hash, results, *times):
        if next(finished) == stopped_in:
            next(results)
            raise InvalidInput("Stopped.")
        return finish_run(stored, plan, evidence_hash, results, *times)

    monkeypatch.setattr(runner, "finish_run", finish_or_stop)
    assert "Stopped." in diff(BASE, head, "--repeat 2", exit_code=2).stderr
    assert diff(BASE, head, "--json --repeat 2")["pairedRuns"] == 2
    assert len(jev.requests) == 4 * CASES


def test_what_a_change_of_policy_changes_is_never_put_down_to_noise(diff, jev):
    steady = jev.answer
    jev.answer = lambda state, key, question: yes(0.6) if state == "9" else steady(state, key, question)
    [reading] = diff(BASE, yes_no("polite", threshold=0.7), "--json --repeat 2")["noise"]["questions"]
    assert (reading["changed"], reading["expected"], reading["beyondNoise"]) == (1, 0, True)


@pytest.mark.parametrize(("repeats", "worse_by"), [(1, 0.15), (2, 0.05)])
def test_the_simulation_finds_what_the_command_does(diff, jev, repeats, worse_by):
    scenario = Scenario("4% off the usual answer", criteria=5, repeats=repeats, cases=60)
    sides = scenario.draw(np.random.default_rng(0), worse_by)
    jev.answer = Counting(lambda head, case, key, turn: sides[head][turn][case] >> int(key[1]) & 1)
    labels = {f"q{n}": "yes" for n in range(5)}
    write_cases(*(labelled(str(number), passed=True, outcome="send", **labels) for number in range(60)))
    base, head = (
        [*(yes_no(name, **keys) for name in labels), rubric_keys(5)] for keys in ({}, {"description": "Reworded"})
    )
    result, simulated = diff(base, head, f"--json --repeat {repeats}"), scenario.finding(*sides)
    assert (result["conclusion"], result["pValue"]) == (simulated.conclusion, simulated.p_value)
    assert [(each["criterion"], each["regressedCases"], each["pValue"]) for each in result["questions"]] == [
        (each.criterion, each.regressed_cases, each.p_value) for each in simulated.questions
    ]
