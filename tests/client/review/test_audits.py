"""`audit=`, `keep_inputs=` and `metadata=`."""

import random
from pathlib import Path

import pytest

from tests.client.engine.inputs import samples
from tests.client.flows.samples import choose_by_input, write_support
from tests.client.rubrics import criterion, decision, gives, write_rubric, yes_as_written, yes_no
from verdict_client import InvalidInput, Verdict, evaluate, lines, load_evaluation, run_flow
from verdict_client.judging import store_options
from verdict_client.review.rating_forms import rating_form_for
from verdict_client.store import evaluations, store_at

UNSURE = decision(minConfidence=0.5, onLowConfidence="human")
STORE = ".verdict"


@pytest.fixture(autouse=True)
def polite(verdict, jev):
    jev.answer = yes_as_written
    write_rubric(yes_no("polite", UNSURE), criterion("short", gives(1)), aggregation={"passThreshold": 50})


def asked(verdict):
    return [(wait["criterion"], wait["reason"]) for item in verdict.json("inbox") for wait in item["waiting"]]


def kept(found):
    return [each.text for each in evaluations.load_inputs(store_at(STORE), found)]


def test_an_audit_asks_a_person_and_changes_nothing_for_the_caller(verdict):
    told = []
    result = evaluate("rubric.json", "sure 0.875", store=STORE, audit=1, on_pending=told.append)
    assert (result.status, result.aggregate.passed, result.waiting, told) == ("completed", True, (), [])
    assert asked(verdict) == [("polite", "audit")]
    shown = verdict("inbox --json", result.id).stdout
    assert ("sure 0.875" in shown, "probabilities" in shown) == (True, False)
    verdict(f"rate {result.id} polite no --rater ada")
    assert (load_evaluation(result.id, store=STORE), asked(verdict), kept(result.id)) == (result, [], ["sure 0.875"])


def test_the_inbox_lists_the_text_of_an_item_whose_subject_may_not_quote_it(verdict):
    found = evaluate("rubric.json", "sure 0.875", store=STORE, audit=1).id
    listed = verdict("inbox").stdout
    assert ("sure 0.875" in listed, listed.count(found)) == (True, 1)
    assert [each["text"] for each in verdict.json("inbox")] == ["sure 0.875"]


def test_a_rating_returns_no_answer_of_the_judges_until_the_audit_is_done(verdict):
    write_rubric(yes_no("polite", UNSURE), yes_no("clear", UNSURE))
    found = evaluate("rubric.json", "sure 0.875", store=STORE, audit=1).id
    early = verdict.json(f"rate {found} polite no --rater ada")
    assert (early["id"], early["criteria"], early["aggregate"]["score"]) == (found, [], None)
    assert len(verdict.json(f"rate {found} clear no --rater ada")["criteria"]) == 2


def test_the_inbox_says_which_inputs_a_rating_will_drop(verdict):
    evaluate("rubric.json", "kept 0.6", store=STORE, keep_inputs=True)
    evaluate("rubric.json", "drawn 0.6", store=STORE, audit=1)
    assert "keep_inputs" not in verdict("inbox").stdout
    dropped = evaluate("rubric.json", "dropped 0.6", store=STORE).id
    assert [each["canBecomeCase"] for each in verdict.json("inbox")] == [True, True, False]
    assert "The inputs of 1 of these are dropped once they are rated" in verdict("inbox").stdout
    assert "have the service pass keep_inputs=True" in verdict("inbox", dropped).stdout


def test_each_stage_of_a_flow_takes_the_options(verdict, jev):
    choose_by_input(jev)
    write_support()
    options = {"store": STORE, "audit": 1, "keep_inputs": True, "metadata": {"trace_id": "t1"}}
    stages = [each.evaluation.id for each in run_flow("support.yaml", "billing", entry="inbound", **options).path]
    items = verdict.json("inbox")
    assert [(each["evaluationId"], each["metadata"]) for each in items] == [(at, {"trace_id": "t1"}) for at in stages]
    verdict("inbox --dismiss", stages[1])
    assert kept(stages[1]) == ["billing"]


def test_the_draw_is_the_same_whatever_the_results(verdict, monkeypatch):
    def drawn(share):
        monkeypatch.setattr(store_options, "_random", random.Random(7))
        write_rubric(criterion("a", gives(share)), aggregation={"passThreshold": 50})
        judged = lines("rubric.json", "line\n" * 400, store=STORE, audit=0.25).lines
        waiting = {item["evaluationId"] for item in verdict.json("inbox")}
        return [each.line for each in judged if each.evaluation.id in waiting]

    passing = drawn(1)
    assert 75 < len(passing) < 125
    assert passing == drawn(0) == drawn("1 / 0")


