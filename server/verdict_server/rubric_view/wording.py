"""Phrases that several parts of a description use."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from verdict_server.rubric_view.records import Fact
from verdict_shared.documents.sections import Range, show_number

JUDGE_NAMES = {"benchmark": "Rules", "decision": "Decision model", "llm": "Generative model", "human": "People"}
LABEL_SOURCES = {
    "human": "labelled by people",
    "ai_unreviewed": "model-labelled",
    "ai_reviewed": "model-labelled and reviewed",
    "external": "labelled elsewhere",
    "unknown": "labels of unstated source",
}
COMBINATIONS = {
    "mean": "the mean",
    "median": "the median",
    "trimmed_mean": "the mean without the extremes",
    "min": "the lowest",
    "max": "the highest",
    "majority": "the most common",
}


def stated(
    label: str, text: str | None, style: Literal["words", "value", "code"] = "words", note: str = ""
) -> Iterator[Fact]:
    """A fact, if the rubric has this optional text."""
    if text:
        yield Fact(label, text, style, note)


def setting(label: str, text: str | None, default: str) -> Fact:
    """A value that a card shows only if the rubric sets it."""
    return Fact(label, text or default, "value", tag=None if text else "")


def listed(phrases: Iterable[str], conjunction: str = "and") -> str:
    *others, last = phrases
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def as_json(value: Any) -> str:
    """On one line, since indentation can make deep JSON thirty times as long."""
    return json.dumps(value, ensure_ascii=False)


def span(bounds: Range) -> str:
    return " to ".join(map(show_number, bounds))


def limits(low: str | None, high: str | None) -> str:
    return " and ".join(f"{words} {bound}" for words, bound in (("at least", low), ("at most", high)) if bound)
