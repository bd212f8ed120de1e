"""`run`, `check`, `diff` and `load_run` do what their commands do."""

import asyncio
import inspect
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.client.rubrics import write_rubric, yes_no
from tests.client.sdk.measuring.rows import ROWS, RUBRIC, mapping, write_rows
from verdict_client import BudgetReached, InvalidInput, NotFound, VerdictWarning, check, diff, load_run, run
from verdict_client.sdk.measuring.options import CheckOptions, DiffOptions, RunOptions

# It fixes the third row, and regresses the fourth.
STRICTER = mapping(yes_no("polite", threshold=0.8))

pytestmark = pytest.mark.filterwarnings("error::verdict_client.VerdictWarning")


def test_the_results_are_the_commands_json_and_nothing_is_printed(verdict, capfd):
    cases = write_rows([row | {"team": team} for row, team in zip(ROWS, "aabb", strict=True)])
    Path("head.json").write_text(json.dumps(STRICTER))
    diff(RUBRIC, STRICTER, cases, by="team")
    results = (
        check(RUBRIC, cases, by="team", reuse=True),
        diff(RUBRIC, STRICTER, cases, by=["team"], fail_on="regressed"),
    )
    assert capfd.readouterr() == ("", "")
    assert results[0].to_dict() == verdict.json("check -r rubric.json --by team --reuse -d", cases)
    command = "diff --base rubric.json --head head.json --by team --fail-on regressed -d"
    assert results[1].to_dict() == verdict.json(command, cases, exit_code=1)
    assert results[1].to_markdown() + "\n" == verdict(command, cases, "--markdown", exit_code=1).stdout


def test_a_run_has_its_figures_by_criterion():
    result = run(Path(RUBRIC), Path(write_rows(ROWS)))
    assert (len(result), result.agreement, result.criteria["polite"].agreed, result.usage.calls) == (4, 0.75, 3, 4)
    assert result.classification.criteria["polite"].confusions[0].judged == "yes"
    assert [each.location for each in result.disagreements] == ["cases.jsonl:3"]
    loaded = load_run(result.run_id[:10])
    assert loaded.to_frame().equals(result.to_frame())
    assert (loaded.new_usage.calls, loaded.disagreements) == (0, result.disagreements)


def test_only_what_is_new_is_asked_unless_afresh(jev):
    calls = [
        each().new_usage.calls
        for each in (
            lambda: run(RUBRIC, ROWS, limit=3),
            lambda: run(RUBRIC, ROWS[::-1]),
            lambda: check(RUBRIC, ROWS, reuse=True),
            lambda: check(RUBRIC, ROWS),
            lambda: run(RUBRIC, ROWS, rerun=True),
            lambda: run(RUBRIC, ROWS, repeat=2),
            lambda: run(RUBRIC, ROWS, model="jev-preview"),
        )
    ]
    assert calls == [3, 1, 0, 4, 4, 8, 4]
    assert len(jev.requests) == sum(calls)


def test_a_dry_run_counts_and_a_budget_stops_a_run_that_then_resumes(jev):
    planned = run(RUBRIC, ROWS, dry_run=True), check(RUBRIC, ROWS, repeat=2, dry_run=True)
    assert [each.calls for each in (*planned, diff(RUBRIC, STRICTER, ROWS, dry_run=True))] == [4, 8, 4]
    assert not jev.requests
    with pytest.raises(BudgetReached, match=r"max_calls=3,.*the same call goes on"):
        run(RUBRIC, ROWS, max_calls=3)
    assert (run(RUBRIC, ROWS).new_usage.calls, len(jev.requests)) == (1, 4)


@pytest.mark.parametrize("function", [run, check])
def test_an_interrupted_call_resumes(jev, monkeypatch, function):
    rows = [{"text": f"{number} 0.9", "polite": "yes"} for number in range(20)]

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("verdict_client.runs.judge_cases.CaseJudger._record_progress", interrupt)
        with pytest.raises(KeyboardInterrupt):
            function(RUBRIC, rows, concurrency=1)
    assert 0 < len(jev.requests) < 20
    assert (function(RUBRIC, rows).agreement, len(jev.requests)) == (1, 20)


def test_they_work_inside_a_running_event_loop():
    async def cell():
        return run(RUBRIC, ROWS).agreement, check(RUBRIC, ROWS).agreement, diff(RUBRIC, STRICTER, ROWS).fixed

    assert asyncio.run(cell()) == (0.75, 0.75, 1)


def test_a_result_outlasts_a_change_of_folder(monkeypatch):
    base, head = (run(rubric, ROWS, store="elsewhere") for rubric in (RUBRIC, STRICTER))
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    assert len(base.to_frame()) == 4
    assert diff(base, head).regressed == 1
    assert not Path("../.verdict").exists()


def test_a_diff_takes_rubrics_runs_or_ids(verdict, jev):
    frame = pd.DataFrame(ROWS, index=list("wxyz"))
    base, head = run(RUBRIC, frame), run(STRICTER, frame)
    for result in (diff(RUBRIC, STRICTER, frame), diff(base, head), diff(base.run_id, STRICTER, frame)):
        assert (result.fixed, result.regressed, result.criteria["polite"].head_agreement) == (1, 1, 0.75)
        assert [case.text for case in result.cases] == ["Please wait 0.6", "Whatever 0.7"]
        changes = {"w": "kept_match", "x": "kept_match", "y": "fixed", "z": "regressed"}
        assert result.to_frame()["polite_change"].to_dict() == changes
        assert [each.text for each in result.head.disagreements] == ["Please wait 0.6"]
    with pytest.warns(VerdictWarning, match="remembers no file"):
        assert diff(base.run_id, head.run_id).regressed == 1
    assert verdict.json("diff --base", base.run_id, "--head", head.run_id)["regressions"] == 1
    assert len(jev.requests) == 4


