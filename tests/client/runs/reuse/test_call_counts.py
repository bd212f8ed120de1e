"""What each edit costs, counted at a stand-in."""

import json
from pathlib import Path

import pytest

from tests.client.rubrics import benchmark, criterion, decision, write_cases, write_rubric, yes, yes_as_written, yes_no
from tests.support.llm import Anthropic
from tests.support.providers import TypeSafe
from tests.support.web import Site

RUN = "run -r rubric.json -d cases.jsonl"
CHECK = "check -r rubric.json -g cases.jsonl"
POLITE = yes_no("polite")
TONE = criterion("tone", decision(), choices=["warm", "cold"])
CASES = [(text, {"expected": {"polite": "yes"}, "split": "evaluation" if text < "c" else None}) for text in "abcd"]
LLM = {"type": "llm"}


def routed(threshold):
    outcomes = [{"key": "send", "tone": "pass"}, {"key": "hold", "tone": "fail"}]
    return {
        "outcomes": outcomes,
        "rules": [{"when": [{"q": "polite", "op": "gte", "value": threshold}], "then": "send"}],
        "fallback": "hold",
    }


@pytest.fixture
def _judged(calls):
    write_rubric(POLITE, TONE)
    write_cases(*CASES)
    assert calls() == 4


@pytest.mark.usefixtures("_judged")
@pytest.mark.parametrize(
    ("cases", "option", "cost"),
    [
        pytest.param([*CASES[:2], "new", *CASES[2:]], "", 1, id="added"),
        pytest.param([*CASES[1:], "edited"], "", 1, id="edited"),
        pytest.param(CASES[::-1], "", 0, id="reordered"),
        pytest.param(CASES[1:], "", 0, id="deleted"),
        pytest.param(CASES, "--split evaluation", 0, id="split"),
        pytest.param([(text, {"id": text * 2}) for text in "abcd"], "", 0, id="renamed"),
        pytest.param([*CASES, *(("new", {"id": str(n)}) for n in range(30))], "", 1, id="repeated"),
        pytest.param([("new", {"id": str(n)}) for n in range(30)], "--rerun", 1, id="repeated in a rerun"),
        pytest.param(CASES, "--models jev", 0, id="the same model by name"),
        pytest.param(CASES, "--models jev,jev-preview", 4, id="another model"),
        pytest.param(CASES, "--rerun", 4, id="rerun"),
    ],
)
def test_the_cost_of_an_edit_to_the_cases(calls, cases, option, cost):
    write_cases(*cases)
    assert calls(f"{RUN} {option}") == cost


@pytest.mark.usefixtures("_judged")
@pytest.mark.parametrize(
    ("criteria", "keys"),
    [
        pytest.param([POLITE, TONE], {"name": "Another title"}, id="title"),
        pytest.param([POLITE | {"threshold": 0.9, "weight": 2}, TONE], {}, id="threshold"),
        pytest.param([TONE, POLITE], {}, id="order"),
        pytest.param([POLITE], {}, id="criterion removed"),
        pytest.param([POLITE, TONE, criterion("sorry", benchmark("keywords", keywords=["a"]))], {}, id="benchmark"),
        pytest.param([yes_no("polite", decision(model="jev-latest")), TONE], {}, id="spelled out"),
        pytest.param([POLITE, TONE], {"language": "fr"}, id="a language that a decision model is not sent"),
    ],
)
def test_an_edit_that_no_judge_sees_costs_nothing(calls, criteria, keys):
    write_rubric(*criteria, **keys)
    assert calls() == 0


@pytest.mark.usefixtures("_judged")
def test_an_edited_rule_costs_nothing_and_gives_new_outcomes(verdict, jev):
    counts = []
    for threshold in (0.1, 0.9):
        write_rubric(POLITE, TONE, **routed(threshold))
        counts.append(verdict.json(RUN)["outcomeCounts"]["send"])
    assert (counts, len(jev.requests)) == ([4, 0], 4)


@pytest.mark.usefixtures("_judged")
@pytest.mark.parametrize(
    "tone",
    [
        TONE | {"description": "Of the last line"},
        TONE | {"choices": ["cold", "warm"]},
        TONE | {"examples": {"warm": ["Thanks!"]}},
        TONE | {"id": "mood"},  # it is sent as the question's name
        TONE | {"judge": decision(instructions="Be strict")},
        TONE | {"judge": decision(model="jev-preview")},
    ],
)
def test_only_a_changed_question_is_asked_again_and_going_back_is_free(calls, jev, tone):
    write_rubric(POLITE, tone)
    assert calls() == 4
    assert {key for request in jev.requests[4:] for key in request.body["questions"]} == {tone["id"]}
    write_rubric(POLITE, TONE, name="Back again")
    assert calls() == 0


