"""Reads a rubric file."""

from verdict_shared.documents.reading import read_document
from verdict_shared.documents.report import Report
from verdict_shared.rubric.schema import Rubric
from verdict_shared.rubric.validation import validate


def read_rubric(data: bytes, file: str | None = None) -> Rubric:
    """The rubric in this YAML or JSON, or an `InvalidInput` that lists every problem. `file` names it in messages."""
    report = Report("rubric", file)
    rubric = read_document(data, Rubric, report)
    validate(rubric, report)
    report.raise_if_any()
    return rubric
