"""The expected figures are worked out from the table in `known_tables.py`, and the intervals by SciPy."""

import csv
import io
from datetime import date
from pathlib import Path
from unittest import mock

import pytest
from scipy.stats import binomtest

from tests.client.studies.known_tables import AS_OF, write_table
from verdict_client.authoring.templates import template_version
from verdict_client.studies.ads import study_ads
from verdict_client.studies.rows import Ad, JudgedRow, RowLabel

STUDY = f"study ads ads.csv --as-of {AS_OF}"
FIRST, SECOND = (each.id for each in template_version("ad-anatomy").rubric.criteria[1].choices[:2])


def hooks(study, part="patterns"):
    return {each["option"]: each for each in study["findings"][part] if each["question"] == "hook"}


def survival(survivors, counted, too_young):
    interval = pytest.approx(list(binomtest(survivors, counted).proportion_ci(method="wilson")))
    counts = {"survivors": survivors, "counted": counted, "tooYoung": too_young}
    return counts | {"rate": survivors / counted, "interval": interval}


def test_it_matches_the_figures_worked_out_from_the_table(verdict, model):
    study = verdict.json(STUDY)

    found = study["findings"]
    assert [(ad["days"], ad["variants"], ad["fate"]) for ad in found["ads"]] == [
        (120, 2, "survivor"),
        (90, 1, "survivor"),
        (60, 1, "survivor"),
        (59, 1, "short"),
        (70, 1, "survivor"),
        (10, 1, "short"),
        (20, 1, "short"),
        (30, 1, "short"),
        (5, 1, "too_young"),
        (2, 1, "too_young"),
    ]
    assert found["category"] == survival(4, 8, 2)
    assert [(name, each["survival"], each["difference"]) for name, each in hooks(study).items()] == [
        (FIRST, survival(3, 4, 1), 0.25),
        (SECOND, survival(1, 4, 1), -0.25),
    ]
    assert len({each["question"] for each in found["patterns"]}) == 8
    assert hooks(study, "playbook") == {
        FIRST: {"question": "hook", "option": FIRST, "brands": ["Brook", "Fern"], "survivors": 3}
    }
    assert [(each["case"], each["options"]) for each in found["coinFlips"]] == [
        ("line-12", {SECOND: 0.52, FIRST: 0.48})
    ]
    assert [(each["days"], each["text"]) for each in found["openingLines"]] == [
        (120, "Tired of cold feet? [hook 0]"),
        (90, "Why do heels wear out? [hook 0]"),
        (70, "Warmest socks made. [hook 1]"),
        (60, "Ever lost a sock? [hook 0]"),
    ]
    assert len(model.requests) == study["newUsage"]["calls"] == 10


def test_another_bar_or_day_costs_no_call(verdict, model):
    study = verdict.json(STUDY)

    again = verdict.json(STUDY, "--survivor-days", 20)
    later = verdict.json("study ads ads.csv --as-of 2026-07-30")

    assert again["id"] == study["id"] != later["id"]
    assert again["findings"]["category"] == survival(7, 9, 1)
    assert later["findings"]["ads"][0]["days"] == 150
    assert verdict.json("study show", study["id"], "--survivor-days", 100)["findings"]["category"] == survival(1, 6, 4)
    assert len(model.requests) == 10


def test_a_stored_study_needs_no_file_and_keeps_its_day(verdict, model):
    with mock.patch("verdict_client.cli.study.today", return_value=date(2026, 6, 30)):
        study = verdict.json("study ads ads.csv")
    Path("ads.csv").unlink()

    shown = verdict.json("study show", study["id"][:12])

    assert (shown["asOf"], shown["findings"]) == (AS_OF, study["findings"])
    assert [each["id"] for each in verdict.json("study list")] == [study["id"]]
    verdict("study delete", study["id"], "--yes")
    assert verdict.json("study list") == []


def test_a_persons_rating_counts_and_a_models_does_not(verdict, model):
    study = verdict.json(STUDY)
    rate = f"rate {study['runId']} hook {FIRST} --case line-12"

    verdict(rate, "--rater", "bot", "--label-source", "ai_unreviewed")
    assert verdict.json("study show", study["id"])["findings"] == study["findings"]
    verdict(rate, "--rater", "ada")

    rated = verdict.json(STUDY)
    assert [each["survival"] for each in hooks(rated).values()] == [survival(3, 5, 1), survival(1, 3, 1)]
    assert [(each["rating"], each["rater"]) for each in rated["findings"]["coinFlips"]] == [(FIRST, "ada")]
    assert "Coin flips" not in verdict("study show", study["id"]).stdout


def test_an_ad_with_an_error_is_in_no_figure_until_it_is_retried(verdict, model):
    model.before = lambda request: (400, {"detail": "no"}, {}) if b"Ever lost" in request.content else None

    study = verdict.json(STUDY, exit_code=1)

    found = study["findings"]
    assert (found["errors"], found["category"]) == (1, survival(3, 7, 2))
    assert found["ads"][2]["error"]
    assert found["ads"][2]["labels"] == hooks(study, "playbook") == {}
    model.before = lambda request: None
    retried = verdict.json(STUDY)
    assert (retried["newUsage"]["calls"], retried["findings"]["category"]) == (1, survival(4, 8, 2))


