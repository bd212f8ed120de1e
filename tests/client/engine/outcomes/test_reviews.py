import json
from pathlib import Path

import pytest

from tests.client.engine.outcomes.guard_rubric import deciding, rule, write_guard, write_two_reviews
from tests.client.rubrics import criterion, decision, yes_no
from verdict_client import evaluate, load_evaluation
from verdict_client.store import store_at
from verdict_client.store.evaluations import load_inputs


@pytest.fixture
def held(verdict, guard):
    return lambda: verdict.json("eval -r guard.json -i", "reply=text:Risk 0.5")["id"]


def test_only_an_outcome_that_is_marked_waits_and_its_reviewer_is_told_why(verdict, held):
    verdict("eval -r guard.json -i", "reply=text:Risk 0.9")
    waiting = held()
    [item] = verdict.json("inbox")
    assert (item["evaluationId"], item["waiting"][0]["reason"]) == (waiting, "review")
    shown = verdict("inbox", waiting).stdout
    assert "Risk 0.5" in shown
    assert "The rules gave hold; by rules[1]: risky gte 0.4 (is 0.5)." in shown


@pytest.mark.parametrize(("label", "outcome"), [("hold", "hold"), ("Hold for a look", "hold"), ("SEND", "send")])
def test_a_reviewer_confirms_or_corrects_it(verdict, held, label, outcome):
    waiting = held()
    verdict("rate", waiting, "outcome", label, "--rater=ada", "--comment=Read it")
    final = load_evaluation(waiting, store=".verdict")
    assert (final.outcome, final.needs_review, final.rule) == (outcome, False, 1)
    assert (final.review.rater, final.review.ruled, final.review.agreed) == ("ada", "hold", outcome == "hold")
    assert verdict.json("inbox") == []


def test_a_review_counts_only_if_it_is_owed_or_the_reviewers_own(verdict, held):
    waiting, blocked = held(), verdict.json("eval -r guard.json -i", "reply=text:Risk 0.9")["id"]
    assert verdict.json(f"rate {blocked} outcome send --rater ada")["outcome"] == "block"
    assert "did you mean 'send'?" in verdict(f"rate {waiting} outcome sent --rater ada", exit_code=2).stderr
    verdict(f"rate {waiting} outcome send --rater ada")
    assert "from ada" in verdict(f"rate {waiting} outcome block --rater bo", exit_code=3).stderr
    assert verdict.json(f"rate {waiting} outcome block --rater Ada")["outcome"] == "block"


def test_each_rubric_shows_how_often_reviewers_agree_over_its_versions(verdict, held):
    first, second, dismissed = held(), held(), held()
    write_guard(block_from=0.85)
    third, _ = held(), held()
    for each, label in [(first, "hold"), (second, "block"), (second, "send"), (third, "hold")]:
        verdict(f"rate {each} outcome {label} --rater ada")
    verdict("inbox --dismiss", dismissed)
    write_guard(name="Other")
    held()

    guard, other = verdict.json("inbox --agreement")
    assert [guard[key] for key in ("rubric", "waiting", "reviewed", "agreed")] == ["Guard", 1, 3, 2]
    assert guard["corrections"] == [{"ruled": "hold", "chosen": "send", "times": 1}]
    assert (other["waiting"], other["share"]) == (1, None)
    assert "2 of 3 (66.7%)" in verdict("inbox").stdout


def test_agreement_follows_a_locked_rubric_through_a_new_title_and_leaves_out_a_namesake(verdict, held):
    def hold_under(file, **changes):
        write_guard(**changes)
        Path("guard.json").replace(file)
        verdict("version freeze", file)
        verdict(f"eval -r {file} -i", "reply=text:Risk 0.5")

    hold_under("sales.json", block_from=0.85)
    hold_under("support.json")
    hold_under("support.json", name="Support guard")
    found = [(each["rubric"], each["name"], each["waiting"]) for each in verdict.json("inbox --agreement")]
    assert found == [("Guard", "sales", 1), ("Support guard", "support", 2)]


