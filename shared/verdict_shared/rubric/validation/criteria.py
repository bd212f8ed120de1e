"""Validates fields, scales, criteria and checks."""

import itertools

from verdict_shared.documents.problems import ProblemReport, suggest
from verdict_shared.documents.sections import KeyPath, show_number
from verdict_shared.rubric.examples import example_owners
from verdict_shared.rubric.limits import MAX_LEVELS
from verdict_shared.rubric.scales import BinaryScale, NumericScale, OrdinalScale, Scale, parse_scale_value
from verdict_shared.rubric.schema import Criterion, Rubric
from verdict_shared.rubric.validation.common import check_range, check_unique
from verdict_shared.rubric.validation.examples import check_example_total, check_examples


def check_criteria(rubric: Rubric, report: ProblemReport) -> None:
    check_unique((criterion.id for criterion in rubric.criteria), ("criteria",), "id", report)
    check_unique((check.id for check in rubric.checks), ("checks",), "id", report)
    check_example_total(rubric, report)
    default_is_sound = _check_scale(rubric.scale, ("scale",), report)
    for owner in example_owners(rubric):
        path, criterion, scale = owner.path, owner.criterion, owner.scale
        if owner.is_check:
            check_examples(owner, report)
            continue
        _check_choices(criterion, path, report)
        if _check_scale(criterion.scale, (*path, "scale"), report) if criterion.scale else default_is_sound:
            _check_against_scale(criterion, scale, path, report)
            check_examples(owner, report)


def _check_scale(scale: Scale, path: KeyPath, report: ProblemReport) -> bool:
    """Returns whether the scale is valid enough to check other values against it."""
    if not report.readable(path):
        return False
    if isinstance(scale, NumericScale):
        return check_range(scale.bounds, path, report)
    if len(scale.labels) > MAX_LEVELS:
        report.add((*path, "labels"), _too_many_levels(len(scale.labels)))
        return False
    check_unique(scale.labels, (*path, "labels"), None, report)
    if isinstance(scale, OrdinalScale) and scale.values:
        if len(scale.values) != len(scale.labels):
            report.add((*path, "values"), f"needs one value for each of the {len(scale.labels)} labels")
            return False
        if any(low >= high for low, high in itertools.pairwise(scale.values)):
            report.add(
                (*path, "values"), "each must be greater than the one before, since labels go from worst to best"
            )
            return False
    return True


def _check_choices(criterion: Criterion, path: KeyPath, report: ProblemReport) -> None:
    if criterion.choices is None:
        if criterion.values:
            report.add((*path, "values"), "scores the options of `choices`; add those, or remove this")
        return
    options = [choice.id for choice in criterion.choices]
    check_unique(options, (*path, "choices"), "id", report)
    if criterion.values and report.readable((*path, "choices")):
        for option in sorted(criterion.values.keys() - set(options)):
            report.add((*path, "values", option), f"not one of the choices; {suggest(option, options)}")
        if missing := [option for option in options if option not in criterion.values]:
            report.add((*path, "values"), f"needs a value for every option; add {', '.join(map(repr, missing[:10]))}")


def _check_against_scale(criterion: Criterion, scale: Scale, path: KeyPath, report: ProblemReport) -> None:
    low, high = scale.bounds
    span = f"{show_number(low)} to {show_number(high)}"
    placed: dict[KeyPath, float] = {("values", option): value for option, value in criterion.values.items()}
    placed |= {("levels", index, "value"): level.value for index, level in enumerate(criterion.levels or ())}
    for place, value in placed.items():
        if not low <= value <= high:
            report.add_unless_follow_on((*path, *place), f"{show_number(value)} is outside the scale; use {span}")
    check_unique((level.value for level in criterion.levels or ()), (*path, "levels"), "value", report)

    anchored: dict[float, str] = {}
    for key in criterion.anchors:
        if (point := parse_scale_value(scale, key)) is None:
            hint = suggest(key, scale.points) if scale.points else f"use a number from {span}"
            report.add((*path, "anchors", key), f"this anchor is outside the scale; {hint}")
        elif anchored.setdefault(point, key) != key:
            report.add((*path, "anchors", key), f"describes the same value as {anchored[point]!r}; keep one")
    if len(anchored) > MAX_LEVELS and not (criterion.levels or criterion.choices):
        report.add((*path, "anchors"), _too_many_levels(len(anchored)))

    if criterion.threshold != 0.5 and not isinstance(scale, BinaryScale):
        report.add_unless_follow_on((*path, "threshold"), "is only for a binary scale; use a gate to set a minimum")


def _too_many_levels(count: int) -> str:
    return f"at most {MAX_LEVELS} levels are allowed, and these make {count}; remove some"


def check_fields(rubric: Rubric, report: ProblemReport) -> None:
    keys = dict.fromkeys(field.key for field in rubric.fields)
    check_unique((field.key for field in rubric.fields), ("fields",), "key", report)
    if "" in keys or not (keys or report.readable(("fields",))):
        return  # a key could not be read, and a criterion may name that one
    for index, criterion in enumerate(rubric.criteria):
        named: dict[KeyPath, str | None] = {("evidence",): criterion.evidence}
        # With fields, they are the only inputs that there are.
        named |= {("inputs", place): name for place, name in enumerate(criterion.inputs) if keys}
        for place, name in named.items():
            if name is not None and name not in keys:
                remedy = suggest(name, keys) if keys else "list it under `fields`"
                report.add_unless_follow_on(("criteria", index, *place), f"there is no field {name[:100]!r}; {remedy}")
        if criterion.evidence in keys and criterion.inputs and criterion.evidence not in criterion.inputs:
            message = f"its judges do not see {criterion.evidence!r}; add that field to `inputs`"
            report.add_unless_follow_on(("criteria", index, "evidence"), message)
