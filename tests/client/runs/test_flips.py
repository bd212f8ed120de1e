import itertools
import threading
from collections import Counter

import pytest

from tests.client.rubrics import decision, write_cases, write_rubric, yes, yes_no

RUN = "run -r rubric.json -d cases.jsonl"
CHECK = "check -r rubric.json -g cases.jsonl"


def in_turn(scripts):
    """For a stand-in: each text's probabilities of a yes, one for each time that it is asked. None is an error."""
    turns, lock = {text: itertools.cycle(script) for text, script in scripts.items()}, threading.Lock()

    def answer(state, key, question):
        with lock:
            probability = next(turns[str(state)])
        return None if probability is None else yes(probability)

    return answer


@pytest.fixture(autouse=True)
def _cases(verdict, jev):
    jev.answer = in_turn({"steady": [0.9, 0.8], "wobbly": [0.9, 0.9, 0.1], "no": [0.1]})
    outcomes = [{"key": "send", "tone": "pass"}, {"key": "hold", "tone": "fail"}]
    rules = [{"when": [{"q": "polite", "op": "gte", "value": 0.85}], "then": "send"}]
    write_rubric(yes_no("polite"), aggregation={"passThreshold": 50}, outcomes=outcomes, rules=rules, fallback="hold")
    labels = {"expected": {"polite": True}}
    write_cases(("steady", labels), ("wobbly", labels), "no", ("wobbly", labels | {"id": "copy"}))


@pytest.mark.parametrize("command", [RUN, CHECK])
def test_each_repeat_asks_afresh_and_the_flips_are_counted(verdict, jev, command):
    flips = verdict.json(f"{command} --repeat 3")["flips"]
    assert len(jev.requests) == 9
    assert len(set(flips["runIds"])) == 3
    assert flips["criteria"] == {"polite": {"flipRate": pytest.approx(2 / 3 / 3), "flipped": 1, "cases": 3}}
    assert flips["outcomes"] == flips["verdicts"] == {"flipRate": pytest.approx(4 / 3 / 3), "flipped": 2, "cases": 3}
    assert flips["agreement"] == [1, 1, 0.5]
    assert [(each["case"], each["text"], each["line"]) for each in flips["cases"]] == [
        ("wobbly", "wobbly", 2),
        ("steady", "steady", 1),
    ]
    assert flips["cases"][0]["flips"][0] == {"kind": "criterion", "id": "polite", "answers": {"yes": 2, "no": 1}}


def test_the_text_gives_the_rates_and_the_cases(verdict):
    shown = " ".join(verdict(f"{RUN} --repeat 3").stdout.split())
    assert "(outcome) 44.4% 2 of 3 (verdict) 44.4% 2 of 3 polite 22.2% 1 of 3" in shown
    assert "polite yes (2), no (1)" in shown


def test_stored_answers_are_not_used_and_every_call_is_accounted_for(verdict, jev):
    verdict(RUN)
    run = verdict.json(f"{RUN} --repeat 2")
    assert (len(jev.requests), run["newCalls"], run["reused"]) == (9, 6, False)
    again = verdict.json(RUN)
    assert (len(jev.requests), again["runId"], again["flips"]) == (9, run["runId"], None)


def test_an_error_in_an_earlier_run_is_no_flip_and_still_fails_the_command(verdict, jev):
    jev.answer = in_turn({"steady": [None, 0.9, 0.9], "wobbly": [0.9], "no": [0.1]})
    run = verdict.json(f"{RUN} --repeat 3", exit_code=1)
    assert (run["failed"], run["flips"]["errors"], run["flips"]["cases"]) == (0, 1, [])


def test_a_call_for_a_person_and_a_check_can_flip(verdict, jev):
    asked = Counter()

    def answer(state, key, question):
        asked[key] += 1
        return yes(0.99 if asked[key] == 1 else 0.45)

    jev.answer = answer
    unsure = decision(minConfidence=0.5, onLowConfidence="human")
    write_rubric(yes_no("polite", unsure), checks=[{"id": "safe", "question": "Is it safe?"}])
    write_cases("steady")
    flips = verdict.json(f"{RUN} --repeat 2")["flips"]
    assert {each["id"]: each["answers"] for each in flips["cases"][0]["flips"]} == {
        "safe": {"pass": 1, "fail": 1},
        "polite": {"yes": 1, "(to a person)": 1},
    }
    assert flips["checks"]["safe"]["flipRate"] == 1


@pytest.mark.parametrize("options", ["--repeat 0", "--repeat 1000", "--repeat 2 --models jev,clef"])
def test_a_repeat_that_makes_no_sense_is_refused_before_any_call(verdict, jev, options):
    assert "--repeat" in verdict(f"{RUN} {options}", exit_code=2).stderr
    assert not jev.requests
