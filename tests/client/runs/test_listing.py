"""`verdict runs`."""

from pathlib import Path

import pytest

from tests.client.rubrics import BINARY, benchmark, criterion, write_rubric
from verdict_client.project.context import ProjectContext
from verdict_client.runs.judge_cases import CaseJudger

RUN = "run -r rubric.json -d cases.csv"


def write_polite(word, **keys):
    write_rubric(criterion("polite", benchmark("keywords", keywords=[word]), scale=BINARY), **keys)


@pytest.fixture(autouse=True)
def _files(verdict):
    write_polite("sorry")
    Path("cases.csv").write_text("text,polite\nSorry,yes\nGo away,yes\nNever,no\nSo sorry,yes\n")


def ids(verdict, options=""):
    return [each["runId"] for each in verdict.json(f"runs {options}")]


def test_with_no_store_it_lists_nothing_and_makes_none(verdict):
    assert ids(verdict) == ids(verdict, "-r reply") == []
    assert "No run yet" in verdict("runs").stderr
    assert not ProjectContext().store.exists()


def test_runs_are_listed_newest_first_with_their_file_and_agreement(verdict):
    whole, part = verdict.json(RUN), verdict.json(f"{RUN} --limit 2")
    newest, oldest = verdict.json("runs")
    assert (newest["runId"], newest["part"]) == (part["runId"], part["part"])
    expected = {"file": "cases.csv", "cases": 4, "agreement": 0.75, "calls": 0, "status": "complete", "rubric": "Test"}
    assert oldest.items() >= (expected | {"versionId": whole["versionId"], "at": whole["finishedAt"]}).items()
    _, first, second = (" ".join(line.split()) for line in verdict("runs").stdout.splitlines())
    assert first.endswith("cases.csv first 2 of 4 50.0% 0 - complete")
    assert len(verdict.json("export", second.split()[0])) == 4


def test_a_file_that_changed_or_went_is_marked(verdict):
    verdict(RUN)
    Path("cases.csv").write_text("text\nOther\n")
    assert "cases.csv (changed)" in verdict("runs").stdout
    Path("cases.csv").unlink()
    assert "cases.csv (gone)" in verdict("runs").stdout


def test_runs_are_filtered_by_rubric_version_and_file(verdict):
    first = verdict.json(RUN)
    write_polite("pardon", name="Other")
    other = verdict.json(RUN)["runId"]
    write_polite("pardon")
    Path("more.csv").write_text("text\nPardon\n")
    second = verdict.json("run -r rubric.json -d more.csv")["runId"]
    assert ids(verdict, "-r rubric.json") == ids(verdict, "-r test") == [second, first["runId"]]
    assert ids(verdict, f"-r {first['versionId'][:15]}") == [first["runId"]]
    assert ids(verdict, "-d ./cases.csv") == [other, first["runId"]]
    assert ids(verdict, "-r unknown") == []
    assert ids(verdict, "--limit 1") == [second]
    assert "Raise --limit" in verdict("runs --limit 2").stderr


def test_an_interrupted_run_is_listed_until_it_is_finished(verdict, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(CaseJudger, "fill", interrupt)
        verdict(RUN, exit_code=130)
    [run] = verdict.json("runs --unfinished")
    assert run.items() >= {"status": "interrupted", "file": "cases.csv", "cases": 4, "agreement": None}.items()
    assert "interrupted, 0 done" in verdict("runs").stdout
    assert verdict.json(RUN)["runId"] == run["runId"]
    assert ids(verdict, "--unfinished") == []


def test_a_run_that_remembers_no_file_is_listed_without_one(verdict):
    verdict(RUN)
    with ProjectContext().store.connect() as connection:
        connection.execute("DELETE FROM run_sources")
    [run] = verdict.json("runs")
    assert (run["file"], run["fileState"], run["cases"]) == (None, "unknown", 4)
