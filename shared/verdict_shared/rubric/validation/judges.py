"""Rules for judges."""

from verdict_shared.documents.report import Report
from verdict_shared.documents.sections import KeyPath
from verdict_shared.rubric.endpoints import endpoint_problems
from verdict_shared.rubric.judges import (
    Benchmark,
    DecisionJudge,
    HumanJudge,
    JsonPathBenchmark,
    Judge,
    LengthBenchmark,
)
from verdict_shared.rubric.schema import Rubric
from verdict_shared.rubric.validation.common import check_inclusive_bounds, check_range
from verdict_shared.rubric.validation.refs import check_refs


def check_judges(rubric: Rubric, report: Report) -> bool:
    """Whether every ref can safely be followed."""
    for path, judge in rubric.written_judges():
        _check_own_keys(judge, path, report)
    if sound := check_refs(rubric, report):
        _check_assignments(rubric, report)
    return sound


def _check_own_keys(judge: Judge, path: KeyPath, report: Report) -> None:
    for place, message in endpoint_problems(judge):
        report.add_unless_follow_on((*path, *place), message)
    match judge:
        case HumanJudge(raters=raters, required=required) if raters and required > len(set(map(str.casefold, raters))):
            message = f"needs {required} ratings from {len(set(map(str.casefold, raters)))} raters; name more"
            report.add_unless_follow_on((*path, "required"), message)
        case LengthBenchmark():
            check_inclusive_bounds(judge.min, judge.max, path, report)
        case JsonPathBenchmark(range=bounds) if bounds:
            check_range(bounds, (*path, "range"), report)


def _check_assignments(rubric: Rubric, report: Report) -> None:
    """Each judge must be able to give the kind of answer that it is asked for."""
    if rubric.checks and not isinstance(rubric.resolve(rubric.checks_judge or rubric.default_judge), DecisionJudge):
        path = ("checksJudge",) if rubric.checks_judge else ("checks",)
        report.add(path, "checks are answered by a decision judge; set checksJudge to one, such as {type: decision}")
    for index, criterion in enumerate(rubric.criteria):
        judges = (judge for top in rubric.judges_of(criterion) for judge in rubric.judges_behind(top))
        if not criterion.scored and any(isinstance(judge, Benchmark) for judge in judges):
            message = "a benchmark gives a number, not an option; add `values`, and the nearest option is chosen"
            report.add_unless_follow_on(("criteria", index, "choices"), message)
