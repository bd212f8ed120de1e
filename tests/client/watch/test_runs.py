"""A run's pages and Compare: their lists, filters, confusions, ratings and progress."""

import html
import json
import re
import subprocess
import threading

import pytest
from playwright.sync_api import expect

from tests.client.rubrics import (
    BROKEN,
    benchmark,
    criterion,
    decision,
    write_cases,
    write_rubric,
    yes_no,
)
from tests.support.llm import Anthropic
from tests.support.pages import HOSTILE, assert_accessible, assert_fits, assert_no_markup_from_users
from tests.support.programs import SCRIPTS
from verdict_client.watch.runs import cache
from verdict_client.watch.runs.cache import CasesCache, Reading

RUN = "run -r rubric.json -d cases.jsonl"
INTENTS = [f"intent_{chr(97 + number // 26)}{chr(97 + number % 26)}" for number in range(77)]
POLITE = yes_no("polite", benchmark("keywords", keywords=["sorry"]))


def labelled(text, **expected):
    return text, {"expected": expected, "labelSource": "ai_unreviewed"}


def text_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup)).split())


def found_in(reply, pattern):
    assert reply.status_code == 200, text_of(reply.text)
    return [text_of(each) for each in re.findall(pattern, reply.text, re.DOTALL)]


def listed(reply):
    return found_in(reply, r'<(?:a|h3) class="text"[^>]*>(.*?)</(?:a|h3)>')


def chips(reply):
    return found_in(reply, r'<nav class="chips" aria-label="Cases by \w+">(.*?)</nav>')[0]


def totals(reply):
    return found_in(reply, r'aria-label="Totals">(.*?)</dl>')[0]


def route(verdict, jev, cases, **keys):
    """Runs a router of 77 options. A case's text ends with the option that it is given, and that one's percentage."""

    def answer(state, key, question):
        *_, given, percent = str(state).split()
        return [int(percent) / 100 if each == given else (1 - int(percent) / 100) / 76 for each in INTENTS]

    jev.answer = answer
    write_rubric(criterion("intent", decision(), choices=INTENTS, **keys))
    write_cases(*cases)
    return f"/runs/{verdict.json(RUN)['runId']}"


def test_every_disagreement_is_listed_with_its_line_and_can_be_filtered(verdict, jev, http):
    wrong = [f"Message {number} intent_ab {50 + number}" for number in range(30)]
    others = [labelled("Café right intent_aa 90", intent="intent_aa"), labelled("Far intent_cy 40", intent="intent_ab")]
    run = route(verdict, jev, [*(labelled(text, intent="intent_aa") for text in wrong), *others])

    first, second = http.get(run), http.get(run, params={"page": 2})
    assert listed(first) + listed(second) == [*wrong, "Far intent_cy 40"]
    assert chips(first) == "Disagreed 31 Agreed 1 All 32"
    assert "cases.jsonl:32 Labelled intent_ab 1%, ranked 2 Answered intent_cy 40%" in text_of(second.text)
    assert "Passed" not in totals(first)
    assert "Always the commonest label 96.9% intent_aa" in totals(first)
    filters = {
        "label=intent_ab": ["Far intent_cy 40"],
        "question=intent&answer=intent_cy": ["Far intent_cy 40"],
        "q=RIGHT+CAFÉ": ["Café right intent_aa 90"],
        "q=café&show=disagreed": [],
        "order=surest": wrong[::-1][:25],
        "order=least_sure&page=2": wrong[24:],
    }
    assert {query: listed(http.get(f"{run}?{query}")) for query in filters} == filters
    refused = {"?page=3": 404, "?show=best": 400, "?question=other": 404, f"?q={'x' * 201}": 400}
    refused |= {"/cases/0": 404, "/cases/33": 404, "/cases/1?rate=other": 404, "/confusions?question=other": 404}
    assert {path: http.get(run + path).status_code for path in refused} == refused

    write_cases("A new first line", labelled(wrong[1], intent="intent_aa"))
    changed = http.get(run)
    assert "cases.jsonl has changed since this run" in changed.text
    assert f"No text Labelled intent_aa 1%, ranked 2 Answered intent_ab 50% {wrong[1]} cases.jsonl:2" in text_of(
        changed.text
    )


