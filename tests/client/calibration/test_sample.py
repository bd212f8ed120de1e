"""Which stored answers count."""

import sqlite3
from contextlib import closing
from unittest import mock

import pytest

from tests.client.calibration.cases import UNSURE, codes, counts, labelled, people
from tests.client.rubrics import decision, write_cases, write_rubric, yes, yes_no
from tests.support.providers.self_hosted import Ollama
from verdict_client.calibration import queries

THREE = [labelled(f"{text} 0.9", "yes") for text in "abc"]


@pytest.fixture(autouse=True)
def _rubric(verdict):
    write_rubric(yes_no("polite"))


def test_a_subject_counts_once_with_its_newest_answer_and_label(run, calibration, jev):
    run(*THREE)
    run(labelled("a 0.9", "no"), labelled("d 0.9", "yes"))
    assert counts(calibration()) == (4, 4, 3)
    jev.answer = lambda state, key, question: yes(0.1)
    run(*THREE, options="--rerun")
    assert counts(calibration()) == (4, 4, 1)


@pytest.mark.parametrize("options", ["", "--rerun"])
@pytest.mark.parametrize("limit", [4, 1000])
def test_a_run_that_lacks_labels_takes_none_away(run, calibration, options, limit):
    run(*THREE, labelled("miss 0.9", "no"))
    run("miss 0.9", options=options)
    assert counts(calibration(f"--limit {limit}")) == (4, 4, 3)
    run(*THREE, "miss 0.9", options=options)
    found = calibration(f"--limit {limit}")
    assert (counts(found), found["labelSources"]) == ((4, 4, 3), {"ai_unreviewed": 4})


def test_each_criterion_takes_the_label_that_it_was_last_given(run, calibration):
    write_rubric(yes_no("polite"), yes_no("clear"))
    run(labelled("a 0.9", "no", clear="no"))
    run(labelled("a 0.9", clear="yes"))
    assert [counts(each) for each in calibration()["criteria"]] == [(1, 1, 0), (1, 1, 1)]


def test_a_label_for_another_question_is_not_borrowed(run, calibration):
    run(*THREE)
    write_rubric(yes_no("polite", description="Is it rude?"))
    run("a 0.9")
    assert counts(calibration()) == (1, 0, 0)


def test_a_correction_to_an_older_run_counts_and_a_whole_file_withdraws_a_label(verdict, run, calibration):
    older = run(*THREE)["runId"]
    run(*THREE, options="--rerun")
    corrected = labelled("a 0.9", "no"), THREE[1], "c 0.9"
    write_cases(*corrected)
    assert verdict.json(f"rescore {older} -d cases.jsonl")["replacedLabels"]
    assert counts(calibration()) == (3, 2, 1)
    run(*corrected)
    assert counts(calibration()) == (3, 2, 1)


@pytest.mark.parametrize("labels", [("yes", "no"), ("no", "yes")])
def test_two_labels_for_one_input_are_one_pair_that_disagrees(run, calibration, labels):
    run(*(("a 0.9", {"id": label, "expected": {"polite": label}}) for label in labels))
    assert counts(calibration()) == (1, 1, 0)


@pytest.mark.parametrize(
    "is_wrong", [lambda n: n < 50, lambda n: n >= 50, lambda n: n % 2], ids=["first", "last", "odd"]
)
def test_the_limit_takes_a_fair_sample_of_a_sorted_file(run, calibration, is_wrong):
    run(*(labelled(f"{number} 0.9", "no" if is_wrong(number) else "yes") for number in range(100)))
    assert calibration("--limit 20")["agreement"] == pytest.approx(0.5, abs=0.1)


def test_one_subjects_criteria_are_no_more_evidence_than_one_of_them(run, calibration):
    write_rubric(*map(yes_no, "abcde"))
    run(labelled("a 0.9", **dict.fromkeys("abcde", "yes")))
    found = calibration()
    assert (found["pairs"], found["suggestion"]) == (5, None)
    assert found["interval"] == pytest.approx(found["criteria"][0]["interval"])


def test_a_run_that_failed_does_not_hide_the_one_before(run, calibration, monkeypatch):
    run(*THREE)
    monkeypatch.setenv("TYPESAFE_API_KEY", "wrong")
    run("x 0.9", "y 0.9", *THREE, options="--rerun", exit_code=1)
    found = calibration("--limit 3")
    assert (counts(found), found["notes"]) == ((3, 3, 3), [])


def test_the_limit_takes_the_newest_subjects_and_says_when_it_cut_some_off(verdict, run, rated, calibration):
    rated("oldest 0.5")
    run(labelled("first 0.75", "yes"), labelled("last 0.6", "no"))
    rated("newest 0.99")
    cut = calibration("--limit 2")
    assert [bucket["ratings"] for bucket in cut["buckets"]] == [0, 0, 1, 0, 1]
    assert (cut["subjects"], cut["leftOut"]["limitForAll"], codes(cut)) == (2, 4, ["cut_off"])
    assert "only the newest 2 subjects" in verdict("calibrate rubric.json --limit 2").stdout
    whole = calibration("--limit 4")
    assert (whole["subjects"], whole["leftOut"]["limitForAll"], whole["notes"]) == (4, None, [])