def test_a_run_sends_only_its_unlabelled_outcomes_and_export_has_the_review(verdict, guard):
    Path("cases.csv").write_text("id,reply,outcome\na,Risk 0.5,hold\nb,Risk 0.6,\nc,Risk 0.1,\n")
    run = verdict.json("run -r guard.json -d cases.csv")
    [item] = verdict.json("inbox")
    assert (item["subject"], run["needsReview"], run["askedHuman"]) == ("b", 2, 0)
    verdict(f"rate {item['evaluationId']} outcome block --rater ada")
    verdict("run -r guard.json -d cases.csv --rerun")
    assert verdict.json("inbox") == []
    rows = json.loads(verdict("export --json", run["runId"]).stdout)
    assert [(row["rater"], row["answer"]) for row in rows if (row["case"], row["kind"]) == ("b", "outcome")] == [
        (None, "hold"),
        ("ada", "block"),
    ]


def test_a_persons_answer_settles_a_rule_and_may_lead_on_to_a_review(verdict, guard):
    unsure = yes_no("risky", decision(minConfidence=0.5, onLowConfidence="human"))
    write_guard(criteria=[unsure], **deciding(rule("hold", "risky gte 1", "risky conf_gte 1")))
    waiting = verdict.json("eval -r guard.json -i", "reply=text:Risk 0.5")
    assert (waiting["outcome"], waiting["needsReview"]) == (None, False)
    rated = verdict.json(f"rate {waiting['id']} risky yes --rater ada")
    assert (rated["outcome"], rated["needsReview"]) == ("hold", True)
    assert verdict.json("inbox", waiting["id"])["inputs"][0]["text"] == "Risk 0.5"


def test_a_service_is_told_and_its_store_holds_the_input_only_until_the_review(verdict, guard):
    told = []
    result = evaluate("guard.json", {"reply": "Secret 0.5"}, store=".verdict", on_pending=told.append)
    assert told == [result]
    assert verdict.json("inbox", result.id)["inputs"][0]["text"] == "Secret 0.5"
    verdict(f"rate {result.id} outcome send --rater ada")
    assert load_inputs(store_at(".verdict"), result.id) == []


def test_a_review_lapses_when_a_corrected_rating_leads_to_another_outcome(verdict):
    rated = criterion("risky", {"type": "human"})
    write_guard(criteria=[rated], **deciding(rule("block", "risky gte 8"), rule("hold", "risky gte 4")))
    waiting = verdict.json("eval -r guard.json -i reply=text:Hello")["id"]

    def standing(what, rater="ada"):
        result = verdict.json(f"rate {waiting} {what} --rater {rater}")
        return result["outcome"], len(verdict.json("inbox"))

    assert [standing("risky 0"), standing("risky 5")] == [("send", 0), ("hold", 1)]
    assert [standing("outcome send", "bo"), standing("risky 9")] == [("send", 0), ("block", 0)]
    assert verdict.json("inbox --agreement") == []
    assert standing("outcome send", "bo") == ("block", 0)


def test_a_review_of_an_outcome_that_the_rules_no_longer_give_is_refused(verdict):
    write_two_reviews()
    waiting = verdict.json("eval -r guard.json -i reply=text:Hello")["id"]
    assert "Only a review" in verdict(f"rate {waiting} risky 5 --rater bo --ruled hold", exit_code=2).stderr
    verdict(f"rate {waiting} risky 5 --rater bo")
    offered = verdict("inbox", waiting).stdout.splitlines()[-1].strip().removeprefix("verdict ")
    verdict(f"rate {waiting} risky 9 --rater bo")
    assert "now give 'legal', and not 'hold'" in verdict(offered.replace("LABEL", "hold"), exit_code=3).stderr
    assert verdict.json(f"rate {waiting} outcome hold --rater ada --ruled legal")["review"]["ruled"] == "legal"


def test_a_reviewer_is_told_when_the_inputs_are_gone(verdict):
    write_two_reviews()
    waiting = evaluate("guard.json", {"reply": "Hello"}, store=".verdict").id
    verdict(f"rate {waiting} risky 0 --rater bo")
    verdict(f"rate {waiting} risky 5 --rater bo")
    assert "no longer holds what was judged" in verdict("inbox", waiting).stdout


def test_a_reviewer_may_pass_what_a_gate_did_not(verdict, guard):
    write_guard(aggregation={"gates": [{"criterion": "risky", "min": 1}]})
    waiting = verdict.json("eval -r guard.json -i", "reply=text:Risk 0.45")["id"]
    final = verdict.json(f"rate {waiting} outcome send --rater ada")
    assert (final["outcome"], final["aggregate"]["passed"]) == ("send", False)
