"""Dicts and frames are the same cases as a file of them."""

import decimal
import enum
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.client.rubrics import benchmark, criterion, decision, write_rubric
from tests.client.sdk.measuring.rows import ROWS, RUBRIC, mapping, write_rows
from verdict_client import InvalidInput, VerdictWarning, diff, load_run, run

HASHES = ("runId", "inputsHash", "casesHash", "evidenceHash")
SORRY = mapping(criterion("sorry", benchmark("keywords", keywords=["sorry"]), scale={"type": "binary"}))


def hashes(printed):
    return [printed[name] for name in HASHES]


@pytest.mark.parametrize(
    "form",
    [
        list,
        iter,
        pd.DataFrame,
        lambda rows: pd.DataFrame(rows, index=[9, 3, 3, 1]).astype("category"),
        lambda rows: pd.DataFrame(rows).convert_dtypes(dtype_backend="pyarrow"),
        lambda rows: pd.DataFrame(rows).set_index("text"),
        lambda rows: [{"inputs": [row["text"]], "expected": {"polite": row["polite"]}} for row in rows],
        lambda rows: pd.DataFrame(
            {"inputs": np.array([row["text"]]), "expected": {"polite": row["polite"]}} for row in rows
        ),
    ],
)
def test_every_form_is_the_run_that_the_file_gave(verdict, jev, form):
    printed = verdict.json("run -r rubric.json -d", write_rows(ROWS))
    result = run(RUBRIC, form(ROWS))
    assert hashes(result.to_dict()) == hashes(printed)
    assert (len(jev.requests), result.new_usage.calls, result.reused_answers) == (4, 0, 4)
    assert [(each.text, each.location) for each in result.disagreements] == [("Whatever 0.7", "cases, row 3")]


class Stars(enum.Enum):
    ONE = 1


@pytest.mark.parametrize(
    "labels",
    [
        [1, np.nan, 3],
        [np.int64(1), None, np.float32(3)],
        [Stars.ONE, pd.NaT, decimal.Decimal("3.00")],
        pd.array([1, pd.NA, 3], dtype="Int64"),
        pd.Categorical([1, None, 3]),
        pd.array(["1", pd.NA, "3"], dtype="string"),
    ],
)
def test_numbers_and_missing_values_of_every_type_read_as_in_a_csv(verdict, jev, labels):
    jev.answer = lambda state, key, question: [1, 0, 0]
    write_rubric(criterion("stars", decision(), scale={"type": "numeric", "step": 1, "min": 1, "max": 3}))
    Path("cases.csv").write_text("id,text,stars,passed\n7,a,1,true\n,b,,\n9,0.1,3,false\n")
    printed = verdict.json("run -r rubric.json -d cases.csv")
    frame = pd.DataFrame(
        {"id": [7, np.nan, 9], "text": ["a", "b", 0.1], "stars": labels, "passed": [np.True_, None, False]}
    )
    assert hashes(run(RUBRIC, frame).to_dict()) == hashes(printed)
    assert hashes(run(RUBRIC, frame.to_dict("records")).to_dict()) == hashes(printed)


@pytest.mark.parametrize("frame", [pd.DataFrame({"text": np.float32([0.1])}), pd.Series([" 0.1"])])
def test_a_narrow_float_is_judged_as_it_is_shown(frame):
    assert [case.text for case in run(RUBRIC, frame)] == ["0.1"]


def test_a_frame_joins_to_its_results_whatever_was_left_out():
    rows = [*ROWS, {"text": None, "polite": None}, ROWS[0]]
    frame = pd.DataFrame(rows, index=[50, 40, 30, 20, 10, 0]).rename(columns={"text": "body", "polite": 7})
    options = {"input_column": "body", "expect": {"polite": 7}}
    joined = frame.join(run(RUBRIC, frame, **options).to_frame())
    assert joined["polite_answer"].dropna().to_dict() == {50: "yes", 40: "no", 30: "yes", 20: "yes", 0: "yes"}
    assert joined["agrees"].dropna().to_dict() == {50: True, 40: True, 30: False, 20: True, 0: True}
    assert joined.loc[50, "polite_confidence"] == pytest.approx(0.8)
    sample = run(RUBRIC, frame, sample=3, seed=1, **options).to_frame()
    assert list(sample["text"]) == list(frame.loc[sample.index, "body"])
    assert len(sample) == 3


def test_a_frame_with_its_own_text_joins_without_it():
    frame = pd.DataFrame(ROWS)
    assert list(frame.join(run(RUBRIC, frame).to_frame(text=False)).query("not agrees")["text"]) == ["Whatever 0.7"]


