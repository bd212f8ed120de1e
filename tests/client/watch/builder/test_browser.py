"""The builder in a real browser, against the real `verdict watch`."""

import codecs
import json
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.support.pages import HOSTILE, PHONE, assert_accessible, assert_fits, assert_no_markup_from_users
from tests.support.watch import watch_process
from verdict_client.workspace.lock import read_lock
from verdict_client.workspace.project import Workspace
from verdict_client.workspace.rubric_files import read_rubric_file


@pytest.fixture
def page(project, jev, browser):
    """A tab that breaks no policy and throws nothing."""
    with watch_process() as url, browser.new_context(base_url=url) as context:
        page, faults = context.new_page(), []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        yield page
    assert faults == []


def group(within, name):
    return within.get_by_role("group", name=name, exact=True)


def box(within, name):
    return within.get_by_role("textbox", name=name, exact=True)


def choose(within, name, option):
    within.get_by_role("combobox", name=name, exact=True).select_option(label=option)
    expect(within.page.locator("#builder[inert]")).to_have_count(0)


def press(within, name):
    (button := within.get_by_role("button", name=name, exact=True)).click()
    expect(button.page.locator("#builder[inert]")).to_have_count(0)


def answer(state, key, question):
    is_furious = "furious" in json.dumps(state)
    return {"noul": [0.1, 0.9] if is_furious else [0.9, 0.1], "choice": [0.8, 0.2]}.get(
        question["type"], [0.1, 0.2, 0.7]
    )


def test_a_rubric_is_built_from_nothing_tried_saved_frozen_and_run_over_a_workbook(page, project, jev):
    jev.answer = answer
    page.goto("/")
    page.get_by_role("link", name="Builder").click()
    page.get_by_role("link", name="Start from nothing").click()
    box(page, "Name").fill("Ticket triage")
    box(group(page, "Field 1"), "Key").fill("ticket")
    first, second, third = (group(page, f"Question {number}") for number in (1, 2, 3))
    box(first, "Question").fill("Is the writer of `message` angry?")
    expect(first).to_contain_text("unknown-field")
    box(first, "Question").fill("Is the writer of `ticket` angry?")
    expect(first).not_to_contain_text("unknown-field")

    press(page, "Add a question")
    expect(box(second, "Id")).to_be_focused()
    box(second, "Id").fill("topic")
    box(second, "Question").fill("What is `ticket` about?")
    choose(second, "Kind", "Choice")
    box(group(second, "Option 1"), "Option").fill("billing")
    box(group(second, "Option 2"), "Option").fill("other")
    press(page, "Add a question")
    box(third, "Question").fill("How soon does `ticket` need an answer?")
    choose(third, "Kind", "Score")
    for number, meaning in enumerate(["Within a month", "Within a week", "Within a day"], 1):
        box(group(third, f"Level {number}"), "What it looks like").fill(meaning)
    press(page, "Move up question 3")
    expect(second.get_by_role("button", name="Move up question 2")).to_be_focused()

    for number, key in enumerate(["queue", "escalate"], 1):
        press(page, "Add an outcome")
        box(group(page, f"Outcome {number}"), "Key").fill(key)
    press(page, "Add a rule")
    rule = group(page, "Rule 1")
    choose(rule, "Then", "escalate")
    press(rule, "Add a condition")
    choose(group(rule, "Condition 2"), "And", "topic")
    choose(page.locator("form"), "When no rule holds", "queue")
    box(first, "Id").fill("angry")
    expect(rule.get_by_role("combobox", name="If").locator(":checked")).to_have_text("angry")

    box(page, "ticket").fill("I am furious about this invoice.")
    press(page, "Try it")
    expect(page.locator("#trial").get_by_label("Outcome")).to_contain_text("escalate")
    file = project / "rubrics/ticket-triage.yaml"
    press(page, "Save…")
    expect(page.get_by_label("The change")).to_contain_text("+ name: Ticket triage")
    assert not file.exists()
    assert_accessible(page)
    press(page, "Write the file")
    press(page, "Freeze")
    expect(page.locator("#saving")).to_contain_text("Frozen as")
    version = read_rubric_file(file).version
    assert read_lock(Workspace(project))["rubrics/ticket-triage.yaml"].version == version.id
    assert [each.id for each in version.rubric.criteria] == ["angry", "question_3", "topic"]
    assert list(map(str, version.rubric.rules)) == ["angry gte 0.5 and topic is billing"]

    book = openpyxl.Workbook()
    for row in [("Ticket", "Outcome"), ("Still furious", "escalate"), ("Thanks", "queue"), ("Refund me", "escalate")]:
        book.active.append(row)
    book.save("tickets.xlsx")
    page.get_by_role("link", name="Run it over a table").click()
    page.get_by_label("Table", exact=True).set_input_files("tickets.xlsx")
    press(page, "Upload")
    press(page, "Start the batch")
    page.get_by_role("link", name="Open the disagreements").click()
    expect(page.get_by_role("main")).to_contain_text("Refund me")
    expect(page.get_by_role("main")).not_to_contain_text("Still furious")


def test_a_browser_keeps_a_files_bytes_and_its_text_stays_text(page):
    hostile = json.dumps(HOSTILE[:100], ensure_ascii=False)
    text = (
        f'name: {hostile}\ncontext: "\\n  Two\\r\\nlines,\\ta tab and \\0. "\ndescription: |+\n  Kept\n\n'
        f"fields: [{{ key: reply, label: {hostile} }}]\n"
        f'criteria:\n  - id: q\n    name: {hostile}\n    choices: {{ {hostile}: {hostile}, "a\\nb": null }}\n'
        f"outcomes: [{{ key: {hostile}, tone: pass }}]\n"
        f"rules: [{{ when: [{{ q: q, op: is, value: {hostile} }}], then: {hostile} }}]\n"
    )
    Path("odd.yaml").write_bytes(before := codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    page.set_viewport_size(PHONE)
    page.goto("/builder")
    assert_fits(page)
    assert_accessible(page)
    page.get_by_role("link", name="odd.yaml").click()
    press(page, "Save…")
    expect(page.locator("#saving")).to_contain_text("Nothing has changed")
    box(page, "Name").fill("Plain")
    press(page, "Save…")
    expect(page.get_by_label("The change")).to_contain_text("+ name: Plain")
    assert_fits(page)
    assert_no_markup_from_users(page)
    press(page, "Write the file")
    assert Path("odd.yaml").read_bytes() == before.replace(hostile.encode(), b"Plain", 1)
