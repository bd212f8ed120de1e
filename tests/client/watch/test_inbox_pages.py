"""What the inbox, a rater's own ratings and an evaluation's page show, and rating from each."""

import os
from pathlib import Path

import pytest

from tests.client.engine.outcomes.guard_rubric import deciding, rule
from tests.client.rubrics import criterion, decision, gives, write_rubric, yes, yes_as_written, yes_no
from tests.client.watch.reading import addresses, assert_says, main_text, next_page
from tests.support.pages import HOSTILE
from verdict_client import evaluate
from verdict_client.project.context import ProjectContext
from verdict_client.review import own_ratings

PERSON = {"type": "human"}


@pytest.fixture
def ada(http):
    http.post("/inbox", data={"rater": "Ada"})
    return http


def serve(inputs, **options):
    return evaluate("rubric.json", inputs, store=os.environ["VERDICT_DATA_DIR"], **options).id


def test_a_services_item_is_listed_by_its_text_until_a_rating_drops_it_as_the_form_says(ada):
    write_rubric(yes_no("polite", PERSON))
    serve("Where is it?")
    assert_says(ada.get("/evaluations"), "Where is it?")
    [form] = addresses(ada.get("/inbox"), "criterion=")
    assert_says(ada.get(form), "This is dropped once it is rated", "keep_inputs=True")
    ada.post(form, data={"offer": 0})
    assert "Where is it?" not in ada.get("/evaluations").text


def test_a_routers_evaluation_has_no_panel_for_the_score_that_it_never_has(ada, verdict, jev):
    write_rubric(criterion("team", decision(), choices=["cards", "loans"]))
    shown = main_text(ada.get(f"/evaluations/{verdict.json('eval -r rubric.json -i text:Hello')['id']}"))
    assert ("cards" in shown, "No score" in shown) == (True, False)


def test_a_rater_can_read_a_few_examples_of_each_answer(verdict, ada):
    write_rubric(yes_no("polite", PERSON, examples={"yes": ["<b>a</b>", "b", "c", "the fourth"], "no": ["Go away"]}))
    serve("Where is it?")
    form = ada.get(addresses(ada.get("/inbox"), "criterion=")[0])
    assert_says(form, "no Go away yes <b>a</b> b c")
    assert "the fourth" not in form.text


def test_a_runs_case_has_its_text_and_place_while_it_waits_and_when_it_is_corrected(verdict, ada):
    write_rubric(yes_no("polite", PERSON))
    Path("cases.csv").write_text("text\nWhere is it?\n<b>Thanks</b> a lot\n")
    verdict("run -r rubric.json -d cases.csv")
    inbox = ada.get("/inbox")
    assert_says(inbox, "<b>Thanks</b> a lot", "cases.csv:3")
    ada.post(addresses(inbox, "criterion=")[1], data={"offer": 0})

    Path("cases.csv").write_text("text\nA new row\nWhere is it?\n<b>Thanks</b> a lot\n")
    listed = ada.get("/inbox/ratings")
    assert_says(listed, "a lot cases.csv:4", "polite no", "has changed since")
    [form] = addresses(listed, "criterion=")
    assert_says(ada.get(form), "cases.csv:4 <b>Thanks</b> a lot", "You gave no.", "has changed since")
    assert "polite yes" in main_text(ada.post(form, data={"offer": 1}, follow_redirects=True))
    evaluation = form.partition("?")[0].replace("inbox", "evaluations")
    assert "cases.csv:4 <b>Thanks</b> a lot" in main_text(ada.get(evaluation))

    Path("cases.csv").write_text("text\nWhere is it?\nEdited\n")
    assert "has changed since its run. The store holds no text" in main_text(ada.get(form))
    Path("cases.csv").unlink()
    assert "is gone or cannot be read" in main_text(ada.get(form))


def test_my_ratings_are_mine_alone_and_paged_with_nothing_lost(verdict, ada):
    write_rubric(yes_no("polite", PERSON), yes_no("short", PERSON))
    verdict("compare -r rubric.json", *(f"text:Reply {number}" for number in range(52)))
    theirs, *mine = [each["evaluationId"] for each in verdict.json("inbox")]
    verdict(f"rate {theirs} polite yes --rater bo")
    for each in mine:
        verdict(f"rate {each} polite yes --rater ADA")
    verdict(f"rate {mine[1]} short no --rater ada")

    first = ada.get("/inbox/ratings")
    second = ada.get(next_page(first))
    listed = [
        address.split("/")[2].partition("?")[0] for page in (first, second) for address in addresses(page, "crit")
    ]
    assert (listed, next_page(second)) == ([mine[1], mine[1], *mine[:1:-1], mine[0]], None)


def test_a_page_of_my_ratings_reads_only_so_many_of_other_peoples(verdict, url, monkeypatch):
    monkeypatch.setattr(own_ratings, "MAX_READ", 2)
    write_rubric(yes_no("polite", PERSON))
    for rater in ("ada", "bo", "bo"):
        verdict("rate", serve("Hello"), "polite", "yes", "--rater", rater)
    store = ProjectContext(store=os.environ["VERDICT_DATA_DIR"]).store
    first = own_ratings.load_own_ratings(store, "ada", 50)
    second = own_ratings.load_own_ratings(store, "ada", 50, first.older)
    assert (first.items, len(second.items), second.older) == ([], 1, None)


