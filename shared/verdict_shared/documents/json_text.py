"""JSON text to nodes. A YAML parser will not do: it rejects surrogate pairs and folds some raw characters."""

import contextlib
import json
import re

from verdict_shared.documents.nodes import Builder, Node, Scalar, ScalarKind
from verdict_shared.documents.report import Report

_PIECE = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}\n]|[^][{}\s,:"]+')
_WORDS: dict[str, ScalarKind] = {"true": "boolean", "false": "boolean", "null": "null"}


def parse_json(text: str, report: Report) -> Node | None:
    """Raises `json.JSONDecodeError` for text that is not JSON."""
    # Text too deep for the standard parser is valid up to there, so the walk below reaches the nesting limit first.
    with contextlib.suppress(RecursionError):
        json.loads(text, parse_int=str)

    # The standard parser has vouched for the syntax but keeps no lines, so the tokens are walked for those.
    builder, line = Builder(report), 1
    for match in _PIECE.finditer(text):
        piece = match[0]
        if piece == "\n":
            line += 1
        elif piece in "{[":
            builder.open(line, is_mapping=piece.startswith("{"))
        elif piece in "}]":
            builder.close()
        elif piece.startswith('"'):
            builder.add(Scalar(line, json.loads(piece), quoted=True))
        else:
            builder.add(Scalar(line, piece, _WORDS.get(piece, "number")))
    return builder.root
