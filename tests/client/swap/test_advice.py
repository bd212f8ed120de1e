"""`verdict swap`."""

import json
from pathlib import Path

import pytest

from tests.support.team import files_under
from verdict_client import swap
from verdict_client.authoring.templates import list_templates
from verdict_client.engine.cost.meter import Meter, metered_by
from verdict_client.engine.permissions import Permissions
from verdict_client.swap.advice import MAX_CHARS, advise_swap

CODE = 'team = llm(f"Which team should get this ticket, billing or technical? {ticket}")'


def answering(decides, writes, **levels):
    """Each template in `levels` has that level of fit, from 0 to 4, and every other has 0."""

    def answer(state, key, question):
        if key in state.get("items", ()):
            level = levels.get(state["items"][key]["name"].replace("-", "_"), 0)
            return [int(each == level) for each in range(5)]
        probability = {"decides": decides, "writes": writes}[key]
        return [1 - probability, probability]

    return answer


@pytest.fixture(autouse=True)
def _source(verdict, jev):
    Path("triage.py").write_text(CODE)
    jev.answer = answering(0.95, 0.05, support_routing=4)


@pytest.mark.parametrize(
    ("decides", "writes", "expected", "sure", "judgments"),
    [
        (0.95, 0.05, "swap", True, 2),
        (0.95, 0.95, "split", True, 2),
        (0.95, 0.5, "split", False, 2),
        (0.5, 0.05, "keep", False, 1),
        (0.05, 0.5, "keep", True, 1),
        (0.05, 0.95, "keep", True, 1),
    ],
)
def test_the_verdict_follows_the_answers(verdict, jev, decides, writes, expected, sure, judgments):
    jev.answer = answering(decides, writes, support_routing=4)
    advice = verdict.json("swap triage.py")
    assert (advice["verdict"], advice["sure"], bool(advice["suggestions"])) == (expected, sure, expected != "keep")
    assert advice["answers"] == pytest.approx({"decides": decides, "writes": writes})
    assert advice["judgments"] == advice["usage"]["calls"] == len(jev.requests) == judgments
    assert ("is unsure" not in verdict("swap triage.py").stdout) == sure


def test_it_suggests_the_three_that_fit_best(verdict, jev):
    jev.answer = answering(0.95, 0.05, ad_anatomy=1, research_routing=2, support_routing=3, agent_firewall=4)
    suggested = [
        (each["template"], each["slug"], each["score"]) for each in verdict.json("swap triage.py")["suggestions"]
    ]
    assert suggested == [
        ("agent-firewall", "tool-call-firewall", 1),
        ("support-routing", "support-routing", 0.75),
        ("research-routing", "research-routing", 0.5),
    ]
    ranked = [item["name"] for item in jev.requests[1].body["state"]["items"].values()]
    assert ranked == [each.name for each in list_templates() if not each.variant_of]


def test_it_suggests_none_that_is_irrelevant(verdict, jev):
    assert "`verdict init --template support-routing`" in verdict("swap triage.py").stdout
    assert len(verdict.json("swap triage.py")["suggestions"]) == 1
    jev.answer = answering(0.95, 0.05)
    assert "No template fits" in verdict("swap triage.py").stdout


@pytest.mark.parametrize("command", ["swap", "swap -"])
def test_it_reads_standard_input(verdict, jev, command):
    verdict(command, "--usage", "It picks the queue.", stdin=CODE)
    assert jev.requests[0].body["state"] == {"prompt": CODE, "usage": "It picks the queue."}
    assert "It picks the queue." in jev.requests[1].body["state"]["query"]


@pytest.mark.parametrize(("name", "encoding"), [("a.html", "utf-8-sig"), ("a.json", "utf-16"), ("a.py", "utf-8")])
def test_a_file_is_sent_as_its_text_whatever_its_name_or_mark(verdict, jev, name, encoding):
    Path(name).write_text(text := f"<script>{CODE}</script> é", encoding=encoding)
    verdict("swap", name)
    assert jev.requests[0].body["state"] == {"prompt": text}


def test_no_secret_is_sent_and_nothing_is_stored(verdict, jev):
    Path("triage.py").write_text(f'client = Client(api_key="madeup-one")\n{CODE}')
    before = files_under(Path())
    said = verdict("swap triage.py --usage", "Run with DB_PASSWORD=madeup-two set.").stdout
    sent = [json.dumps(request.body) for request in jev.requests]
    assert [("Which team" in each, "madeup" in each) for each in sent] == [(True, False)] * 2
    assert "2 likely secrets stayed on this machine" in said
    assert files_under(Path()) == before


def test_both_requests_go_to_the_chosen_model(verdict, jev):
    verdict("swap triage.py --model typesafe:jev-1.13.0")
    assert [request.body["model"] for request in jev.requests] == ["jev-1.13.0"] * 2


def test_the_longest_prompt_is_ranked_with_its_usage(verdict):
    advice = verdict.json("swap --usage", "It routes.", stdin=("word " * MAX_CHARS)[: MAX_CHARS - 1] + ".")
    assert advice["suggestions"]


@pytest.mark.parametrize("failing", ["prompt", "query"], ids=["the check", "the ranking"])
def test_a_models_error_is_no_advice(verdict, jev, quick_retries, failing):
    jev.before = lambda request: (500, {"detail": "Out of order"}, {}) if failing in request.body["state"] else None
    result = verdict("swap triage.py --json", exit_code=1)
    assert result.stdout == ""
    assert "answered 500" in result.stderr


def test_a_missing_key_is_named(verdict, monkeypatch):
    monkeypatch.delenv("TYPESAFE_API_KEY")
    assert "TYPESAFE_API_KEY" in verdict("swap triage.py", exit_code=1).stderr


@pytest.mark.parametrize(
    ("command", "stdin", "said"),
    [
        ("swap missing.py", None, "does not exist"),
        ("swap .", None, "Cannot read"),
        ("swap", " \n", "no prompt"),
        ("swap", b"\x7fELF\0\0", "not text"),
        ("swap", "x" * (MAX_CHARS + 1), "20,000 characters"),
        ("swap", CODE + " " * 2_000_000 + "more", "too long"),
        ("swap triage.py --model local", None, "local model"),
        ("swap triage.py --model nonsense", None, "nonsense"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_refused_before_any_call(verdict, jev, command, stdin, said):
    assert said in verdict(command, stdin=stdin, exit_code=2).stderr
    assert jev.requests == []


def test_it_does_not_wait_at_a_terminal(verdict):
    assert "Give a FILE" in verdict("swap", answers="\n", exit_code=2).stderr


def test_its_rubric_is_lint_clean(verdict):
    assert "clean" in verdict("rubric lint", Path(swap.__file__).with_name("rubric.yaml")).stdout


class RecordingMeter(Meter):
    def __init__(self):
        self.asked_for, self.counted = [], 0

    def admitting(self, judgments):
        self.asked_for.append(judgments)
        return super().admitting(judgments)

    def count(self, judgments=1):
        self.counted += judgments


@pytest.mark.parametrize(("decides", "judgments"), [(0.95, 2), (0.05, 1)])
def test_it_is_admitted_whole_and_counts_what_it_reports(jev, decides, judgments):
    jev.answer = answering(decides, 0.05)
    with metered_by(meter := RecordingMeter()):
        advice = advise_swap(CODE, Permissions(written_here=True))
    assert (meter.asked_for[0], meter.counted, advice.judgments) == (2, judgments, judgments)
