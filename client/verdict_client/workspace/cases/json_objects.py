"""Splits JSON text into its cases' objects: one on each line, one after another, or the items of one array."""

import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from verdict_client.workspace.cases.written import MAX_CHARS, NumberedObject
from verdict_shared.documents.nodes import TOO_DEEP
from verdict_shared.documents.problems import ProblemReport

_SPACE = re.compile(r"[ \t\r\n]*")
# JSON allows a CR as space within a value, and these are where one can only end a line.
_LINES_END_IN_CR = re.compile(r"\}[ \t]*\r\s*\{|\A\s*(\[|\{\r)[^\n]*\Z")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
# By what stands where the parser stopped, since its own message says only what it expected there.
_CAUSES = {
    r"$": "it ends in the middle of a value; the file may be cut short, or a case may be spread over several lines",
    r"```": "this is a Markdown fence; remove it",
    r"//|/\*|#": "JSON has no comments; remove this one",
    r"['\u2018\u2019\u201c\u201d]": 'a key or a text must be in straight double quotes (")',
    r"(True|False|None|nan|inf)\b": "this is Python's spelling; write true, false or null",
    r"\ufeff": "it has a byte-order mark in the middle, as where two files were joined; remove that",
}
# By the start of the parser's message.
_STRING_CAUSES = {
    "Invalid control": r"a text holds a line break or a tab, or lacks its closing quote; write those as \n and \t",
    "Invalid \\": "a backslash starts no escape; write each one twice",
    "Unterminated": "a text lacks its closing quote; the file may be cut short",
}


def read_json_objects(lines: Iterator[str], report: ProblemReport) -> Iterator[NumberedObject]:
    """Each object that is well formed. NaN and Infinity are let through, as Python writes them."""
    for line, value in _values(_split_at_cr(lines), report):
        if isinstance(value, dict):
            yield line, value
        else:
            report.add((), 'not a case: write each as an object, such as {"text": "..."}', line=line)


def _split_at_cr(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if line.find("\r", 0, -2) >= 0 and _LINES_END_IN_CR.search(line):
            yield from io.StringIO(line, newline=None)
        else:
            yield line


def _values(lines: Iterator[str], report: ProblemReport) -> Iterator[tuple[int, object]]:
    filled = ((number, line) for number, line in enumerate(lines, start=1) if line.strip())
    if not (first := next(filled, None)):
        return
    number, line = first
    if line.lstrip().startswith("[") or line.strip() == "{":
        yield from _document_values(_whole(itertools.chain([line], lines), report), number, report)
        return
    for number, line in itertools.chain([first], filled):
        try:
            for value in _line_values(line):
                yield number, value
        except (ValueError, RecursionError) as error:
            if number == first[0] and not line.lstrip().startswith("{"):
                report.stop(_describe(error), line=number)  # an array may follow, of which each line would be an error
            report.add((), _describe(error), line=number)


def _line_values(line: str) -> Iterator[object]:
    """One value, or several where two files were joined without a line break."""
    value, at = _decode(line, _after_space(line, 0))
    yield value
    while line.startswith("{", at):
        value, at = _decode(line, at)
        yield value
    _expect_end(line, at)


def _whole(lines: Iterable[str], report: ProblemReport) -> str:
    text = io.StringIO()
    for line in lines:
        text.write(line)
        if text.tell() > MAX_CHARS:
            report.stop(f"over the limit of {MAX_CHARS:,} characters; use JSON Lines, which has none")
    return text.getvalue()


def _document_values(text: str, first: int, report: ProblemReport) -> Iterator[tuple[int, object]]:
    """The items of an array, or objects that follow each other as `jq` prints them. `first` is the first line."""
    line, counted, at = first, 0, _after_space(text, 0)
    is_array = text.startswith("[", at)
    at = _after_space(text, at + is_array)
    try:
        while not (text.startswith("]", at) if is_array else at == len(text)):
            line, counted = line + text.count("\n", counted, at), at
            value, at = _decode(text, at)
            yield line, value
            at = _after_comma(text, at) if is_array else at
        _expect_end(text, _after_space(text, at + is_array))
    except json.JSONDecodeError as error:
        report.stop(_describe(error), line=first + text.rstrip().count("\n", 0, error.pos))
    except (ValueError, RecursionError) as error:
        report.stop(_describe(error), line=line)


def _after_space(text: str, at: int) -> int:
    return space.end() if (space := _SPACE.match(text, at)) else at


def _after_comma(text: str, at: int) -> int:
    """Where an array's next item starts, or the array ends."""
    if text.startswith("]", at):
        return at
    if not text.startswith(",", at):
        raise json.JSONDecodeError("Expecting a comma between two cases", text, at)
    if text.startswith("]", at := _after_space(text, at + 1)):
        raise json.JSONDecodeError("Expecting value", text, at)
    return at


def _expect_end(text: str, at: int) -> None:
    if at < len(text):
        extra = "a comma" if text[at] == "," else "more"
        raise json.JSONDecodeError(f"{extra} follows the end; write one case on each line, or one array", text, at)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, of which a decoder would silently keep the last."""
    if len(found := dict(pairs)) < len(pairs):
        ((repeated, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {repeated[:80]!r} more than once")
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _decode(text: str, at: int) -> tuple[object, int]:
    """The value that starts at `at`, and where the space after it ends."""
    value, end = _DECODER.raw_decode(text, at)
    if _SURROGATE_ESCAPE.search(text, at, end):
        msgspec.json.encode(value)  # raises if one lacks its other half
    return value, _after_space(text, end)


def _describe(error: ValueError | RecursionError) -> str:
    match error:
        case RecursionError():
            return TOO_DEEP
        case UnicodeEncodeError():
            half = ascii(error.object[error.start])
            return f"a text holds {half}, which is half of a character, as where an emoji was cut; remove it"
        case json.JSONDecodeError():
            return f"not valid JSON at column {error.colno}: {_cause(error)}"
    return f"not a case: {error}"


def _cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :].rstrip()
    for start, cause in _STRING_CAUSES.items():
        if error.msg.startswith(start):
            return cause
    # Python 3.13 stops at the comma, and earlier ones after it.
    if (before.endswith(",") and rest.startswith(("]", "}"))) or "trailing comma" in error.msg:
        return "a comma follows the last item; remove it"
    if error.msg.startswith("Expecting ','") and before.endswith('"') and rest[:1].isalnum():
        return 'a quote ends a text too early; write one inside a text as \\"'
    found = (cause for pattern, cause in _CAUSES.items() if re.match(pattern, rest))
    return next(found, error.msg[0].lower() + error.msg[1:])
