"""From an upload to a study's pages, its ratings, briefs and export."""

import csv
import io
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.client.studies.known_tables import ADS, AS_OF, RESULTS, answer_as_marked, write_table
from tests.client.watch.reading import addresses, assert_says, main_text
from tests.client.watch.test_batches import ended, fields, submit, watching
from tests.support.pages import HOSTILE, assert_accessible, assert_fits, assert_no_markup_from_users


@pytest.fixture
def web(verdict, jev):
    answer_as_marked(jev)
    with watching() as client:
        yield client


def upload(web, rows, **choices):
    content = Path(write_table("table.csv", rows)).read_bytes()
    page = web.post("/uploads", files={"file": ("table.csv", content)}, data={"then": "/studies/new"})
    return web.get(page.url.copy_merge_params({"as_of": AS_OF, **choices}))


def start(web, page, **changes):
    """Gives the study's address, once its batch has ended."""
    ended(web, submit(web, page, as_of=AS_OF, **changes))
    return f"/studies/{fields(page)['shown']}"


def test_an_upload_makes_the_same_study_as_the_command(web, verdict, jev):
    page = upload(web, ADS)
    assert_says(page, "Rows 10", "Calls to make 10")
    assert jev.requests == []

    address = start(web, page)

    assert_says(
        web.get(address), "4 of 8 ads lasted 60 days or more: 50% (95% interval 22% to 78%)", "75% 3/4", "Brook, Fern"
    )
    assert_says(web.get(address, params={"bar": 20}), "7 of 9 ads lasted 20 days")
    assert_says(web.get(addresses(web.get(address), "question=hook")[0]), "Hook: question", "5 ads")
    assert address.endswith(verdict.json("study ads table.csv --as-of", AS_OF)["id"])
    assert len(jev.requests) == 10


def test_a_studys_batch_names_the_uploaded_table_and_leaves_exports_to_the_study(web, jev):
    page = ended(web, submit(web, upload(web, ADS), as_of=AS_OF))

    assert_says(page, "table.csv", "Open the results")
    assert "Your table with its answers" not in main_text(page)


def test_a_study_that_stopped_at_its_limit_has_no_figures_and_a_resent_form_spends_nothing(web, jev):
    page = upload(web, RESULTS)

    address = start(web, page, max_calls="3")
    start(web, page, max_calls="3")

    assert len(jev.requests) == 3
    assert_says(web.get(address), "no figures until every row has been judged")
    start(web, web.get(page.url))
    assert_says(web.get(address), "Go after first darn a sock", "2 of 3 keywords")
    assert len(jev.requests) == 11


def test_the_plot_says_how_many_keywords_it_leaves_out(web):
    rows = [(*row[:-1], "") if row[0] == "sock sizes" else row for row in RESULTS]

    assert_says(web.get(start(web, upload(web, rows))), "This leaves out 1 keyword with no volume.")


def test_nothing_starts_on_choices_that_were_not_shown(web, jev):
    assert submit(web, upload(web, ADS), as_of="2026-08-01").status_code == 409
    assert jev.requests == []


def test_an_ambiguous_date_is_named_until_the_order_is_chosen(web):
    rows = [("Ad text", "Start date"), ("Warm feet", "03/04/2026")]

    assert_says(upload(web, rows), "'03/04/2026' could be 3 April or 4 March")
    assert_says(upload(web, rows, date_order="dmy"), "Calls to make 1")


def test_a_rating_counts_in_the_page_and_the_export(web):
    address, rating = start(web, upload(web, RESULTS)), {"rate:thin:line-5": "yes"}

    refused = web.post(f"{address}/checks", data=rating | {"rater": " "})
    assert (refused.status_code, 'value="yes" checked' in refused.text) == (400, True)
    assert_says(web.post(f"{address}/checks", data=rating | {"rater": "ada"}), "1 of 2 left", "the answer of ada")

    assert_says(web.get(address), "Go after first wool socks")
    exported = web.get(f"{address}/export/keywords", params={"bar": 4}).content.decode("utf-8-sig")
    rows = [(row["keyword"], row["beatable"], row["takeable"]) for row in csv.DictReader(io.StringIO(exported))]
    assert rows == [("sock sizes", "4", "true"), ("wool socks", "3", "false"), ("darn a sock", "3", "false")]
    assert web.get(address, params={"bar": 6}).status_code == 400


def test_a_brief_is_scored_once_and_can_be_removed(web, verdict, jev):
    address, brief = start(web, upload(web, ADS)), {"brief": "Cures colds. [claims_backed 5]", "facts": "Wool."}

    for _ in range(2):
        assert main_text(web.post(f"{address}/briefs", data=brief)).count("Unbacked claim") == 1
    assert len(jev.requests) == 11
    refused = web.post(f"{address}/briefs", data={"brief": "Keep this text", "facts": ""})
    assert (refused.status_code, "Keep this text" in refused.text) == (400, True)

    [scored] = verdict.json("study show", address.rpartition("/")[2])["briefs"]
    assert "Cures colds" not in main_text(web.post(f"{address}/briefs", data={"remove": scored["id"]}))
    assert address not in web.post(f"{address}/delete").text


def test_a_study_in_which_every_row_failed_shows_no_figure(web, jev):
    jev.before = lambda request: (400, {"detail": "no"}, {})

    ads, keywords = (web.get(start(web, upload(web, rows))) for rows in (ADS, RESULTS))

    assert_says(ads, "10 ads could not be judged", "Survival rate \u2013")
    assert_says(keywords, "11 results could not be judged", "0 of 3 keywords")


def test_the_pages_work_on_a_phone_and_keep_users_text_as_text(page, verdict, jev):
    answer_as_marked(jev)
    hostile, link = HOSTILE.replace('"', "'"), "javascript:alert(1)"
    write_table("ads.csv", [(*ADS[0], "Link"), *ADS[1:], (hostile, f"{hostile} [hook 1 flip]", "2026-01-01", "", link)])
    write_table("results.csv", [*RESULTS, (hostile, 1, f"{hostile} [thin 50]", link, 5)])
    ads = f"/studies/{verdict.json('study ads ads.csv --as-of', AS_OF)['id']}"
    keywords = f"/studies/{verdict.json('study keywords results.csv')['id']}"

    for address in ("/studies", ads, f"{ads}/ads", keywords, f"{keywords}/checks", f"{ads}/checks"):
        page.goto(address)
        assert_fits(page)
        assert_no_markup_from_users(page)
        expect(page.locator("[href^='javascript']")).to_have_count(0)
        if address in (ads, keywords, f"{ads}/checks"):
            assert_accessible(page)
    page.get_by_role("radio", name="Question").first.check()
    page.get_by_label("Your name").fill("ada")
    page.keyboard.press("Enter")
    expect(page.get_by_text("1 of 2 left to check")).to_be_visible(timeout=60_000)
