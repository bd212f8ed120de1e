"""Parses a label or rating that a person typed: an option, a value on a scale, or an outcome."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import TypeVar

from verdict_shared.documents.problems import suggest
from verdict_shared.documents.sections import show_number
from verdict_shared.errors import InvalidInput
from verdict_shared.normalisation import caseless
from verdict_shared.rubric.scales import NumericScale, Scale, parse_scale_value
from verdict_shared.rubric.schema import Criterion, Rubric

# Not with three decimals, since 1,250 may mean 1250.
_DECIMAL_COMMA = re.compile(r"-?(0,[0-9]+|[0-9]+,([0-9]{1,2}|[0-9]{4,}))")
_PERCENTAGE = re.compile(r"([0-9]{1,3}(?:[.,][0-9]{1,20})?)\s?%")
_INITIALS = {"y": "yes", "n": "no"}

Word = TypeVar("Word", bound=str)


class UnreadableLabel(InvalidInput):
    code = "unreadable_label"

    def __init__(self, text: str, remedy: str) -> None:
        super().__init__(f"cannot read the label {text[:100]!r}; {remedy}")
        self.remedy = remedy


def read_label(criterion: Criterion, scale: Scale, text: str) -> str | float | None:
    """An option, or a value on the scale. Blank text is no label."""
    if criterion.choices:
        options = [choice.id for choice in criterion.choices]
        word = _INITIALS.get(_folded(text))
        return read_word(
            options, word if word and list(map(_folded, _starting_like(text, options))) == [word] else text
        )
    levels = {level.label: level.value for level in reversed(criterion.levels or ()) if level.label}
    if named := _spelled_like(text, levels):
        return levels[named[-1]]
    return read_value(scale, text)


def read_outcome(rubric: Rubric, text: str) -> str | None:
    """An outcome's key, from that or else from its label."""
    keys = [outcome.key for outcome in rubric.outcomes]
    labels = _spelled_like(text, [each.label for each in rubric.outcomes if each.label])
    named = [each.key for each in rubric.outcomes if each.label in labels]
    if text.strip() and len(named) == 1 and not _spelled_like(text, keys):
        return named[0]
    return read_word(keys, text)


def read_value(scale: Scale, text: str) -> float | None:
    if not text.strip():
        return None
    value = parse_scale_value(scale, text)
    if value is None and _DECIMAL_COMMA.fullmatch(text):
        value = parse_scale_value(scale, text.replace(",", "."))
    if value is not None:
        return value
    if len(named := _spelled_like(text, scale.points)) == 1:
        return scale.points[named[0]]
    if (value := _read_short_form(scale, _folded(text))) is not None:
        return value
    if scale.points:
        raise UnreadableLabel(text, suggest(text, scale.points))
    low, high = map(show_number, scale.bounds)
    raise UnreadableLabel(
        text, f"use a number from {low} to {high}" + ", with a point before its decimals" * ("," in text)
    )


def _read_short_form(scale: Scale, text: str) -> float | None:
    """Y or N, unless it is also the initial of another value. A percentage, on a scale from 0 to 1 or to 100."""
    if (
        isinstance(scale, NumericScale)
        and scale.bounds in ((0, 1), (0, 100))
        and (found := _PERCENTAGE.fullmatch(text))
    ):
        return parse_scale_value(scale, str(Decimal(found[1].replace(",", ".")) * int(scale.max) / 100))
    if text not in _INITIALS:
        return parse_scale_value(scale, text)
    value = parse_scale_value(scale, _INITIALS[text])
    return value if all(scale.points[label] == value for label in _starting_like(text, scale.points)) else None


def _starting_like(text: str, words: Collection[str]) -> list[str]:
    return [word for word in words if _folded(word).startswith(_folded(text))]


def read_word(words: Sequence[Word], text: str) -> Word | None:
    """The word as it is spelled, else the only one that differs just in case, spaces and typography."""
    if not text.strip():
        return None
    found = _spelled_like(text, words)
    if len(found) != 1:
        raise UnreadableLabel(text, suggest(text, words))
    return found[0]


def _spelled_like(text: str, words: Collection[Word]) -> list[Word]:
    """The nearest, so that two words which differ only in an accent or a quote can still be told apart."""
    for fold in (str, _folded, lambda each: _folded(caseless(each))):
        wanted = fold(text)
        if found := [word for word in words if fold(word) == wanted]:
            return found
    return []


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
