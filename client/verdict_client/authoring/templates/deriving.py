"""Writes a template that is another one in other words, so that no question is kept in two files.

`variants/NAME.yaml` names the rubric that it comes from, and says what differs.
"""

import re

from verdict_shared.documents.editing import DocumentText
from verdict_shared.documents.problems import ProblemReport
from verdict_shared.documents.reading import read_document
from verdict_shared.documents.sections import Section
from verdict_shared.rubric.reading import read_rubric

_POLICY_START = re.compile(r"^aggregation:", re.MULTILINE)


class Variant(Section, frozen=True, kw_only=True):
    """`remove` names fields and criteria. `policy` stands in for the text from `aggregation` to the end."""

    of: str
    remove: tuple[str, ...] = ()
    replace: dict[str, str]
    policy: str | None = None


def read_variant(text: str) -> Variant:
    report = ProblemReport("template", None)
    variant = read_document(text.encode(), Variant, report)
    report.raise_if_any()
    return variant


def apply_variant(variant: Variant, original: str) -> str:
    text = _without(original, variant.remove) if variant.remove else original
    for old, new in variant.replace.items():
        text = text.replace(old, new)
    return text if variant.policy is None else f"{_POLICY_START.split(text)[0].rstrip()}\n\n{variant.policy}"


def _without(text: str, keys: tuple[str, ...]) -> str:
    rubric, document = read_rubric(text.encode()), DocumentText(text.encode())
    paths = {field.key: ("fields", index) for index, field in enumerate(rubric.fields)}
    paths |= {criterion.id: ("criteria", index) for index, criterion in enumerate(rubric.criteria)}
    for path in sorted((paths[key] for key in keys), reverse=True):
        document.remove(path)
    return document.data.decode()
