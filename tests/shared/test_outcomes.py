import msgspec
import pytest
from jsonschema import Draft202012Validator

from tests.shared.rubrics import benchmark, deciding, leaves, problems_of, read, replaced, rubric_with
from verdict_shared.documents.json_schema import json_schema
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.parts import part_hashes
from verdict_shared.rubric.schema import Rubric

FIRST = ("rules", 0, "when", 0)
OPTION = ("rules", 2, "when", 0)


@pytest.mark.parametrize(
    ("path", "value", "place", "message"),
    [
        (("fallback",), "hodl", "fallback", "did you mean 'hold'?"),
        (("rules", 0, "then"), "sent", "rules[0].then", "did you mean 'send'?"),
        (("rules", 0, "when"), [], "rules[0].when", "must not be empty"),
        ((*FIRST, "q"), "grunded", "rules[0].when[0].q", "did you mean 'grounded'?"),
        ((*FIRST, "q"), "size", "rules[0].when[0].op", "gives an option and no score"),
        ((*FIRST, "op"), ">=", "rules[0].when[0]", "unknown op '>='"),
        ((*FIRST, "op"), "is", "rules[0].when[0].op", "has no `choices`"),
        ((*FIRST, "value"), "high", "rules[0].when[0].value", "a number"),
        (FIRST, "grounded > 0.5", "rules[0].when[0]", "a mapping with an `op`"),
        ((*OPTION, "value"), "1.1", "rules[2].when[0].value", "has no option '1.1'"),
        ((*OPTION, "q"), "total", "rules[2].when[0].op", "the total is only a number"),
        (("outcomes", 0, "tone"), "good", "outcomes[0].tone", "use one of: fail, flag, pass"),
        (("outcomes", 1), "hold", "outcomes[1]", "a mapping"),
        (("fields", 1, "key"), "question", "fields[1].key", "duplicate key"),
        (("fields", 0, "key"), "the question", "fields[0].key", "must be up to 100 letters"),
        (("criteria", 0, "evidence"), "questoin", "criteria[0].evidence", "did you mean 'question'?"),
        (("criteria", 0, "inputs"), ["source-text"], "criteria[0].evidence", "add that field to `inputs`"),
        (("criteria", 1, "inputs"), ["other"], "criteria[1].inputs[0]", "there is no field 'other'"),
        (("checks",), [{"id": "outcome", "question": "?"}], "checks[0].id", "rename it"),
    ],
)
def test_one_fault_is_one_problem_at_its_place(path, value, place, message):
    [problem] = problems_of(replaced(deciding(), path, value))
    assert problem.path == place
    assert message in problem.message


def on(q, op, criterion):
    rules = [{"when": [{"q": q, "op": op, "value": 1}], "then": "a"}]
    return rubric_with(criterion, outcomes=[{"key": "a", "tone": "pass"}], rules=rules)


@pytest.mark.parametrize(
    ("rubric", "message"),
    [
        (on("total", "gte", {"id": "total"}), "could be the total or the criterion"),
        (on("total", "gte", {"weight": 0}), "there is no total"),
        (on("tone", "conf_lt", {"judge": benchmark("length")}), "only a decision model has a confidence"),
        (on("tone", "conf_lt", {}) | {"judges": {}, "defaultJudge": {"type": "ref", "ref": "x"}}, "no judge under"),
        (rubric_with(outcomes=[{"key": "a", "tone": "pass"}]), "nothing leads to them"),
        (rubric_with(fallback="a"), "list it under `outcomes`"),
        (rubric_with({"evidence": "a"}), "list it under `fields`"),
    ],
)
def test_what_could_only_fail_later_is_refused(rubric, message):
    assert [message in problem.message for problem in problems_of(rubric)] == [True]


@pytest.mark.parametrize("name", ["outcome", "total"])
def test_a_rubric_without_outcomes_may_still_use_their_words(name):
    assert read(rubric_with({"id": name})).criteria[0].id == name


@pytest.mark.parametrize(
    ("path", "value", "part"),
    [
        ((*FIRST, "value"), 0.6, "policy"),
        (("outcomes", 0, "review"), True, "policy"),
        (("fallback",), "send", "policy"),
        (("fields", 0, "label"), "Asked", "meta"),
        (("fields", 1, "key"), "source", "questions"),
        (("criteria", 0, "evidence"), "source-text", "questions"),
    ],
)
def test_an_edit_changes_only_the_hash_of_its_part(path, value, part):
    old, new = (
        msgspec.structs.asdict(part_hashes(read(each))) for each in (deciding(), replaced(deciding(), path, value))
    )
    assert {name for name in old if old[name] != new[name]} == {part}


def test_no_value_anywhere_raises_anything_but_a_refusal():
    refused = 0
    for path, _ in leaves(deciding()):
        for value in (None, "", [], {"op": []}):
            try:
                read(replaced(deciding(), path, value))
            except InvalidInput:
                refused += 1
    assert refused > 3 * len(leaves(deciding()))


def test_the_schema_for_editors_tells_conditions_apart():
    validator = Draft202012Validator(json_schema(Rubric))
    assert validator.is_valid(deciding())
    assert not validator.is_valid(replaced(deciding(), (*FIRST, "value"), "high"))
