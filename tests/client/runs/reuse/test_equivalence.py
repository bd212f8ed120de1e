"""After any edits to the cases and the rubric, reused answers give what a fresh run gives."""

import hashlib
import json
import random
from pathlib import Path

import pytest

from tests.client.rubrics import BINARY, benchmark, decision
from tests.support.llm import Anthropic
from verdict_client.runs.storage import load_cases
from verdict_client.store.folder import FolderStore

EDITS = 12
FIELDS = ["ticket", "reply"]
TEXTS = ["Sorry. We are late.", "No.", "Thank you. Goodbye."]


def hashed(*sent):
    return random.Random(hashlib.sha256(json.dumps(sent).encode()).digest())


@pytest.fixture
def judges(jev, endpoint, monkeypatch):
    """Three kinds of judge, each of whose answers is a hash of all that it is sent about the question."""

    def decide(state, key, question):
        # A second use of one judge in a request is numbered, which is all that tells its sample from the first.
        dice = hashed(jev.requests[-1].body["model"], state, key.partition(".")[0], question)
        weights = [dice.random() ** 3 + 0.01 for _ in jev.options_of(question)]
        return [weight / sum(weights) for weight in weights]

    def generate(request):
        return hashed(request.body).choice(request.schema["properties"]["answer"]["enum"])

    jev.answer = decide
    endpoint.answer = lambda request: request.reply({"score": hashed(request.body).random()})
    with Anthropic().serving(monkeypatch) as llm:
        llm.answer = generate
        unsure = {"minConfidence": 0.5, "onLowConfidence": "human", "escalateTo": {"type": "llm"}}
        yield (
            [
                decision(),
                decision(model="jev-preview"),
                decision(instructions="Be strict."),
                decision(**unsure),
                decision(**unsure | {"minConfidence": 0.9}),
                {"type": "llm"},
                {"type": "llm", "samples": 2, "effort": "low"},
                {"type": "panel", "judges": [decision(), {"type": "llm"}], "combine": "majority"},
            ],
            [benchmark("http", url=endpoint.url), benchmark("keywords", keywords=["sorry"])],
        )


def edit(dice, rubric, cases, judges):
    def case():
        return {field: dice.choice(TEXTS) for field in FIELDS}

    models, benchmarks = judges
    polite, tone = by_kind = sorted(rubric["criteria"], key=lambda each: "choices" in each)
    check = {"id": "safe", "question": "Is it safe?", "action": "abort", "threshold": dice.choice([0.1, 0.6])}
    target, key, values = dice.choice(
        [
            (rubric, "name", ["One", "Two"]),
            (rubric, "context", [None, "A bank"]),
            (rubric, "language", [None, "fr"]),
            (rubric, "checks", [None, [check]]),
            (rubric, "criteria", [by_kind, by_kind[::-1]]),
            (rubric, "fields", [rubric["fields"][::-1]]),
            (polite, "id", ["polite", "kind"]),
            (polite, "judge", models + benchmarks),
            (polite, "description", [None, "To the customer"]),
            (polite, "inputs", [None, ["reply"], ["ticket"]]),
            (polite, "examples", [None, {"yes": ["Please"]}, {"no": ["Please"]}]),
            (tone, "judge", models),
            (tone, "choices", [["warm", "cold"], ["cold", "warm"], ["warm", "cold", "flat"]]),
            (tone, "inputs", [None, ["reply"]]),
            (dice.choice(cases), dice.choice(FIELDS), TEXTS),
        ]
    )
    target[key] = dice.choice(values)
    if target[key] is None:
        del target[key]
    cases[:] = dice.choice([cases, [*cases, case()], dice.sample(cases, len(cases)), cases[1:] or cases])[-4:]


def judged(verdict, store, *options):
    """Every answer, and all of the summary that does not tell of the run's cost or time."""
    run = verdict.json("run -r rubric.json -d cases.jsonl --concurrency 1", *options)
    answers = [case.answers.by_seat for case in load_cases(FolderStore(Path(store)), run["runId"])]
    return answers, [run[key] for key in ("models", "meanScore", "passed", "failed", "askedHuman")], run["newCalls"]


@pytest.mark.parametrize("seed", range(4))
def test_reused_answers_give_what_a_fresh_run_gives(verdict, judges, monkeypatch, tmp_path, seed):
    dice, cases = random.Random(seed), [dict.fromkeys(FIELDS, text) for text in TEXTS]
    polite = {"id": "polite", "name": "Polite", "scale": BINARY, "judge": dice.choice(judges[0])}
    tone = {"id": "tone", "name": "Tone", "choices": ["warm", "cold"], "judge": dice.choice(judges[0])}
    rubric, saved = {"fields": [{"key": key} for key in FIELDS], "criteria": [polite, tone]}, 0
    for step in range(EDITS):
        edit(dice, rubric, cases, judges)
        Path("rubric.json").write_text(json.dumps({"name": "Test"} | rubric))
        lines = (json.dumps({"id": str(n), "inputs": [{"type": "json", "data": each}]}) for n, each in enumerate(cases))
        Path("cases.jsonl").write_text("\n".join(lines))
        results = []
        for store in (tmp_path / "kept", tmp_path / f"fresh-{step}"):
            monkeypatch.setenv("VERDICT_DATA_DIR", str(store))
            results.append(judged(verdict, store))
        (*reused, paid), (*fresh, full_price) = results
        assert reused == fresh, (step, rubric, cases)
        assert paid <= full_price
        saved += full_price - paid
    assert saved > EDITS
