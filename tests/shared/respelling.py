"""Writes the same rubric as another author might. It shares no code or tables with the product."""

import copy
import json
import re

DEFAULTS = {
    "rubric": {
        "version": "1",
        "scale": {"type": "numeric", "min": 0, "max": 10},
        "defaultJudge": {"type": "decision"},
        "aggregation": {},
        "checks": [],
        "description": None,
    },
    "aggregation": {
        "method": "weighted_mean",
        "range": [0, 1],
        "rater": "mean",
        "normalize": [0, 100],
        "missing": "exclude",
        "precision": 2,
        "gates": [],
    },
    "criterion": {"weight": 1, "threshold": 0.5, "optional": False, "anchors": {}, "judge": None},
    "check": {"expect": True, "threshold": 0.5, "action": "flag"},
    "binary": {"labels": ["no", "yes"]},
    "ordinal": {"values": [0, 1, 2]},
    "decision": {"provider": "typesafe", "onLowConfidence": "accept", "options": {}},
    "llm": {"provider": "anthropic", "samples": 1},
    "human": {"raters": [], "required": 1},
    "panel": {"combine": "mean"},
    "keywords": {"mode": "ratio", "caseSensitive": False},
    "regex": {"negate": False},
    "length": {"unit": "words", "tolerance": 0.5},
}
KINDS = {"aggregation": "aggregation", "criteria": "criterion", "checks": "check"}
NESTED = [*KINDS, "scale", "defaultJudge", "checksJudge", "judge", "judges", "escalateTo", "levels", "gates", "grades"]


def reworded(rubric, random):
    """Other plain values that mean the same as `rubric`."""
    document = copy.deepcopy(rubric) | random.choice([{}, {"id": "reply"}])
    _pad(document, "rubric", random)
    for criterion in document["criteria"]:
        if "choices" in criterion:
            criterion["choices"] = _respell_choices(criterion["choices"], random)
    return _shuffle(document, random)


def respell(rubric, random):
    """The bytes of a file that means the same as `rubric`."""
    document = reworded(rubric, random)
    if random.random() < 0.3:
        text = json.dumps(document, indent=random.choice([None, 2, "\t"]), ensure_ascii=random.random() < 0.5)
    else:
        text = random.choice(["", "---\n", "%YAML 1.2\n---\n"]) + "# a rubric" + _yaml(document, "\n", random)
    return (random.choice(["", "\ufeff"]) + text.replace("\n", random.choice(["\n", "\r\n", "\r"]))).encode()


def _pad(section, kind, random):
    """Write defaults out and add ignored keys, here and in the sections below."""
    for key, value in DEFAULTS.get(section.get("method") if kind == "benchmark" else kind, {}).items():
        if random.random() < 0.7:
            section.setdefault(key, copy.deepcopy(value))
    for key in NESTED:
        value = section.get(key) or []
        if (kind, key) == ("rubric", "judges"):
            value = list(value.values())
        for inner in value if isinstance(value, list) else [value]:
            _pad(inner, inner.get("type") or ("meanings" if kind == "check" else KINDS.get(key)), random)
    section |= random.choice([{}, {"x-note": {"weight": [7]}}, {"$schema": "rubric.schema.json"}])


class _Options(dict):
    """A map whose order matters."""


def _respell_choices(choices, random):
    as_map = _Options((choice["id"], choice.get("description")) for choice in choices)
    as_words = [choice if "description" in choice else choice["id"] for choice in choices]
    return random.choice([choices, as_map, as_words])


def _shuffle(value, random):
    if isinstance(value, dict) and not isinstance(value, _Options):
        return {key: _shuffle(value[key], random) for key in random.sample(list(value), len(value))}
    if isinstance(value, list):
        return [_shuffle(item, random) for item in value]
    if type(value) in (int, float) and value == int(value):
        return random.choice([int, float])(value)
    return value


def _yaml(value, newline, random):
    if not (value and isinstance(value, dict | list)) or random.random() < 0.2:
        return (newline if newline == "\n" else " ") + _flow(value, random) + random.choice(["", "  # a: comment, too"])
    deeper = newline + " " * random.choice([2, 4])
    if isinstance(value, list):
        return "".join(f"{newline}-{_yaml(item, deeper, random)}" for item in value)
    return "".join(f"{newline}{_key(key, random, newline)}{_yaml(item, deeper, random)}" for key, item in value.items())


def _key(key, random, gap=" "):
    written = _flow(key, random)
    return f"{written}:" if len(written) < 100 else f"? {written}{gap}:"


def _flow(value, random):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key, random)} {_flow(item, random)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[ " + ",".join(_flow(item, random) for item in value) + " ]"
    if not isinstance(value, str):
        return json.dumps(value)
    if re.fullmatch(r"(?!(?i:true|false|null)\Z)[A-Za-z][\w-]*", value) and random.random() < 0.7:
        return value
    if re.sub("[\x85\u2028\u2029]", "", value).isprintable() and random.random() < 0.7:
        return "'" + value.replace("'", "''") + "'"
    return '"' + "".join(f"\\U{ord(character):08X}" for character in value) + '"'
