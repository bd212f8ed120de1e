"""What these tests share: a spec, ways to call and to steer the model, and the types and ranges of each reply."""

import json
import subprocess

import pytest

from tests.support.programs import SCRIPTS

SPEC = {
    "v": 1,
    "fields": [{"key": "note", "label": "Delivery note", "long": True}],
    "questions": [
        {
            "type": "yes_no",
            "key": "damaged",
            "label": "Damage",
            "ask": "Does `note` report damage?",
            "evidence": "note",
        },
        {"type": "choice", "key": "place", "ask": "Where was it left?", "options": ["door", "locker", "other"]},
        {
            "type": "score",
            "key": "detail",
            "ask": "How exact is `note`?",
            "levels": ["Vague", "Rough", "Full", "Exact"],
        },
    ],
    "outcomes": [
        {"key": "close", "label": "Close it", "tone": "pass"},
        {"key": "look", "label": "Look into it", "tone": "flag", "review": True},
        {"key": "claim", "label": "Open a claim", "tone": "fail"},
    ],
    "rules": [
        {"when": [{"q": "detail", "op": "lt", "value": 1}], "then": "look"},
        {"when": [{"q": "damaged", "op": "gte", "value": 0.6}], "then": "claim"},
    ],
    "fallback": "close",
}
NOTE = "Left at the door. The box was crushed."
DAMAGED = {"damaged": [0.1, 0.9], "place": [0.7, 0.2, 0.1], "detail": [0.0, 0.1, 0.3, 0.6]}


def steer(model, **shares):
    """The model gives these probabilities for these questions, and its usual ones for the rest."""
    model.answer = lambda state, key, question: shares.get(key) or model.default_answer(state, key, question)


def ok(reply):
    assert (reply.status_code, reply.headers["content-type"]) == (200, "application/json"), reply.text
    return reply.json()


def error(reply, status):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/json"), reply.text
    assert is_text(reply.json()["error"])
    return reply.json()


def run(caller, slug, given, **more):
    return caller.post(f"/api/v1/judges/{slug}/run", json={"input": given, **more})


def is_text(value):
    return isinstance(value, str) and bool(value)


def is_count(value, least=0):
    return type(value) is int and value >= least


def is_share(value, most=1):
    return type(value) in (int, float) and 0 <= value <= most


def check_cost(reply):
    assert is_count(reply["ms"])
    assert is_text(reply["model"])
    assert set(reply["usage"]) == {"input_tokens", "output_tokens"}
    assert is_count(reply["usage"]["input_tokens"], 1)
    assert is_count(reply["usage"]["output_tokens"])


def check_answer(answer):
    if "evidence" in answer:
        assert is_text(answer["evidence"]["text"])
        assert is_share(answer["evidence"]["p"])
    if answer["type"] == "yes_no":
        assert is_share(answer["value"])
        return
    assert is_share(answer["confidence"])
    shares = answer["probabilities"]
    if answer["type"] == "choice":
        assert answer["choice"] == max(shares, key=shares.get)
        shares = list(shares.values())
    else:
        assert (answer["type"], answer["max"], type(answer["max"])) == ("score", len(shares) - 1, int)
        assert answer["value"] == pytest.approx(sum(index * share for index, share in enumerate(shares)))
        assert answer["level"]["index"] == shares.index(max(shares))
        assert is_text(answer["level"]["text"])
    assert all(map(is_share, shares))
    assert sum(shares) == pytest.approx(1)


def check_result(result):
    assert is_count(result["id"], 1)
    assert is_text(result["verdict"])
    assert is_text(result["label"])
    assert result["tone"] in ("pass", "flag", "fail")
    assert type(result["needs_review"]) is bool
    assert result["score"] is None or is_share(result["score"])
    assert result["rule"] is None or is_count(result["rule"])
    assert result["answers"]
    for answer in result["answers"].values():
        check_answer(answer)


def check_run(reply):
    check_result(reply)
    check_cost(reply)
    judge = reply["judge"]
    assert is_text(judge["name"])
    assert type(judge["template"]) is bool
    assert judge["version"] is None or is_count(judge["version"], 1)


def freeze(folder, rubrics):
    for name, rubric in rubrics.items():
        (folder / f"{name}.yaml").write_text(rubric if isinstance(rubric, str) else json.dumps(rubric))
    command = [SCRIPTS / "verdict", "version", "freeze", *(f"{name}.yaml" for name in rubrics)]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
