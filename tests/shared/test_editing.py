"""Editing a document's text changes the values that were asked for, and no other byte."""

import codecs
import json
import random

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.shared.rubrics import seeded
from verdict_shared.documents.editing import CannotEdit, DocumentText
from verdict_shared.errors import InvalidInput, TooLarge


def edited(text, method, *arguments):
    document = DocumentText(text.encode())
    getattr(document, method)(*arguments)
    return document.data.decode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a: 1 # one\n# end\n", "a: 1 # one\nk:\n  - x\n# end\n"),
        ("a: 1", "a: 1\nk:\n  - x"),
        ("k:\n- é # first\n\n# next\nb: 2\n", "k:\n- é # first\n- x\n\n# next\nb: 2\n"),
        ("k: # none yet\nb: 2\n", "k: # none yet\n  - x\nb: 2\n"),
        ("k: [] # none yet\n", "k: # none yet\n  - x\n"),
        ("k: [a,  b] # two\n", "k: [a,  b, x] # two\n"),
        ("k: [a, b,]\n", "k: [a, b, x,]\n"),
        ("k: [\n  a # first\n]\n", "k: [\n  a, # first\n  x\n]\n"),
        ("k: [\n  a, # first\n]\n", "k: [\n  a, # first\n  x\n]\n"),
        ("{a: 1.10}\n", "{a: 1.10, k: [x]}\n"),
        ("{k: , a: 1}\n", "{k: [x] , a: 1}\n"),
        ("k:\n  - |\n    text\n\nb: 2\n", "k:\n  - |\n    text\n  - x\n\nb: 2\n"),
        ("k:\n  - |+\n    text\n\nb: 2\n", "k:\n  - |+\n    text\n\n  - x\nb: 2\n"),
        ("k:\n  - |\n    text", "k:\n  - |-\n    text\n  - x"),
        ("a:\n  b: >+2 # why\n    text", "a:\n  b: >2- # why\n    text\nk:\n  - x"),
        ("k:\r\n  - 😀\u2028b\r\nb: 2\r\n", "k:\r\n  - 😀\u2028b\r\n  - x\r\nb: 2\r\n"),
        ("---\na: 1\n...\n", "---\na: 1\nk:\n  - x\n...\n"),
        ("a: &l [1.10]\nk: *l # shared\n", "a: &l [1.10]\nk: # shared\n  - 1.10\n  - x\n"),
        ("a: &m {k: [b]}\n<<: *m\n", "a: &m {k: [b]}\n<<: *m\nk:\n  - b\n  - x\n"),
        ("k: &unused\n  - b\n", "k: &unused\n  - b\n  - x\n"),
        ('{"a":"\\ud83d\\ude00"}', '{"a":"\\ud83d\\ude00", "k": ["x"]}'),
        ('{\n\t"a": 1\n}\n', '{\n\t"a": 1,\n\t"k": [\n\t\t"x"\n\t]\n}\n'),
    ],
)
def test_a_list_is_extended_in_the_style_around_it(before, after):
    assert edited(before, "extend", {("k",): ["x"]}) == after


def test_several_lists_are_extended_at_once():
    before = "c:\n  - id: a\n    e:\n      p:\n        - 1\n  - id: b\n"
    added = {("c", 0, "e", "q"): ["no"], ("c", 0, "e", "p"): ["2"], ("c", 1, "e", "p"): ["z"], ("c", 0, "f"): ["w"]}
    assert edited(before, "extend", added) == (
        'c:\n  - id: a\n    e:\n      p:\n        - 1\n        - "2"\n      q:\n        - "no"\n    f:\n      - w\n'
        "  - id: b\n    e:\n      p:\n        - z\n"
    )


@pytest.mark.parametrize(
    ("before", "path", "value", "after"),
    [
        ("a: 1 # one\nb: 2\n", ("a",), 0.5, "a: 0.5 # one\nb: 2\n"),
        ("a:\n  b: 1\n  # why\n  c: 2\n", ("a",), {"b": 1, "c": True}, "a:\n  b: 1\n  # why\n  c: true\n"),
        ("a: |\n  long\nb: 2\n", ("a",), "two\nlines", "a: |-\n  two\n  lines\nb: 2\n"),
        ("a: >+ # why\r\n   long\r\n\r\n # b\r\n", ("a",), "x\n\n y", "a: |- # why\r\n   x\r\n\r\n    y\r\n # b\r\n"),
        ("a:\n- |\n  long", ("a", 0), "# x\n---", "a:\n- |-\n  # x\n  ---"),
        ("a: |\n  long\n", ("a",), " x\ny", 'a: " x\\ny"\n'),
        ("a: |\n  long\n", ("a",), "x\n\x00", 'a: "x\\n\\x00"\n'),
        ("a: |1\n  long\n", ("a",), "x\ny", 'a: "x\\ny"\n'),
        ("a: |\nb: 2\n", ("a",), "x\ny", 'a: "x\\ny"\nb: 2\n'),
        ("a: [1, 2]\n", ("a", 1), {"b": None}, "a: [1, {b: null}]\n"),
        ("a: 1\n", ("b", "c"), [{"d": 1, "e": 2}], "a: 1\nb:\n  c:\n    - d: 1\n      e: 2\n"),
    ],
)
def test_a_value_is_set(before, path, value, after):
    assert edited(before, "set", path, value) == after


