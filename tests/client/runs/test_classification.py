import random
from collections import Counter

import pytest

from tests.client.rubrics import benchmark, criterion, decision, write_cases, write_rubric
from verdict_client.runs.classification import classify
from verdict_client.runs.label_counts import LabelCounter
from verdict_client.runs.labels import NO_OUTCOME, LabelComparison

CHECK = "check -r rubric.json -g cases.jsonl"
RUN = "run -r rubric.json -d cases.jsonl"


def figures(found):
    return {each.option: (each.precision, each.recall, each.f1, each.support) for each in found.options}


def test_the_figures_are_those_worked_out_by_hand():
    cells = {("a", "a"): 5, ("a", "b"): 1, ("b", "b"): 2, ("b", "a"): 2, ("c", "a"): 1, ("a", "d"): 3, ("b", None): 4}
    found = classify(["a", "b", "c", "d", "unused"], cells)
    assert figures(found) == {
        "a": (5 / 8, 5 / 9, 10 / 17, 9),
        "b": (2 / 3, 2 / 4, 4 / 7, 4),
        "c": (None, 0, 0, 1),
        "d": (0, None, 0, 0),
        "unused": (None, None, None, 0),
    }
    assert (found.labelled, found.undecided, found.accuracy) == (14, 4, 0.5)
    assert found.macro_f1 == pytest.approx((10 / 17 + 4 / 7) / 4)
    assert (found.baseline.option, found.baseline.accuracy) == ("a", 9 / 14)
    assert [(each.labelled, each.judged, each.cases) for each in found.confusions] == [
        ("a", "d", 3),
        ("b", "a", 2),
        ("a", "b", 1),
        ("c", "a", 1),
    ]


@pytest.mark.parametrize("seed", range(20))
def test_the_baseline_is_what_a_judge_that_always_gave_that_label_would_score(seed):
    rng = random.Random(seed)
    pairs = [(rng.choice("aabcd"), rng.choice("abce")) for _ in range(rng.randint(1, 40))]
    baseline = classify("abcde", Counter(pairs)).baseline
    constant = {option: classify("abcde", Counter((label, option) for label, _ in pairs)) for option in "abcde"}
    assert baseline.accuracy == max(each.accuracy for each in constant.values())
    assert baseline.macro_f1 == pytest.approx(constant[baseline.option].macro_f1)


def test_giving_no_outcome_is_a_miss_and_not_an_option():
    found = classify(["send"], {("send", "send"): 3, ("send", NO_OUTCOME): 1})
    assert figures(found) == {"send": (1, 0.75, 6 / 7, 4)}
    assert (found.macro_f1, found.confusions[0].judged) == (6 / 7, NO_OUTCOME)


def test_nothing_decided_gives_no_figures():
    assert classify("ab", {("a", None): 2}) is None


@pytest.mark.parametrize("answers", ["aab", "baa", ["a", None, "b"]])
def test_copies_of_an_input_count_once_by_their_worst_answer(answers):
    labels = LabelCounter()
    for judged in answers:
        labels.add("ff", [LabelComparison("q", "a", judged, judged == "a", ("a", judged))])
    assert labels.cells() == {"q": {("a", "b"): 1}}


def write_router(jev, options, pairs):
    """The stand-in gives the option that a case's text starts with."""
    jev.answer = lambda state, key, question: [float(each == state.split()[0]) for each in options]
    write_rubric(criterion("intent", decision(), choices=[{"id": each} for each in options]))
    write_cases(*((f"{given} {n}", {"expected": {"intent": label}}) for n, (label, given) in enumerate(pairs)))


def test_run_and_check_give_the_same_figures(verdict, jev):
    write_router(jev, ["card", "cash", "loan", "other"], [("card", "card")] * 3 + [("cash", "card"), ("loan", "loan")])
    found = verdict.json(RUN)["classification"]
    assert found == verdict.json(RUN)["classification"] == verdict.json(CHECK)["classification"]
    assert (found["verdicts"], found["outcomes"]) == (None, None)
    assert found["criteria"]["intent"]["baseline"] == {"option": "card", "accuracy": 0.6, "macroF1": 0.25}
    for command in (RUN, CHECK):
        shown = " ".join(verdict(command).stdout.split())
        assert "intent 80.0% 61.9% card 60.0% 25.0%" in shown
        assert "card 75.0% 100.0% 85.7% 3 4" in shown
        assert "Labelled Judged Cases cash card 1 of 1" in shown
        assert "not in macro-F1: 1 option." in shown


def test_many_options_are_listed_weakest_first_and_run_lists_only_the_weakest(verdict, jev):
    options = [f"o{n}" for n in range(30)]
    write_router(jev, options, [(each, each) for each in options] + [("o29", "o3")] * 2)
    brief, whole = (verdict(command).stdout.split("weakest first:")[1].split("\n\n")[1] for command in (RUN, CHECK))
    assert [line.split()[0] for line in brief.splitlines()[1:4]] == ["o29", "o3", "o0"]
    assert (len(brief.splitlines()), len(whole.splitlines())) == (12, 31)
    assert brief.endswith("and 20 more, which --json lists")


def test_a_label_between_two_levels_counts_as_the_nearer(verdict):
    levels = [{"value": 0, "description": "No"}, {"value": 1, "description": "Yes"}]
    scale = {"type": "numeric", "min": 0, "max": 1}
    write_rubric(criterion("polite", benchmark("keywords", keywords=["thanks"]), scale=scale, levels=levels))
    write_cases(("thanks", {"expected": {"polite": 0.9}}), ("no", {"expected": {"polite": 0.8}}))
    found = verdict.json(CHECK)["classification"]["criteria"]["polite"]
    assert [(each["option"], each["support"]) for each in found["options"]] == [("0", 0), ("1", 2)]
    assert found["confusions"] == [{"labelled": "1", "judged": "0", "cases": 1}]
