"""Rules for the scoring policy."""

from verdict_shared.documents.report import Report, suggest
from verdict_shared.rubric.schema import Rubric
from verdict_shared.rubric.validation.common import check_inclusive_bounds, check_range


def check_aggregation(rubric: Rubric, report: Report) -> None:
    policy = rubric.aggregation
    check_range(policy.range, ("aggregation", "range"), report)
    if policy.normalize:
        check_range(policy.normalize, ("aggregation", "normalize"), report)
    _check_gates(rubric, report)


def _check_gates(rubric: Rubric, report: Report) -> None:
    criteria = {criterion.id: criterion for criterion in rubric.criteria}
    for index, gate in enumerate(rubric.aggregation.gates):
        path = ("aggregation", "gates", index)
        check_inclusive_bounds(gate.min, gate.max, path, report)
        if not criteria or "" in criteria:
            continue  # an id could not be read, and the gate may name that one
        if gate.criterion not in criteria:
            message = f"no criterion has the id {gate.criterion[:100]!r}; {suggest(gate.criterion, criteria)}"
            report.add_unless_follow_on((*path, "criterion"), message)
        elif not criteria[gate.criterion].scored:
            report.add((*path, "criterion"), f"{gate.criterion!r} has no score to gate on; give its choices `values`")
