"""Passes the features' warnings and errors on to a Python caller, who gave arguments and not flags."""

import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

import msgspec

from verdict_shared.errors import VerdictError
from verdict_shared.formatting import Output, Table
from verdict_shared.terminal import escape_line

_ARGUMENTS = (
    "by|encoding|env|expect|fail-on|input-column|labels|limit|max-calls|max-cost|min-coverage|model|repeat|rerun|"
    "reuse|sample|seed|sheet|split"
)
_FLAG = re.compile(rf"(?<![\w'-])--({_ARGUMENTS})(?![\w-])(?: (?=\$?[0-9]))?")
_PHRASES = {
    "--limit or --json lists": "to_dict() lists",
    "--json lists": "to_dict() lists",
    "the same command": "the same call",
    "with -d": "with cases=",
    "Leave -d out": "Leave cases= out",
}


class VerdictWarning(UserWarning):
    """What a command would print as a warning."""


def for_python(text: str) -> str:
    for phrase, instead in _PHRASES.items():
        text = text.replace(phrase, instead)
    return _FLAG.sub(lambda flag: flag[1].replace("-", "_") + "=", text)


def output_for_python(parts: Iterable[str | Table]) -> Output:
    return (for_python(part) if isinstance(part, str) else _text_first(part) for part in parts)


def _text_first(table: Table) -> Table:
    """A terminal's table of cases ends with their text. A notebook's starts with it, and has an id only as a place."""
    headings = list(table.headings)
    if "Case" not in headings or headings[-2:-1] != ["Where"]:
        return table
    case = headings.index("Case")
    others = [at for at in range(len(headings) - 2) if at != case]
    rows = ([row[-1], *(row[at] for at in others), row[-2] or row[case]] for row in table.rows)
    return Table(["Text", *(headings[at] for at in others), "Where"], rows)


def warn(messages: Iterable[str]) -> None:
    """Each warning points at the caller's own line."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith(("verdict_client.", "contextlib")):
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(escape_line(for_python(message)), VerdictWarning, stacklevel=level)


@contextmanager
def errors_for_python() -> Iterator[None]:
    try:
        yield
    except VerdictError as error:
        error.message = for_python(error.message)
        error.args = (error.message,)
        error.problems = tuple(
            msgspec.structs.replace(each, message=for_python(each.message)) for each in error.problems
        )
        raise