def test_a_frame_that_was_read_from_parquet_is_that_file():
    inputs = [[{"type": "text", "text": "sorry"}], [{"type": "json", "data": {"said": "no"}}]]
    pd.DataFrame({"inputs": inputs, "expected": [{"sorry": "yes"}, None]}).to_parquet("cases.parquet")
    assert run(SORRY, pd.read_parquet("cases.parquet")).run_id == run(SORRY, "cases.parquet").run_id


def test_a_polars_frame_is_the_same_cases_as_its_dicts():
    # In a process of its own, since polars starts threads and takes over SIGINT.
    script = f"""
import polars as pl
from verdict_client import run
flat = [{{"text": 0.1, "sorry": True}}, {{"text": 2, "sorry": None}}]
nested = [{{"inputs": [{{"type": "text", "text": "sorry"}}]}}, {{"inputs": [{{"type": "json", "data": [1]}}]}}]
for rows, types in (flat, {{"text": pl.Float32}}), (nested, None):
    assert run({SORRY}, pl.DataFrame(rows, schema_overrides=types)).run_id == run({SORRY}, rows).run_id
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_list_gives_positions_and_a_split_keeps_them():
    rows = [row | {"split": split} for row, split in zip(ROWS, ["train", "test"] * 2, strict=True)]
    assert list(run(RUBRIC, rows, split="test").to_frame().index) == [1, 3]


def test_a_path_is_a_file_from_the_working_folder():
    Path("reply.txt").write_text("So sorry")
    cases = [
        {"inputs": Path("reply.txt")},
        {"inputs": [{"type": "file", "path": "reply.txt"}]},
        {"inputs": "reply.txt"},
    ]
    assert [case.evaluation.criteria["sorry"].score for case in run(SORRY, cases)] == [1, 1, 0]


def test_a_value_that_json_cannot_hold_matters_only_where_it_is_read():
    extras = {"picture": object(), "vector": np.zeros(3), "at": pd.Timestamp("2025-01-01"), "raw": b"\xff"}
    with pytest.warns(VerdictWarning, match="not used, and reach no judge: picture, vector, at, raw") as caught:
        assert len(run(RUBRIC, [ROWS[0] | extras])) == 1
    assert [each.filename for each in caught] == [__file__]


def looping():
    row = {"text": "a"}
    row["self"] = row
    return [row]


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ([], "cases has no cases"),
        (pd.DataFrame({"text": []}), "cases has no cases"),
        ({"text": ["a", "b"]}, "a list of dicts or a DataFrame, and not dict"),
        (None, "and not NoneType"),
        ([ROWS[0], 5], "Case 2 must be a dict or a text, and not int"),
        ([{"body": "a"}], "name the one to judge with input_column="),
        ([ROWS[0], {"text": np.nan, "polite": "yes"}], "cases:2: text: is empty"),
        ([{"text": "a", "polite": "maybe"}], "cases:1: polite"),
        ([{"text": object()}], "is a value of type object"),
        ([{"inputs": [{"type": "json", "data": {"a": b"x"}}]}], "holds a value of type bytes"),
        ([{"text": "cut \ud83d"}], "half of a character"),
        ([{"text": float("inf")}], "an infinite number"),
        (pd.DataFrame([["a", "b"]], columns=["text", "text"]), "Two columns or keys are named 'text'"),
        (looping(), "holds itself"),
    ],
)
def test_bad_cases_are_refused_before_any_call(jev, cases, message):
    with pytest.raises(InvalidInput, match=message):
        run(RUBRIC, cases)
    assert not jev.requests


def test_the_result_holds_the_text_and_the_store_does_not(verdict):
    rows = [dict(row) for row in ROWS]
    result = run(RUBRIC, rows)
    rows.clear()
    assert [case.text for case in result] == [row["text"] for row in ROWS]
    assert not any(b"Whatever" in path.read_bytes() for path in Path(".verdict").rglob("*") if path.is_file())
    assert "no file" in verdict("runs").stdout
    assert "remembers no file" in verdict("export", result.run_id).stderr
    with pytest.warns(VerdictWarning, match="remembers no file"):
        assert [case.text for case in load_run(result.run_id)] == [None] * 4


def test_a_diff_reads_a_generator_for_both_sides():
    other = mapping(criterion("polite", decision(), scale={"type": "binary"}, description="Other words"))
    result = diff(RUBRIC, other, (row for row in ROWS))
    assert (len(result.base), len(result.head), result.usage.calls) == (4, 4, 8)
