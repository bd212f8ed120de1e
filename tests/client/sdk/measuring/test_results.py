"""Asserting on a result, and showing it."""

import copy
import pickle
import sys
from html.parser import HTMLParser

import msgspec
import pandas as pd
import pytest

from tests.client.rubrics import BROKEN, criterion, gives, yes_as_written, yes_no
from tests.client.sdk.measuring.rows import ROWS, RUBRIC, mapping, write_rows
from tests.support.pages import HOSTILE
from verdict_client import Evaluation, InvalidInput, VerdictWarning, check, diff, evaluate, load_run, run

STRICTER = mapping(yes_no("polite", threshold=0.8))


def test_a_check_passes_only_if_it_meets_its_minimum():
    met, missed = (check(RUBRIC, write_rows(ROWS), min_agreement=least) for least in (0.75, 0.76))
    assert (met.passed, bool(met), missed.passed, bool(missed)) == (True, True, False, False)
    met.assert_passed()
    with pytest.raises(AssertionError) as failure:
        missed.assert_passed()
    assert str(failure.value) == (
        "75% of the answers agree with their labels, which is under 76%.\n"
        f"Test, 4 cases, 3 of 4 answers agree (75%), {missed.run_id}\n\n"
        "Disagreements:\n"
        "  cases.jsonl:3: polite is labelled no, and was judged yes\n"
        "    Whatever 0.7"
    )
    assert repr(missed) == f"<CheckedRun FAILED: Test, 4 cases, 3 of 4 answers agree (75%), {missed.run_id}>"


def test_a_diff_fails_with_the_cases_that_regressed():
    assert diff(RUBRIC, STRICTER, ROWS, fail_on="worse")
    with pytest.raises(AssertionError, match=r"row 4: regressed: polite went from yes to no.*\n    Please wait"):
        diff(RUBRIC, STRICTER, ROWS, fail_on=["worse", "regressed"]).assert_passed()


def test_nothing_is_true_that_was_held_to_nothing():
    ungated = check(RUBRIC, ROWS), diff(RUBRIC, STRICTER, ROWS)
    for result in (*ungated, run(RUBRIC, ROWS), check(RUBRIC, ROWS, min_agreement=1, dry_run=True)):
        with pytest.raises(TypeError, match="neither passes nor fails"):
            bool(result)
    for result in ungated:
        assert result.passed is None
        with pytest.raises(TypeError, match="was not given"):
            result.assert_passed()


def test_errors_fail_a_check_and_leave_labels_undecided(verdict, monkeypatch):
    run(RUBRIC, ROWS[:1])
    monkeypatch.delenv("TYPESAFE_API_KEY")
    with pytest.warns(VerdictWarning, match="3 of 4 cases failed.*TYPESAFE_API_KEY"):
        result = check(RUBRIC, ROWS, min_agreement=0, reuse=True)
    assert (result.passed, result.agreement, result.coverage, len(result.errors)) == (False, 1, 0.25, 3)
    assert "1 of 1 answers agree (100%), 3 undecided, 3 errors" in repr(result)
    assert verdict.json("runs")[0]["agreement"] == result.agreement
    assert "cases, row 2: " in result.explain()
    assert result.to_frame()["agrees"].tolist() == [True, pd.NA, pd.NA, pd.NA]


def test_a_frame_has_verdicts_checks_and_outcomes():
    rubric = mapping(
        yes_no("polite"),
        checks=[{"id": "safe", "question": "Is it safe?", "expect": False, "action": "flag"}],
        outcomes=[{"key": "send", "tone": "pass"}, {"key": "hold", "tone": "fail"}],
        rules=[{"when": [{"q": "polite", "op": "gte", "value": 0.5}], "then": "send"}],
        fallback="hold",
    )
    [row] = run(rubric, [{"id": "a", "text": "No 0.1", "outcome": "send"}]).to_frame().to_dict("records")
    wanted = {"case": "a", "agrees": False, "polite_answer": "no", "polite_score": 0, "safe_check": True}
    assert row.items() >= (wanted | {"expected_outcome": "send", "judged_outcome": "hold"}).items()


