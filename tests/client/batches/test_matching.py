"""Reading an uploaded table whose names are not known, and guessing its columns."""

import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.client.rubrics import criterion, decision, version, yes_no
from verdict_client.batches.matching import MAX_COLUMNS, guess_for_rubric, load_preview, to_matching
from verdict_client.runs.cases import CaseSource, check_cases
from verdict_client.workspace.cases.table_cases import Columns
from verdict_shared.errors import InvalidInput

TEAM = criterion("team", decision(), choices=[{"id": "billing"}, {"id": "delivery"}])
ROUTER = version(TEAM, yes_no("urgent")).rubric
ROWS = [["Ticket", "Wrote", "Expected"], ["T1", "Charged twice, café", "billing"], ["T2", "No parcel", "delivery"]]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]


def delimited(separator=","):
    return "".join(separator.join(f'"{cell}"' if separator in cell else cell for cell in row) + "\n" for row in ROWS)


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def parquet():
    pq.write_table(pa.Table.from_pylist(RECORDS), saved := io.BytesIO())
    return saved.getvalue()


@pytest.fixture
def preview(tmp_path):
    def preview(content, name="table.csv", rubric=ROUTER, **reading):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_preview(tmp_path / name, name, rubric, Columns(**reading))

    return preview


FORMS = {
    "plain.csv": (delimited(), {}),
    "semicolons.csv": (delimited(";"), {}),
    "tabs.tsv": (delimited("\t"), {}),
    "title.csv": ("Tickets\n\n" + delimited(), {}),
    "padded-title.csv": ("Tickets,,\n,,\n" + delimited() + ",,\n", {}),
    "title-with-comma.csv": ("Tickets, March\n" + delimited(), {}),
    "wide-title.csv": ("By,Ann,March\n" + delimited(), {"header_line": 2}),
    "utf16.csv": (delimited().encode("utf-16"), {}),
    "windows.csv": (delimited().replace("\n", "\r\n").encode("cp1252"), {"encoding": "cp1252"}),
    "lines.jsonl": ("\n".join(map(json.dumps, RECORDS)), {}),
    "array.json": (json.dumps(RECORDS), {}),
    "book.xlsx": (workbook(Notes=[["Read me"]], March=[["Tickets"], [], *ROWS]), {}),
    "sheet.xlsx": (workbook(April=[["text"], ["a"]], March=ROWS), {"sheet": "March"}),
    "columns.parquet": (parquet(), {}),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_table_gives_the_same_cases(preview, tmp_path, name):
    content, reading = FORMS[name]
    shown = preview(content, name, **reading)
    assert (shown.names, shown.row_count) == (ROWS[0], 2)

    matching = to_matching({"inputs.": 1, "labels.team": 2, "details.id": 0}, ROUTER, shown)
    with check_cases(ROUTER, CaseSource(tmp_path / name, Columns(matching=matching, **reading))) as cases:
        assert [[each.case.id, each.case.inputs[0].text, each.case.labels.expected["team"]] for each in cases] == ROWS[
            1:
        ]


def test_a_text_with_a_comma_is_no_header_of_a_single_column(preview):
    assert preview("Wrote\nHello, you\nBye\nThanks\n").names == ["Wrote"]


@pytest.mark.parametrize(
    ("table", "guessed"),
    [
        ("Message,TEAM,ID\na,billing,1", {"inputs.": 0, "labels.team": 1, "details.id": 2}),
        ("body,text,Expected urgent\na,b,yes", {"inputs.": 1, "labels.urgent": 2}),
        ("Wrote,label\na,billing\nb,delivery\nc,biling", {"inputs.": 0, "labels.team": 1}),
        ("Wrote,expected\na,yes", {"inputs.": 0, "labels.urgent": 1}),
        ("text,label\na,spam", {"inputs.": 0}),
        ("One,Other\na,b", {}),
    ],
)
def test_columns_are_guessed_from_their_names(preview, table, guessed):
    assert guess_for_rubric(preview(table), ROUTER) == guessed


def test_a_field_may_be_an_object_or_have_the_name_of_a_detail(preview):
    rubric = version(yes_no("safe"), fields=[{"key": "name"}, {"key": "call", "label": "Tool call"}]).rubric
    shown = preview('{"tool_call": {"run": "ls"}, "name": "Ann", "expected": {"safe": true}}', "a.jsonl", rubric)
    assert guess_for_rubric(shown, rubric) == {"inputs.call": 0, "inputs.name": 1, "labels.safe": 2}
    assert shown.rows[0].cells[0] == '{"run":"ls"}'


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"labels.team": 2}, "Choose a column for: Text to judge"),
        ({"inputs.": 3}, "no such column"),
        ({"inputs.": 2, "labels.team": 2}, "both an input and a label"),
    ],
)
def test_a_matching_that_cannot_be_judged_is_refused(preview, chosen, message):
    with pytest.raises(InvalidInput, match=message):
        to_matching(chosen, ROUTER, preview(delimited()))


def test_too_many_columns_are_refused(preview):
    with pytest.raises(InvalidInput, match="the limit is 500"):
        preview(",".join(f"c{number}" for number in range(MAX_COLUMNS + 1)))
