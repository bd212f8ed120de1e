"""What changed between two versions, in words that a reviewer can read."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET

from verdict_shared.documents.sections import KeyPath, Section, show_path
from verdict_shared.documents.writing import to_plain
from verdict_shared.formatting import counted
from verdict_shared.rubric.example_changes import compare_examples
from verdict_shared.rubric.outcomes import Outcome, Rule
from verdict_shared.rubric.parts import Part, keys_with_parts
from verdict_shared.rubric.schema import Check, Choice, Criterion, Field, Gate, Grade, Level, Rubric

MAX_SHOWN_CHARS = 400
_CONTEXT_CHARS = 40
_ABSENT = (UNSET, None, ())

# Items that are matched by one of their keys and not by position, with the noun for one.
_MATCHED: dict[type, tuple[str, str]] = {
    Criterion: ("criterion", "id"),
    Check: ("check", "id"),
    Choice: ("option", "id"),
    Level: ("level", "value"),
    Gate: ("gate on", "criterion"),
    Grade: ("grade", "label"),
    Field: ("field", "key"),
    Outcome: ("outcome", "key"),
}


class Difference(msgspec.Struct, frozen=True):
    """One change, and the part of the rubric that it is in."""

    part: Part
    text: str


class _Location(NamedTuple):
    """`subject` names the enclosing item, such as "criterion tone: ", and `keys` is the path inside it."""

    path: KeyPath = ()
    subject: str = ""
    keys: KeyPath = ()

    def into(self, step: str | int) -> "_Location":
        return _Location((*self.path, step), self.subject, (*self.keys, step))

    def describe(self, what: str) -> tuple[KeyPath, str]:
        return self.path, f"{self.subject}{show_path(self.keys)} {what}"


_Changes = Iterator[tuple[KeyPath, str]]


def compare_rubrics(old: Rubric, new: Rubric) -> list[Difference]:
    parts = {path: part for rubric in (old, new) for part, path, _ in keys_with_parts(to_plain(rubric))}
    return [Difference(_part_at(path, parts), text) for path, text in _compare(_Location(), old, new)]


def _part_at(path: KeyPath, parts: dict[KeyPath, Part]) -> Part:
    return next((parts[path[:end]] for end in range(len(path), 0, -1) if path[:end] in parts), "questions")


def _compare(location: _Location, old: Any, new: Any) -> _Changes:
    if repr(old) == repr(new):  # unlike ==, this tells 1 from true
        return
    if isinstance(old, Section) and type(old) is type(new):
        # Sections hold their defaults, so a new `weight: 2` reads as "1 → 2".
        for name, key in zip(old.__struct_fields__, old.__struct_encode_fields__, strict=True):
            compare = _compare_examples if key == "examples" else _compare
            yield from compare(location.into(key), getattr(old, name), getattr(new, name))
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _compare(location.into(key), old.get(key, UNSET), new.get(key, UNSET))
    elif isinstance(old, tuple) and isinstance(new, tuple):
        yield from _compare_lists(location, old, new)
    else:
        yield _describe_change(location, old, new)


def _compare_examples(location: _Location, old: Any, new: Any) -> _Changes:
    return ((location.path, location.subject + change.sentence) for change in compare_examples(old, new))


def _compare_lists(location: _Location, old: tuple[Any, ...], new: tuple[Any, ...]) -> _Changes:
    item = (old or new)[0]
    if type(item) in _MATCHED:
        noun, key = _MATCHED[type(item)]
        before, after = ({to_plain(getattr(each, key)): each for each in items} for items in (old, new))
        if (len(before), len(after)) == (len(old), len(new)):
            yield from _compare_items(location, noun, key, before, after)
            return
    if isinstance(item, Rule):
        yield from _compare_rules(location, old, new)
    elif isinstance(item, Section) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _compare(location.into(index), *pair)
    elif isinstance(item, str) and location.keys[-1] != "labels" and set(old) != set(new):
        moves = {"gains": sorted(set(new) - set(old)), "loses": sorted(set(old) - set(new))}
        phrases = [
            f"{verb} {_truncate(', '.join(map(_format_value, words)))}" for verb, words in moves.items() if words
        ]
        yield location.describe(" and ".join(phrases))
    else:
        yield _describe_change(location, old, new)


def _compare_rules(location: _Location, old: tuple[Rule, ...], new: tuple[Rule, ...]) -> _Changes:
    """Rules have no names, so they are matched as the lines of two texts are."""
    before, after = ([f"when {rule}, then {rule.then}" for rule in rules] for rules in (old, new))
    for action, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if action == "replace" and end - start == new_end - new_start:
            for at, new_at in zip(range(start, end), range(new_start, new_end), strict=True):
                yield location.into(new_at).describe(f"{_truncate(before[at])} → {_truncate(after[new_at])}")
        elif action != "equal":
            yield from (location.into(at).describe(f"removed: {_truncate(before[at])}") for at in range(start, end))
            yield from (
                location.into(at).describe(f"added: {_truncate(after[at])}") for at in range(new_start, new_end)
            )


def _compare_items(
    location: _Location, noun: str, key: str, before: dict[Any, Section], after: dict[Any, Section]
) -> _Changes:
    for name in before | after:
        path, title = (*location.path, name), f"{location.subject}{noun} {name}"
        if name not in after:
            yield path, f"{title} removed"
        elif name not in before:
            rest = {field: value for field, value in to_plain(after[name]).items() if field != key}
            if examples := sum(map(len, rest.pop("examples", {}).values())):
                title = f"{title}, with {counted(examples, 'example')},"
            yield path, f"{title} added: {_show(rest)}" if rest else f"{title} added"
        else:
            yield from _compare(_Location(path, f"{title}: "), before[name], after[name])
    if [name for name in before if name in after] != [name for name in after if name in before]:
        yield location.describe(f"reordered to {_show(list(after))}")


def _describe_change(location: _Location, old: Any, new: Any) -> tuple[KeyPath, str]:
    if old in _ABSENT and new is not UNSET:
        return location.describe(f"set to {_show(new)}")
    if new in _ABSENT:
        return location.describe(f"removed (was {_show(old)})")
    return location.describe(_show_change(old, new))


def _common_length(one: str, other: str) -> int:
    differing = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _show_change(old: Any, new: Any) -> str:
    """Trims the common start and end of long values, so that the change itself is visible."""
    before, after = _format_value(old), _format_value(new)
    if max(len(before), len(after)) > 3 * _CONTEXT_CHARS:
        start = _common_length(before, after)
        end = _common_length(before[start:][::-1], after[start:][::-1])
        start, end = max(0, start - _CONTEXT_CHARS), max(0, end - _CONTEXT_CHARS)
        before, after = (
            "…" * (start > 0) + text[start : len(text) - end] + "…" * (end > 0) for text in (before, after)
        )
    return f"{_truncate(before)} → {_truncate(after)}"


def _show(value: Any) -> str:
    return _truncate(_format_value(value))


def _format_value(value: Any) -> str:
    if isinstance(value, Section | tuple | float):
        value = to_plain(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_format_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_format_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def _truncate(text: str) -> str:
    extra = len(text) - MAX_SHOWN_CHARS
    return f"{text[:MAX_SHOWN_CHARS]}… ({extra:,} more characters)" if extra > 0 else text
