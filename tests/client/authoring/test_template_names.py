"""Each name gives the fields and outcomes that its callers expect."""

import pytest

from tests.client.authoring.template_files import as_labelled, cases
from verdict_client.authoring.templates import list_templates, template_for_slug, template_version
from verdict_shared.hub.lineage import BUILT_IN

RELEASED = {
    "hallucination": "rv_ed0ac4e3f3dfed480b32c3ade4b9ea9bc3bd7386",
    "prompt-injection": "rv_22718074aa4c68f84c0e2464fadcb36debba705e",
    "rag-answer": "rv_16129d1cb18637a909d4ca64a3be6462128614ec",
    "reply-guard": "rv_0e0699e74eac09da12455832eee33c9bd026207c",
    "sentence-check": "rv_524b3134f557f9f162d8e2590cbd9c28098ae2d6",
    "support-routing": "rv_0f11ad795ab92cb620948fb80e871fad4fc3133a",
    "tool-call-firewall": "rv_4925a6cb872a8da0782003fec0a1c6bdd05865a5",
}


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_name_still_gives_the_released_version(name):
    assert template_version(name).id == RELEASED[name]


def test_the_hub_knows_every_template():
    known = {each.name: BUILT_IN.get(template_version(each.name).id) for each in list_templates()}
    assert known == {name: f"The template {name}" for name in known}


def test_no_question_is_kept_in_two_files():
    originals = [template_version(each.name).rubric for each in list_templates() if not each.variant_of]
    questions = [criterion.name for rubric in originals for criterion in rubric.criteria]
    assert len(set(questions)) == len(questions)


@pytest.mark.parametrize(
    ("slug", "sent", "acted_on"),
    [
        ("prompt-injection-guard", {"message"}, {"block"}),
        ("llm-reply-guard", {"prompt", "reply"}, {"support", "block"}),
        ("tool-call-firewall", {"task", "tool_call"}, {"allow", "deny", "ask"}),
        ("draft-sentence-check", {"sentence", "goal", "sources"}, {"keep"}),
    ],
)
def test_a_slug_takes_what_evallys_callers_send_and_gives_what_they_act_on(slug, sent, acted_on):
    rubric = template_version(template_for_slug(slug)).rubric
    assert {each.key for each in rubric.fields if each.required} <= sent <= {each.key for each in rubric.fields}
    assert acted_on <= {each.key for each in rubric.outcomes}


def test_the_hallucination_detector_has_evallys_answers():
    rubric = template_version("hallucination-detector").rubric
    assert {each.id for each in rubric.criteria} == {"unsupported", "numbers", "entities", "contradiction"}
    assert (rubric.outcome("hallucinated").label, rubric.outcome("hallucinated").tone) == ("Hallucinated", "fail")


def test_every_listed_slug_leads_back_to_its_template():
    templates = list_templates()
    assert all(template_for_slug(each.slug) == each.name for each in templates if each.slug)
    assert [each.name for each in templates if not each.slug] == ["tool-call-firewall"]


@pytest.mark.parametrize("slug", ["", "research-desk", "../rubrics/rag-answer", "RAG-answer"])
def test_anything_else_is_no_rubrics_slug(slug):
    assert template_for_slug(slug) is None


def test_a_line_goes_in_the_first_field_and_the_lines_before_it_in_another(verdict, jev):
    verdict("init --template audience-reaction")
    inputs = cases("audience-reaction")["promise-of-news"]["inputs"]
    labelled = as_labelled("audience-reaction")
    jev.answer = lambda state, key, question: labelled(inputs, key, question)

    verdict("lines -r rubrics/audience-reaction.yaml --before --set audience=Nurses", "text:Good morning.\nSit down.")

    states = [request.body["state"] for request in jev.requests]
    assert {"line": "Sit down.", "before": "Good morning.", "audience": "Nurses"} in states
