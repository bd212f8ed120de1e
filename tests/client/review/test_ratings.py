from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.client.engine.inputs import samples
from tests.client.rubrics import (
    BROKEN,
    criterion,
    decision,
    gives,
    write_cases,
    write_rubric,
    yes,
    yes_as_written,
    yes_no,
)
from tests.support.proxy import Proxy, Reply
from verdict_client import load_evaluation
from verdict_client.review import rating
from verdict_client.store import store_at

TONE = {"type": "ordinal", "labels": ["cold", "neutral", "warm"]}
UNSURE = decision(minConfidence=0.5, onLowConfidence="human")


def people(**keys):
    return {"type": "human", **keys}


@pytest.fixture
def waiting(verdict):
    def evaluation_id(*criteria, text="Dear customer", **keys):
        write_rubric(*criteria, **{"aggregation": {"passThreshold": 50}, **keys})
        evaluation = verdict.json("eval -r rubric.json -i", f"text:{text}")
        assert (evaluation["status"], evaluation["aggregate"]["passed"]) == ("pending_human", None)
        return evaluation["id"]

    return evaluation_id


def test_a_rating_completes_the_evaluation_and_empties_the_inbox(verdict, waiting):
    found = waiting(criterion("tone", people(instructions="Read it aloud."), scale=TONE), criterion("a", gives(0.5)))
    assert [item["evaluationId"] for item in verdict.json("inbox")] == [found]
    shown = verdict("inbox", found[:10]).stdout
    assert all(words in shown for words in ("| Dear customer", "Read it aloud.", "warm", f"verdict rate {found} tone"))

    rated = verdict.json("rate", found, "tone", "WARM", "--rater", "ada", "--comment", "Kind")
    assert (rated["status"], rated["aggregate"]["score"], rated["aggregate"]["passed"]) == ("completed", 75, True)
    assert load_evaluation(found, store=".verdict").to_dict() == rated
    assert "Nothing waits" in verdict("inbox").stdout


def test_several_raters_are_each_counted_once(verdict, waiting):
    found = waiting(criterion("tone", people(raters=["ada", "bo", "cy"], required=2), scale=TONE))
    assert "only by ada, bo, cy" in verdict(f"rate {found} tone warm --rater eve", exit_code=4).stderr
    verdict(f"rate {found} tone warm --rater ada")
    assert verdict.json(f"rate {found} tone cold --rater ADA")["status"] == "pending_human"
    assert (verdict.json("inbox --rater ada"), len(verdict.json("inbox --rater bo"))) == ([], 1)
    assert verdict.json(f"rate {found} tone warm --rater bo")["criteria"][0]["label"] == "neutral"
    assert "has all the ratings" in verdict(f"rate {found} tone warm --rater cy", exit_code=3).stderr


def test_people_who_rate_at_once_are_all_counted(waiting):
    found, store = waiting(criterion("a", people(required=8))), store_at(".verdict")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: rating.rate(store, found, "a", str(number), f"rater{number}"), range(8)))
    assert load_evaluation(found, store=".verdict").criteria[0].score == 3.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tone", "wam"], "did you mean 'warm'"),
        (["tone", " "], "The label is empty"),
        (["ton", "warm"], "no criterion 'ton'"),
        (["a", "30"], "use a number from 0 to 10"),
    ],
)
def test_a_rating_that_cannot_be_used_changes_nothing(verdict, waiting, arguments, message):
    found = waiting(criterion("tone", people(), scale=TONE), criterion("a", gives(1)))
    assert message in verdict("rate", found, *arguments, "--rater", "ada", exit_code=2).stderr
    assert len(verdict.json("inbox")) == 1


def test_a_negative_label_is_not_taken_for_an_option(verdict, waiting):
    found = waiting(criterion("a", people(), scale={"type": "numeric", "min": -2, "max": 2}))
    assert verdict.json(f"rate {found} a -1 --rater ada")["criteria"][0]["score"] == -1


def test_a_person_replaces_an_unsure_model_whose_answer_they_are_not_shown(verdict, waiting, jev):
    jev.answer = yes_as_written
    found = waiting(yes_no("polite", UNSURE), text="Hello 0.625")
    assert "probabilities" not in verdict("inbox --json", found).stdout
    (result,) = verdict.json(f"rate {found} polite no --rater ada")["criteria"]
    assert (result["score"], result["probabilities"]["yes"], len(jev.requests)) == (0, 0.625, 1)


def test_a_panel_waits_for_its_people(verdict, waiting):
    found = waiting(criterion("a", {"type": "panel", "judges": [people(), gives(1)]}))
    assert verdict.json(f"rate {found} a 4 --rater ada")["criteria"][0]["score"] == 7


