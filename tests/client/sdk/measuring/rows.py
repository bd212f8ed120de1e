"""Cases for the project in `conftest.py`."""

import json
from pathlib import Path

from tests.client.rubrics import document

RUBRIC = "rubric.json"
# The third is judged wrongly.
ROWS = [
    {"text": "Thank you 0.9", "polite": "yes"},
    {"text": "Go away 0.1", "polite": "no"},
    {"text": "Whatever 0.7", "polite": "no"},
    {"text": "Please wait 0.6", "polite": "yes"},
]


def mapping(*criteria, **keys):
    return json.loads(document(*criteria, **keys))


def write_rows(rows, path="cases.jsonl"):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