def test_it_has_a_runs_dry_run_and_budget(verdict, model):
    Path("facts.md").write_text("The socks are wool.")
    briefs = ["--brief", "Show warm feet.", "--facts", "facts.md"]

    estimate = verdict.json(STUDY, *briefs, "--dry-run")
    assert (model.requests, verdict.json("study list")) == ([], [])
    stopped = verdict(STUDY, *briefs, "--max-calls", 4, exit_code=7)
    assert len(model.requests) == 4, stopped.output
    verdict(STUDY, *briefs)

    assert len(model.requests) == estimate["calls"] == 11


def test_another_model_is_another_study(verdict, model):
    own, other = verdict.json(STUDY), verdict.json(STUDY, "--model", "typesafe:jev-preview")

    assert {request.body["model"] for request in model.requests[10:]} == {"jev-preview"}
    assert own["runId"] != other["runId"]
    assert [verdict.json("study show", each["id"])["runId"] for each in (own, other)] == [own["runId"], other["runId"]]


def test_briefs_are_scored_against_the_facts(verdict, model):
    Path("facts.md").write_text("The socks are wool.")
    good = "Warm feet. [hook 3] [brand_fit 2] [survival 2]"
    write_table("briefs.csv", [("Name", "Brief"), ("Warm", good), ("Cure", "Cures colds. [claims_backed 5]")])
    # Without marks, which would reach the model with a brief, among the lines of the lasting ads.
    write_table("ads.csv", [("text", "days"), ("Wool lasts.", 90)])

    study = verdict.json(STUDY, "--briefs", "briefs.csv", "--facts", "facts.md")

    keys = ("name", "outcome", "hook", "brandFit", "survival", "claimsBacked")
    assert [[each[key] for key in keys] for each in study["briefs"]] == [
        ["Warm", "ready", 3, 2, 2, 0.9],
        ["Cure", "unbacked", 0, 0, 0, 0.05],
    ]
    assert all(text in model.requests[-1].content for text in (b"The socks are wool.", b"Wool lasts."))
    again = verdict.json(STUDY, "--survivor-days", 100)
    assert (again["briefs"], again["newUsage"]["calls"]) == (study["briefs"], 0)
    assert "no product facts" in verdict(STUDY, "--briefs", "briefs.csv", exit_code=2).stderr


def test_users_text_stays_text_in_the_terminal_and_the_export(verdict, model):
    write_table("ads.csv", [("text", "days", "brand", "url"), ("=1+1\x1b[2J", 90, "@brand", "+link")])

    printed = verdict(STUDY).stdout
    study_id = verdict.json("study list")[0]["id"]
    [row] = csv.DictReader(io.StringIO(verdict("study export", study_id).stdout))

    assert "\x1b" not in printed
    assert (row["text"][:5], row["brand"], row["link"], row["hook"]) == ("'=1+1", "'@brand", "'+link", FIRST)


def test_the_export_of_patterns_has_the_studys_figures(verdict, model):
    exported = verdict("study export", verdict.json(STUDY)["id"], "--table", "patterns").stdout

    rows = [row for row in csv.DictReader(io.StringIO(exported)) if row["question"] == "hook"]
    assert [(row["option"], row["rate"], row["category_rate"]) for row in rows] == [
        (FIRST, "0.75", "0.5"),
        (SECOND, "0.25", "0.5"),
    ]


def findings_of(*ads):
    """Each ad is its days, its brand and its hook's label."""
    rows = [JudgedRow(str(at), {"hook": label}) for at, (_, _, label) in enumerate(ads)]
    return study_ads([Ad(line=1, text="An ad", days=days, brand=brand) for days, brand, _ in ads], rows, 60)


def test_where_no_ad_has_stopped_the_young_ones_count():
    found = findings_of((90, None, RowLabel("a")), (5, None, RowLabel("a")))

    assert (found.mostly_live, found.category.rate, found.playbook) == (True, 0.5, None)


def test_one_stopped_ad_among_live_ones_does_not_make_every_pattern_survive():
    ads = [Ad(line=1, text="An ad", days=days, stopped=days == 7) for days in (90, 90, 7, *[5] * 7)]
    rows = [JudgedRow(str(at), {"hook": RowLabel("a")}) for at in range(len(ads))]

    assert study_ads(ads, rows, 60).category.rate == 0.2


def test_a_pattern_stands_out_only_if_its_whole_interval_does():
    ads = [(90, None, RowLabel("good")), (5, None, RowLabel("bad"))] * 10 + [(90, None, RowLabel("rare"))]

    standings = {each.option: each.standing for each in findings_of(*ads).patterns}

    assert standings == {"good": "above", "rare": "unclear", "bad": "below"}


def test_five_points_apart_is_no_coin_flip():
    labels = [RowLabel("a", {"a": 0.35, "b": second, "c": 0.1}) for second in (0.3, 0.301)]

    assert [each.case for each in findings_of(*((90, None, label) for label in labels)).coin_flips] == ["1"]


def test_ads_that_fit_no_option_make_no_play():
    assert findings_of((90, "A", RowLabel("other")), (90, "B", RowLabel("other"))).playbook == ()
