"""Audited, labelled, escalated and chosen pairs are told apart, and never pooled unless asked."""

import pytest

from tests.client.calibration.cases import UNSURE, codes, counts, labelled
from tests.client.rubrics import write_rubric, yes_no
from verdict_client import evaluate
from verdict_client.calibration import reliability, sources


@pytest.fixture
def audited(verdict, run):
    write_rubric(yes_no("polite", UNSURE))

    def evaluate_and_rate(text, label, *options):
        found = evaluate("rubric.json", text, store=".verdict", audit=1).id
        verdict("rate", found, "polite", label, "--rater", "ada", *options)

    return evaluate_and_rate


def test_the_figures_use_the_fairest_sample_alone(verdict, audited, rated, run, calibration):
    rated("picked 0.9", ada="no")
    assert (calibration()["sample"], "only_chosen" in codes(calibration())) == ("chosen", True)
    rated("unsure 0.6", ada="no")
    assert (calibration()["sample"], calibration()["fromEscalations"]) == ("escalated", 1)
    run(labelled("case 0.9", "no"))
    assert (calibration()["sample"], counts(calibration())) == ("labelled", (3, 1, 0))
    audited("sure 0.9", "yes")
    audited("drawn and unsure 0.6", "yes")

    found = calibration()
    assert (found["sample"], counts(found), found["fromAudits"], found["fromEscalations"]) == (
        "audited",
        (5, 2, 2),
        2,
        0,
    )
    assert {name: each["pairs"] for name, each in found["samples"].items()} == {
        "audited": 2,
        "labelled": 1,
        "escalated": 1,
        "chosen": 1,
    }
    assert "other_samples" in codes(found)
    assert "only the unsure: agreed in 0 of 1, 0.0% (0.0% to 79.3%), not in" in verdict("calibrate rubric.json").stdout
    assert counts(calibration("--sample escalated")) == (5, 1, 0)
    pooled = calibration("--sample all")
    assert (counts(pooled), "pooled_samples" in codes(pooled)) == ((5, 5, 2), True)


def test_a_few_audits_do_not_replace_a_larger_labelled_run(audited, run, calibration, monkeypatch):
    monkeypatch.setattr(reliability, "ENOUGH_AUDITS", 2)
    run(*(labelled(f"case {number} 0.9", "no") for number in range(4)))
    audited("first 0.9", "yes")
    assert (calibration()["sample"], calibration()["pairs"]) == ("labelled", 4)
    audited("second 0.9", "yes")
    assert (calibration()["sample"], calibration()["pairs"]) == ("audited", 2)


def test_a_drawn_escalation_is_no_audit_while_people_rate_only_escalations(verdict, audited, calibration):
    ignored = evaluate("rubric.json", "sure 0.9", store=".verdict", audit=1).id
    audited("drawn and unsure 0.6", "no")
    assert (calibration()["sample"], "only_escalations" in codes(calibration())) == ("escalated", True)
    verdict(f"rate {ignored} polite yes --rater ada")
    assert (calibration()["sample"], counts(calibration())) == ("audited", (2, 2, 1))


def test_asking_for_a_sample_that_is_empty_says_what_there_is(verdict, audited):
    audited("sure 0.9", "yes")
    assert "Left out: audited (1)" in verdict("calibrate rubric.json --sample chosen").stdout


def test_rated_audits_count_however_many_subjects_are_newer(audited, rated, calibration):
    audited("old 0.9", "yes")
    for number in range(3):
        rated(f"new {number} 0.9")
    assert counts(calibration("--limit 2")) == (3, 1, 1)


def test_newer_subjects_without_labels_hide_no_labelled_run_by_default(audited, rated, run, calibration, monkeypatch):
    monkeypatch.setattr(sources, "DEFAULT_LIMIT", 3)
    run(*(labelled(f"case {number} 0.9", "yes") for number in range(5)))
    audited("old 0.9", "yes")
    run("no label 0.9")
    for number in range(3):
        rated(f"new {number} 0.9")
    found = calibration("--limit 3")
    assert {name: each["pairs"] for name, each in found["samples"].items()} == {"audited": 1, "labelled": 3}
    assert list(calibration("--limit 2")["samples"]) == ["audited"]


def test_a_models_rating_is_not_a_persons(audited, calibration):
    audited("sure 0.9", "yes", "--label-source", "ai_unreviewed")
    assert (calibration()["labelSources"], calibration()["people"]) == ({"ai_unreviewed": 1}, [])


def test_a_rating_of_a_runs_case_is_paired(verdict, audited, run, calibration):
    verdict(f"rate {run('case 0.9')['runId']} polite no --rater ada --case", "case 0.9")
    assert (calibration()["sample"], counts(calibration())) == ("chosen", (1, 1, 0))