def test_a_failed_gate_fails_a_subject_that_still_waits(verdict):
    gates = [{"criterion": "b", "min": 5}]
    write_rubric(criterion("a", people()), criterion("b", gives(0)), aggregation={"gates": gates})
    evaluation = verdict.json("eval -r rubric.json -i text:x")
    assert (evaluation["status"], evaluation["aggregate"]["passed"]) == ("pending_human", False)


def test_an_input_stays_text_in_the_inbox(verdict, waiting):
    shown = verdict("inbox", waiting(criterion("a", people()), text="one\x1b[2J\nverdict rate forged")).stdout
    assert "\x1b" not in shown
    assert "  | verdict rate forged" in shown


def test_an_image_can_be_saved_to_look_at(verdict):
    write_rubric(criterion("a", people()))
    Path("photo.png").write_bytes(samples.picture())
    verdict("inbox --save seen", verdict.json("eval -r rubric.json -i photo.png")["id"])
    assert [file.read_bytes() for file in Path("seen").iterdir()] == [Path("photo.png").read_bytes()]


def test_a_run_refers_its_unlabelled_doubts_once_and_exports_their_ratings(verdict, jev):
    jev.answer = yes_as_written
    write_rubric(yes_no("polite", UNSURE))
    write_cases("sure 0.9", "unsure 0.6", "dismissed 0.6", ("labelled 0.6", {"expected": {"polite": "yes"}}))
    run = verdict.json("run -r rubric.json -d cases.jsonl")
    assert (run["askedHuman"], run["labelled"], run["failed"]) == (3, 0, 0)
    first, second = verdict.json("inbox")
    assert (first["subject"], second["subject"]) == ("unsure 0.6", "dismissed 0.6")

    verdict(f"rate {first['evaluationId']} polite no --rater ada")
    assert verdict.json("inbox --dismiss", run["runId"]) == {"dismissed": 1}
    verdict("run -r rubric.json -d cases.jsonl")
    assert verdict.json("inbox") == []
    verdict("run -r rubric.json -d cases.jsonl --rerun")
    assert [each["subject"] for each in verdict.json("inbox")] == ["dismissed 0.6"]
    rated = [row for row in verdict.json("export", run["runId"]) if row["rater"]]
    assert [(row["case"], row["answer"], row["caseStatus"]) for row in rated] == [("unsure 0.6", "no", "completed")]


def test_a_later_run_keeps_a_subjects_ratings_and_asks_for_what_else_it_needs(verdict, jev):
    write_rubric(yes_no("a", UNSURE), yes_no("b", UNSURE))
    write_cases("subject")
    for doubts in ("a", "ab"):
        jev.answer = lambda state, key, question, doubts=doubts: yes(0.6 if key in doubts else 0.9)
        run = verdict.json("run -r rubric.json -d cases.jsonl --rerun")
        (item,) = verdict.json("inbox")
        assert verdict.json(f"rate {item['evaluationId']} {doubts[-1]} no --rater ada")["status"] == "completed"
    assert [row["question"] for row in verdict.json("export", run["runId"]) if row["rater"]] == ["a", "b"]


def test_a_rating_of_a_page_does_not_pass_what_the_page_says_later(verdict):
    with Proxy("http://127.0.0.1:1") as site:
        write_rubric(criterion("a", people(), scale=TONE))
        write_cases(("page", {"inputs": [{"type": "url", "url": site.url}]}))
        for text in (b"Welcome", b"Go away"):
            site.intercept = lambda request, forward, text=text: Reply(200, text, {"Content-Type": "text/plain"})
            run = verdict.json("run -r rubric.json -d cases.jsonl --rerun")
            assert verdict.json("export", run["runId"])[0]["caseStatus"] == "pending_human"
            verdict(f"rate {verdict.json('inbox')[0]['evaluationId']} a warm --rater ada")
        site.intercept = lambda request, forward: Reply(200, b"Closed", {"Content-Type": "text/plain"})
        run = verdict.json("run -r rubric.json -d cases.jsonl")
        assert verdict.json("export", run["runId"])[0]["caseStatus"] == "pending_human"


def test_nobody_is_said_to_be_waited_for_after_an_error(verdict):
    write_rubric(criterion("a", people()), criterion("b", BROKEN))
    assert verdict.json("eval -r rubric.json -i text:x", exit_code=1)["waiting"] == []


def test_the_table_names_each_voice_and_hides_an_overruled_confidence(verdict, waiting, jev):
    jev.answer = yes_as_written
    shown = verdict(f"rate {waiting(yes_no('polite', UNSURE), text='Hi 0.6')} polite no --rater ada").stdout
    assert "decision was unsure: yes (60%), no (40%) | ada gives no" in shown
    assert ("Confidence" in shown, "The score is under the 50 needed to pass." in shown) == (False, True)
