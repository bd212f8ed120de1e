"""Rules for formulas, in the aggregation and in benchmarks."""

from verdict_shared.documents.report import Report, suggest
from verdict_shared.documents.sections import KeyPath
from verdict_shared.rubric.formula import FormulaError, parse_formula
from verdict_shared.rubric.judges import FormulaBenchmark
from verdict_shared.rubric.limits import MAX_FORMULA_CHARS, MAX_TOTAL_FORMULA_CHARS
from verdict_shared.rubric.schema import Rubric
from verdict_shared.rubric.variables import variables_of

_TOTAL: KeyPath = ("aggregation", "formula")


def check_formulas(rubric: Rubric, report: Report) -> None:
    policy = rubric.aggregation
    if policy.formula is not None:
        _check_names(_names_in(policy.formula, _TOTAL, report), rubric, report)
    elif policy.method == "formula":
        report.add(_TOTAL, "is required when the method is formula; add it")

    total = 0
    for path, judge in rubric.written_judges():
        if isinstance(judge, FormulaBenchmark):
            total += min(len(judge.expression), MAX_FORMULA_CHARS)
            if total > MAX_TOTAL_FORMULA_CHARS:
                message = f"the benchmarks' formulas exceed {MAX_TOTAL_FORMULA_CHARS:,} characters; shorten them"
                report.add((*path, "expression"), message)
                return
            # Its names are paths into inputs, which are not known until it is judged.
            _names_in(judge.expression, (*path, "expression"), report)


def _names_in(formula: str, path: KeyPath, report: Report) -> frozenset[str]:
    try:
        # Past the cache, so that a server does not keep what strangers upload.
        return parse_formula.__wrapped__(formula).names
    except FormulaError as error:
        report.add_unless_follow_on(path, error.message)
        return frozenset()


def _check_names(names: frozenset[str], rubric: Rubric, report: Report) -> None:
    if not (rubric.criteria and all(criterion.id for criterion in rubric.criteria)):
        return  # an id could not be read, and any name might be that one
    known = variables_of(rubric)
    for name in sorted(names):
        if name not in known:
            report.add(_TOTAL, f"unknown name {name[:100]!r} in the formula; {suggest(name, known)}")
        elif len(known[name]) > 1:
            report.add(_TOTAL, f"{name!r} has two meanings in this rubric; rename a criterion or an option")
