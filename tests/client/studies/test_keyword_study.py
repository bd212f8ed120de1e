"""The expected figures are worked out from the table in `known_tables.py`."""

import csv
import io

import pytest

from tests.client.studies.known_tables import RESULTS, write_table

STUDY = "study keywords results.csv"


def test_it_matches_the_figures_worked_out_from_the_table(verdict, model):
    found = verdict.json(STUDY)["findings"]

    pages = [(each["keyword"], each["volume"], each["beatable"], each["takeable"]) for each in found["keywords"]]
    assert pages == [("darn a sock", 1200, 3, True), ("sock sizes", 900, 4, True), ("wool socks", 12000, 2, False)]
    assert [[result["fails"] for result in each["results"]] for each in found["keywords"]] == [
        [["answers_search"], ["forum", "thin"], ["strong_site"]],
        [["thin"], ["forum"], ["outdated"], ["answers_search"]],
        [[], ["forum"], ["thin", "outdated"], []],
    ]
    assert (found["first"], found["takeable"]) == ("darn a sock", ["darn a sock", "sock sizes"])
    assert [(each["keyword"], each["position"], each["probability"], each["decides"]) for each in found["splits"]] == [
        ("wool socks", 4, 0.45, True),
        ("darn a sock", 2, 0.55, False),
    ]
    assert len(model.requests) == 11


def test_the_bar_is_from_two_to_five_and_costs_no_call(verdict, model):
    firsts = [verdict.json(STUDY, "--bar", bar)["findings"]["first"] for bar in (2, 3, 4, 5)]

    assert firsts == ["wool socks", "darn a sock", "sock sizes", None]
    assert len(model.requests) == 11
    for bar in (1, 6):
        verdict(STUDY, "--bar", bar, exit_code=2)


def test_another_day_of_the_year_costs_no_call(verdict, model):
    verdict(STUDY, "--as-of", "2026-01-05")

    assert verdict.json(STUDY, "--as-of", "2026-11-30")["newUsage"]["calls"] == 0


def test_a_persons_rating_can_make_a_keyword_takeable(verdict, model):
    study = verdict.json(STUDY)

    verdict(f"rate {study['runId']} thin yes --case line-5 --rater ada")

    assert "Go after first: wool socks" in verdict("study show", study["id"]).stdout


@pytest.mark.parametrize(("bar", "takeable"), [(2, True), (3, None), (4, False)])
def test_a_result_with_an_error_is_neither_beatable_nor_solid(verdict, model, bar, takeable):
    model.before = lambda request: (400, {"detail": "no"}, {}) if b"Knitting" in request.content else None

    found = verdict.json(STUDY, "--bar", bar, exit_code=1)["findings"]

    [page] = [each for each in found["keywords"] if each["keyword"] == "darn a sock"]
    assert (page["beatable"], page["errors"], page["takeable"]) == (2, 1, takeable)
    assert (page["results"][0]["beatable"], page["results"][0]["fails"]) == (None, [])
    assert ("darn a sock" in found["takeable"]) == bool(takeable)


def test_without_volumes_the_most_beatable_page_goes_first(verdict, model):
    write_table("results.csv", [row[:4] for row in RESULTS])

    assert verdict.json(STUDY)["findings"]["first"] == "sock sizes"


def test_the_export_says_why_each_result_is_beatable(verdict, model):
    exported = verdict("study export", verdict.json(STUDY)["id"]).stdout

    rows = list(csv.DictReader(io.StringIO(exported)))
    assert len(rows) == 11
    assert [rows[1][key] for key in ("position", "beatable", "why", "split")] == [
        "2",
        "true",
        "forum thread, thin page",
        "true",
    ]
