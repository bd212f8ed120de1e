"""Writes a template as an Evally judge's spec, from which `evally.py` makes a rubric that judges alike."""

from typing import Any

from verdict_client.authoring.evally_format import EXTRA, VERSION
from verdict_shared.documents.writing import to_plain
from verdict_shared.rubric.frozen import file_document
from verdict_shared.rubric.levels import criterion_levels
from verdict_shared.rubric.scales import BinaryScale
from verdict_shared.rubric.schema import Criterion, Rubric

_JUDGE_KEYS = ("fields", "criteria", "outcomes", "rules", "fallback")
_QUESTION_KEYS = ("id", "name", "group", "evidence", "scale", "levels", "choices")


def spec_of(rubric: Rubric) -> dict[str, Any]:
    """A score's levels must be valued 0, 1, 2 and so on, as every template's are: a spec's have no other values."""
    document = file_document(rubric)
    return {
        "v": VERSION,
        "fields": spec_fields(rubric),
        "questions": [_question(rubric, criterion) for criterion in rubric.criteria],
        "outcomes": spec_outcomes(rubric),
        "rules": document.get("rules", []),
        "fallback": rubric.fallback,
        EXTRA: {"aggregation": {}} | _without(document, _JUDGE_KEYS),
    }


def spec_fields(rubric: Rubric) -> list[dict[str, Any]]:
    return [{"key": each.key, "label": each.label or each.key, "required": each.required} for each in rubric.fields]


def spec_outcomes(rubric: Rubric) -> list[dict[str, Any]]:
    return [
        {"key": each.key, "label": each.label or each.key, "tone": each.tone, "review": each.review}
        for each in rubric.outcomes
    ]


def _question(rubric: Rubric, criterion: Criterion) -> dict[str, Any]:
    scale, extra = rubric.scale_for(criterion), _without(to_plain(criterion), _QUESTION_KEYS)
    answers: dict[str, Any] = {}
    if criterion.choices:
        kind = "choice"
        answers["options"] = [{"key": each.id, "description": each.description} for each in criterion.choices]
    elif isinstance(scale, BinaryScale):
        kind = "yes_no"
    else:
        kind, levels = "score", sorted(criterion_levels(criterion, scale), key=lambda level: level.value)
        answers["levels"] = [level.description or level.label for level in levels]
        extra = _without(extra, ("anchors",)) | {"levels": [level.label for level in levels]}
    label = criterion.group or criterion.id.replace("_", " ").capitalize()
    optional = {key: value for key, value in {"evidence": criterion.evidence, EXTRA: extra}.items() if value}
    return {"type": kind, "key": criterion.id, "label": label, "ask": criterion.name, **answers, **optional}


def _without(document: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in document.items() if key not in keys}