def test_a_frame_has_fields_several_criteria_repeated_rows_and_examples(jev):
    jev.answer = lambda state, *rest: yes_as_written(state["reply"], *rest)
    rubric = mapping(
        yes_no("polite", examples={"yes": ["Ta 0.2"], "no": ["Shoo 0.8"]}),
        yes_no("sum", gives(1)),
        fields=[{"key": "reply"}],
    )
    cases = pd.DataFrame(
        {
            "reply": ["Hi 0.9", None, "Hi 0.9", "Ta 0.2", "No 0.1"],
            "polite": [True, None, True, True, False],
            "sum": [1, None, None, None, 0],
        },
        index=list("abcde"),
    )
    columns = ["line", "agrees", "polite_label", "polite_answer", "polite_agrees", "sum_agrees", "is_example"]
    assert run(rubric, cases).to_frame()[columns].T.to_dict("list") == {
        "a": [1, True, "yes", "yes", True, True, False],
        "c": [3, True, "yes", "yes", True, None, False],
        "d": [4, None, "yes", "no", None, None, True],
        "e": [5, False, "no", "no", True, False, False],
    }


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda result: pickle.loads(pickle.dumps(result))])
def test_a_copy_of_a_result_has_its_text_and_index(clone):
    frame = pd.DataFrame(ROWS, index=list("wxyz"))
    loaded = load_run(run(RUBRIC, write_rows(ROWS)).run_id)
    for result in (loaded, check(RUBRIC, frame, min_agreement=1), diff(RUBRIC, STRICTER, frame)):
        copied = clone(result)
        assert copied.to_frame().equals(result.to_frame())
        assert copied.to_frame()["text"].tolist() == frame["text"].tolist()
        assert copied._repr_html_() == result._repr_html_()


def test_only_a_frame_needs_pandas(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    result = run(RUBRIC, ROWS)
    assert "Whatever" in result._repr_html_()
    with pytest.raises(InvalidInput, match="pip install pandas"):
        result.to_frame()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.filterwarnings("ignore::verdict_client.VerdictWarning")
def test_users_text_stays_text_in_a_notebook():
    base, head = (mapping(yes_no("polite", threshold=each), name=HOSTILE[:70]) for each in (0.5, 0.8))
    rows = [{"id": HOSTILE, "text": f"{HOSTILE} 0.7", "polite": "no", "team": HOSTILE}]
    gated = {"gates": [{"criterion": "sum", "min": 1, "message": HOSTILE}]}
    results = [
        run(base, [f"{HOSTILE} 0.7"]),
        run(mapping(criterion("sum", BROKEN)), rows),
        check(base, rows, min_agreement=1, by="team"),
        diff(base, head, rows, fail_on="fixed", by="team"),
        evaluate(mapping(criterion("sum", gives(0)), aggregation=gated), "text"),
    ]
    for result in results:
        page = Page(result._repr_html_())
        assert page.tags <= {"div", "p", "strong", "table", "thead", "tbody", "tr", "th", "td", "wbr"}
        assert "<script>alert(1)</script>" in page.text
        assert not {"\x1b", "\u202e"} & set(page.text + repr(result))
        assert len(repr(result)) < 200


def test_a_notebook_shows_only_the_first_rows():
    rows = [{"text": f"{number} 0.9", "sum": 0} for number in range(300)]
    html = run(mapping(criterion("sum", gives(1))), rows)._repr_html_()
    assert "and 290 more rows" in html
    assert "TextCriterionLabelledJudgedWhere0 0.9sum" in Page(html).text
    assert html.count("<tr>") < 50


def test_an_evaluations_criteria_are_a_tuple_that_also_takes_an_id():
    judged = evaluate(mapping(yes_no("polite"), criterion("sum", gives(1))), "Thanks 0.9")
    decoded = msgspec.json.decode(msgspec.json.encode(judged), type=Evaluation)
    for each in (judged, decoded, pickle.loads(pickle.dumps(judged)), copy.deepcopy(judged)):
        first, second = each.criteria
        assert each == judged
        assert (each.criteria["polite"], each.criteria["sum"]) == (first, second) == each.criteria[:] == each.criteria
        assert ("sum" in each.criteria, first in each.criteria, "other" in each.criteria) == (True, True, False)
    assert [each["id"] for each in judged.to_dict()["criteria"]] == ["polite", "sum"]
    assert [each["id"] for each in msgspec.to_builtins(judged)["criteria"]] == ["polite", "sum"]
    with pytest.raises(KeyError, match="polite"):
        judged.criteria["rude"]
