"""Rules for judges."""

import itertools

from verdict_shared.documents.report import Report, suggest
from verdict_shared.documents.sections import KeyPath
from verdict_shared.rubric.endpoints import endpoint_problems
from verdict_shared.rubric.formula import FormulaError, parse_formula
from verdict_shared.rubric.judges import (
    Benchmark,
    DecisionJudge,
    FormulaBenchmark,
    HumanJudge,
    JsonPathBenchmark,
    Judge,
    LengthBenchmark,
    RefJudge,
)
from verdict_shared.rubric.limits import MAX_JUDGES
from verdict_shared.rubric.schema import Rubric
from verdict_shared.rubric.validation.common import check_inclusive_bounds, check_range


def check_judges(rubric: Rubric, report: Report) -> None:
    refs_are_sound = report.readable(("judges",))
    for path, judge in rubric.written_judges():
        _check_own_keys(judge, path, report)
        refs_are_sound &= _check_refs(rubric, judge, path, report)
    if refs_are_sound:
        _check_assignments(rubric, report)


def _check_own_keys(judge: Judge, path: KeyPath, report: Report) -> None:
    for place, message in endpoint_problems(judge):
        report.add_unless_follow_on((*path, *place), message)
    match judge:
        case HumanJudge(raters=raters, required=required) if raters and required > len(set(raters)):
            report.add((*path, "required"), f"needs {required} ratings from {len(set(raters))} raters; name more")
        case LengthBenchmark():
            check_inclusive_bounds(judge.min, judge.max, path, report)
        case JsonPathBenchmark(range=bounds) if bounds:
            check_range(bounds, (*path, "range"), report)
        case FormulaBenchmark():
            try:
                parse_formula(judge.expression)
            except FormulaError as error:
                report.add_unless_follow_on((*path, "expression"), error.message)


def _check_refs(rubric: Rubric, judge: Judge, path: KeyPath, report: Report) -> bool:
    if isinstance(judge, RefJudge) and judge.ref not in rubric.judges:
        message = f"no judge under `judges` is named {judge.ref[:100]!r}; {suggest(judge.ref, rubric.judges)}"
        report.add_unless_follow_on((*path, "ref"), message)
        return False
    behind = list(itertools.islice(rubric.judges_behind(judge), 1, MAX_JUDGES + 1))
    if len(behind) < MAX_JUDGES:
        return True
    if any(other is judge for other in behind):
        if isinstance(judge, RefJudge):
            report.add((*path, "ref"), f"circular: {judge.ref[:100]!r} leads back here; name a judge that does not")
    else:
        report.add(path, f"leads to a circular ref, or to more than {MAX_JUDGES} judges; use fewer")
    return False


def _check_assignments(rubric: Rubric, report: Report) -> None:
    """Each judge must be able to give the kind of answer that it is asked for."""
    screening = rubric.checks_judge or (rubric.default_judge if rubric.checks else None)
    if screening and not isinstance(rubric.resolve(screening), DecisionJudge):
        path = ("checksJudge",) if rubric.checks_judge else ("checks",)
        report.add(path, "checks are answered by a decision judge; set checksJudge to one, such as {type: decision}")
    for index, criterion in enumerate(rubric.criteria):
        judges = (judge for top in rubric.judges_of(criterion) for judge in rubric.judges_behind(top))
        if not criterion.scored and any(isinstance(judge, Benchmark) for judge in judges):
            message = "a benchmark gives a number, not an option; add `values`, and the nearest option is chosen"
            report.add_unless_follow_on(("criteria", index, "choices"), message)
