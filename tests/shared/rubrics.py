"""Short ways to write a rubric, read it and take it apart."""

import copy
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.frozen import freeze
from verdict_shared.rubric.reading import read_rubric

GOLDEN = Path(__file__).parent / "golden"
SMALLEST = "name: Reply\ncriteria: [{id: tone, name: Tone}]\n"


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )


def rubric_with(criterion=None, **top):
    """A one-criterion rubric as plain values, with these keys added."""
    return {"name": "Reply", "criteria": [{"id": "tone", "name": "Tone", **(criterion or {})}], **top}


def benchmark(method, **keys):
    return {"type": "benchmark", "method": method, **keys}


def ref(name):
    return {"type": "ref", "ref": name}


def read(source, file="rubric.yaml"):
    """Read bytes, text, or plain values."""
    if isinstance(source, dict):
        source = json.dumps(source)
    return read_rubric(source.encode() if isinstance(source, str) else source, file)


def version_of(source):
    return freeze(read(source))


def problems_of(source, file="rubric.yaml"):
    with pytest.raises(InvalidInput) as refusal:
        read(source, file)
    assert refusal.value.code == "invalid_rubric"
    return refusal.value.problems


def everything():
    """The frozen form of the golden rubric that uses every key, apart from those of `deciding`."""
    return json.loads((GOLDEN / "everything.frozen").read_bytes())


def deciding():
    """The frozen form of the golden rubric that has fields, outcomes and rules."""
    return json.loads((GOLDEN / "deciding.frozen").read_bytes())


def places(value, path=()):
    """Each value inside `value`, with its path."""
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, item in inner:
        yield (*path, step), item
        yield from places(item, (*path, step))


def leaves(value):
    return [(path, item) for path, item in places(value) if not isinstance(item, dict | list)]


def replaced(document, path, value):
    edited = parent = copy.deepcopy(document)
    for step in path[:-1]:
        parent = parent[step]
    parent[path[-1]] = value
    return edited
