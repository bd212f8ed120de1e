"""What holds for every template."""

import shlex
from pathlib import Path

import pytest

from tests.client.authoring.template_files import as_labelled, cases, rubric
from verdict_client import evaluate
from verdict_client.authoring.templates import KEY_VARIABLE, list_templates

NAMES = [template.name for template in list_templates()]

# The outcome that stands for "unsure", where it is not `review`.
UNSURE = {
    "ad-anatomy": "unsure",
    "agent-firewall": "ask",
    "audience-reaction": "mixed",
    "llm-reply-guard": "block",
    "prompt-injection-guard": "block",
    "serp-beatability": "split",
}
# On a scale of three levels an even spread is the middle one, and the reply guard's doubts differ in their risk.
UNSURE_OF = {"clarity": "rewrite", "crisis": "support"}
UNSURE_IN = {("llm-reply-guard", "relevant"): "send_and_review"}

pytestmark = pytest.mark.parametrize("name", NAMES)


@pytest.fixture
def file(verdict, name):
    verdict("init --template", name)
    return f"rubrics/{name}.yaml"


def test_the_linter_finds_nothing(verdict, file):
    [linted] = verdict.json("rubric lint", file)
    assert linted["findings"] == []


def test_every_answer_is_described(name):
    for criterion in rubric(name)["criteria"]:
        levels = {level["label"]: level["description"] for level in criterion.get("levels", ())}
        described = criterion.get("choices") or levels or {side: criterion["anchors"][side] for side in ("yes", "no")}
        assert all(described.values())


def test_the_cases_are_model_labelled_in_full_and_cover_every_answer_and_outcome(name):
    written, samples = rubric(name), cases(name).values()
    assert {case["labelSource"] for case in samples} == {"ai_unreviewed"}
    for criterion in written["criteria"]:
        answers = (
            criterion.get("choices") or criterion.get("anchors") or [each["label"] for each in criterion["levels"]]
        )
        assert {case["expected"][criterion["id"]] for case in samples} == set(answers)
    # A label is never unsure, so in some templates none leads to review.
    labelled = {case["expected"]["outcome"] for case in samples} | {UNSURE.get(name, "review")}
    assert labelled == {outcome["key"] for outcome in written["outcomes"]}


def test_the_labelled_answers_give_the_labelled_outcome_in_one_request_a_case(verdict, jev, name, file):
    jev.answer = as_labelled(name)
    run = verdict.json(f"run -r {file} -d cases/{name}.jsonl")
    count = len(cases(name))
    assert run["labelled"] == run["agreed"] == count * len(rubric(name)["criteria"])
    assert run["outcomes"]["labelled"] == run["outcomes"]["agreed"] == count
    assert [request.body["model"] for request in jev.requests] == ["jev-1.13.0"] * count


def test_a_pass_needs_a_sure_answer_to_every_question(jev, name, file):
    written, passing = rubric(name), next(iter(cases(name).values()))
    assert {each["key"]: each["tone"] for each in written["outcomes"]}[passing["expected"]["outcome"]] == "pass"
    for criterion in written["criteria"]:
        jev.answer = as_labelled(name, unsure_of=criterion["id"])
        result = evaluate(file, passing["inputs"])
        expected = UNSURE_OF.get(criterion["id"], UNSURE.get(name, "review"))
        expected = UNSURE_IN.get((name, criterion["id"]), expected)
        waits = expected in ("review", "ask", "support", "send_and_review")
        assert (result.outcome, result.needs_review) == (expected, waits), criterion["id"]


def test_the_next_steps_work_as_typed_with_the_key_that_they_name(verdict, jev, name):
    jev.answer = as_labelled(name)
    with_key = verdict("init --template", name).stderr
    heading, *steps = with_key.strip().splitlines()
    assert KEY_VARIABLE in heading
    assert KEY_VARIABLE in jev.variables
    judged, _, _ = (verdict("", *shlex.split(step)[1:]).stdout for step in steps)
    assert next(iter(cases(name).values()))["expected"]["outcome"] in judged
    assert Path("verdict.lock").exists()
