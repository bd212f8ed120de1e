"""A server reads what strangers upload, so every cost has a limit and every fault is a `VerdictError`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.shared.generated import free
from tests.shared.rubrics import (
    GOLDEN,
    SMALLEST,
    benchmark,
    everything,
    places,
    problems_of,
    read,
    ref,
    replaced,
    rubric_with,
    seeded,
    version_of,
)
from verdict_shared.errors import VerdictError


def doubling(first, template):
    """YAML in which each anchor holds the one before it twice."""
    steps = (f"x-{step + 1}: &a{step + 1} {template.replace('@', f'*a{step}')}" for step in range(14))
    return f"{SMALLEST}x-0: &a0 {first}\n" + "\n".join(steps)


def with_judges(judges):
    return rubric_with(judges={str(index): judge for index, judge in enumerate(judges)})


def with_pattern(pattern, flags=None):
    return rubric_with({"judge": benchmark("regex", pattern=pattern, flags=flags)})


def with_criteria(count):
    return rubric_with(criteria=[{"id": f"c{index}", "name": "C"} for index in range(count)])


def panel(*judges):
    return {"type": "panel", "judges": judges}


LLM = {"type": "llm"}
SCHEMA_BOMB = {str(step): {"allOf": [{"$ref": f"#/$defs/{step + 1}"}] * 2} for step in range(40)} | {"40": {}}

PAST_A_LIMIT = {
    "size": (SMALLEST.ljust(1_000_001), "limit of 1 MB"),
    "criteria": (with_criteria(501), "at most 500"),
    "alias bomb": (doubling("[a]", "[@, @, @, @]"), "aliases expand"),
    "merge bomb": (doubling("{a: 1}", "{<<: [@, @, @, @]}"), "aliases expand"),
    "nesting": (f"{SMALLEST}metadata: {'[' * 32}{']' * 32}", "more than 32 levels"),
    "nesting by alias": (f"{SMALLEST}x-a: &a {'[' * 31}{']' * 31}\nmetadata: [*a]", "more than 32 levels"),
    "deep flow YAML": (f"{SMALLEST}metadata: {'[' * 900_000}", "more than 32 levels"),
    "deep block YAML": (f"{SMALLEST}metadata:\n{'- ' * 400_000}", "more than 32 levels"),
    "deep JSON": ('{"a":' * 150_000, "more than 32 levels"),
    "tag directives": ("".join(f"%TAG !{index}! a\n" for index in range(60_000)) + "---", "tags are not supported"),
    "many cuts": (f"{SMALLEST}metadata: {{a: {'b' * 500_000}{',c' * 20_000}}}", "unquoted comma"),
    "huge decimal": (f"{SMALLEST}metadata: {'9' * 900_000}", "2^53"),
    "huge hexadecimal": (f"{SMALLEST}metadata: 0x{'f' * 900_000}", "2^53"),
    "huge exponent": (f"{SMALLEST}metadata: 1e999999999", "2^53"),
    "ref bomb": (with_judges([*(panel(*[ref(str(step + 1))] * 2) for step in range(60)), LLM]), "more than 100 judges"),
    "ref chain": (with_judges([*(ref(str(step + 1)) for step in range(2_000)), LLM]), "more than 100 judges"),
    "list of panels": (rubric_with({"judge": [ref("a")] * 10}, judges={"a": panel(*[LLM] * 10)}), "more than 100"),
    "deep formula": (rubric_with(aggregation={"formula": "-" * 19_000 + "1"}), "more than 64 levels"),
    "long formula": (rubric_with(aggregation={"formula": "1+" * 10_000 + "1"}), "at most 20,000"),
    "many formulas": (with_judges([benchmark("formula", expression="a" * 19_000)] * 11), "exceed 200,000"),
    "nested repeats": (with_pattern("((a{999}){999}){999}"), "repeat less"),
    "nested pluses": (with_pattern("(" * 40 + "a" + ")+" * 40), "repeat less"),
    "repeated set": (with_pattern(f"[{''.join(map(chr, range(256, 9_000)))}]{{9999}}"), "repeat less"),
    "repeated nothing": (with_pattern("(){90000}"), "repeat less"),
    "repeated call": (with_pattern("(?1){999999999}(a)"), "repeat less"),
    "repeat after a comment": (with_pattern("(a{999})(?#)(?i){999}"), "repeat less"),
    "repeat in layout": (with_pattern("(a{999}) # [\n {9 9 9}", "x"), "repeat less"),
    "repeat in scoped layout": (with_pattern("(?x:(a{999}) # [\n {9 9 9})"), "repeat less"),
    "repeat after a false class": (with_pattern("[[:a](a{999}){999}]"), "repeat less"),
    "repeat after a false comment": (with_pattern("(?f){#(a{999}){999}"), "repeat less"),
    "case folding": (with_pattern("(?fi)[a-\uffff]{9999}"), "repeat less"),
    "many patterns": (with_judges([benchmark("regex", pattern="a{60000}")] * 2), "repeat less"),
    "deep pattern": (with_pattern("(" * 4_000 + ")" * 4_000), "nested too deeply"),
    "open sets": (with_pattern("[" * 50_000), "not a valid pattern"),
    "schema size": (rubric_with(inputSchema={"allOf": [{}] * 3_000}), "at most 3,000"),
    "schema id": (rubric_with(inputSchema={"$id": "a/" * 151}), "at most 300"),
    "schema ref bomb": (rubric_with(inputSchema={"$defs": SCHEMA_BOMB}), "repeat less"),
    "schema pattern": (rubric_with(inputSchema={"patternProperties": {"(a{999}){999}": {}}}), "repeat less"),
}

AT_A_LIMIT = {
    "size": SMALLEST.ljust(1_000_000),
    "criteria": with_criteria(500),
    "nesting": f"{SMALLEST}metadata: {'[' * 31}{']' * 31}",
    "magnitude": rubric_with(metadata=[2**53 - 1, 1 - 2**53]),
    "judges": rubric_with({"judge": panel(*[LLM] * 99)}),
    "formula length": rubric_with(aggregation={"formula": "1+" * 9_999 + "1"}),
    "schema depth": rubric_with(inputSchema=json.loads('{"not":' * 30 + "{}" + "}" * 30)),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_a_rubric_past_a_limit_is_refused_with_that_limit(case):
    source, message = PAST_A_LIMIT[case]
    [problem] = problems_of(source)
    assert message in problem.message


@pytest.mark.parametrize("case", AT_A_LIMIT)
def test_a_rubric_at_a_limit_freezes(case):
    assert version_of(AT_A_LIMIT[case]).rubric == read(AT_A_LIMIT[case])


def test_the_list_of_problems_has_an_end():
    assert len(problems_of(rubric_with({f"key{index}": 1 for index in range(5_000)}))) == 200


def assert_frozen_or_refused(source):
    try:
        rubric = version_of(source)
    except VerdictError as error:
        shown = str(error)
    else:
        assert version_of(rubric.frozen) == rubric
        shown = rubric.id
    assert shown.replace("\n", "").isprintable()


SYMBOLS = [
    *b"{ } [ ] , : - ? & * ! | > ' \" # % \\ << &a *a !!str --- null .nan \\ud800 \xff \xc2\x85 \x00".split(),
    b"\n",
    b" ",
    b"",
]
SAMPLES = [path.read_bytes() for path in sorted(GOLDEN.iterdir())]
PIECES = r"( ) [ ] { } (? (?P< (?<= (?# (?( (* \ \p{ \N{ \g< \L< a 1 , - ^ : = > < | * + ? e i x f L V1 R & [:"
KEYWORDS = "$schema $id id $ref $dynamicRef $anchor $defs definitions items extends dependencies pattern not"
DRAFTS = [f"http://json-schema.org/draft-0{number}/schema#" for number in (3, 4, 7)]
schemas = st.recursive(
    st.sampled_from(["#", "#a", "#/items/a", "#/id/0", "a", "http://[", "(", True, 1, None, *DRAFTS]),
    lambda inner: st.dictionaries(st.sampled_from(KEYWORDS.split()), inner, max_size=3) | st.lists(inner, max_size=2),
    max_leaves=5,
)


@seeded(200)
@given(st.binary() | st.lists(st.sampled_from([*SYMBOLS, b"name", b"criteria"])).map(b"".join))
def test_arbitrary_bytes_raise_nothing_but_a_verdict_error(data):
    assert_frozen_or_refused(data)


@seeded(300)
@given(st.sampled_from(SAMPLES), st.randoms(use_true_random=True))
def test_a_damaged_file_raises_nothing_but_a_verdict_error(data, random):
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(data) + 1)
        data = data[:at] + random.choice(SYMBOLS) + data[at + random.choice([0, 1, 10]) :]
    assert_frozen_or_refused(data)


@seeded(300)
@given(
    st.sampled_from(list(places(everything()))), free | st.sampled_from([value for _, value in places(everything())])
)
def test_any_value_in_any_place_raises_nothing_but_a_verdict_error(place, value):
    assert_frozen_or_refused(replaced(everything(), place[0], value))


@seeded(200)
@given(st.lists(st.sampled_from(PIECES.split())).map("".join), st.sampled_from(["", "i", "x"]))
def test_any_pattern_raises_nothing_but_a_verdict_error(pattern, flags):
    assert_frozen_or_refused(with_pattern(pattern, flags))


@seeded(200)
@given(st.sampled_from(["", *DRAFTS]), st.dictionaries(st.sampled_from(KEYWORDS.split()), schemas, max_size=2))
def test_any_input_schema_raises_nothing_but_a_verdict_error(draft, schema):
    assert_frozen_or_refused(rubric_with(inputSchema={"$schema": draft, **schema}))
