"""Reads a YAML or JSON file into a typed section. Rubrics, lock files and project files all come in here."""

import contextlib
import json
import re
from typing import TypeVar

from verdict_shared.decoding import NotText, decode
from verdict_shared.documents.nodes import MAX_BYTES, Collection, Node, NodeBuilder, Scalar, ScalarKind
from verdict_shared.documents.problems import ProblemReport
from verdict_shared.documents.sections import Section
from verdict_shared.documents.typed import read_section
from verdict_shared.documents.values import expected
from verdict_shared.documents.yaml_text import parse_yaml

S = TypeVar("S", bound=Section)


def read_document(data: bytes, section: type[S], report: ProblemReport) -> S:
    """Read YAML or JSON. The caller adds its own checks to `report`, and then calls `report.raise_if_any()`."""
    return read_section(parse_document(data, report), section, report)


def parse_document(data: bytes, report: ProblemReport) -> Collection:
    if len(data) > MAX_BYTES:
        report.stop("larger than the limit of 1 MB; shorten it")
    try:
        text = decode(data)
    except NotText as error:
        report.stop(f"{error}; save the file as UTF-8", line=error.line)
    root = _parse(text.replace("\r\n", "\n").replace("\r", "\n"), report)
    if root is None:
        report.stop("the file is empty; write its keys and values")
    if not (isinstance(root, Collection) and root.is_mapping):
        report.stop(str(expected("a mapping of keys to values", root)), line=root.line)
    return root


def _parse(text: str, report: ProblemReport) -> Node | None:
    try:
        return parse_json(text, report)
    except json.JSONDecodeError as error:
        if text.strip() and report.file and report.file.lower().endswith(".json"):
            report.stop(
                f"not valid JSON: {error.msg} (column {error.colno}); check the commas and quotes", line=error.lineno
            )
    return parse_yaml(text, report)


JSON_PIECE = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}\n]|[^][{}\s,:"]+')
_WORDS: dict[str, ScalarKind] = {"true": "boolean", "false": "boolean", "null": "null"}


def parse_json(text: str, report: ProblemReport) -> Node | None:
    """Raises `json.JSONDecodeError` for text that is not JSON.

    A YAML parser will not do here: it rejects surrogate pairs and folds some raw characters.
    """
    # Text too deep for the standard parser is valid up to there, so the walk below reaches the nesting limit first.
    with contextlib.suppress(RecursionError):
        json.loads(text, parse_int=str)

    # The standard parser has vouched for the syntax but keeps no lines, so the tokens are walked for those.
    builder, line = NodeBuilder(report), 1
    for match in JSON_PIECE.finditer(text):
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
