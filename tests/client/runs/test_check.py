import pytest
from scipy.stats import binomtest

from tests.client.rubrics import decision, write_cases, write_rubric, yes_as_written, yes_no

CHECK = "check -r rubric.json -g cases.jsonl"


def labelled(polite, split):
    return {"human": {"passed": polite, "criteria": {"polite": polite}}, "split": split, "labelSource": "ai_unreviewed"}


@pytest.fixture(autouse=True)
def _cases(verdict, jev):
    jev.answer = yes_as_written
    judge = decision(minConfidence=0.5, onLowConfidence="human")
    write_rubric(yes_no("polite", judge), aggregation={"passThreshold": 50})
    write_cases(
        ("a 0.9", labelled(True, "development")),
        ("b 0.1", labelled(False, "development")),
        ("c 0.9", labelled(True, "evaluation")),
        ("miss 0.1", labelled(True, "evaluation")),
        ("unsure 0.6", labelled(True, "evaluation")),
        "unlabelled 0.9",
    )


def test_agreement_comes_by_criterion_and_split_with_its_interval(verdict):
    report = verdict.json(CHECK)
    interval = pytest.approx(tuple(binomtest(3, 4).proportion_ci(method="wilson")))
    three_of_four = {"labelled": 4, "agreed": 3, "share": 0.75, "interval": interval, "undecided": 1, "coverage": 0.8}
    assert report["verdicts"] == report["criteria"]["polite"] == three_of_four
    assert {name: split["answers"]["share"] for name, split in report["splits"].items()} == {
        "development": 1,
        "evaluation": 0.5,
    }
    assert (report["handedToPeople"], report["labelSources"]) == (["unsure 0.6"], {"ai_unreviewed": 5})
    assert [(each["text"], each["line"]) for each in report["handedCases"]] == [("unsure 0.6", 5)]
    assert [
        (each["case"], each["criterion"], each["labelled"], each["judged"]) for each in report["disagreements"]
    ] == [
        ("miss 0.1", "polite", "yes", "no"),
        ("miss 0.1", None, "pass", "fail"),
    ]


def test_the_table_shows_the_same(verdict):
    shown = " ".join(verdict(CHECK).stdout.split())
    assert "all polite 3 of 4 75.0% 30.1% to 95.4% 1 of 5" in shown
    assert "1 case handed to a person: unsure 0.6" in shown


def test_an_undecided_label_does_not_agree(verdict):
    verdict(f"{CHECK} --min-agreement 0.6")
    said = verdict(f"{CHECK} --min-agreement 0.61", exit_code=1).stderr
    assert "60% of the verdicts agree with their labels, which is under 61%. The judges left 1 of 5 undecided" in said


@pytest.mark.parametrize(
    ("minimums", "shortfall"),
    [
        ("--min-agreement 0.75 --min-coverage 0.8", None),
        ("--min-coverage 0.8", None),
        ("--min-agreement 0.76 --min-coverage 0.8", "75% of the answers agree with their labels, which is under 76%."),
        ("--min-agreement 0.75 --min-coverage 0.81", "decided 4 of the 5 labelled answers, and 80% is under 81%"),
        ("--min-coverage 0.81", "decided 4 of the 5 labelled verdicts"),
    ],
)
def test_a_minimum_coverage_measures_over_the_decided_labels_and_requires_that_share(verdict, minimums, shortfall):
    said = verdict(f"{CHECK} {minimums}", exit_code=1 if shortfall else 0).stderr
    assert shortfall in said if shortfall else "error" not in said


def test_handing_nearly_every_case_to_people_meets_no_high_minimum(verdict):
    write_cases(*((f"{n} {0.6 if n else 0.9}", labelled(True, "evaluation")) for n in range(20)))
    assert "5% of the answers agree" in verdict(f"{CHECK} --min-agreement 0.95", exit_code=1).stderr


@pytest.mark.parametrize("minimum", ["80", "nan", "-0.1", "most"])
def test_a_minimum_is_a_share(verdict, minimum):
    assert "from 0 to 1" in verdict(CHECK, "--min-agreement", minimum, exit_code=2).stderr


def test_an_error_or_nothing_decided_is_no_pass(verdict):
    write_cases(("a 0.9", labelled(True, "evaluation")), ("malformed 7", labelled(True, "evaluation")))
    assert "1 of 2 cases failed" in verdict(f"{CHECK} --min-agreement 0", exit_code=1).stderr
    write_cases(("unsure 0.6", labelled(True, "evaluation")))
    assert "no agreement to measure" in verdict(f"{CHECK} --min-agreement 0", exit_code=1).stderr


def test_cases_with_no_labels_are_refused_before_any_call(verdict, jev):
    write_cases("a 0.9")
    assert "nothing to check against" in verdict(CHECK, exit_code=2).stderr
    assert jev.requests == []


def test_a_check_asks_again_so_that_it_sees_a_model_that_moved(verdict, jev):
    verdict(CHECK)
    jev.answer = lambda *_: [1, 0]
    assert verdict.json(CHECK)["answers"]["agreed"] == 1


def test_an_optional_criterions_errors_are_shown_and_meet_no_minimum(verdict, jev):
    jev.before = lambda request: None if request.body["state"] == "a" else (400, {"detail": "No"}, {})
    jev.answer = lambda *_: [0, 1]
    write_rubric(yes_no("polite", optional=True))
    write_cases(*((text, {"expected": {"polite": "yes"}}) for text in "abc"))
    for command, exit_code in (("run -d cases.jsonl", 0), ("check -g cases.jsonl --min-agreement 0.9", 1)):
        warned = verdict(f"{command} -r rubric.json", exit_code=exit_code).stderr
        assert "an optional criterion has an error in 2 of 3 cases. The first: polite:" in warned
