"""The inbox, rated by keyboard in headless Chromium."""

import os

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.client.engine.outcomes.guard_rubric import write_guard, write_two_reviews
from tests.client.rubrics import UNIT, criterion, decision, write_cases, write_rubric, yes, yes_no
from tests.support.pages import HOSTILE, assert_accessible, assert_fits, assert_no_markup_from_users
from verdict_client import load_evaluation

PERSON = {"type": "human"}
TONE = criterion("tone", PERSON, scale={"type": "ordinal", "labels": ["cold", "neutral", "warm"]})


@pytest.fixture
def waiting(verdict, url):
    return lambda given: verdict.json("eval -r rubric.json -i", given)["id"]


def start(page, rater="Zoë"):
    page.goto("/inbox")
    page.get_by_label("Your name").fill(rater)
    press(page, "Enter")


def press(page, key):
    """A key that leads to another page."""
    with page.expect_navigation():
        page.keyboard.press(key)


def results(evaluation_id):
    return load_evaluation(evaluation_id, store=os.environ["VERDICT_DATA_DIR"]).criteria


def test_a_person_skips_comments_rates_and_corrects_with_keys_alone(page, waiting):
    write_rubric(TONE)
    first, second = waiting("text:Read the manual."), waiting("text:So sorry!")
    start(page)
    expect(page.get_by_role("figure")).to_contain_text("Read the manual.")
    press(page, "s")
    expect(page.get_by_role("figure")).to_contain_text("So sorry!")

    page.keyboard.type("c1 is too low")
    page.keyboard.press("Escape")
    press(page, "2")
    expect(page.get_by_role("status")).to_contain_text("You gave neutral")
    press(page, "u")
    expect(page.get_by_role("textbox")).to_have_value("1 is too low")
    press(page, "3")
    expect(page.get_by_role("figure")).to_contain_text("Read the manual.")
    page.locator("body").dispatch_event("keydown", {"key": "3", "repeat": True})
    press(page, "1")

    expect(page.get_by_text("All caught up")).to_be_visible()
    assert [results(each)[0].label for each in (first, second)] == ["cold", "warm"]
    page.goto(f"/evaluations/{second}")
    expect(page.get_by_role("article")).to_contain_text("Zoë")
    expect(page.get_by_role("article")).to_contain_text("1 is too low")


def test_numbers_and_long_lists_of_options_are_typed(page, waiting):
    write_rubric(
        criterion("stars", PERSON, scale={"type": "numeric", "min": 0, "max": 4, "step": 1}),
        criterion("depth", PERSON),
        criterion("intent", PERSON, choices=[f"option {number}" for number in range(30)]),
    )
    found = waiting("text:Hello")
    start(page)
    press(page, "3")
    page.get_by_role("spinbutton").press_sequentially("7.5")
    press(page, "Enter")
    page.get_by_role("searchbox").press_sequentially("option 2")
    expect(page.get_by_label("Answers").get_by_role("button")).to_have_count(11)
    press(page, "Enter")
    assert [each.choice or each.score for each in results(found)] == [3, 7.5, "option 2"]


def test_arrows_move_through_77_options_and_step_a_number(verdict, page, url):
    names = [
        "card_arrival",
        "card_linking",
        "Refund_not_showing_up",
        "top-up_failed",
        *map("other_{}".format, range(73)),
    ]
    levels = [
        {"value": value, "label": label, "description": label} for value, label in ((0, "no"), (5, "some"), (10, "all"))
    ]
    write_rubric(
        criterion("intent", PERSON, choices=names),
        criterion("share", PERSON, scale=UNIT),
        criterion("depth", PERSON, scale={"type": "numeric", "min": 0, "max": 10, "step": 5}, levels=levels),
    )
    write_cases((HOSTILE, {"id": "one"}))
    verdict("run -r rubric.json -d cases.jsonl")
    [found] = [each["evaluationId"] for each in verdict.json("inbox")]
    start(page)
    box, offers = page.get_by_role("searchbox"), page.get_by_label("Answers").get_by_role("button")
    for typed, meant in (("refund not s", names[2]), ("failed top up", names[3]), ("other 7", "other_7")):
        box.fill(typed)
        expect(page.locator("#matches")).to_contain_text(f"Enter gives {meant}")
    assert_accessible(page)

    box.fill("c")
    page.keyboard.press("ArrowDown")
    page.keyboard.type("ard ")  # typing goes on in the box, and its space gives no answer
    expect(offers).to_have_text(names[:2])
    for key, focused in (("ArrowDown", offers.first), ("ArrowUp", box), ("ArrowUp", offers.last)):
        page.keyboard.press(key)
        expect(focused).to_be_focused()
    press(page, "Enter")

    for key in ("ArrowUp", "ArrowUp", "ArrowUp", "ArrowUp", "ArrowUp", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.get_by_role("spinbutton")).to_have_value("0.3")
    press(page, "Enter")
    page.keyboard.press("Escape")
    page.keyboard.type("10")
    press(page, "Enter")
    assert [each.choice or each.score for each in results(found)] == ["card_linking", 0.3, 10]

    page.get_by_role("link", name="My ratings").click()
    expect(page.get_by_role("main")).to_contain_text("cases.jsonl:1")
    for check in (assert_accessible, assert_fits, assert_no_markup_from_users):
        check(page)
    with page.expect_navigation():
        page.get_by_role("link", name="Correct depth").click()
    expect(page.get_by_role("figure")).to_contain_text("<script>alert(1)</script>")
    page.keyboard.press("ArrowDown")
    press(page, "Enter")
    expect(page.get_by_role("status")).to_contain_text("You gave some")
    assert results(found)[2].score == 5


