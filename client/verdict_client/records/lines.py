"""A text, judged line by line."""

from typing import Literal

from verdict_client.records.base import Record
from verdict_client.records.evaluations import Evaluation, Usage
from verdict_client.records.printable import Printable

Unit = Literal["line", "sentence"]


class JudgedLine(Record, frozen=True, kw_only=True):
    """A line, or a sentence. `line` is its number in the text, from 1, with blank lines counted."""

    line: int
    text: str
    passed: bool
    evaluation: Evaluation


class JudgedLines(Printable, frozen=True, kw_only=True):
    """In the text's order. It `passed` if every line did, and is `kept` if its evaluations are in a store.

    `outcomes` counts the lines under each of the rubric's outcomes, and `errors` those whose evaluation failed.
    """

    version_id: str
    by: Unit
    passed: bool
    errors: int
    outcomes: dict[str, int]
    lines: tuple[JudgedLine, ...]
    usage: Usage
    kept: bool = False
