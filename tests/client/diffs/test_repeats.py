"""Repeating a case or a criterion adds no evidence."""

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from scipy.stats import binomtest

from tests.client.diffs.samples import labelled, nonzero, says
from tests.client.rubrics import write_cases, write_rubric
from verdict_shared.intervals import clustered_wilson, wilson

RUN, CHECK = "run -r rubric.json -d cases.jsonl", "check -r rubric.json -g cases.jsonl"


def write_numbered(*cases):
    write_cases(*((text, keys | {"id": str(number)}) for number, (text, keys) in enumerate(cases)))


def test_one_input_six_times_is_one_case(diff):
    write_numbered(*[labelled("new", polite="yes")] * 6)
    result = diff(says("old"), says("new"))
    assert (result["conclusion"], result["pValue"], result["repeats"]) == ("inconclusive", 1, 5)
    assert (nonzero(result["counts"]), result["fixedCases"], result["labelled"]) == ({"fixed": 1}, 1, 1)
    assert "leaves out 5 repeated cases" in diff(says("old"), says("new"), "").stdout
    assert diff(says("new"), says("old"))["regressions"] == 1


def test_repeating_an_easy_case_opens_no_gate(verdict):
    write_rubric(says("sorry"))
    write_numbered(*[labelled("sorry", polite="yes")] * 19, labelled("apologies", polite="yes"))
    assert "50% of the answers agree" in verdict(f"{CHECK} --min-agreement 0.95", exit_code=1).stderr
    run = verdict.json(RUN)
    assert (run["cases"], run["repeats"], run["labelled"], run["agreed"]) == (20, 18, 2, 1)
    reported = verdict.json(f"report {run['runId']} --dry-run")["run"]
    assert (reported["repeats"], reported["answers"]) == (18, {"agreed": 1, "disagreed": 1, "undecided": 0})


@pytest.mark.parametrize("labels", [("yes", "no"), ("no", "yes")])
def test_two_labels_for_one_input_are_one_disagreement(verdict, labels):
    write_rubric(says("sorry"))
    write_numbered(*(labelled("sorry", polite=label) for label in labels))
    result = verdict(f"{RUN} --json")
    assert (json.loads(result.stdout)["labelled"], json.loads(result.stdout)["agreed"]) == (1, 0)
    assert "cases.jsonl:2: line 1 has the same inputs and another label for polite" in result.stderr


@pytest.mark.parametrize("seed", range(5))
def test_repeats_in_any_order_change_no_figure(verdict, diff, seed):
    draw = random.Random(seed)
    texts = [f"{number} {' '.join(draw.sample(['old', 'new', 'soon', 'x'], 2))}" for number in range(12)]
    answers = ["yes", "no", None]
    cases = [
        labelled(text, a=draw.choice(answers), b=draw.choice(answers), passed=draw.random() < 0.5) for text in texts
    ]
    sides = [[says(word, "a"), says("soon", "b"), {"aggregation": {"passThreshold": 50}}] for word in ("old", "new")]

    def figures(cases):
        write_numbered(*cases)
        compared, checked = diff(*sides), verdict.json("check -r head.json -g cases.jsonl")
        changed = sorted(tuple(each.values()) for each in compared["changedVerdicts"])
        counts = [compared[key] for key in ("counts", "verdicts", "regressions", "pValue")]
        return changed, counts, [checked[key] for key in ("answers", "verdicts", "criteria")]

    repeated = cases + draw.choices(cases, k=30)
    assert figures(draw.sample(repeated, len(repeated))) == figures(cases)


def test_five_identical_criteria_give_the_interval_of_one(verdict):
    write_rubric(*(says("sorry", name) for name in "abcde"))
    write_cases(*(labelled(text, **dict.fromkeys("abcde", "yes")) for text in ("sorry", "so sorry", "sorry!", "no")))
    interval = pytest.approx(tuple(binomtest(3, 4).proportion_ci(method="wilson")))
    answers = verdict.json(CHECK)["answers"]
    assert (answers["labelled"], answers["interval"], verdict.json(RUN)["interval"]) == (20, interval, interval)


def test_clusters_of_unequal_size_count_by_their_effective_size():
    # 6 trials in clusters of 1, 1 and 4 are worth 6² / (1 + 1 + 16) = 2.
    assert clustered_wilson(3, {1: 2, 4: 1}) == pytest.approx(wilson(1, 2))


def test_a_run_that_was_stored_with_its_repeats_counted_is_counted_again(verdict):
    write_rubric(says("sorry"))
    write_numbered(*[labelled("sorry", polite="yes")] * 6)
    run = verdict.json(RUN)
    with closing(sqlite3.connect(Path(".verdict/store.db"))) as store, store:
        summary = json.loads(store.execute("SELECT summary FROM runs").fetchone()[0]) | {"labelled": 6, "agreed": 6}
        del summary["repeats"], summary["interval"], summary["classification"]
        store.execute("UPDATE runs SET summary = ?", [json.dumps(summary).encode()])
    for command in (RUN, f"rescore {run['runId']} -d cases.jsonl"):
        again = verdict.json(command)
        assert all(again[key] == run[key] for key in ("runId", "labelled", "repeats", "interval", "finishedAt"))


def test_a_published_runs_overall_interval_is_no_narrower_for_identical_criteria(verdict):
    write_rubric(*(says("sorry", name) for name in "abcde"))
    write_cases(*(labelled(text, **dict.fromkeys("abcde", "yes")) for text in ("sorry", "so sorry", "sorry!", "no")))
    publish = f"publish rubric.json --slug reply --license MIT --dry-run --run {verdict.json(RUN)['runId']}"
    [run] = verdict.json(publish)["runs"]
    assert [run["agreement"][bound] for bound in ("low", "high")] == [run["criteria"]["a"][b] for b in ("low", "high")]