def test_a_diff_of_other_cases_has_a_row_for_each_and_no_false_index():
    base, head = run(RUBRIC, ROWS[:3]), run(STRICTER, pd.DataFrame(ROWS[1:], index=[7, 8, 9]))
    with pytest.warns(VerdictWarning):
        frame = diff(base, head).to_frame()
    assert frame["text"].to_dict() == dict(enumerate(row["text"] for row in [*ROWS[1:], ROWS[0]]))


def test_a_version_may_be_the_one_that_an_environment_runs(verdict, team):
    verdict(f"push {RUBRIC}")
    verdict("promote rubric --env prod --yes")
    write_rubric(yes_no("polite", threshold=0.8))
    assert run("rubric", ROWS, env="prod").disagreements[0].line == 3
    assert diff("rubric", RUBRIC, ROWS, env="prod").regressed == 1


def test_a_diff_takes_corrected_labels():
    rows = [row | {"id": number} for number, row in enumerate(ROWS)]
    assert diff(RUBRIC, STRICTER, rows, labels=[{"id": 3, "polite": "no"}]).fixed == 2


def test_a_case_that_waits_for_a_person_goes_to_the_inbox(verdict):
    write_rubric(yes_no("polite", {"type": "human"}))
    run(RUBRIC, ["Who knows"])
    assert "Who knows" in verdict("inbox").stdout


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: check(RUBRIC, ROWS, min_agreement=80), "min_agreement= takes a number from 0 to 1"),
        (lambda: check(RUBRIC, ROWS, min_agreement=float("nan")), "from 0 to 1"),
        (
            lambda: check(RUBRIC, ROWS, reuse=True, repeat=2),
            "repeat= asks afresh each time, so it cannot go with reuse=",
        ),
        (lambda: check(RUBRIC, ["a 0.5"]), "No case in cases has a label"),
        (lambda: run(RUBRIC, ROWS, repeat=0), "repeat= takes a whole number from 1 to 100"),
        (lambda: run(RUBRIC, ROWS, concurrency=0), "concurrency="),
        (lambda: run(RUBRIC, ROWS, limit=1.5), "limit="),
        (lambda: run(RUBRIC, ROWS, max_cost="1"), "max_cost="),
        (lambda: run(RUBRIC, ROWS, expect="polite=label"), "expect= takes a dict"),
        (lambda: run(RUBRIC, ROWS, by="team"), "no column 'team'"),
        (lambda: run(RUBRIC, ROWS, sheet="One"), "are for a file"),
        (lambda: run(5, ROWS), "not as int"),
        (lambda: diff(RUBRIC, STRICTER), "with cases="),
        (lambda: diff(RUBRIC, STRICTER, ROWS, fail_on=""), "fail_on= does not take"),
        (lambda: load_run("rubric.json"), "starts with run_"),
    ],
)
def test_a_bad_argument_is_refused_before_any_call(jev, call, message):
    with pytest.raises(InvalidInput, match=message):
        call()
    assert not jev.requests


@pytest.mark.parametrize("text", ["use --limit 5", "the same command", "it's with -d", "a \" and ' --seed"])
def test_a_message_does_not_reword_the_text_that_it_quotes(text):
    with pytest.raises(InvalidInput) as error:
        run(RUBRIC, [{"text": "Hi 0.9", "polite": text}])
    assert repr(text) in str(error.value)


def test_a_message_does_not_reword_a_files_name():
    with pytest.raises(InvalidInput, match=r"^sheet= is for an \.xlsx workbook, and --split\.jsonl is not"):
        run(RUBRIC, write_rows(ROWS, "--split.jsonl"), sheet="One")


@pytest.mark.parametrize("call", [lambda: load_run("run_00000000"), lambda: run(RUBRIC, "missing.csv")])
def test_what_is_missing_is_not_found(call):
    with pytest.raises(NotFound):
        call()


@pytest.mark.parametrize(("function", "options"), [(run, RunOptions), (check, CheckOptions), (diff, DiffOptions)])
def test_type_checkers_know_every_option(function, options):
    keywords = {name for name, each in inspect.signature(function).parameters.items() if each.kind is each.KEYWORD_ONLY}
    assert keywords == {"dry_run", *options.__annotations__}


@pytest.mark.parametrize("first", ["import verdict_client.cli.diff", "from verdict_client import diff"])
def test_no_submodule_hides_a_function_whatever_is_imported_first(first):
    script = f"""
import pkgutil, sys, verdict_client
assert [name for name in sys.modules if name.startswith("verdict")] == ["verdict_client"]
{first}
import verdict_client.cli.diff
from verdict_client import diff
assert callable(diff) and verdict_client.diff is diff
assert not {{each.name for each in pkgutil.iter_modules(verdict_client.__path__)}} & set(verdict_client.__all__)
assert not {{"pandas", "polars", "numpy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
