"""A change to any key that affects judging changes the card, and a comparison tells it in plain words.

Keys and their other values come from the schema's types, so a new key fails here until the card states it.
"""

import functools
import json
import random

import pytest
from hypothesis import given
from msgspec import inspect
from msgspec.structs import replace

from tests.server.rubric_view.reading import text_of
from tests.shared import generated
from tests.shared.rubrics import benchmark, deciding, everything, ref, rubric_with, seeded, version_of
from verdict_client.engine.plan import judging_plan
from verdict_server.rubric_view.changes import find_changes
from verdict_server.rubric_view.description import describe
from verdict_server.rubric_view.rendering import render_comparison, render_rubric
from verdict_shared.documents.sections import Section
from verdict_shared.documents.writing import to_plain
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.comparison import compare_rubrics
from verdict_shared.rubric.frozen import freeze
from verdict_shared.rubric.judges import BaseJudge, DecisionJudge, HumanJudge
from verdict_shared.rubric.parts import judging_hash
from verdict_shared.rubric.reading import read_frozen_rubric
from verdict_shared.rubric.scales import BinaryScale
from verdict_shared.rubric.schema import Rubric

LONG = "word " * 400
UNSURE = {"type": "decision", "minConfidence": 0.6, "onLowConfidence": "human"}
PEOPLE = {"type": "human", "required": 2}
LEVELS = [{"value": 0, "label": f"{LONG}!", "description": LONG}, {"value": 1, "description": "Good"}]
ORDINAL = {"type": "ordinal", "labels": [LONG, "high"], "values": [0, 3]}
NAMED = everything()["judges"]


def with_criteria(document, **criteria):
    return document | {"criteria": [*document["criteria"], *({"id": k, "name": k, **v} for k, v in criteria.items())]}


# Only their judges' keys are changed, which saves time.
JUDGE_SAMPLES = [rubric_with({"judge": judge}) for name, judge in NAMED.items() if name != "jury"]
SAMPLES = {
    "panel": rubric_with(
        {"judge": {"type": "panel", "judges": [ref("a"), ref("b")]}}, judges={"a": UNSURE, "b": PEOPLE}
    ),
    "weights": with_criteria(
        rubric_with(
            {"name": LONG, "description": LONG, "judge": [UNSURE, PEOPLE], "anchors": {"5": LONG}, "inputs": ["a"]},
            context=LONG,
            inputSchema={"title": LONG},
            aggregation={
                "gates": [{"criterion": "tone", "min": 2, "max": 5, "message": LONG}],
                "grades": [{"label": LONG, "min": 7}],
                "passThreshold": 60,
            },
        ),
        other={"judge": benchmark("keywords", keywords=[LONG, *map(str, range(40))])},
    ),
    "formula": rubric_with(aggregation={"method": "formula", "formula": "tone_n * tone_w"}),
    "inherited": rubric_with(scale=ORDINAL),
    "levels": rubric_with({"scale": ORDINAL, "levels": LEVELS, "anchors": {"high": "Best"}}),
    "examples": rubric_with(
        {"examples": {"3": ["a", LONG]}}, checks=[{"id": "c", "question": "Is it?", "examples": {"yes": ["a", LONG]}}]
    ),
    "binary": rubric_with({"scale": {"type": "binary"}}),
    "choice": with_criteria(
        rubric_with({"choices": {"a": LONG, "b": None}, "values": {"a": 1, "b": 4}}), other={"choices": ["a", "b", "c"]}
    ),
    "checks": rubric_with(checks=everything()["checks"], checksJudge=UNSURE),
    "rules": with_criteria(deciding(), other={"choices": ["1.10", "true"]})
    | {"outcomes": [*deciding()["outcomes"], {"key": "unused", "tone": "fail"}]},
}


@functools.cache
def keys_of(section):
    return {field.name: field.type for field in inspect.type_info(section).fields}


def every_key():
    """Each key of each kind of section in the format."""
    found, waiting = set(), [inspect.type_info(Rubric)]
    while waiting:
        match kind := waiting.pop():
            case inspect.StructType() if (kind.cls, kind.fields[0].name) not in found:
                found |= {(kind.cls, field.name) for field in kind.fields}
                waiting += [field.type for field in kind.fields]
            case inspect.UnionType():
                waiting += kind.types
            case inspect.Metadata():
                waiting.append(kind.type)
            case inspect.VarTupleType():
                waiting.append(kind.item_type)
            case inspect.DictType():
                waiting.append(kind.value_type)
    return found


def other_values(kind, value):
    """Values of this type, near `value`. Text changes at its end, and numbers by little."""
    match kind:
        case inspect.Metadata():
            yield from other_values(kind.type, value)
        case inspect.UnionType():
            yield from (other for member in kind.types for other in other_values(member, value))
        case inspect.LiteralType():
            yield from kind.values
        case inspect.BoolType() | inspect.NoneType():
            yield not value if isinstance(kind, inspect.BoolType) else None
        case inspect.IntType() | inspect.FloatType():
            step = 1 if isinstance(kind, inspect.IntType) else 1e-7
            yield from (value + step, value - step) if isinstance(value, int | float) else (0.25,)
        case inspect.StrType() | inspect.AnyType():
            yield from (f"{value}s", f"{value} + 0") if isinstance(value, str) else ("s",)
        case _:
            yield from other_collections(kind, value)