def test_it_reads_little_more_than_the_limit(run, rated, calibration):
    for number in range(8):
        rated(f"{number} 0.9")
    run(*(f"{number} 0.9" for number in range(30)))
    write_rubric(yes_no("polite"), yes_no("clear"))
    run(*(f"{number} 0.9" for number in range(30)))
    with mock.patch.object(queries, "decode", wraps=queries.decode) as decode:
        assert calibration("--limit 3")["subjects"] == 3
    read = [call.args[1].__name__ for call in decode.call_args_list]
    assert read.count("JudgedCase") <= 4
    assert read.count("Kept") <= 2


def test_answers_hold_after_the_suggestion_is_followed(verdict, run, calibration):
    first = run(*THREE, labelled("d 0.6", "no"))
    before = calibration()
    write_rubric(yes_no("polite", decision(minConfidence=0.4, onLowConfidence="human")))
    after = calibration()
    assert (after["buckets"], after["suggestion"]["minConfidence"]) == (before["buckets"], 0.4)
    assert after["versions"] == [first["versionId"]] != [after["versionId"]]
    assert "still hold from 1 other version" in verdict("calibrate rubric.json").stdout
    assert run(*THREE, labelled("d 0.6", "no"))["askedHuman"] == after["suggestion"]["shareToPeople"] * 4
    assert counts(calibration()) == (4, 4, 3)


def test_old_answers_are_read_under_the_new_threshold(run, calibration):
    run(*THREE)
    write_rubric(yes_no("polite", threshold=0.95))
    found = calibration()
    assert (counts(found), found["buckets"][0]["pairs"]) == ((3, 3, 0), 3)


def test_peoples_ratings_outlive_the_policy_that_asked_for_them(verdict, run, rated, calibration):
    write_rubric(yes_no("polite", UNSURE))
    rated("alone 0.6", ada="no")
    run("case 0.6")
    verdict("rate", verdict.json("inbox")[0]["evaluationId"], "polite", "yes", "--rater", "ada")
    write_rubric(yes_no("polite"))
    run("case 0.6")
    assert counts(calibration()) == (2, 2, 1)


def test_only_the_raters_that_the_version_names_count(rated, calibration):
    write_rubric(yes_no("polite", [decision(), people(required=3)]))
    rated("a 0.9", ada="yes", bo="no", cy="no")
    write_rubric(yes_no("polite", [decision(), people(raters=["ada"])]))
    assert counts(calibration()) == (1, 1, 1)


@pytest.mark.parametrize("limit", [2, 10])
def test_each_question_takes_the_newest_answer_that_holds(run, calibration, limit):
    cases = [labelled(f"{text} 0.9", "yes", clear="yes") for text in "abc"]
    write_rubric(yes_no("polite"), yes_no("clear"))
    run(*cases)
    write_rubric(yes_no("polite"), yes_no("clear", description="Reworded."))
    assert [each["pairs"] for each in calibration()["criteria"]] == [3, 0]
    run(*cases)
    write_rubric(yes_no("polite"), yes_no("clear"))
    assert [each["pairs"] for each in calibration(f"--limit {limit}")["criteria"]] == [min(limit, 3)] * 2


def test_another_rubric_with_the_same_question_is_not_mixed_in(run, calibration):
    run(*THREE)
    write_rubric(yes_no("polite"), name="Another")
    assert codes(calibration()) == ["no_ratings"]


def test_a_retitled_rubric_is_known_by_the_name_that_it_was_frozen_under(verdict, run, calibration):
    verdict("version freeze rubric.json")
    run(*THREE)
    write_rubric(yes_no("polite"), name="Retitled")
    assert calibration()["pairs"] == 3


def test_runs_on_other_models_are_left_out_until_the_rubric_asks_that_model(run, calibration):
    run(*THREE)
    run(labelled("d 0.9", "no"), options="--models typesafe:jev-preview")
    found = calibration()
    assert (counts(found), codes(found)) == ((3, 3, 3), ["model_runs"])
    assert found["leftOut"]["runsByModel"] == {"typesafe:jev-preview": 1}
    write_rubric(yes_no("polite", decision(model="jev-preview")))
    assert counts(calibration()) == (1, 1, 0)


def test_after_an_alias_moves_only_the_model_that_answered_last_counts(run, calibration, jev):
    run(*THREE)
    earlier, jev.model = jev.model, "jev-2.0.0"
    run(THREE[0], options="--rerun")
    found = calibration()
    assert (counts(found), found["criteria"][0]["model"]) == ((1, 1, 1), "jev-2.0.0")
    assert (found["leftOut"]["ratingsByModel"], codes(found)) == ({earlier: 2}, ["other_models"])


def test_two_servers_that_give_their_models_one_name_are_not_pooled(run, calibration, monkeypatch):
    write_rubric(yes_no("polite", decision(provider="systemone")))
    with Ollama() as first, Ollama() as second:
        for server, cases in ((first, THREE), (second, THREE[:1])):
            for variable, value in server.variables.items():
                monkeypatch.setenv(variable, value)
            run(*cases)
    found = calibration()
    assert (found["pairs"], found["leftOut"]["runsByModel"]) == (1, {"systemone at another address": 1})


def test_an_unfinished_run_is_left_out_and_mentioned(run, calibration):
    run(*THREE)
    with closing(sqlite3.connect(".verdict/store.db")) as store, store:
        store.execute("UPDATE runs SET summary = NULL")
    assert codes(calibration()) == ["no_ratings", "unfinished_runs"]
