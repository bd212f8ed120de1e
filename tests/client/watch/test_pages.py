"""The pages that show results, in headless Chromium."""

import json
import os
from pathlib import Path

from playwright.sync_api import expect

from tests.client.rubrics import (
    BROKEN,
    UNIT,
    benchmark,
    criterion,
    decision,
    write_cases,
    write_rubric,
    yes,
    yes_as_written,
    yes_no,
)
from tests.client.watch.sample_store import fill
from tests.support.watch import watch_process
from verdict_client import evaluate
from verdict_client.judging.batches import judge_subjects, save_batch
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import resolve

POLITE = yes_no("polite", benchmark("keywords", keywords=["sorry"]))
MARKUP = "<img src=x onerror=alert(1)>\"'</title>{{7*7}}"


def rows(table):
    return [" ".join(text.split()) for text in table.locator("tbody tr").all_inner_texts()]


def assert_fits_a_phone(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"], page.url


def test_an_evaluation_shows_its_score_gates_distributions_and_changed_lines(verdict, jev, page):
    made = fill(verdict, jev, cases=4)
    page.goto(f"/evaluations/{made.evaluation}")

    expect(page.get_by_label("Verdict")).to_contain_text("87 of 100 up 20 Passed")
    expect(page.get_by_role("listitem").filter(has_text="Gate on in_policy").get_by_label("Met")).to_be_visible()
    tone = page.get_by_role("article").filter(has_text="Tone")
    assert rows(tone) == ["rude 1%", "cold 3%", "polite 22%", "warm 74%"]
    expect(page.locator("del").first).to_have_text("We have received your message about the teapot.")
    expect(page.locator("ins mark")).to_have_text(["are so sorry", "is on its way, at no cost"])
    assert_fits_a_phone(page)

    page.get_by_role("link", name="the previous evaluation").click()
    expect(page.get_by_label("Verdict")).to_contain_text("Not passed")


def test_the_home_page_follows_what_is_new_without_a_reload_unless_paused(verdict, page):
    write_rubric(POLITE, aggregation={"passThreshold": 50})
    page.clock.install()
    page.goto("/")
    expect(page.get_by_role("heading", level=1)).to_have_text("Waiting for a first verdict")
    page.evaluate("window.notReloaded = true")

    verdict("eval -r rubric.json -i", "text:It is late.")
    expect(page.get_by_label("Verdict")).to_contain_text("Not passed")
    page.get_by_text("What was judged").click()
    verdict("eval -r rubric.json -i", "text:Sorry, it is late.")
    expect(page.locator("ins")).to_have_text("Sorry, it is late.")
    expect(page.locator("#inputs .prose")).to_be_visible()
    expect(page.get_by_text("What was judged")).to_be_focused()

    page.get_by_role("button", name="Live").click()
    verdict("compare -r rubric.json text:No. text:Sorry.")
    page.clock.run_for(5_000)
    assert "Leaderboard" in page.evaluate("fetch('/').then(reply => reply.text())")
    expect(page.get_by_label("Leaderboard")).to_have_count(0)
    page.get_by_role("button", name="Paused").click()
    expect(page.get_by_label("Leaderboard")).to_be_visible()
    assert page.evaluate("window.notReloaded")


def test_a_leaderboard_has_every_round_and_the_places_moved(verdict, page):
    write_rubric(criterion("covers", benchmark("keywords", keywords=["a", "b", "c", "d"]), scale=UNIT))
    for texts in (["a b c", "a b", "a"], ["a b", "a b c", "a"], ["a", "a b", "a b c d"]):
        for name, text in zip(["x.md", "y.md", "z.md"], texts, strict=True):
            Path(name).write_text(text)
        batch = verdict.json("compare -r rubric.json x.md y.md z.md")["batchId"]

    page.goto(f"/batches/{batch}")
    board = page.get_by_label("Leaderboard")
    assert rows(board) == ["1 up 2 z.md 100 25 25", "2 down 1 y.md 50 75 50", "3 down 1 x.md 25 50 75"]
    assert_fits_a_phone(page)
    page.get_by_role("link", name="Round 1").click()
    expect(board.get_by_role("rowheader")).to_have_text(["x.md", "y.md", "z.md"])
    page.goto(f"/batches/{batch}")
    page.get_by_role("link", name="x.md").click()
    expect(page.locator("del")).to_have_text("a b")  # its own last round, and not the subject judged before it


def test_a_comparison_puts_regressions_first_and_pages_through_every_case(verdict, jev, page):
    labels = {"expected": {"polite": True}, "labelSource": "ai_unreviewed"}
    write_cases(*((f"case {number}", labels) for number in range(30)))
    for wording, wrong in (("Is polite", "case 3"), ("Is courteous", "case 28")):
        jev.answer = lambda state, key, question, wrong=wrong: yes(0.2 if state == wrong else 0.9)
        write_rubric(yes_no("polite", description=wording))
        run = verdict.json("run -r rubric.json -d cases.jsonl")["runId"]

    page.goto(f"/runs/{run}")
    page.get_by_role("link", name="Compare with the run before").click()
    expect(page.get_by_label("Finding")).to_contain_text("Rubric change")
    expect(page.get_by_role("definition")).to_contain_text('"Is polite" → "Is courteous"')
    cases = page.get_by_role("article")
    assert rows(cases.first) == ["no 10% 80%", "yes label 90% 20%"]
    assert_fits_a_phone(page)
    seen = cases.get_by_role("heading").all_inner_texts()
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_text("Page 2 of 2")).to_be_visible()
    expect(cases.first).to_contain_text("26 of 30")
    seen += cases.get_by_role("heading").all_inner_texts()
    assert seen == [f"case {number}" for number in dict.fromkeys([28, 3, *range(30)])]
    page.get_by_role("link", name="Fixed 1").click()
    expect(cases.get_by_role("heading")).to_have_text(["case 3"])