def test_each_cell_leads_to_as_many_cases_as_it_counts_without_repeats_or_examples(verdict, jev, http):
    labels = [
        ("Twice intent_aa 90", "intent_aa"),
        ("Twice intent_aa 90", "intent_ab"),
        ("One intent_aa 90", "intent_ab"),
    ]
    labels += [("Right intent_ac 90", "intent_ac"), ("Taught intent_ac 90", "intent_ac")]
    cases = [(text, labelled(text, intent=label)[1] | {"id": f"c{at}"}) for at, (text, label) in enumerate(labels)]
    run = route(verdict, jev, cases, examples={"intent_ac": ["Taught intent_ac 90"]})

    assert chips(http.get(run)) == "Disagreed 2 Agreed 1 Examples 1 Repeats 1 All 5"
    confusions = http.get(f"{run}/confusions")
    cells = re.findall(r'shade-\d" href="([^"#]+)[^>]+>(\d+)<', confusions.text)
    assert [(listed(http.get(html.unescape(address))), count) for address, count in cells] == [
        (["Twice intent_aa 90", "One intent_aa 90"], "2"),
        (["Right intent_ac 90"], "1"),
    ]
    assert "intent_ab 0.0% of 2 \N{EN DASH} of 0 0.0% intent_aa 2" in text_of(confusions.text)


def test_errors_and_later_ratings_are_counted_and_listed(verdict, http):
    person = yes_no("kind", {"type": "human"})
    write_rubric(POLITE, person, aggregation={"passThreshold": 60})
    write_cases(labelled("Sorry", polite=True), labelled("No", polite=False), labelled("Hm", polite=False, kind=True))
    run = f"/runs/{verdict.json(RUN)['runId']}"
    assert "Passed 0 Wait for a person 3 Errors 0" in totals(http.get(run))
    assert listed(http.get(f"{run}?show=undecided")) == ["Hm"]
    assert chips(http.get(run)) == "Undecided 1 Wait for a person 3 Agreed 2 All 3"

    assert http.post(f"{run}/cases/1?rate=kind", data={"offer": 1, "rater": "ada"}).status_code == 303
    for path in (run, "/"):
        assert "Passed 1 Wait for a person 2 Rated 1 Errors 0" in totals(http.get(path))
    assert listed(http.get(f"{run}?show=waiting")) == ["No", "Hm"]
    assert "Rated yes by ada" in text_of(http.get(f"{run}?show=rated").text)
    refused = http.post(f"{run}/cases/2?rate=kind", data={"offer": 1, "comment": "Keep this"})
    assert (refused.status_code, 'value="Keep this"' in refused.text) == (400, True)

    write_rubric(POLITE, yes_no("broken", BROKEN))
    write_cases(*(labelled(text, polite=text == "Sorry") for text in ("Sorry", "No", "Hm")))
    failed = http.get(f"/runs/{verdict.json(RUN, exit_code=1)['runId']}")
    assert (chips(failed), listed(failed)) == ("Errors 3 Agreed 3 All 3", ["Sorry", "No", "Hm"])


def test_a_run_that_a_budget_stopped_is_not_shown_as_going(verdict, jev, http):
    write_rubric(yes_no("polite"))
    write_cases(*(f"case {number}" for number in range(5)))
    verdict(RUN, "--max-calls", 2, "--concurrency", 1, exit_code=7)

    [address] = found_in(home := http.get("/"), r'href="(/runs/run_\w+)"')
    for reply in (home, http.get("/runs"), http.get(address)):
        [shown] = found_in(reply, r'<section class="progress panel"[^>]*>(.*?)</section>')
        assert re.match(r"Stopped (Test )?2 of 5 cases judged .*--max-calls", shown), shown


def test_compare_has_the_text_and_reasons_and_lists_what_is_still_wrong(verdict, http, monkeypatch):
    wrong = {"Before": ("fixed", "still"), "After": ("broken", "still")}
    write_cases(*(labelled(f"It is {name}", polite=True) for name in ("fixed", "broken", "still", "right")))
    with Anthropic() as service:
        for name, value in service.variables.items():
            monkeypatch.setenv(name, value)
        for side, names in wrong.items():
            service.answer = lambda request, names=names: (
                "no" if any(f"It is {x}" in request.text for x in names) else "yes"
            )
            service.rationale = f"{side}, it read that way."
            write_rubric(yes_no("polite", {"type": "llm", "provider": "anthropic"}, description=side))
            verdict(RUN)

    assert chips(http.get("/compare")) == "All 4 Regressed 1 Fixed 1 Still wrong 1 Changed 2 Unchanged 2"
    filters = {
        "show=kept_miss": ["It is still"],
        "show=changed": ["It is broken", "It is fixed"],
        "show=changed&q=FIX&label=yes": ["It is fixed"],
        "label=no": [],
    }
    assert {query: listed(http.get(f"/compare?{query}")) for query in filters} == filters
    reasons = found_in(http.get("/compare?show=kept_miss"), r'<p class="reason quiet">(.*?)</p>')
    assert [re.sub(", .*:", ":", each) for each in reasons] == [
        "Base: Before, it read that way.",
        "Head: After, it read that way.",
    ]


