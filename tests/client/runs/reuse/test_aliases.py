"""When another model answers for the same name."""

import itertools
import json
import shutil

import pytest

from tests.client.rubrics import benchmark, criterion, decision, write_cases, write_rubric, yes_no
from tests.support.local_models import TABLE, write_toy
from verdict_client.engine.providers import local

RUN = "run -r rubric.json -d cases.jsonl"


def answered(run):
    return [model["answered"] for model in run["models"]]


def answer_as(jev, names):
    names = iter(names)
    jev.before = lambda request: setattr(jev, "model", next(names))


@pytest.fixture
def _judged(calls):
    write_rubric(yes_no("polite"))
    write_cases(*"abcdef")
    assert calls() == 6


@pytest.mark.usefixtures("_judged")
def test_a_move_is_told_and_the_run_ends_with_one_models_answers(verdict, jev):
    old = verdict.json(RUN)
    jev.model = "jev-2.0.0"
    write_cases(*"abcdefg")
    result = verdict(f"{RUN} --json")
    run = json.loads(result.stdout)
    assert (answered(run), run["newCalls"], run["reusedAnswers"], len(jev.requests)) == (["jev-2.0.0"], 7, 0, 13)
    assert run["answeredAt"] > old["finishedAt"]
    assert "is now answered by jev-2.0.0, so this run asked again for 6 answers that jev-1.14.0 had" in result.stderr


@pytest.mark.usefixtures("_judged")
def test_no_later_run_takes_the_old_models_answers(verdict, jev):
    old = verdict.json(RUN)
    jev.model = "jev-2.0.0"
    write_cases("z")
    verdict(RUN)
    write_cases(*"abcdef")
    new = verdict.json(RUN)
    assert (answered(new), new["newCalls"], len(new["warnings"])) == (["jev-2.0.0"], 6, 1)
    assert "jev-2.0.0" not in verdict("export", old["runId"]).stdout
    assert verdict.json(RUN)["warnings"] == []


@pytest.mark.parametrize("option", ["", "--rerun"])
def test_a_move_in_the_middle_of_a_run_is_mended_too(verdict, jev, option):
    write_rubric(yes_no("polite"))
    write_cases(*"abcdef")
    answer_as(jev, itertools.chain(["old"] * 2, itertools.repeat("new")))
    run = verdict.json(f"{RUN} --concurrency 1 {option}")
    assert (answered(run), run["calls"], len(jev.requests)) == (["new"], 8, 8)


@pytest.mark.usefixtures("_judged")
def test_a_service_that_alternates_is_told_and_not_paid_again(verdict, jev, calls):
    answer_as(jev, itertools.cycle(["jev-2.0.0", "jev-1.14.0"]))
    write_cases(*"abcdefg")
    result = verdict(f"{RUN} --concurrency 1")
    assert "answers under several names (jev-1.14.0, jev-2.0.0), so this run mixes their answers" in result.stderr
    assert len(jev.requests) <= 13
    write_cases(*"abcdefgh")
    assert calls() == 1
    assert "mixes their answers" in verdict(RUN).stderr

    # Once it has settled, any rerun finds that out.
    answer_as(jev, itertools.repeat("jev-2.0.0"))
    write_cases("a")
    verdict(f"{RUN} --rerun")
    write_cases(*"abcdefgh")
    assert answered(verdict.json(RUN)) == ["jev-2.0.0"]


def test_a_service_with_a_new_name_in_every_reply_ends(verdict, jev, calls):
    write_rubric(yes_no("polite"))
    write_cases(*map(str, range(20)))
    answer_as(jev, map(str, itertools.count()))
    assert calls(f"{RUN} --concurrency 1") <= 40
    write_cases(*map(str, range(21)))
    assert calls() == 1


@pytest.mark.usefixtures("_judged")
def test_an_outdated_answer_does_not_stand_in_for_one_that_fails(verdict, jev):
    jev.model = "jev-2.0.0"
    jev.before = lambda request: (400, {}, {}) if request.body["state"] == "a" else None
    write_cases(*"abcdefg")
    run = verdict.json(RUN, exit_code=1)
    assert (answered(run), run["failed"]) == (["jev-2.0.0"], 1)


def test_new_files_of_a_local_model_are_a_move(verdict, tmp_path, monkeypatch):
    write_toy(tmp_path / "toy")
    choices = {"choices": ["red", "blue"]}
    write_rubric({"id": "intent", "name": "Intent", "judge": decision(provider="local", model="./toy"), **choices})
    write_cases("red")
    old = answered(verdict.json(RUN))
    shutil.rmtree(tmp_path / "toy")
    write_toy(tmp_path / "toy", table=TABLE[16:] + TABLE[:16])
    monkeypatch.setattr(local, "_cache", {})  # as in a new process
    write_cases("red", "blue")
    run = verdict.json(RUN)
    assert (len(answered(run)), answered(run) == old, run["newCalls"]) == (1, False, 2)


@pytest.mark.usefixtures("_judged")
def test_asking_again_stays_within_a_budget_and_can_be_resumed(verdict, jev):
    jev.model = "jev-2.0.0"
    write_cases(*"abcdefg")
    assert "Stopped by --max-calls 3" in verdict(f"{RUN} --max-calls 3", exit_code=7).stderr
    assert len(jev.requests) == 9
    assert (answered(verdict.json(RUN)), len(jev.requests)) == (["jev-2.0.0"], 13)


def test_another_judges_old_answers_do_not_make_a_new_model_look_old(verdict, jev, endpoint):
    scored = criterion("scored", benchmark("http", url=endpoint.url))
    write_cases(("a", {"expected": {"polite": "yes"}}))
    write_rubric(scored)
    verdict(RUN)
    write_rubric(yes_no("polite"))
    verdict(RUN)
    jev.model = "jev-2.0.0"
    write_rubric(scored, yes_no("polite", description="Reworded"))
    assert verdict.json("diff --base rubric.json --head rubric.json -d cases.jsonl")["warnings"] == []