def test_compare_starts_with_the_last_diffs_sides_until_another_run_is_made(verdict, page):
    def picked():
        page.goto("/compare")
        return [page.locator(f"select[name={side}]").input_value() for side in ("base", "head")]

    def run(word):
        write_rubric(yes_no("polite", benchmark("keywords", keywords=[word])))
        return verdict.json("run -r rubric.json -d cases.jsonl")["runId"]

    write_cases("Sorry")
    head, base = run("sorry"), run("thanks")
    verdict(f"diff --base {base} --head {head}")
    assert picked() == [base, head]
    newest = run("please")
    assert picked() == [base, newest]


def test_a_file_is_one_subject_however_its_path_is_written(verdict, page):
    write_rubric(POLITE)
    for name in ("x.md", "y.md"):
        Path(name).write_text(name)
    verdict("compare -r rubric.json x.md y.md")
    verdict("compare -r rubric.json ./y.md ./x.md x.md")

    page.goto("/batches")
    page.get_by_role("link", name="y.md, x.md").click()
    expect(page.get_by_text("2 subjects · round 2 of 2")).to_be_visible()
    expect(page.get_by_text("An arrow gives")).to_have_count(0)


def test_calibration_starts_with_a_rubric_that_has_something_to_show(verdict, jev, page):
    write_cases(("Sorry", {"expected": {"polite": True}, "labelSource": "ai_unreviewed"}))
    write_rubric(yes_no("polite"), name="Labelled")
    verdict("run -r rubric.json -d cases.jsonl")
    write_rubric(POLITE, name="Rules")
    verdict("eval -r rubric.json -i text:Sorry")

    page.goto("/calibration")
    expect(page.locator("select[name=rubric]")).to_have_value("Labelled")


