"""Puts the entries of a list or a mapping in another order, each with its comments."""

import re
from collections.abc import Sequence

from verdict_shared.documents.spans import Entry, Span

_AFTER_BLOCK_ENTRY = re.compile(r"()([^\r\n]*)")
# The comma stays where it is, since the last entry may have none.
_AFTER_FLOW_ENTRY = re.compile(r"([ \t]*,|)([ \t]+#[^\r\n]*|(?=[\r\n]))")


def reordered(text: str, span: Span, order: Sequence[int]) -> str:
    """`order` has the present index of each entry. Empty lines, and comments that one sets apart, stay in place."""
    ends = [span.start if span.is_flow else 0, *(entry.end for entry in span.entries[:-1])]
    parts = [_parts(text, span, entry, after) for entry, after in zip(span.entries, ends, strict=True)]
    if any(len(each) == 1 for each in parts):
        parts = [[slice(entry.start, entry.end)] for entry in span.entries]
    pieces, done = [], 0
    for places, index in zip(parts, order, strict=True):
        for place, moved in zip(places, parts[index], strict=True):
            pieces += [text[done : place.start], text[moved]]
            done = place.stop
    return "".join([*pieces, text[done:]])


def _parts(text: str, span: Span, entry: Entry, after: int) -> list[slice]:
    """The comment lines above an entry, the entry, and the comment after it. Just the entry if it shares a line."""
    *above, indent = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text[after : entry.start])
    rest = (_AFTER_FLOW_ENTRY if span.is_flow else _AFTER_BLOCK_ENTRY).match(text, entry.end)
    if not above or indent.strip() or not rest:
        return [slice(entry.start, entry.end)]
    start = line_start = entry.start - len(indent)
    for line in reversed(above[1:]):
        if not line[: len(indent) + 1].lstrip().startswith("#"):
            break
        start -= len(line)
    return [slice(start, line_start), slice(entry.start, entry.end), slice(*rest.span(2))]
