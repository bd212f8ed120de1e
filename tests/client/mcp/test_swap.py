"""The tool `swap`."""

import json

import pytest


@pytest.fixture
def sure_of_a_decision(model, monkeypatch):
    answers = {"decides": [0, 1], "writes": [1, 0]}
    monkeypatch.setattr(model, "answer", lambda state, key, question: answers.get(key, [0, 0, 0, 1, 0]))


def test_it_advises_and_sends_no_secret(agent, model, sure_of_a_decision):
    advice = agent.call("swap", prompt='ask("Is this spam?", api_key="madeup")', usage="A yes hides the post.")
    assert (advice["verdict"], len(advice["suggestions"]), advice["redacted"]) == ("swap", 3, 1)
    assert advice["judgments"] == len(model.requests) == 2
    assert "madeup" not in json.dumps([request.body for request in model.requests])


def test_a_prompt_is_never_read_as_a_path(owner, model, sure_of_a_decision):
    owner.call("swap", prompt="verdict.yaml")
    assert model.requests[0].body["state"] == {"prompt": "verdict.yaml"}


def test_a_models_error_is_a_refusal(owner, model):
    model.before = lambda request: (401, {"detail": "Revoked"}, {})
    assert owner.refusal("swap", prompt="Is this spam?").startswith("judge_failed")