def test_renamed_repeated_and_edited_cases_are_paired_as_in_a_diff(verdict, page):
    write_rubric(POLITE)
    for cases in (
        {"a": "Sorry", "b": "No", "c": "No", "d": "Before"},
        {"b": "No", "d": "Sorry", "e": "No", "f": "No"},
    ):
        write_cases(*((text, {"id": name}) for name, text in cases.items()))
        verdict("run -r rubric.json -d cases.jsonl")

    page.goto("/compare")
    found = [" ".join(text.split()).partition(" Base, ")[0] for text in page.get_by_role("article").all_inner_texts()]
    assert [text.partition(" Head, ")[0] for text in found] == [
        "No 1 of 5 cases.jsonl:4 · f · in the head Incomparable Polite absent → no",
        "d 2 of 5 No text · in the base Incomparable Polite no → absent",
        "No 3 of 5 cases.jsonl:1 · b · in the base · in the head Same Polite no → no",
        "Sorry 4 of 5 cases.jsonl:2 · d · in the base · in the head Same Polite yes → yes",
        "No 5 of 5 cases.jsonl:3 · e · in the base · in the head Same Polite no → no",
    ]
    expect(page.get_by_label("Cases by class").get_by_role("link")).to_have_text(
        ["All 5", "Incomparable 2", "Unchanged 3"]
    )


def test_runs_with_nothing_in_common_can_be_compared(verdict, jev, page):
    intent = criterion("intent", decision(), choices=[f"option {number}" for number in range(40)])
    for text, criteria in (("Old", [intent]), ("New", [POLITE, criterion("broken", BROKEN, optional=True)])):
        write_cases("Both", text)
        write_rubric(*criteria)
        verdict("run -r rubric.json -d cases.jsonl")

    page.goto("/compare")
    expect(page.get_by_label("Finding")).to_contain_text("Mixed")
    expect(page.get_by_role("article").get_by_role("heading")).to_have_text(["Both", "New", "Old"])
    assert rows(page.get_by_role("article").last)[-1] == "37 others 19% –"  # noqa: RUF001 - as the page has it


def test_the_calibration_plot_has_the_commands_figures(verdict, jev, page):
    jev.answer = yes_as_written
    answers = [(0.95, True), (0.96, True), (0.97, True), (0.72, True), (0.73, False), (0.74, False)]
    write_cases(*((f"p {p}", {"expected": {"polite": is_so}, "labelSource": "ai_unreviewed"}) for p, is_so in answers))
    write_rubric(yes_no("polite"))
    verdict("run -r rubric.json -d cases.jsonl")

    page.goto("/calibration")
    bars = page.get_by_role("img", name="Agreement by confidence").locator("rect")
    assert [bar.get_attribute("height") for bar in bars.all()] == ["33.33%", "100.00%"]
    suggested = verdict.json("calibrate rubric.json")["suggestion"]["minConfidence"]
    expect(page.get_by_label("Summary")).to_contain_text(f"Suggested minConfidence: {suggested}")
    assert_fits_a_phone(page)
    page.get_by_label("Buckets").fill("1")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Summary")).to_contain_text("No minConfidence can be suggested")