def test_a_ballot_shows_the_image_and_hides_what_the_model_said(page, waiting, jev):
    jev.answer = lambda state, key, question: yes(0.57)
    write_rubric(yes_no("sharp", decision(minConfidence=0.5, onLowConfidence="human")))
    Image.new("RGB", (40, 30)).save("photo.png")
    found = waiting("photo.png")
    start(page)
    expect(page.get_by_role("img", name="Input 1")).to_have_js_property("naturalWidth", 40)
    assert "57%" not in page.content()
    page.goto(f"/evaluations/{found}")
    expect(page.get_by_role("article")).to_contain_text("57%")


def test_a_rating_that_comes_too_late_is_refused_and_keeps_its_comment(verdict, page, waiting):
    write_rubric(TONE)
    found = waiting("text:Hello")
    start(page)
    page.get_by_role("textbox").fill("A long thought")
    verdict("rate", found, "tone", "cold", "--rater", "bo")
    expect(page.get_by_label("Sections").get_by_role("link").last).to_have_text("Inbox")
    page.get_by_role("button", name="warm").click()

    expect(page.get_by_role("alert")).to_contain_text("has all the ratings that it needs, from bo")
    expect(page.get_by_role("textbox")).to_have_value("A long thought")
    assert results(found)[0].label == "cold"


def test_while_offline_a_rating_is_held_back_with_its_comment(page, waiting):
    write_rubric(TONE)
    rated = waiting("text:Hello")
    start(page)
    page.evaluate("window.reachable = fetch; window.fetch = () => Promise.reject(); null")
    expect(page.get_by_role("button", name="Offline")).to_be_visible()

    page.keyboard.type("cToo short")
    page.keyboard.press("Escape")
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("not sent")
    page.evaluate("window.fetch = reachable; null")
    expect(page.get_by_role("button", name="Live")).to_be_visible()
    press(page, "1")

    page.goto(f"/evaluations/{rated}")
    expect(page.get_by_role("article")).to_contain_text("Too short")


def test_a_reviewer_corrects_an_outcome_and_the_pages_say_so(page, waiting, jev):
    write_guard("rubric.json", criteria=[yes_no("risky", evidence="reply")])
    jev.answer = lambda state, key, question: yes(0.5) if key == "risky" else [0.9, 0.1]
    waiting("reply=text:An older one. It waits too.")
    held = waiting("reply=text:You get <b>double</b> back. Goodbye.")
    page.goto(f"/evaluations/{held}")
    expect(page.get_by_label("Outcome")).to_contain_text("Hold for a look")
    expect(page.locator(".evidence")).to_contain_text("You get <b>double</b> back. in reply, 90")

    page.get_by_role("link", name="Review it").click()
    page.get_by_label("Your name").fill("Zoë")
    press(page, "Enter")
    why = "by rule 2, since the probability of “yes” for “Risky” is at least 40% (it is 50%)"
    expect(page.get_by_role("main")).to_contain_text(f"The rules gave hold, {why}.")
    press(page, "3")
    page.goto("/inbox")
    expect(page.get_by_role("row", name="Guard")).to_contain_text("hold → block 1")
    page.goto(f"/evaluations/{held}")
    expect(page.get_by_label("Outcome")).to_contain_text("Corrected by Zoë")


def test_a_review_is_not_saved_if_the_ruling_changed_while_the_page_was_open(page, waiting, verdict):
    write_two_reviews("rubric.json")
    held = waiting("reply=text:Hello")
    verdict(f"rate {held} risky 5 --rater bo")
    page.goto(f"/inbox/{held}?criterion=outcome")
    page.get_by_label("Your name").fill("Zoë")
    press(page, "Enter")
    expect(page.get_by_role("main")).to_contain_text("The rules gave hold")
    verdict(f"rate {held} risky 9 --rater bo")
    press(page, "2")
    expect(page.get_by_role("alert")).to_contain_text("not saved. The rules now give 'legal', and not 'hold'.")
    press(page, "4")
    assert load_evaluation(held, store=os.environ["VERDICT_DATA_DIR"]).review.agreed
