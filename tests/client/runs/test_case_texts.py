import json
import os
import shutil
from pathlib import Path
from unittest import mock

import openpyxl
import pytest

from tests.client.rubrics import BINARY, benchmark, criterion, write_rubric
from verdict_client.engine.permissions import STRANGERS_INPUTS, InputAccess
from verdict_client.project.context import ProjectContext
from verdict_client.runs.case_index import CaseIndex
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.storage import load_cases
from verdict_shared.errors import InvalidInput

POLITE = criterion("polite", benchmark("keywords", keywords=["sorry"]), scale=BINARY)
TABLE = "text,polite,Team\nSorry,yes,red\nGo away,yes,blue\nNever,no,\n"


@pytest.fixture
def run(verdict):
    write_rubric(POLITE)
    Path("cases.csv").write_text(TABLE)
    return lambda file="cases.csv", *options: verdict.json("run -r rubric.json -d", file, *options)["runId"]


def texts_of(run_id, access=None):
    return CaseTexts.of_run(ProjectContext().store, run_id, access=access)


def keys_of(run_id):
    return [(case.id, case.digest) for case in load_cases(ProjectContext().store, run_id)]


def shown(run_id, access=None):
    texts = texts_of(run_id, access)
    found = (texts.find(*key) for key in keys_of(run_id))
    return texts.state, [each and (each.text, each.location) for each in found]


def test_the_text_comes_from_the_file_and_is_not_in_the_store(run):
    run_id = run()
    expected = [("Sorry", "cases.csv:2"), ("Go away", "cases.csv:3"), ("Never", "cases.csv:4")]
    assert shown(run_id) == ("unchanged", expected)
    assert texts_of(run_id).notice is None
    assert not any(b"Go away" in file.read_bytes() for file in ProjectContext().store.folder.glob("store.db*"))


def test_after_an_edit_only_unchanged_cases_are_shown_at_their_new_lines(run):
    run_id = run()
    Path("cases.csv").write_text("text,polite\nNew,no\nNever,yes\nGo away!,yes\n,yes\nSorry,not a label\n")
    assert shown(run_id) == ("changed", [("Sorry", "cases.csv:6"), None, ("Never", "cases.csv:3")])
    assert "cases.csv has changed" in texts_of(run_id).notice


def test_an_id_does_not_lend_its_case_another_text(run):
    Path("cases.csv").write_text("id,text\na,One\nb,Two\nc,Three\n")
    run_id = run()
    Path("cases.csv").write_text("id,text\na,Two\nb,One\nc,Four\n")
    assert shown(run_id)[1] == [("One", "cases.csv:3"), ("Two", "cases.csv:2"), None]