def other_collections(kind, value):
    match kind:
        case inspect.DictType():
            for key in list(value)[:1]:
                yield from (value | {key: other} for other in other_values(kind.value_type, value[key]))
            yield {} if value else {"s": next(other_values(kind.value_type, None), None)}
        case inspect.TupleType() if isinstance(value, tuple):
            for at, member in enumerate(kind.item_types):
                yield from ((*value[:at], other, *value[at + 1 :]) for other in other_values(member, value[at]))
        case inspect.VarTupleType() if isinstance(value, tuple) and value:
            yield value[:-1]
            if not isinstance(value[-1], Section):
                yield from ((*value[:-1], other) for other in other_values(kind.item_type, value[-1]))
        case inspect.VarTupleType():
            yield from ((other,) for other in other_values(kind.item_type, None))
        case inspect.StructType() if not any(field.required for field in kind.fields):
            yield kind.cls()


def edits(value, names):
    """Each copy of `value` with one key changed, with that key. A key may refer to another of `names`."""
    if isinstance(value, Section):
        for name, kind in keys_of(type(value)).items():
            own = getattr(value, name)
            refers = isinstance(own, str) and name in ("ref", "q", "then", "fallback", "criterion", "value")
            for other in [*other_values(kind, own), *names * refers]:
                yield (type(value), name), replace(value, **{name: other})
            yield from ((key, replace(value, **{name: other})) for key, other in edits(own, names))
    elif isinstance(value, tuple | dict):
        for at in value if isinstance(value, dict) else range(len(value)):
            for key, other in edits(value[at], names):
                yield key, value | {at: other} if isinstance(value, dict) else (*value[:at], other, *value[at + 1 :])


def changed_versions(sample, within):
    old = version_of(sample)
    for key, edited in edits(old.rubric, ["a", "b", "other", "grounded", "size", "total", "send", "hold", "1"]):
        if not issubclass(key[0], within):
            continue
        try:
            new = freeze(read_frozen_rubric(json.dumps(to_plain(edited)).encode()))
        except InvalidInput:
            continue
        if new != old:
            yield key, old, new


def as_judged(version):
    """A hash of what the engine uses. The judging hash also counts keys that have no effect where they stand."""
    plan, policy = judging_plan(version), version.rubric.aggregation
    criteria = []
    for question in plan.questions.values():
        slots, criterion = list(question.every_slot()), question.criterion
        has_several = len(question.slots) > 1 or any(
            len(slot.answer_keys) > 1 or isinstance(slot.judge, HumanJudge) for slot in slots
        )
        criterion = replace(criterion, rater=question.rater if has_several else "mean")
        criteria.append(criterion if criterion.scored else replace(criterion, weight=0, scale=BinaryScale()))
    if policy.method != "formula":
        policy = replace(policy, formula=None, range=(0, 1))
    return judging_hash(freeze(replace(version.rubric, criteria=tuple(criteria), aggregation=policy)).frozen)


def escalations(version):
    """What becomes of an unsure answer, for each judge that can be unsure."""
    slots = [slot for _, slot in judging_plan(version).every_slot() if getattr(slot.judge, "min_confidence", None)]
    return [(slot.judge.on_low_confidence, slot.escalation and slot.escalation.judge) for slot in slots]


def affects_judging(key, old, new):
    if key in ((DecisionJudge, "on_low_confidence"), (DecisionJudge, "escalate_to")):
        return escalations(old) != escalations(new)
    return as_judged(old) != as_judged(new)


@pytest.fixture(scope="module")
def changes():
    """Each key, with a sample's version and the version in which that key differs."""
    samples = [*((each, BaseJudge) for each in JUDGE_SAMPLES), *((each, Section) for each in SAMPLES.values())]
    return [change for sample, within in samples for change in changed_versions(sample, within)]


def test_every_key_of_the_format_is_changed(changes):
    assert every_key() - {key for key, _, _ in changes} == {(Rubric, "id")}  # which is no part of a version


def test_a_change_that_affects_judging_changes_the_card(changes):
    card = functools.cache(lambda version: text_of(render_rubric(version)))
    missed = [
        (key, compare_rubrics(old.rubric, new.rubric))
        for key, old, new in changes
        if (card(old) == card(new) or not find_changes(describe(old.rubric), describe(new.rubric)))
        and affects_judging(key, old, new)
    ]
    assert not missed, "\n".join(map(str, missed))


def test_different_versions_never_compare_as_the_same(changes):
    for _, old, new in random.Random(0).sample(changes, 100):
        found = render_comparison(old, new)
        assert found.changes
        assert found.judges_alike == (judging_hash(old.frozen) == judging_hash(new.frozen))
        assert text_of(found.html).startswith("Judges alike" if found.judges_alike else "May judge differently")


@seeded(15)
@given(generated.rubrics, generated.rubrics)
def test_any_rubric_has_a_card_and_a_comparison_with_any_other(one, other):
    old, new = version_of(one), version_of(other)
    assert "Scoring" in render_rubric(old)
    assert bool(render_comparison(old, new).changes) == (old != new)
    assert not render_comparison(new, new).changes
