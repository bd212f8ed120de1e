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
_PHRASES = {
    "the same command": "the same call",
    "with -d": "with cases=",
    "Leave -d out": "Leave cases= out",
    "again from a file, which": "again, which",
}
# A message quotes a user's text with repr(), and a whole command in backticks. Those match first, and are kept.
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`)"""
_FLAG = rf"(?<![^\s(])--(?P<flag>{_ARGUMENTS})(?: (?=\$?[0-9])|(?=[,.:;)]*(?:\s|$)))"
_WORDING = re.compile("|".join([_QUOTED, _FLAG, *map(re.escape, _PHRASES)]))
_REST_IS_IN_JSON = re.compile(r"(more(?: cases?)?|themselves), which (?:--limit or )?--json lists")


class VerdictWarning(UserWarning):
    """What a command would print as a warning."""


def for_python(message: str) -> str:
    """One of Verdict's own messages, with arguments in place of flags."""

    def reword(found: re.Match[str]) -> str:
        return found["flag"].replace("-", "_") + "=" if found["flag"] else _PHRASES.get(found[0], found[0])

    return _WORDING.sub(reword, message)


def output_for_python(parts: Iterable[str | Table]) -> Output:
    """A report's lines may hold a case's text without quotes, so they do not go through `for_python`."""
    for part in parts:
        yield _REST_IS_IN_JSON.sub(r"\1, which to_dict() lists", part) if isinstance(part, str) else _text_first(part)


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
    warn_verbatim(map(for_python, messages))


def warn_verbatim(messages: Iterable[str]) -> None:
    """For those that repeat what a judge said. Each warning points at the caller's own line."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith(("verdict_client.", "contextlib")):
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(escape_line(message), VerdictWarning, stacklevel=level)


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
