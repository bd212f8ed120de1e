"""A workbook's way to its disagreements in a real browser, against the real command."""

from pathlib import Path

from playwright.sync_api import expect

from tests.client.batches.test_matching import workbook
from tests.client.engine.test_cost import write_prices
from tests.client.rubrics import write_rubric, yes_as_written, yes_no
from tests.support.pages import HOSTILE, PHONE, assert_accessible, assert_fits, assert_no_markup_from_users
from tests.support.watch import watch_process
from verdict_client.batches.uploads import MAX_UPLOAD_BYTES


def check(page):
    assert_accessible(page)
    assert_fits(page)
    assert_no_markup_from_users(page)


def test_a_workbook_is_matched_run_and_exported(verdict, jev, browser):
    jev.answer = yes_as_written
    write_prices({})
    write_rubric(yes_no("polite"))
    hostile = HOSTILE.replace("\x1b", "")  # a workbook cannot hold it
    rows = [["Wrote", "Checked", hostile], ["Thanks 0.9", "yes", hostile], ["Well 0.8", "no", "x"]]
    Path("tickets.xlsx").write_bytes(workbook(Old=[["text"], ["Other 0.9"]], March=rows))
    Path("large.csv").write_bytes(b"a" * (MAX_UPLOAD_BYTES + 1))

    with watch_process() as url, browser.new_context(base_url=url, viewport=PHONE) as context:
        page, faults = context.new_page(), []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.goto("/uploads")
        page.get_by_label("Table").set_input_files("large.csv")
        expect(page.locator("input[type=file]:invalid")).to_have_count(1)
        page.get_by_label("Table").set_input_files("tickets.xlsx")
        page.get_by_role("button", name="Upload").click()
        page.wait_for_url("/uploads/*")

        page.get_by_label("Rubric").select_option("rubric.json")
        expect(page.get_by_label("Estimate", exact=True)).to_be_visible()
        page.get_by_label("Sheet").select_option("March")
        expect(page.get_by_role("alert")).to_contain_text("Choose a column for: Text to judge")
        page.get_by_label("Text to judge").select_option(label="Wrote")
        page.get_by_label("Polite").select_option(label="Checked")
        expect(page.get_by_label("Estimate", exact=True)).to_contain_text("With labels2")
        check(page)
        page.get_by_label("Stop after calls").fill("1")
        page.get_by_role("button", name="Start the batch").click()

        expect(page.get_by_text("It reached your limit of 1 call.")).to_be_visible()
        page.get_by_role("button", name="Resume").click()
        expect(page.get_by_role("link", name="Open the disagreements")).to_be_visible()
        check(page)
        with page.expect_download() as download:
            page.get_by_role("link", name="Your table with its answers").click()
        assert download.value.suggested_filename == "tickets-judged.csv"
        assert Path(download.value.path()).read_text(encoding="utf-8-sig").count("\n") == 3
        page.get_by_role("link", name="Open the disagreements").click()
        expect(page.get_by_role("link", name="Well 0.8")).to_be_visible()

        page.goto("/uploads")
        check(page)
        assert (faults, len(jev.requests)) == ([], 2)