def test_markup_in_every_field_stays_text(verdict, jev, page):
    jev.model = MARKUP
    options = [{"id": MARKUP, "description": MARKUP}, {"id": "other"}]
    judges = {"model": decision(), "person": {"type": "human", "instructions": MARKUP, "required": 2}}
    criteria = [
        {"id": name, "name": MARKUP, "description": MARKUP, "choices": options, "judge": judge}
        | {"values": {MARKUP: 1, "other": 0}}
        for name, judge in judges.items()
    ]
    policy = {"gates": [{"criterion": "model", "min": 5, "message": MARKUP}], "grades": [{"label": MARKUP, "min": 0}]}
    check = {"id": MARKUP, "question": MARKUP, "message": MARKUP, "threshold": 0.99}
    case = {"id": MARKUP, "inputs": [MARKUP], "expected": {"model": MARKUP}, "labelSource": "ai_unreviewed"}
    Path("cases.jsonl").write_text(json.dumps(case))
    for context in ("Before", MARKUP):
        write_rubric(*criteria, name=MARKUP, context=context, checks=[check], aggregation=policy)
        run = verdict.json("run -r rubric.json -d cases.jsonl")["runId"]
    batch = verdict.json("compare -r rubric.json", f"text:{MARKUP}", "text:Plain")["batchId"]
    given = {"type": "text", "label": MARKUP, "text": f"{MARKUP}\u202e{'long' * 200}"}
    found = evaluate("rubric.json", [given], store=os.environ["VERDICT_DATA_DIR"]).id
    verdict("rate", found, "person", MARKUP, "--rater", MARKUP, "--comment", MARKUP)

    page.goto("/inbox")
    page.get_by_label("Your name").fill(MARKUP)
    page.get_by_role("button", name="Start rating").click()
    expect(page.get_by_text("Rating as")).to_contain_text(MARKUP)
    lists = ["/", "/evaluations", "/batches", "/runs", "/compare", "/calibration", "/inbox", "/inbox/ratings"]
    singles = [f"/evaluations/{found}", f"/batches/{batch}", f"/runs/{run}", f"/inbox/{found}?criterion=person"]
    for path in (*lists, *singles, f"/calibration?rubric=No{MARKUP}"):
        page.goto(path)
        text = page.locator("main").text_content()
        assert "<img src=x onerror=alert(1)>" in text, path
        assert "\u202e" not in text
        assert page.locator("img[src=x], [onerror]").count() == 0
        assert_fits_a_phone(page)


def test_a_tenants_store_in_postgresql_is_followed_and_rated(verdict, postgres, page):
    database = postgres.new_database()
    write_rubric(yes_no("polite", {"type": "human"}), aggregation={"passThreshold": 50})
    evaluate("rubric.json", "Another tenant's", store=database)
    verdict("serve key create --tenant acme --name helpdesk --store", database)
    with watch_process("--store", database, "--tenant", "acme") as url:
        page.goto(f"{url}/inbox")
        expect(page.get_by_text("All caught up")).to_be_visible()
        page.keyboard.type("ada")
        found = keep_for_tenant(database, "acme")
        expect(page.get_by_role("listitem")).to_have_count(2)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="yes").click()
        expect(page.get_by_role("status")).to_contain_text("You gave yes")

        page.goto(url)
        assert rows(page.get_by_label("Leaderboard"))[0] == "1 first Passed 100"
        paths = ["evaluations", f"evaluations/{found.members['first']}", "batches", "runs", "compare", "calibration"]
        paths += ["inbox/ratings", f"calibration?version={found.version_id}"]
        assert [page.goto(f"{url}/{path}").status for path in paths] == [200] * len(paths)
        page.close()


def keep_for_tenant(database, tenant):
    context = ProjectContext(store=database, tenant=tenant)
    return save_batch(
        context.store, judge_subjects(resolve(context, "rubric.json"), {"first": "Sorry.", "last": "No."})
    )


def test_only_what_is_safe_is_green_or_has_a_medal(verdict, page):
    def shown(*criteria, exit_code=0, **keys):
        write_rubric(POLITE, *criteria, **keys)
        verdict("eval -r rubric.json -i text:Sorry.", exit_code=exit_code)
        page.goto("/")
        return page.locator(".outcome .good, .gauge .meter:not(.bad, .open)").count()

    def sends(**keys):
        return {"outcomes": [{"key": "send", "tone": "pass", **keys}], "fallback": "send"}

    assert shown(**sends()) == 2
    assert shown(**sends(review=True)) == 0
    assert shown(yes_no("broken", BROKEN), exit_code=1, **sends()) == 0
    assert shown(yes_no("broken", BROKEN, optional=True, weight=3), exit_code=1, aggregation={"passThreshold": 60}) == 0
    expect(page.get_by_label("Verdict")).to_contain_text("could be as low as 25")

    write_rubric(POLITE, aggregation={"passThreshold": 60})
    for subject, medals in (("Sorry.", 1), ("Never.", 0)):
        batch = verdict.json(f"compare -r rubric.json text:No. text:{subject}")["batchId"]
        page.goto(f"/batches/{batch}")
        assert page.locator(".rank .first").count() == medals
