"""JSON text to nodes. A YAML parser will not do: it rejects surrogate pairs and folds some raw characters."""

import json
import re

from verdict_shared.documents.nodes import TOO_DEEP, Builder, Node, Scalar, ScalarKind
from verdict_shared.documents.report import Report

_PIECE = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}\n]|[^][{}\s,:"]+')
_WORDS: dict[str, ScalarKind] = {"true": "boolean", "false": "boolean", "null": "null"}


def parse_json(text: str, report: Report) -> Node | None:
    """Raises `json.JSONDecodeError` for text that is not JSON."""
    try:
        json.loads(text, parse_int=str)
    except RecursionError:
        report.stop(TOO_DEEP)

    # The standard parser has vouched for the syntax but keeps no lines, so the tokens are walked for those.
    builder, line = Builder(report), 1
    for piece in _PIECE.findall(text):
        if piece == "\n":
            line += 1
        elif piece in "{[":
            builder.open(line, is_mapping=piece.startswith("{"))
        elif piece in "}]":
            builder.close()
        elif piece.startswith('"'):
            builder.add(Scalar(line, json.loads(piece), quoted=True), line)
        else:
            builder.add(Scalar(line, piece, _WORDS.get(piece, "number")), line)
    return builder.root