def test_an_edit_that_keeps_the_size_and_the_time_is_noticed(run):
    run_id, before = run(), Path("cases.csv").stat()
    assert shown(run_id)[0] == "unchanged"
    Path("cases.csv").write_text(TABLE.replace("Never", "Newer"))
    os.utime("cases.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert shown(run_id) == ("changed", [("Sorry", "cases.csv:2"), ("Go away", "cases.csv:3"), None])


@pytest.mark.parametrize("content", [b"", b"other,columns\n1,2\n", b"\xff\x00\x01", b"PK\x03\x04broken"])
def test_a_file_that_is_no_longer_cases_shows_nothing(run, content):
    run_id = run()
    Path("cases.csv").write_bytes(content)
    assert shown(run_id) == ("changed", [None] * 3)


def test_a_deleted_file_is_said_to_be_gone(run):
    run_id = run()
    Path("cases.csv").unlink()
    assert shown(run_id) == ("gone", [None] * 3)
    assert "cases.csv is gone" in texts_of(run_id).notice


def test_a_run_that_is_used_again_remembers_the_new_file(run):
    run_id = run()
    shutil.copy("cases.csv", "copy.csv")
    assert run("copy.csv") == run_id
    assert shown(run_id)[1][0] == ("Sorry", "copy.csv:2")


def test_a_renamed_label_column_does_not_hide_the_texts(run):
    Path("cases.csv").write_text("body,gold\nSorry,yes\n")
    run_id = run("cases.csv", "--input-column", "body", "--expect", "polite=gold")
    Path("cases.csv").write_text("body,truth\nSorry,yes\n")
    assert shown(run_id) == ("changed", [("Sorry", "cases.csv:2")])


def test_repeated_inputs_each_have_their_own_line_and_cells(run):
    Path("cases.csv").write_text("text,team,split\nSame,red,a\nSame,blue,b\nSame,green,b\n")
    run_id = run("cases.csv", "--split", "b")
    assert shown(run_id)[1] == [("Same", "cases.csv:3"), ("Same", "cases.csv:4")]
    assert [texts_of(run_id).column("team")(*key) for key in keys_of(run_id)] == ["blue", "green"]


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_project_that_was_moved_or_copied_reads_its_own_file_from_any_folder(verdict, monkeypatch, move):
    monkeypatch.delenv("VERDICT_DATA_DIR", raising=False)
    top = Path.cwd()
    Path("first/data").mkdir(parents=True)
    monkeypatch.chdir("first")
    Path("verdict.yaml").write_text("project: shop\n")
    write_rubric(POLITE)
    Path("data/cases.csv").write_text("text\nSorry\n")
    monkeypatch.chdir("data")
    run_id = verdict.json("run -r ../rubric.json -d cases.csv")["runId"]
    monkeypatch.chdir(top)
    move("first", "second")
    monkeypatch.chdir("second")
    Path("data/cases.csv").write_text("text\nNew\nSorry\n")
    assert shown(run_id) == ("changed", [("Sorry", "data/cases.csv:3")])


def test_a_workbook_gives_its_sheet_and_row_even_after_another_sheet_gains_cases(run):
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    sheet = book.create_sheet("March")
    for row in (["Exported in March"], ["text", "polite"], ["Sorry", "yes"]):
        sheet.append(row)
    book.save("cases.xlsx")
    run_id = run("cases.xlsx")
    book["Notes"].append(["text"])
    book["Notes"].append(["Sorry"])
    book.save("cases.xlsx")
    assert shown(run_id) == ("changed", [("Sorry", "cases.xlsx, sheet March, row 3")])


def test_every_kind_of_input_has_a_text(run):
    Path("note.txt").write_text("Sorry")
    inputs = [
        [{"type": "json", "data": {"a": [1]}}],
        [{"type": "file", "path": "note.txt"}],
        [{"type": "text", "label": "question", "text": "Why?"}, {"type": "text", "label": "reply", "text": "Because."}],
        [{"type": "file", "base64": "U29ycnkh", "filename": "inline.txt"}],
    ]
    Path("cases.jsonl").write_text("\n".join(json.dumps({"inputs": each}) for each in inputs))
    texts = [text for text, _ in shown(run("cases.jsonl"))[1]]
    assert texts == ['{"a":[1]}', "note.txt", "question: Why?\nreply: Because.", "inline.txt"]


def test_fields_are_shown_by_name_and_nothing_that_no_judge_saw(run):
    write_rubric(POLITE, fields=[{"key": "subject"}, {"key": "body"}])
    Path("cases.jsonl").write_text(json.dumps({"inputs": {"body": "Sorry", "subject": "Hi", "email": "a@example.com"}}))
    assert shown(run("cases.jsonl"))[1] == [("subject: Hi\nbody: Sorry", "cases.jsonl:1")]


def test_any_column_can_be_read(run):
    run_id = run()
    Path("cases.csv").write_text(TABLE.replace("Go away", "Edited"))
    texts = texts_of(run_id)
    assert [texts.column("team")(*key) for key in keys_of(run_id)] == ["red", None, ""]
    with pytest.raises(InvalidInput, match="no column 'teams'; did you mean 'Team'"):
        texts.column("teams")


def test_the_keys_of_json_cases_are_columns(run):
    Path("cases.jsonl").write_text('{"inputs": "A", "meta": {"lang": "de"}}\n{"inputs": "B"}\n')
    run_id = run("cases.jsonl")
    assert [texts_of(run_id).column("meta.lang")(*key) for key in keys_of(run_id)] == ["de", ""]


def test_an_unchanged_file_is_parsed_once(run):
    run_id = run()
    with mock.patch.object(CaseIndex, "of_file", wraps=CaseIndex.of_file) as parse:
        assert shown(run_id) == shown(run_id) == shown(run_id)
    assert parse.call_count == 1


def test_a_caller_who_could_not_read_the_file_learns_neither_its_text_nor_its_name(run):
    run_id = run()
    assert shown(run_id)[0] == "unchanged"
    Path("public").mkdir()
    for access in (STRANGERS_INPUTS, InputAccess(Path("public"), private_addresses=False, confined=True)):
        assert shown(run_id, access) == ("withheld", [None] * 3)
        assert texts_of(run_id, access).file is None
    allowed = InputAccess(Path.cwd(), private_addresses=False, confined=True)
    assert shown(run_id, allowed)[1][0] == ("Sorry", "cases.csv:2")


def test_a_run_of_an_earlier_release_has_no_text_until_it_is_run_again(run):
    run_id = run()
    with ProjectContext().store.connect() as connection:
        connection.execute("DELETE FROM run_sources")
    assert shown(run_id) == ("unknown", [None] * 3)
    assert run() == run_id
    assert shown(run_id)[0] == "unchanged"


def test_a_rescored_run_keeps_the_file_of_its_cases(run, verdict):
    Path("cases.csv").write_text("id,text,polite\na,Sorry,no\n")
    Path("labels.csv").write_text("id,polite\na,yes\n")
    rescored = verdict.json("rescore", run(), "-d", "labels.csv")["runId"]
    assert shown(rescored) == ("unchanged", [("Sorry", "cases.csv:2")])


def test_a_file_that_moved_within_the_project_is_found_by_its_content(run):
    run_id = run()
    Path("data/old").mkdir(parents=True)
    Path("same-size.csv").write_text(TABLE.replace("Never", "Newer"))
    Path("cases.csv").rename("data/old/renamed.csv")
    state, found = shown(run_id)
    assert (state, found[2]) == ("unchanged", ("Never", "data/old/renamed.csv:4"))


def test_cases_from_a_pipe_are_shown_by_their_own_command_and_not_remembered(run, verdict):
    run()
    reading, writing = os.pipe()
    os.write(writing, b"text,polite\nPiped,yes\n")
    os.close(writing)
    try:
        summary = verdict.json("run -r rubric.json -d", f"/dev/fd/{reading}")
    finally:
        os.close(reading)
    assert summary["firstDisagreements"][0]["text"] == "Piped"
    assert shown(summary["runId"]) == ("unknown", [None])


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("New\nNever\nSorry\n", ("changed", [("Sorry", "data/cases.csv:4"), None, ("Never", "data/cases.csv:3")])),
        ("New\nOther\nSorry\n", ("gone", [None] * 3)),
    ],
    ids=["moved and edited", "another file with its name"],
)
def test_a_file_with_the_same_name_is_the_runs_if_it_has_its_cases(verdict, run, rows, expected):
    run_id = run()
    Path("cases.csv").unlink()
    Path("data").mkdir()
    Path("data/cases.csv").write_text(f"text\n{rows}")
    assert shown(run_id) == expected
    assert f"cases.csv ({expected[0]})" in verdict("runs").stdout
    assert shown(run_id, STRANGERS_INPUTS) == ("withheld", [None] * 3)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "lines",
    [["", '{"text": "a"}', "", '{"text": "b"}', ""], ["[", '{"text": "a"},', "", '{"text": "b"}', "]"]],
    ids=["JSON Lines", "array"],
)
def test_a_json_case_has_its_line_however_lines_end(run, lines, end):
    Path("cases.jsonl").write_bytes(end.join(lines).encode())
    assert shown(run("cases.jsonl"))[1] == [("a", "cases.jsonl:2"), ("b", "cases.jsonl:4")]


def test_a_run_shows_the_text_of_a_case_far_down_its_file(verdict, run):
    rows = [f"Sorry {number},yes" for number in range(2_500)]
    rows[0], rows[2_400] = "First,yes", "Late,yes"
    Path("cases.csv").write_text("\n".join(["text,polite", *rows]))
    shown = verdict("run -r rubric.json -d cases.csv").stdout
    assert "cases.csv:2: First" in shown
    assert "cases.csv:2402: Late" in shown
