"""How fast `verdict run` routes messages with the local model, against a plain script. Both times include start-up.

The messages are generated, unless BENCH_LOCAL_DATA names a folder with a `test.csv` of `text` and `category`, and a
`rubric.yaml` whose one criterion, `intent`, lists the categories as its `choices`.
"""

import csv
import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.local_models import require_default_model
from tests.support.programs import SCRIPTS
from tools.bench.figures import Figure, medians, seconds

THINGS = ["parcel", "invoice", "password", "subscription", "voucher", "laptop", "booking", "refund", "address", "app"]
TROUBLES = {
    "missing": "I cannot find my {} anywhere",
    "late": "I have waited far too long for my {}",
    "wrong": "there is a mistake in my {}",
    "broken": "my {} has stopped working",
    "cancel": "I no longer want my {}",
    "change": "I would like to update my {}",
}
OPENINGS = [
    "Hello,",
    "Sorry, but",
    "Help:",
    "Since Monday",
    "As I said,",
    "Good morning,",
    "Well,",
    "Once again",
    "Hi",
    "So",
]
CLOSINGS = [".", ", thanks.", ". What now?", ". Please call me.", "!"]


def generate(folder):
    intents = {f"{thing}_{trouble}": text.format(thing) for thing in THINGS for trouble, text in TROUBLES.items()}
    criterion = {"id": "intent", "name": "What the customer needs", "choices": list(intents)}
    rubric = {"name": "Routing", "defaultJudge": {"type": "decision", "provider": "local"}, "criteria": [criterion]}
    (folder / "rubric.yaml").write_text(json.dumps(rubric))
    for name, openings in (("test.csv", OPENINGS), ("train.csv", [f"Dear team. {each}" for each in OPENINGS])):
        with (folder / name).open("w", newline="") as file:
            rows = itertools.product(openings, intents.items(), CLOSINGS)
            messages = [(f"{opening} {text}{closing}", intent) for opening, (intent, text), closing in rows]
            csv.writer(file).writerows([("text", "category"), *messages])
    return folder


def measure():
    files, printed = require_default_model(), []

    def run_verdict():
        command = [SCRIPTS / "verdict", "run", "-r", "rubric.yaml", "-d", "test.csv", "--expect", "intent=category"]
        with tempfile.TemporaryDirectory() as store:  # a new one, so that no round reuses another's answers
            variables = os.environ | {"VERDICT_DATA_DIR": store}
            subprocess.run(command, cwd=folder, env=variables, stdout=subprocess.DEVNULL, check=True)

    def run_script():
        script = Path(__file__).with_name("local_script.py")
        printed[:] = subprocess.check_output([sys.executable, script, files.tokenizer, files.weights, folder]).split()

    with tempfile.TemporaryDirectory() as scratch:
        folder = os.environ.get("BENCH_LOCAL_DATA") or generate(Path(scratch))
        ours, plain = medians(seconds(run_verdict), seconds(run_script), rounds=3)
    cases = int(printed[0])
    yield Figure(
        "cases/s of `verdict run` with the local model, over a plain script's",
        plain / ours,
        f"{cases / ours:.0f}/s, {cases / plain:.0f}/s, {cases:,} cases",
        at_least=0.72,  # 100 where the script does 140
    )
