"""Where each value of a valid document is written, in characters. Reading needs only lines, and editing needs these."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import yaml

from verdict_shared.documents.reading import JSON_PIECE
from verdict_shared.documents.yaml_text import hide_old_line_breaks

# After the anchor or tag that the list may have.
_DASH_NEXT = re.compile(r"(?:\s|#[^\r\n]*+|[&!]\S*+)*+-")
_BLOCK_HEADER = re.compile(r"[|>][0-9+-]*")


class Entry(NamedTuple):
    """A key with its value, or a list's item with its index. A dash stands where the key would."""

    key: str | int
    start: int
    key_end: int
    value: "Span"

    @property
    def end(self) -> int:
        return max(self.key_end, self.value.end)


@dataclass(slots=True)
class Span:
    """An alias is a `value` like any scalar. `end` is after the last character, and before any comment.

    If it ends in a block text, `block_header` is where that text's `|` or `>` stands, with its indicators.
    """

    kind: Literal["mapping", "list", "value"]
    start: int
    end: int
    is_flow: bool = False
    text: str = ""
    block_header: slice | None = None
    entries: list[Entry] = field(default_factory=list)


class _End(NamedTuple):
    at: int


def find_spans(text: str, *, is_json: bool) -> Span:
    pieces = _json_pieces(text) if is_json else _yaml_pieces(text)
    return _filled(next(piece for piece in pieces if isinstance(piece, Span)), pieces, text)


def _filled(span: Span, pieces: Iterator[Span | _End], text: str) -> Span:
    if span.kind == "value":
        return span
    children = []
    while isinstance(piece := next(pieces), Span):
        children.append(_filled(piece, pieces, text))
    if span.kind == "mapping":
        pairs = zip(children[::2], children[1::2], strict=True)
        span.entries = [Entry(key.text, key.start, key.end, value) for key, value in pairs]
    else:
        after = span.start
        for index, item in enumerate(children):
            dash = None if span.is_flow else _DASH_NEXT.match(text, after)
            start, key_end = (dash.end() - 1, dash.end()) if dash else (item.start, item.start)
            span.entries.append(Entry(index, start, key_end, item))
            after = max(key_end, item.end)
    if span.is_flow:
        span.end = piece.at
    else:
        span.end, span.block_header = span.entries[-1].end, children[-1].block_header
    return span


def _yaml_pieces(text: str) -> Iterator[Span | _End]:
    visible, hidden = hide_old_line_breaks(text)
    events: Iterator[Any] = iter(yaml.CBaseLoader(visible).get_event, None)
    for event in events:
        start, end = event.start_mark.index, event.end_mark.index
        match event:
            case yaml.ScalarEvent() if event.style in ("|", ">"):
                # The parser counts the line break after it, and any empty lines. Only `|+` keeps those as text.
                written = text[start:end]
                kept = re.sub(r"(\r\n|\r|\n)\Z" if event.value.endswith("\n\n") else r"(?:[\r\n] *+)++\Z", "", written)
                header = next(_BLOCK_HEADER.finditer(text, start))
                yield Span("value", start, start + len(kept), block_header=slice(*header.span()))
            case yaml.ScalarEvent():
                yield Span("value", start, end, text=event.value.translate(hidden))
            case yaml.AliasEvent():
                yield Span("value", start, end)
            case yaml.CollectionStartEvent():
                kind: Any = "mapping" if isinstance(event, yaml.MappingStartEvent) else "list"
                yield Span(kind, start, end, is_flow=bool(event.flow_style))
            case yaml.CollectionEndEvent():
                yield _End(end)


def _json_pieces(text: str) -> Iterator[Span | _End]:
    for found in JSON_PIECE.finditer(text):
        match piece := found[0]:
            case "{" | "[":
                yield Span("mapping" if piece == "{" else "list", *found.span(), is_flow=True)
            case "}" | "]":
                yield _End(found.end())
            case _ if piece != "\n":
                yield Span("value", *found.span(), text=json.loads(piece) if piece.startswith('"') else piece)