def test_compare_pairs_only_runs_of_one_rubric_and_prefers_the_same_cases(verdict, http):
    def run(name, word, *options):
        write_rubric(yes_no("polite", benchmark("keywords", keywords=[word])), name=name)
        return verdict.json(RUN, *options)["runId"]

    def picked(**given):
        return found_in(http.get("/compare", params=given), r'<option value="(run_\w+)" selected')

    write_cases("Sorry", "Thanks")
    first, other = run("Tone", "sorry"), run("Routing", "card")
    assert (picked(), picked(base=first), listed(http.get("/compare"))) == ([other], [first], [])
    assert "These runs are of two rubrics" in http.get("/compare", params={"base": first, "head": other}).text
    run("Tone", "thanks", "--limit", 1)
    whole = run("Tone", "thanks")
    assert picked() == [first, whole]


def test_a_long_run_is_read_once_in_the_background_and_again_after_an_error():
    counted, released, builds = threading.Event(), threading.Event(), []

    def build(on_case):
        builds.append(on_case())
        counted.set()
        assert released.wait(60)
        if len(builds) == 1:
            raise OSError("locked")
        return "index"

    jobs, many = CasesCache(), cache.MAX_CASES_AWAITED + 1
    job = jobs.job("run", build)
    assert counted.wait(60)
    assert jobs.job("run", build).result_or_progress(many) == Reading(1, many)
    released.set()
    with pytest.raises(OSError, match="locked"):
        job.result()
    assert [jobs.job("run", build).result() for _ in range(2)] == ["index", "index"]
    assert len(builds) == 2


def test_the_keys_lead_from_a_confusion_of_77_options_to_a_rating_on_a_phone(verdict, jev, page):
    cases = [labelled(f"Right {name} 90", intent=name) for name in INTENTS]
    cases += [labelled(f"{text} intent_cy 80", intent="intent_ab") for text in (HOSTILE, "Plain")]
    run = route(verdict, jev, [(text, keys | {"id": f"c{at}"}) for at, (text, keys) in enumerate(cases)])

    def assert_sound():
        assert_fits(page)
        assert_no_markup_from_users(page)

    page.goto(f"{run}/confusions")
    assert_sound()
    page.get_by_role("region", name="Confusion matrix").focus()
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Lowest F1")).to_be_focused()
    for key in ("Shift+Tab", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.get_by_title("2 labelled intent_ab, answered intent_cy")).to_be_focused()
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.get_by_label("Cases by result")).to_have_text("Disagreed 2 All 2", use_inner_text=True)
    assert_sound()
    assert_accessible(page)

    with page.expect_navigation():
        page.get_by_role("link", name="<script>alert(1)").press("Enter")
    assert_sound()
    with page.expect_navigation():
        page.keyboard.press("j")
    expect(page.get_by_role("link", name="Disagreed: 2 of 2")).to_be_visible()
    page.keyboard.press("r")
    expect(page.get_by_label("The right answer")).to_be_focused()
    page.get_by_label("The right answer").select_option(label="intent_cy")
    page.get_by_label("Your name").fill("ada")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Ratings")).to_contain_text("Rated intent_cy by ada")
    [exported] = map(json.loads, verdict("cases export --rated").stdout.splitlines())
    assert exported["expected"] == {"intent": "intent_cy"}


def test_a_page_follows_a_run_to_its_end_and_then_keeps_what_is_typed(verdict, jev, page, http):
    released = threading.Event()
    jev.before = lambda request: b"case 3" in request.content and not released.wait(120)
    write_rubric(yes_no("polite"))
    write_cases(*(f"case {number}" for number in range(5)))
    page.goto("/runs")
    command = [SCRIPTS / "verdict", *RUN.split(), "--concurrency", "1", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as running:
        try:
            page.get_by_role("link", name="Test", exact=True).click(timeout=60_000)
            expect(page.get_by_label("Progress", exact=True)).to_have_text("Running 3 of 5 cases judged")
        finally:
            released.set()
        run = json.loads(running.communicate()[0])["runId"]

    page.get_by_label("Search").fill("half typ", timeout=60_000)
    http.post(f"/runs/{run}/cases/1?rate=polite", data={"offer": 1, "rater": "ada", "label_only": True})
    expect(page.get_by_label("Cases by result")).to_contain_text("Rated 1")
    expect(page.get_by_label("Search")).to_be_focused()
    page.get_by_role("link", name="Rated 1").focus()
    http.post(f"/runs/{run}/cases/2?rate=polite", data={"offer": 1, "rater": "ada", "label_only": True})
    expect(page.get_by_role("link", name="Rated 2")).to_be_focused()
    expect(page.get_by_label("Search")).to_have_value("half typ")
