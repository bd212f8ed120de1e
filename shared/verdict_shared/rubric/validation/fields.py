"""Rules for fields, and for the keys that name one."""

from verdict_shared.documents.report import Report, suggest
from verdict_shared.documents.sections import KeyPath
from verdict_shared.rubric.schema import Rubric
from verdict_shared.rubric.validation.common import check_unique


def check_fields(rubric: Rubric, report: Report) -> None:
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