def test_an_escalation_that_is_drawn_is_asked_once(verdict):
    found = evaluate("rubric.json", "unsure 0.6", store=STORE, audit=1).id
    assert asked(verdict) == [("polite", "low_confidence")]
    assert verdict.json(f"rate {found} polite no --rater ada")["status"] == "completed"
    assert (asked(verdict), kept(found)) == ([], ["unsure 0.6"])


def test_the_judges_answers_stay_hidden_until_the_audit_is_done(verdict):
    outcomes = [{"key": "hold", "tone": "flag", "review": True}, {"key": "send", "tone": "pass"}]
    rules = [{"when": [{"q": "polite", "op": "gte", "value": 0.5}], "then": "hold"}]
    write_rubric(yes_no("polite"), outcomes=outcomes, rules=rules, fallback="send")
    found = evaluate("rubric.json", "sure 0.9", store=STORE, audit=1).id
    assert asked(verdict) == [("outcome", "review"), ("polite", "audit")]
    assert "The rules gave" not in verdict("inbox", found).stdout
    assert rating_form_for(store_at(STORE), found, "outcome", "ada").ruled is None
    said = verdict(f"rate {found} outcome send --rater ada").stdout
    assert said == "Saved. The judges' answers stay hidden while the audit waits for: polite.\n"
    assert "yes" in verdict(f"rate {found} polite no --rater ada").stdout
    assert asked(verdict) == []


def test_inputs_are_kept_only_where_the_service_asked(verdict):
    plain = evaluate("rubric.json", "plain 0.9", store=STORE).id
    dismissed = evaluate("rubric.json", "dismissed 0.9", store=STORE, audit=1).id
    wanted = evaluate("rubric.json", "wanted 0.9", store=STORE, keep_inputs=True).id
    verdict("inbox --dismiss", dismissed)
    assert (kept(plain), kept(dismissed), kept(wanted)) == ([], [], ["wanted 0.9"])
    assert "dismissed" not in evaluations.load(store_at(STORE), dismissed).subject


def test_kept_inputs_are_whole(monkeypatch):
    monkeypatch.setattr(evaluations, "MAX_STORED_CHARS", 3)
    write_rubric(criterion("a", gives(1)))
    Path("photo.png").write_bytes(samples.picture())
    found = evaluate("rubric.json", ["long text", Path("photo.png")], store=STORE, keep_inputs=True).id
    text, photo = evaluations.load_inputs(store_at(STORE), found)
    assert (text.text, photo.image) == ("long text", samples.picture())


def test_metadata_is_shown_as_text_and_reaches_no_judge(verdict, jev):
    metadata = {"trace_id": "4bf9\x1b[2J\nforged", "user": {"plan": "pro"}}
    found = evaluate("rubric.json", "sure 0.9", store=STORE, audit=1, metadata=metadata).id
    assert verdict.json("inbox")[0]["metadata"] == metadata
    shown = verdict("inbox", found).stdout
    assert ("\x1b" in shown, "\nforged" in shown, 'user: {"plan": "pro"}' in shown) == (False, False, True)
    assert ("sure 0.9" in str(jev.requests), "4bf9" in str(jev.requests)) == (True, False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"audit": 0.02, "store": None}, "`audit` needs a store"),
        ({"keep_inputs": True, "store": None}, "`keep_inputs` needs a store"),
        ({"metadata": {"a": 1}, "store": None}, "`metadata` needs a store"),
        *(({"audit": bad}, "a share from 0 to 1") for bad in (2, -0.1, float("nan"), True, "0.02")),
        ({"keep_inputs": "no"}, "True or False"),
        *(({"metadata": bad}, "maps names to JSON") for bad in ("id", {1: 2})),
        *(({"metadata": {"a": bad}}, "only JSON values") for bad in (object(), float("inf"), "\ud800")),
        ({"metadata": {"a": "x" * 4096}}, "over the limit of 4,096 bytes"),
        ({"metadata": {"a": [[[[[[[[1]]]]]]]]}}, "nested more than 8"),
    ],
)
def test_a_bad_option_is_refused_before_any_judge_is_asked(jev, options, message):
    with pytest.raises(InvalidInput, match=message):
        evaluate("rubric.json", "sure 0.9", **{"store": STORE, **options})
    assert not jev.requests


def test_a_client_refuses_a_bad_option_as_it_is_made():
    with pytest.raises(InvalidInput, match="`audit` needs a store"):
        Verdict(audit=0.02)
