"""The records in which a rubric is described."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from verdict_shared.rubric.schema import Examples


@dataclass(frozen=True, slots=True)
class Fact:
    """One thing that a rubric says. `note` explains it, and is not compared.

    A `value` is short, and fits the sentence "The LABEL goes from OLD to NEW". `key` finds the same fact in another
    version, where the label would not. With a `tag`, a card shows that in place of a row. An empty tag is for a default
    that only a comparison needs.
    """

    label: str
    text: str = ""
    style: Literal["words", "value", "code"] = "words"
    note: str = ""
    details: Sequence["Fact"] = ()
    key: str = ""
    tag: str | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    """One panel of a card, such as a question. Those of which a rubric has several have a `noun` and a `key`.

    `answers` are a list in which the order matters: options, levels, fields or outcomes.
    """

    title: str
    noun: str = ""
    key: str = ""
    description: str = ""
    answers: Sequence[Fact] = ()
    answer_noun: str = "answer"
    facts: Sequence[Fact] = ()
    note: str = ""
    examples: Examples = field(default_factory=dict)

    @property
    def example_count(self) -> int:
        return sum(map(len, self.examples.values()))


@dataclass(frozen=True, slots=True)
class Description:
    """`about` has the rubric's name and notes, which a page shows in its own way."""

    about: Entry
    input: Entry
    checks: Sequence[Entry]
    questions: Sequence[Entry]
    judges: Sequence[Entry]
    scoring: Entry
    outcomes: Entry
    rules: Sequence[Fact]
    fallback: Entry
