"""Every command that names a case gives its text and its place."""

import csv
import io
import json
from pathlib import Path

import pytest

from tests.client.rubrics import BINARY, benchmark, criterion, write_rubric
from verdict_client.project.context import ProjectContext

RUN = "run -r rubric.json -d cases.csv"
TABLE = 'text,polite\nSorry,yes\n"Go\naway",yes\nPardon me,yes\n'
GO_AWAY = {"text": "Go\naway", "file": "cases.csv", "line": 3, "location": "cases.csv:3"}


def polite(word):
    return criterion("polite", benchmark("keywords", keywords=[word]), scale=BINARY)


@pytest.fixture(autouse=True)
def _files(verdict):
    write_rubric(polite("pardon"))
    Path("rubric.json").rename("head.json")
    write_rubric(polite("sorry"))
    Path("cases.csv").write_text(TABLE)


def flat(text):
    return " ".join(text.split())


def exported(result):
    return [(row["text"], row["line"]) for row in csv.DictReader(io.StringIO(result.stdout))]


def test_run_shows_each_disagreements_text_and_stores_none(verdict):
    assert "labelled yes, judged no\n    cases.csv:3: Go away\n" in verdict(RUN).stdout
    assert verdict.json(RUN)["firstDisagreements"][0].items() >= GO_AWAY.items()
    assert not any(b"Pardon me" in file.read_bytes() for file in ProjectContext().store.folder.glob("store.db*"))


def test_check_shows_each_disagreements_text(verdict):
    check = "check -r rubric.json -d cases.csv"
    assert "polite yes no cases.csv:5 Pardon me" in flat(verdict(check).stdout)
    assert verdict.json(check)["disagreements"][0].items() >= GO_AWAY.items()


def test_a_case_whose_name_is_anothers_id_keeps_its_own_text(verdict):
    Path("cases.csv").write_text("id,name,text,polite\na,,One,yes\n,a,Two,yes\n")
    assert [each["text"] for each in verdict.json(RUN)["firstDisagreements"]] == ["One", "Two"]


def test_a_long_text_is_cut_in_a_summary_and_whole_in_an_export(verdict):
    Path("cases.csv").write_text(f"text,polite\n{'x' * 5000},yes\n")
    run = verdict.json(RUN)
    assert run["firstDisagreements"][0]["text"] == "x" * 1999 + "…"
    assert exported(verdict("export", run["runId"])) == [("x" * 5000, "2")]


def test_a_text_cannot_drive_the_terminal_or_a_spreadsheet(verdict):
    Path("cases.jsonl").write_text(json.dumps({"text": "=1+1 \x1b[2J\u202e\nerror: forged", "polite": "yes"}))
    for command in ("run", "check"):
        assert "=1+1 \\x1b[2J\\u202e error: forged" in verdict(command, "-r", "rubric.json", "-d", "cases.jsonl").stdout
    run_id = verdict.json("run -r rubric.json -d cases.jsonl")["runId"]
    assert exported(verdict("export", run_id))[0][0].startswith("'=1+1")


@pytest.mark.parametrize("options", ["", "--markdown", "--json"])
def test_a_diff_shows_the_text_in_every_format_unless_told_not_to(verdict, options):
    base, head = (verdict.json("run -d cases.csv -r", each)["runId"] for each in ("rubric.json", "head.json"))
    for sides in (f"--base {base} --head {head}", "--base rubric.json --head head.json -d cases.csv"):
        shown = verdict(f"diff {sides} {options}").stdout
        assert "cases.csv:5" in shown
        assert "Pardon me" in shown
        hidden = verdict(f"diff {sides} {options} --no-text").stdout
        assert "Pardon me" not in hidden
        assert "cases.csv" not in hidden


def test_a_diff_of_two_runs_says_that_their_file_has_changed(verdict):
    base, head = (verdict.json("run -d cases.csv -r", each)["runId"] for each in ("rubric.json", "head.json"))
    Path("cases.csv").write_text("text\nPardon me\nSorry!\n")
    diff = verdict.json(f"diff --base {base} --head {head}")
    assert [(each["excerpt"], each["line"]) for each in diff["cases"]] == [(None, None), ("Pardon me", 2)]
    assert sum("cases.csv has changed" in each for each in diff["warnings"]) == 1


def test_a_case_that_only_the_base_has_is_read_from_the_bases_file(verdict):
    base = verdict.json(RUN)["runId"]
    Path("fewer.csv").write_text("text,polite\nSorry,yes\n")
    diff = verdict.json(f"diff --base {base} --head head.json -d fewer.csv")
    assert {each["location"] for each in diff["cases"]} == {"fewer.csv:2", "cases.csv:3", "cases.csv:5"}


def test_export_gives_the_texts_that_the_file_still_has(verdict):
    run_id = verdict.json(RUN)["runId"]
    assert exported(verdict("export", run_id)) == [("Sorry", "2"), ("Go\naway", "3"), ("Pardon me", "5")]
    assert exported(verdict("export", run_id, "--no-text")) == [("", "")] * 3
    Path("cases.csv").write_text("text\nPardon me\nSorry\n")
    result = verdict("export", run_id)
    assert exported(result) == [("Sorry", "3"), ("", ""), ("Pardon me", "2")]
    assert "cases.csv has changed" in result.stderr


def test_a_rescored_run_shows_the_text_though_its_labels_have_none(verdict):
    Path("cases.csv").write_text("id,text,polite\na,Sorry,yes\n")
    Path("labels.csv").write_text("id,polite\na,no\n")
    assert "cases.csv:2: Sorry" in verdict("rescore", verdict.json(RUN)["runId"], "-d", "labels.csv").stdout


def test_the_inbox_gives_a_waiting_cases_place_as_the_file_has_it_now(verdict):
    write_rubric(criterion("tone", {"type": "human"}, scale=BINARY))
    Path("cases.csv").write_text("id,text\na,One\nb,Two\n")
    verdict(RUN)
    assert "cases.csv:3 Two" in flat(verdict("inbox").stdout)
    Path("cases.csv").write_text("id,text\nb,Two\na,Edited\n")
    first, second = verdict.json("inbox")
    assert [(each["text"], each["line"]) for each in (first, second)] == [("One", None), ("Two", 2)]
    opened = verdict("inbox", second["evaluationId"])
    assert "cases.csv:2" in opened.stdout
    assert "cases.csv has changed" in opened.stderr


@pytest.mark.parametrize("command", ["run", "check"])
def test_an_edit_during_the_run_gives_no_wrong_line(verdict, endpoint, command):
    def edit_and_answer(request):
        Path("cases.csv").write_text("text,polite\nNew,yes\nNewer,yes\nGo away,yes\n")
        request.reply({"score": 0})

    endpoint.answer = edit_and_answer
    write_rubric(criterion("polite", benchmark("http", url=endpoint.url), scale=BINARY))
    Path("cases.csv").write_text("text,polite\nGo away,yes\n")
    result = verdict(command, "-r", "rubric.json", "-d", "cases.csv")
    assert "cases.csv:4" in result.stdout
    assert "cases.csv has changed" in result.stderr


def test_a_change_to_a_file_that_a_case_reads_is_said(verdict):
    Path("note.txt").write_text("Sorry")
    Path("cases.jsonl").write_text('{"inputs": [{"type": "file", "path": "note.txt"}]}\n{"inputs": "Kept"}\n')
    run_id = verdict.json("run -r rubric.json -d cases.jsonl")["runId"]
    Path("note.txt").write_text("Edited")
    result = verdict("export", run_id)
    assert exported(result) == [("", ""), ("Kept", "2")]
    assert "a file that they read has changed" in result.stderr