def test_any_evaluation_is_rated_from_its_page_which_has_its_metadata_and_usage(verdict, http, jev):
    jev.answer = lambda state, key, question: yes(0.9)
    write_rubric(yes_no("polite"))
    found = serve("Go away", metadata={"trace": HOSTILE, "tries": [1, None]})
    page = http.get(f"/evaluations/{found}")
    assert_says(page, "<script>alert(1)", "tries [1, null]", "input tokens", "cost $")
    assert "<script>alert" not in page.text

    [form] = addresses(page, "criterion=")
    asked = http.get(form, follow_redirects=True)
    assert all(f'name="{name}"' in asked.text for name in ("then", "back"))
    named = http.post("/inbox", data={"rater": "Ada", "then": f"{found}/polite", "back": "evaluation"})
    assert named.headers["location"] == form
    assert_says(http.get(form), "changes no result", "keep_inputs=True")
    rated = http.post(form, data={"offer": 0, "label_only": "true", "comment": "Rude"}, follow_redirects=True)
    assert rated.url.path == f"/evaluations/{found}"
    assert_says(rated, "100 of 100", "Ada gave no: Rude")
    assert http.get(f"/inbox/{found}?criterion=polite&back=//127.0.0.1").status_code == 400


def test_an_audit_is_marked_and_hides_the_judges_answers_until_it_is_rated(ada, jev):
    jev.answer = lambda state, key, question: yes(0.83)
    write_rubric(yes_no("polite"))
    found = serve("Thank you", audit=1)
    inbox = ada.get("/inbox")
    [form] = addresses(inbox, "criterion=")
    assert all("Audit" in main_text(ada.get(path)) for path in ("/inbox", form, "/evaluations"))
    assert all("83%" not in ada.get(path).text for path in ("/inbox", form))
    assert '<details id="answers">' in ada.get(f"/evaluations/{found}").text

    ada.post(form, data={"offer": 1, "label_only": "true"})
    assert '<details id="answers">' not in ada.get(f"/evaluations/{found}").text
    assert_says(ada.get("/inbox/ratings"), "Thank you", "Audit")
    assert_says(ada.get(form), "Thank you", "You gave yes")


def test_a_review_words_each_kind_of_condition(ada, jev):
    jev.answer = lambda state, key, question: [0.9, 0.1]
    rules = rule("hold", 'topic is_not "other"', "topic conf_gte 0.5", "depth lt 6", "total gt 10")
    write_rubric(
        criterion("topic", decision(), choices=["cards", "other"]), criterion("depth", gives(0.5)), **deciding(rules)
    )
    assert (
        "The rules gave hold, by rule 1, since the answer to “Topic” is not “other” (it is “cards”) and the confidence "
        "in “Topic” is at least 0.5 (it is 0.8) and the score for “Depth” is under 6 (it is 5) and the total is over "
        "10 (it is 50)."
    ) in main_text(ada.get(f"/inbox/{serve('Hello')}?criterion=outcome"))


@pytest.mark.parametrize(
    ("keys", "digits", "box"),
    [
        ({"scale": {"type": "numeric", "min": 0, "max": 2, "step": 1}}, "012", None),
        ({"scale": {"type": "numeric", "min": 1, "max": 10, "step": 1}}, "", "number"),
        ({"scale": {"type": "numeric", "min": -1, "max": 1, "step": 1}}, "", "number"),
        ({"scale": {"type": "ordinal", "labels": ["cold", "warm"]}}, "12", None),
        ({"choices": ["1", "10"]}, "", "filter"),
        ({"choices": ["30 days", "60 days"]}, "", "filter"),
    ],
)
def test_a_digit_is_a_shortcut_only_where_it_cannot_start_another_answer(ada, keys, digits, box):
    write_rubric(criterion("only", PERSON, **keys))
    form = ada.get(f"/inbox/{serve('Hello')}?criterion=only").text
    assert "".join(digit for digit in "0123456789" if f'aria-keyshortcuts="{digit}"' in form) == digits
    assert next((name for name in ("number", "filter") if f'<input id="{name}"' in form), None) == box


def test_calibration_names_its_version_offers_the_others_and_keeps_samples_apart(verdict, http, jev):
    def rated(text, answer, **options):
        found = evaluate("rubric.json", text, store=os.environ["VERDICT_DATA_DIR"], **options)
        verdict("rate", found.id, "polite", answer, "--rater", "bo")
        return found.version_id

    jev.answer = yes_as_written
    judge = decision(minConfidence=0.5, onLowConfidence="human")
    write_rubric(yes_no("polite", judge))
    old = rated("p 0.95", "yes", audit=1)
    rated("p 0.55", "no")
    write_rubric(yes_no("polite", judge, description="Reworded"))
    new = rated("p 0.9", "no", audit=1)
    for number in range(6):
        write_rubric(yes_no("polite"), name=f"Unrated {number}")
        serve("p 0.9")

    page = http.get("/calibration")
    assert f"Test, version {new[:11]}" in main_text(page)
    assert all(f'<option value="{version}"' in page.text for version in (old, new))
    page = http.get("/calibration", params={"rubric": "Test", "version": old})
    assert_says(page, f"Test, version {old[:11]}", f"judged last is {new[:11]}", "Agreed 100%")
    assert_says(page, "random share 1 100%", "Used Escalated, only the unsure 1 0%", "Left out")
    assert "Agreed 0%" in main_text(http.get(addresses(page, "sample=escalated")[0]))
    assert "Unrated 1, version" in main_text(http.get("/calibration", params={"rubric": "Unrated 1", "version": old}))
    wrong = ("version=rv_00000000", "version=%00", "sample=best")
    assert [http.get(f"/calibration?{query}").status_code for query in wrong] == [404, 404, 400]
