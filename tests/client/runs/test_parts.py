"""`verdict run --limit` and `--sample`."""

import random
from pathlib import Path

import pytest

from tests.client.rubrics import BINARY, benchmark, criterion, write_rubric

RUN = "run -r rubric.json -d cases.csv"
ROWS = [f"Message {number},{'test' if number % 2 else 'train'}" for number in range(60)]


@pytest.fixture(autouse=True)
def _files(verdict):
    write_rubric(criterion("polite", benchmark("keywords", keywords=["sorry"]), scale=BINARY))
    write_rows(ROWS)


def write_rows(rows):
    Path("cases.csv").write_text("\n".join(["text,split", *rows]))


def judged(verdict, options):
    return [row["text"] for row in verdict.json("export", verdict.json(f"{RUN} {options}")["runId"])]


def test_a_limit_takes_the_first_cases_of_the_split(verdict):
    assert judged(verdict, "--limit 2 --split test") == ["Message 1", "Message 3"]
    assert verdict.json(f"{RUN} --limit 2 --split test")["part"] == {"cases": 2, "of": 30, "seed": None}
    assert "Only the first 2 of 60 cases." in verdict(f"{RUN} --limit 2").stdout


def test_a_sample_is_the_same_in_any_order_of_rows_and_within_a_larger_one(verdict):
    small = judged(verdict, "--sample 10")
    assert len(small) == 10
    assert small != judged(verdict, "--limit 10")
    write_rows(random.Random(1).sample(ROWS, len(ROWS)))
    assert set(judged(verdict, "--sample 10")) == set(small) < set(judged(verdict, "--sample 25"))
    assert set(judged(verdict, "--sample 10 --seed 1")) != set(small)


def test_a_new_row_displaces_at_most_one_case_of_a_sample(verdict):
    before = set(judged(verdict, "--sample 30"))
    write_rows(["New,test", *ROWS])
    assert len(before - set(judged(verdict, "--sample 30"))) <= 1


def test_a_sample_of_repeated_inputs_has_its_size(verdict):
    write_rows(["Same,test"] * 20)
    assert verdict.json(f"{RUN} --sample 7")["cases"] == 7


@pytest.mark.parametrize("option", ["--limit", "--sample"])
def test_a_part_that_has_every_case_is_the_whole_run(verdict, option):
    whole, part = verdict.json(RUN), verdict.json(f"{RUN} {option} 60")
    assert (part["runId"], part["part"]) == (whole["runId"], None)


def test_a_fault_outside_the_part_is_still_reported(verdict):
    write_rows([*ROWS, ",test"])
    assert "cases.csv:62" in verdict(f"{RUN} --limit 1", exit_code=2).stderr


@pytest.mark.parametrize("options", ["--limit 1 --sample 1", "--seed 3", "--limit 0", "--sample 5 --report"])
def test_options_that_do_not_fit_are_refused(verdict, options):
    assert options.split()[0] in verdict(f"{RUN} {options}", exit_code=2).stderr


def test_a_part_is_no_evidence_on_the_file(verdict):
    whole, part = verdict.json(RUN), verdict.json(f"{RUN} --sample 5")
    assert part["evidenceHash"] != whole["evidenceHash"]
    Path("labels.csv").write_text(f"text,polite\n{judged(verdict, '--sample 5')[0]},no\n")
    rescored = verdict.json("rescore", part["runId"], "-d", "labels.csv")
    for run in (part, rescored):
        assert "only a sample of 5 of 60 cases" in verdict("report --dry-run", run["runId"], exit_code=2).stderr
    publish = "publish rubric.json --slug polite --license CC0-1.0 --dry-run --run"
    assert "only a sample of 5 of 60 cases" in verdict(publish, part["runId"], exit_code=2).stderr
    diff = verdict.json("diff --base", whole["runId"], "--head", part["runId"])
    assert "The head judged only a sample of 5 of 60 cases (seed 0)." in diff["warnings"]