@pytest.mark.usefixtures("_judged")
def test_another_context_model_or_server_is_asked_again(calls, monkeypatch):
    write_rubric(POLITE, TONE, context="For a bank")
    assert calls() == 4
    monkeypatch.setenv("TYPESAFE_DEFAULT_MODEL", "jev-preview")
    assert calls() == 4
    with TypeSafe() as other:
        monkeypatch.setenv("TYPESAFE_BASE_URL", other.url)
        assert (calls(), len(other.requests)) == (0, 4)


def test_an_edit_to_a_field_costs_only_the_questions_that_read_it(calls, jev):
    def write(**fields):
        Path("cases.jsonl").write_text(json.dumps({"inputs": [{"type": "json", "data": fields}]}))

    write_rubric(
        POLITE | {"inputs": ["reply"]},
        TONE | {"inputs": ["ticket"]},
        fields=[{"key": key} for key in ("ticket", "reply", "note")],
    )
    write(ticket="Help", reply="No", note="x")
    assert calls() == 2
    write(ticket="Help", reply="No", note="y")
    assert calls() == 0
    write(ticket="Help", reply="Yes", note="y")
    assert (calls(), list(jev.requests[-1].body["questions"])) == (1, ["polite"])


def test_a_changed_file_or_page_costs_only_its_case(calls):
    write_rubric(POLITE)
    Path("a.txt").write_text("Sorry")
    with Site() as site:
        page = {"type": "url", "url": site.serve("/", "<p>Hello</p>")}
        write_cases(("file", {"inputs": [{"type": "file", "path": "a.txt"}]}), ("page", {"inputs": [page]}))
        assert (calls(), calls()) == (2, 0)
        Path("a.txt").write_text("Never")
        assert calls() == 1
        site.serve("/", "<p>Goodbye</p>")
        assert calls() == 1
        site.serve("/", "<p>Hello</p>")
        assert calls() == 0


def test_each_sample_of_a_generative_judge_is_an_answer_of_its_own(verdict, monkeypatch):
    def cost(judge, name="polite", **keys):
        before = len(service.requests)
        write_rubric(yes_no("polite", judge) | {"id": name}, **keys)
        verdict(RUN)
        return len(service.requests) - before

    write_cases("a")
    with Anthropic().serving(monkeypatch) as service:
        assert [cost(LLM | {"samples": samples}) for samples in (2, 3, 1)] == [2, 1, 0]
        assert cost({"type": "panel", "judges": [LLM] * 4}) == 1
        assert cost(LLM, name="renamed") == 0  # a generative judge is not sent the id
        assert (
            cost(LLM, language="fr")
            == cost(LLM | {"effort": "low"})
            == cost(LLM | {"options": {"max_tokens": 900}})
            == 1
        )


def test_an_endpoints_answers_are_reused_until_it_is_sent_something_else(verdict, endpoint):
    def cost(*cases, **keys):
        before = len(endpoint.requests)
        write_rubric(criterion("a", benchmark("http", url=endpoint.url, **keys)))
        write_cases(*cases)
        verdict(RUN)
        return len(endpoint.requests) - before

    tagged = ("x", {"inputs": [{"type": "text", "text": "x", "tags": ["draft"]}]})
    assert [cost("x"), cost("x", "y"), cost(tagged), cost("x", headers={"X-Strict": "1"})] == [1, 1, 1, 1]


def test_an_escalation_is_reused_only_where_it_is_needed(verdict, jev, calls):
    def write(minimum):
        judge = decision(minConfidence=minimum, onLowConfidence="human", escalateTo=decision(model="jev-preview"))
        write_rubric(yes_no("polite", judge))

    jev.answer = yes_as_written
    write_cases("0.6", "0.8", "1")
    costs = []
    for minimum in (0.3, 0.9, 0.3):
        write(minimum)
        costs.append(calls())
    write(0.01)
    assert (costs, [model["asked"] for model in verdict.json(RUN)["models"]]) == ([4, 1, 0], ["typesafe:jev-latest"])


@pytest.mark.usefixtures("_judged")
def test_a_fault_is_never_reused(jev, calls):
    write_cases(*CASES, "new")
    jev.before = lambda request: (400, {}, {})
    assert calls(exit_code=1) == 1
    jev.before = lambda request: None
    write_rubric(POLITE, TONE, name="Another title")
    assert calls() == 1


