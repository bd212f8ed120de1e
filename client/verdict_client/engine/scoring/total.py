"""From the criteria's scores to the total."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from verdict_client.engine.plan import Plan
from verdict_client.engine.questions import Question
from verdict_client.engine.scoring.ratings import counted
from verdict_client.records import CriterionResult, Rating
from verdict_shared.documents.sections import Range, show_number
from verdict_shared.rubric.formula import FormulaError, parse_formula, round_half_up
from verdict_shared.rubric.schema import Aggregation
from verdict_shared.rubric.variables import Variable


class _Term(NamedTuple):
    weight: float
    score: float
    normalized: float
    bounds: Range


def total_of(plan: Plan, results: Mapping[str, CriterionResult]) -> float | None:
    """The rounded total, or None when there is nothing to count. Raises `FormulaError`."""
    policy = plan.version.rubric.aggregation
    terms = {
        question.criterion.id: term
        for question in plan.counted
        if (term := _term(question, results[question.criterion.id], policy))
    }
    if policy.method == "formula" and policy.formula:
        value, bounds = _by_formula(policy.formula, plan, terms, results), policy.range
    elif terms:
        value, bounds = _by_method(policy, list(terms.values()))
    else:
        return None
    if policy.normalize:
        (low, high), (floor, ceiling) = bounds, policy.normalize
        value = floor + (value - low) / (high - low) * (ceiling - floor)
    return round_half_up(value, policy.precision)


def _term(question: Question, result: CriterionResult, policy: Aggregation) -> _Term | None:
    weight, bounds = question.criterion.weight, question.scale.bounds
    if result.score is not None and result.normalized is not None:
        return _Term(weight, result.score, result.normalized, bounds)
    if policy.missing == "zero" and not question.criterion.optional:
        return _Term(weight, bounds[0], 0.0, bounds)
    return None


def _geometric_mean(scores: Sequence[float], weights: Sequence[float]) -> float:
    return math.exp(statistics.fmean([math.log(score) for score in scores], weights)) if all(scores) else 0.0


_METHODS: dict[str, Callable[[Sequence[float], Sequence[float]], float]] = {
    "weighted_mean": statistics.fmean,
    "geometric_mean": _geometric_mean,
    "mean": lambda scores, _: statistics.fmean(scores),
    "median": lambda scores, _: statistics.median(scores),
    "min": lambda scores, _: min(scores),
    "max": lambda scores, _: max(scores),
}


def _by_method(policy: Aggregation, terms: Sequence[_Term]) -> tuple[float, Range]:
    if policy.method != "weighted_sum":
        return _METHODS[policy.method]([term.normalized for term in terms], [term.weight for term in terms]), (0.0, 1.0)
    least = math.fsum(term.weight * term.bounds[0] for term in terms)
    greatest = math.fsum(term.weight * term.bounds[1] for term in terms)
    if least == greatest:
        raise FormulaError("the weights are too small to add up; raise them")
    return math.fsum(term.weight * term.score for term in terms), (least, greatest)


def _by_formula(formula: str, plan: Plan, terms: Mapping[str, _Term], results: Mapping[str, CriterionResult]) -> float:
    variables = {}
    for name, variable in plan.variables.items():
        criterion = variable.criterion.id
        if (known := _value_of(variable, terms.get(criterion), results[criterion])) is not None:
            variables[name] = known
    value = parse_formula(formula).evaluate(variables)
    low, high = plan.version.rubric.aggregation.range
    # The allowance keeps 0.1 + 0.2 inside a range that ends at 0.3.
    allowance = (high - low) * 1e-9
    if not low - allowance <= value <= high + allowance:
        raise FormulaError(
            f"the formula gives {show_number(value)}, outside its range of {show_number(low)} to {show_number(high)}; "
            "set aggregation.range, or clamp() the result"
        )
    return min(high, max(low, value))


def _value_of(variable: Variable, term: _Term | None, result: CriterionResult) -> float | None:
    match variable.aspect:
        case "weight":
            return variable.criterion.weight
        case "present":
            return float(result.status == "scored")
        case "score":
            return term.score if term else None
        case "normalized":
            return term.normalized if term else None
    if result.status != "scored":
        return 0.0 if term else None
    if variable.aspect == "chosen":
        return float(result.choice == variable.option)
    return _probability(variable.option or "", result.ratings)


def _probability(option: str, ratings: Sequence[Rating]) -> float:
    """A decision model gives its probability, a panel that of its members, and any other judge 1 or 0."""
    shares = []
    for rating in counted(ratings):
        if rating.members:
            shares.append(_probability(option, rating.members))
        else:
            shares.append(rating.probabilities[option] if rating.probabilities else float(rating.choice == option))
    return statistics.fmean(shares)
