"""Rules for the scoring policy."""

from verdict_shared.documents.report import Report, suggest
from verdict_shared.rubric.formula import FormulaError, parse_formula
from verdict_shared.rubric.schema import Rubric
from verdict_shared.rubric.validation.common import check_inclusive_bounds, check_range, check_unique
from verdict_shared.rubric.variables import variables_of


def check_aggregation(rubric: Rubric, report: Report) -> None:
    policy = rubric.aggregation
    check_range(policy.range, ("aggregation", "range"), report)
    if policy.normalize:
        check_range(policy.normalize, ("aggregation", "normalize"), report)
    check_unique((grade.min for grade in policy.grades), ("aggregation", "grades"), "min", report)
    if report.readable(("aggregation", "method")):
        _check_formula(rubric, report)
    _check_gates(rubric, report)


def _check_formula(rubric: Rubric, report: Report) -> None:
    policy, path = rubric.aggregation, ("aggregation", "formula")
    if policy.method != "formula":
        if policy.formula:
            report.add(path, "would be ignored; add `method: formula`, or remove it")
        return
    if policy.formula is None:
        report.add(path, "is required when the method is formula; add it")
        return
    try:
        names = parse_formula(policy.formula).names
    except FormulaError as error:
        report.add_unless_follow_on(path, error.message)
        return
    known = {name: meanings for name, meanings in variables_of(rubric).items() if meanings[0].criterion.id}
    for name in sorted(names) if rubric.criteria else ():
        if name not in known:
            report.add(path, f"unknown name {name[:100]!r} in the formula; {suggest(name, known)}")
        elif len(known[name]) > 1:
            report.add(path, f"{name!r} has two meanings in this rubric; rename a criterion or an option")


def _check_gates(rubric: Rubric, report: Report) -> None:
    criteria = {criterion.id: criterion for criterion in rubric.criteria}
    for index, gate in enumerate(rubric.aggregation.gates if criteria else ()):
        path = ("aggregation", "gates", index)
        check_inclusive_bounds(gate.min, gate.max, path, report)
        if gate.criterion not in criteria:
            message = f"no criterion has the id {gate.criterion[:100]!r}; {suggest(gate.criterion, criteria)}"
            report.add_unless_follow_on((*path, "criterion"), message)
        elif not criteria[gate.criterion].scored:
            report.add((*path, "criterion"), f"{gate.criterion!r} has no score to gate on; give its choices `values`")