def test_evidence_is_reused_with_its_answer_unless_it_had_a_fault(jev, calls):
    def cost(title, **keys):
        write_rubric(POLITE | keys, fields=[{"key": "reply"}], name=title)
        return calls()

    write_cases("Sorry. It is late.")
    assert cost("Without") == 1
    jev.answer = lambda state, key, question: None if key.endswith("evidence") else yes(1)
    assert cost("Faulty", evidence="reply") == 1
    jev.answer = jev.default_answer
    assert (cost("Mended", evidence="reply"), cost("Again", evidence="reply")) == (1, 0)


@pytest.mark.usefixtures("_judged")
def test_output_says_what_was_reused_and_what_was_bought(verdict):
    write_cases(*CASES, "new")
    assert "Reused 8 stored answers, and made 1 call." in verdict(RUN).stdout
    write_cases(*CASES, "newer")
    run = verdict.json(RUN)
    assert (run["reusedAnswers"], run["newCalls"], run["calls"], run["reused"]) == (8, 1, 1, False)
    write_cases(*CASES[1:])
    assert verdict.json(RUN)["inputTokens"] == 0
    assert (
        "It took 0 calls, and reused 6 stored answers."
        in verdict("diff --base rubric.json --head rubric.json -d cases.jsonl").stdout
    )


@pytest.mark.usefixtures("_judged")
def test_a_rerun_gives_the_newest_answers_and_an_old_run_keeps_its_own(verdict, jev, calls):
    old = verdict.json(RUN)
    exported = verdict("export", old["runId"]).stdout
    jev.answer = lambda *_: yes(1)
    write_rubric(POLITE, TONE, name="Another title")
    rerun = verdict.json(f"{RUN} --rerun")
    write_rubric(POLITE, TONE)
    new = verdict.json(RUN)
    assert (new["agreed"], new["newCalls"], new["answeredAt"]) == (4, 0, rerun["answeredAt"])
    assert old["agreed"] < 4
    assert verdict("export", old["runId"]).stdout == exported
    assert verdict.json(RUN)["runId"] == new["runId"] != old["runId"]


@pytest.mark.usefixtures("_judged")
def test_a_run_is_as_old_as_its_oldest_answer(verdict):
    first = verdict.json(RUN)
    write_cases("new", *CASES)
    assert verdict.json(RUN)["answeredAt"] == first["answeredAt"]
    write_cases("new")
    assert verdict.json(RUN)["answeredAt"] > first["finishedAt"]


@pytest.mark.usefixtures("_judged")
def test_check_asks_again_unless_told_to_reuse(verdict, calls):
    assert [calls(CHECK), calls(CHECK), calls(f"{CHECK} --reuse")] == [4, 4, 0]
    assert "Reused 8 stored answers, and made 0 calls." in verdict(f"{CHECK} --reuse").stdout


@pytest.mark.parametrize(
    ("command", "advice", "retry"),
    [
        (CHECK, "the same command with --reuse asks only", f"{CHECK} --reuse"),
        (f"{CHECK} --reuse", "the same command asks only", f"{CHECK} --reuse"),
        (f"{RUN} --rerun", "the same command without --rerun asks only", RUN),
    ],
)
def test_the_advice_after_a_failure_is_true(verdict, jev, calls, command, advice, retry):
    write_rubric(POLITE)
    write_cases(*CASES)
    jev.before = lambda request: (400, {}, {}) if request.body["state"] == "b" else None
    assert advice in verdict(command, exit_code=1).stderr
    jev.before = lambda request: None
    assert calls(retry) == 1


@pytest.mark.usefixtures("_judged")
def test_a_stored_answer_needs_no_key(calls, monkeypatch):
    monkeypatch.delenv("TYPESAFE_API_KEY")
    write_cases(*CASES[1:])
    assert calls() == 0


@pytest.mark.parametrize(("option", "total"), [("--rerun", 8), ("--repeat 2", 16)])
def test_a_diff_that_was_stopped_in_its_head_does_not_buy_its_base_again(verdict, calls, option, total):
    write_cases(*CASES)
    write_rubric(POLITE, TONE)
    Path("rubric.json").rename("base.json")
    write_rubric(POLITE, TONE | {"description": "Reworded"})
    diff = f"diff --base base.json --head rubric.json -d cases.jsonl {option}"
    assert calls(f"{diff} --max-calls {total - 3}", exit_code=7) == total - 3
    assert calls(diff) == 3
    assert len(verdict.json("runs")) == total / len(CASES)