@pytest.mark.parametrize(
    ("before", "path", "after"),
    [
        ("a: 1\nb: # gone\n  - 2\n# stays\nc: 3\n", ("b",), "a: 1\n# stays\nc: 3\n"),
        ("l:\n  - a: 1\n    b: 2\n", ("l", 0, "a"), "l:\n  - b: 2\n"),
        ("l:\n  - a\n  - b\n  - c\n", ("l", 1), "l:\n  - a\n  - c\n"),
        ("l: [a, b, c]\n", ("l", 0), "l: [b, c]\n"),
        ("l: [a, b, c]\n", ("l", 2), "l: [a, b]\n"),
        ("l:\n  a: 1\n", ("l", "a"), "l: {}\n"),
        ('{\n  "a": 1,\n  "b": 2\n}', ("b",), '{\n  "a": 1\n}'),
        ("a: 1\n", ("b", "c"), "a: 1\n"),
    ],
)
def test_a_value_is_removed(before, path, after):
    assert edited(before, "remove", path) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a: 1\nk:\n  # - old\n  - b # gone\n  # why\n  - c: 1\n    d: 2\n", "a: 1\n  # - old\n  # why\n"),
        ("k:\r\n  # why\r\n  b: 1\r\na: 1", "  # why\r\na: 1"),
        ("a: |\n  text\nk:\n  # would be text\n  - b\n", "a: |\n  text\n"),
        ("a: 1\nk: [b]\n", "a: 1\n"),
        ("a: &l [b]\nk: *l\n", "a: &l [b]\n"),
        ("a: 1\n", "a: 1\n"),
    ],
)
def test_the_comments_between_removed_entries_stay(before, after):
    assert edited(before, "remove_with_entries", ("k",)) == after


@pytest.mark.parametrize(("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")])
def test_the_encoding_and_its_mark_stay(mark, encoding):
    document = DocumentText(mark + "a: é\r\n".encode(encoding))
    document.set(("b",), "ü")
    assert document.data == mark + "a: é\r\nb: ü\r\n".encode(encoding)


def test_an_edit_that_would_reach_an_alias_is_refused_and_changes_nothing():
    document = DocumentText(data := b"k: &l [a]\nb: *l\n", "f.yaml")
    with pytest.raises(CannotEdit, match=r"Cannot change k in f\.yaml and nothing else"):
        document.extend({("k",): ["x"]})
    assert document.data == data


def test_a_broken_document_and_one_that_would_grow_too_large_are_refused():
    with pytest.raises(InvalidInput):
        DocumentText(b"a: [")
    with pytest.raises(TooLarge, match="the limit is 1 MB"):
        DocumentText(b"a: 1").set(("b",), "x" * 1_000_000)


texts = st.text(st.sampled_from(list("ab1 :#,[]{}?-'\"\\\n\t\r&*!|>%@`é😀\x00\x85\xa0\u2028\ufeff")), max_size=6)
values = st.recursive(
    texts | st.integers(0, 9) | st.booleans() | st.sampled_from(["yes", "null", "1.0", "<<", "a: b"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b", "no", "c d"]), inner),
    max_leaves=8,
)
STYLES = [
    json.dumps,
    lambda value: json.dumps(value, indent=2),
    lambda value: yaml.safe_dump(value, sort_keys=False),
    lambda value: yaml.safe_dump(value, default_flow_style=True, width=20),
    lambda value: yaml.safe_dump(value, default_flow_style=None, indent=4).replace("\n", "\r\n"),
]


@seeded(150)
@given(values, values, st.sampled_from(STYLES), st.integers(), st.booleans())
def test_any_value_can_be_set_or_removed_anywhere(tree, value, write, seed, removes):
    expected = json.loads(json.dumps({"first": 1, "tree": tree, "last": 2}))
    document, chance = DocumentText(write(expected).encode()), random.Random(seed)
    parent, path = expected, ["tree"]
    while isinstance(child := parent[path[-1]], dict | list) and child and chance.random() < 0.7:
        parent = child
        path.append(chance.choice([*child] if isinstance(child, dict) else range(len(child))))
    if removes:
        del parent[path[-1]]
        document.remove(tuple(path))
    else:
        parent[path[-1]] = value
        document.set(tuple(path), value)
    assert (json.loads if write in STYLES[:2] else yaml.safe_load)(document.data) == expected
