"""Finds what is well-formed but would fail later.

Stored versions are validated whenever they are opened, so a released rule may be loosened but never tightened.
"""

from verdict_shared.documents.report import Report
from verdict_shared.rubric.schema import Rubric
from verdict_shared.rubric.validation.aggregation import check_aggregation
from verdict_shared.rubric.validation.criteria import check_criteria
from verdict_shared.rubric.validation.fields import check_fields
from verdict_shared.rubric.validation.formulas import check_formulas
from verdict_shared.rubric.validation.judges import check_judges
from verdict_shared.rubric.validation.outcomes import check_outcomes
from verdict_shared.rubric.validation.patterns import check_schema_and_patterns


def validate(rubric: Rubric, report: Report) -> None:
    check_criteria(rubric, report)
    check_fields(rubric, report)
    judges_are_sound = check_judges(rubric, report)
    check_schema_and_patterns(rubric, report)
    check_formulas(rubric, report)
    check_aggregation(rubric, report)
    check_outcomes(rubric, report, judges_are_sound=judges_are_sound)
