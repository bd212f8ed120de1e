"""Describes how answers become a total, a grade and a verdict."""

from collections.abc import Iterator

from verdict_server.rubric_view.records import Entry, Fact
from verdict_server.rubric_view.wording import limits, listed, span, stated
from verdict_shared.documents.sections import show_number
from verdict_shared.rubric.rule_text import Names, quoted
from verdict_shared.rubric.schema import Aggregation, Criterion, Gate, Rubric
from verdict_shared.rubric.variables import Variable, counted_criteria, variables_in_use

_METHODS = {
    "weighted_mean": "the weighted mean of the scores",
    "weighted_sum": "the weighted sum of the scores",
    "geometric_mean": "the weighted geometric mean of the scores",
    "mean": "the plain mean of the scores",
    "median": "the median of the scores",
    "min": "the lowest of the scores",
    "max": "the highest of the scores",
    "formula": "the result of a formula",
}
_WEIGHTED = ("weighted_mean", "weighted_sum", "geometric_mean")
_MISSING = {
    "exclude": "It has no part in the total, and the evaluation cannot pass.",
    "zero": "It gets the lowest score of its scale, and the evaluation cannot pass.",
    "fail": "The evaluation fails, and has no total.",
}
_MISSING_FROM_FORMULA = _MISSING | {
    "exclude": "The evaluation cannot pass, and has no total if the formula needs that answer."
}
_ASPECTS = {
    "score": "the score for {question}",
    "normalized": "the score for {question}, from 0 to 1",
    "weight": "the weight of {question}",
    "present": "1 if {question} was answered",
    "chosen": "1 if the answer to {question} is {option}",
    "probability": "the probability of {option} for {question}",
}


class Total:
    """Which questions make up the total, and how."""

    def __init__(self, rubric: Rubric) -> None:
        self.variables = variables_in_use(rubric)
        self._method = rubric.aggregation.method
        self._counted = counted_criteria(rubric, self.variables)
        self._weighted = {each.criterion.id for each in self.variables.values() if each.aspect == "weight"}
        if self._method in _WEIGHTED:
            self._weighted = self._counted
        self.exists = self._method == "formula" or bool(self._counted)

    def share_of(self, criterion: Criterion) -> Iterator[Fact]:
        if criterion.id not in self._counted:
            yield Fact("Part in the total", "left out", "value", tag="Not in the total")
        else:
            yield Fact("Part in the total", "counted", "value", tag="In the formula" * (self._method == "formula"))
        if criterion.id in self._weighted:
            weight = show_number(criterion.weight)
            yield Fact("Weight", weight, "value", tag=f"Weight {weight}" * (criterion.weight != 1))


def describe_scoring(rubric: Rubric, names: Names, total: Total) -> Entry:
    policy = rubric.aggregation
    facts = list(_total_facts(policy, names, total))
    if policy.pass_threshold is not None:
        note = "To pass, the total must be at least this." if total.exists else "With no total, nothing reaches it."
        facts.append(Fact("Pass mark", show_number(policy.pass_threshold), "value", note))
    facts += [_describe_gate(gate, names) for gate in policy.gates]
    if total.exists:
        for grade in sorted(policy.grades, key=lambda grade: -grade.min):
            facts.append(Fact(f"Grade {quoted(grade.label)}", f"{show_number(grade.min)} or more", "value"))
        effects = _MISSING_FROM_FORMULA if policy.method == "formula" else _MISSING
        facts.append(Fact("If a required question in the total has an error", effects[policy.missing]))
    return Entry("Scoring", facts=facts, note=_what_passes(rubric))


def _total_facts(policy: Aggregation, names: Names, total: Total) -> Iterator[Fact]:
    if not total.exists:
        yield Fact("Total", "none", "value", "The answers are the result.")
        return
    note = "" if policy.method in ("formula", "weighted_sum") else "Each score is first put on a scale of 0 to 1."
    yield Fact("Total", _METHODS[policy.method], "value", note)
    if policy.method == "formula":
        legend = "\n".join(f"{name} is {_meaning(each, names)}." for name, each in sorted(total.variables.items()))
        yield from stated("Formula", policy.formula, "code", legend)
        yield Fact("Formula's range", span(policy.range), "value", "A result outside it is an error.")
    if policy.normalize:
        yield Fact("Range of the total", span(policy.normalize), "value", "The result is rescaled to this range.")
    else:
        yield Fact("Range of the total", "not rescaled", "value")
    yield Fact("Number of decimals", str(policy.precision), "value")


def _meaning(variable: Variable, names: Names) -> str:
    question = names.question(variable.criterion.id)
    return _ASPECTS[variable.aspect].format(question=question, option=quoted(variable.option or ""))


def _describe_gate(gate: Gate, names: Names) -> Fact:
    criterion = names.criteria[gate.criterion]
    low, high = (None if bound is None else names.score(criterion, bound) for bound in (gate.min, gate.max))
    return Fact(
        f"Score needed for {names.question(gate.criterion)}",
        limits(low, high) or "any",
        "value",
        details=list(stated("Message", gate.message)),
        key=f"gate {gate.criterion}",
    )


def _what_passes(rubric: Rubric) -> str:
    policy = rubric.aggregation
    needs = {
        "reaches the pass mark": policy.pass_threshold is not None,
        "has each score that is needed": policy.gates,
        "meets each check that can fail it": any(check.action != "flag" for check in rubric.checks),
        "ends in an outcome that passes": rubric.outcomes,
    }
    if not (needed := [need for need, applies in needs.items() if applies]):
        return "This rubric sets no mark to pass."
    graded = " It gets the highest grade that it reaches, unless something but the pass mark stops it."
    return f"An evaluation passes only if it {listed(['is complete', *needed])}.{graded * bool(policy.grades)}"
