"""Ids are permanent. If one of these fails, mend the code: a golden file or id never changes.

Each `.frozen` file was written from the format's rules, not by the product. Its line breaks and indents are layout.
"""

import pytest
import yaml
from blake3 import blake3

from tests.shared.rubrics import GOLDEN, deciding, everything, places, version_of
from verdict_shared.documents.json_schema import json_schema
from verdict_shared.rubric.frozen import open_version
from verdict_shared.rubric.schema import Rubric

IDS = {
    "smallest": "rv_4f60c36e589a7b557dded6a8572110c8a53b123a",
    "defaults": "rv_ad624827eb4fb9638fddada5e0c90e54b573f373",
    "everything": "rv_7c1f286d4c61e306af29c509d5d1290c03d5fee7",
    "spellings": "rv_5cc7c966224e5696ea6fda731b72ce44024404ed",
    "deciding": "rv_426d2584e7fa3f34dd7b8d6b3cc9e0f8717e4ab4",
    "examples": "rv_a1edc2dd4c9448497906b22e938d659062824f98",
}


def frozen_bytes(name):
    return b"".join(line.strip() for line in (GOLDEN / f"{name}.frozen").read_bytes().splitlines())


@pytest.mark.parametrize("name", IDS)
def test_a_golden_rubric_freezes_to_its_golden_bytes_and_id(name):
    version = version_of((GOLDEN / f"{name}.yaml").read_bytes())
    assert version.frozen == frozen_bytes(name)
    assert version.id == IDS[name] == "rv_" + blake3(frozen_bytes(name)).hexdigest()[:40]


@pytest.mark.parametrize("name", IDS)
def test_a_stored_golden_version_still_opens_and_pulls(name):
    version = open_version(IDS[name], frozen_bytes(name))
    assert version_of(version.to_yaml()).id == IDS[name]


def test_the_golden_rubrics_use_every_key_of_every_section():
    schema = json_schema(Rubric)
    examples = yaml.safe_load((GOLDEN / "examples.yaml").read_text())
    mappings = [
        value for _, value in places([everything() | {"id": "dropped"}, deciding(), examples]) if type(value) is dict
    ]
    for section in [schema, *schema["$defs"].values()]:
        kind = {key: rule["const"] for key, rule in section["properties"].items() if "const" in rule}
        keys = section["properties"].keys()
        used = {key for one in mappings if kind.items() <= one.items() and one.keys() <= keys for key in one}
        assert keys - used <= ({"id"} if kind else set()), section["title"]
