"""Bytes to a section: the one way in for rubrics, lock files and project files."""

import json
from typing import TypeVar

from verdict_shared.documents.json_text import parse_json
from verdict_shared.documents.nodes import MAX_BYTES, Collection, Node
from verdict_shared.documents.report import Report
from verdict_shared.documents.sections import Section
from verdict_shared.documents.typed import read_section
from verdict_shared.documents.values import expected
from verdict_shared.documents.yaml_text import parse_yaml

S = TypeVar("S", bound=Section)


def read_document(data: bytes, section: type[S], report: Report) -> S:
    """Read YAML or JSON. The caller adds its own checks to `report`, and then calls `report.raise_if_any()`."""
    return read_section(parse_document(data, report), section, report)


def parse_document(data: bytes, report: Report) -> Collection:
    if len(data) > MAX_BYTES:
        report.stop("larger than the limit of 1 MB; shorten it")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        report.stop("not UTF-8 text; save the file as UTF-8", line=len(error.object[: error.start + 1].splitlines()))
    root = _parse(text.replace("\r\n", "\n").replace("\r", "\n"), report)
    if root is None:
        report.stop("the file is empty; write its keys and values")
    if not (isinstance(root, Collection) and root.is_mapping):
        report.stop(str(expected("a mapping of keys to values", root)), line=root.line)
    return root


def _parse(text: str, report: Report) -> Node | None:
    try:
        return parse_json(text, report)
    except json.JSONDecodeError as error:
        if text.strip() and report.file and report.file.lower().endswith(".json"):
            report.stop(
                f"not valid JSON: {error.msg} (column {error.colno}); check the commas and quotes", line=error.lineno
            )
    return parse_yaml(text, report)
