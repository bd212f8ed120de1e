"""Decides whether earlier outcome rules, between them, match everything that a later one does.

Each variable's values are cut into cells, so a condition is a set of cells. Every possible result lies in some cell.
Variables are treated as independent, so some cells may be impossible, which can only hide a violation.

The problem is as hard as satisfiability, so the search has a budget. Once that is spent, it reports nothing.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from typing import Literal, NamedTuple

from verdict_shared.documents.sections import Range, show_number
from verdict_shared.rubric.formulas import round_half_up
from verdict_shared.rubric.outcomes import (
    TOTAL,
    Condition,
    ConfidenceAtLeast,
    ConfidenceBelow,
    NumberCondition,
    OptionCondition,
)
from verdict_shared.rubric.scales import BinaryScale
from verdict_shared.rubric.schema import Rubric

# The search budget, in conditions examined. What one search leaves carries over to the next.
_BUDGET = 100_000
_BUDGET_PER_SEARCH = 2_000
# A set of cells, as a bit mask.
ValueSet = int


class RuleVariable(NamedTuple):
    """What a condition tests: a question's number, confidence or chosen option."""

    q: str
    aspect: Literal["number", "confidence", "option"]

    @classmethod
    def of(cls, condition: Condition) -> "RuleVariable":
        if isinstance(condition, OptionCondition):
            return cls(condition.q, "option")
        return cls(
            condition.q, "confidence" if isinstance(condition, ConfidenceAtLeast | ConfidenceBelow) else "number"
        )


# The results that a rule matches. A variable that it leaves out may have any value.
Region = Mapping[RuleVariable, ValueSet]


class ValueSpace:
    """Cuts each variable's values into cells: one for each option, range end, value in a condition, and gap between."""

    def __init__(self, rubric: Rubric) -> None:
        self._rubric = rubric
        self._criteria = {criterion.id: criterion for criterion in rubric.criteria}
        named: dict[RuleVariable, set[float]] = defaultdict(set)
        self._options: dict[str, list[str]] = {}
        for condition in (condition for rule in rubric.rules for condition in rule.when):
            if isinstance(condition, NumberCondition):
                named[RuleVariable.of(condition)].add(condition.value)
            elif condition.q not in self._options:
                self._options[condition.q] = [option.id for option in self._criteria[condition.q].choices or ()]
        self._boundaries: dict[RuleVariable, list[float]] = {}
        for variable, values in named.items():
            low, high = self._range(variable)
            self._boundaries[variable] = sorted({low, high, *(value for value in values if low <= value <= high)})
        self.whole: dict[RuleVariable, ValueSet] = {
            **{variable: _first_cells(2 * len(boundaries) - 1) for variable, boundaries in self._boundaries.items()},
            **{RuleVariable(q, "option"): _first_cells(len(options)) for q, options in self._options.items()},
        }

    def cells_matching(self, condition: Condition) -> ValueSet:
        """The cells in which the condition holds."""
        whole = self.whole[variable := RuleVariable.of(condition)]
        if isinstance(condition, OptionCondition):
            chosen = 1 << self._options[condition.q].index(condition.value)
            return chosen if condition.op == "is" else whole & ~chosen
        boundaries = self._boundaries[variable]
        lower = bisect_left(boundaries, condition.value)
        includes_boundary = condition.op in ("lte", "gt") and boundaries[lower : lower + 1] == [condition.value]
        below = whole & _first_cells(2 * lower + includes_boundary)
        return below if condition.op in ("lt", "lte", "conf_lt") else whole & ~below

    def is_out_of_range(self, condition: Condition) -> bool:
        """Whether the condition's value is a number outside its variable's range."""
        if isinstance(condition, OptionCondition):
            return False
        boundaries = self._boundaries[RuleVariable.of(condition)]
        return not boundaries[0] <= condition.value <= boundaries[-1]

    def describe_range(self, variable: RuleVariable) -> str:
        """The variable's range in words, such as "a probability is from 0 to 1"."""
        boundaries = self._boundaries[variable]
        if variable.aspect == "confidence":
            noun = "a confidence"
        elif variable.q == TOTAL:
            noun = "the total"
        else:
            criterion = self._criteria[variable.q]
            is_yes_no = isinstance(self._rubric.scale_for(criterion), BinaryScale) and not criterion.choices
            noun = "a probability" if is_yes_no else "its score"
        return f"{noun} is from {show_number(boundaries[0])} to {show_number(boundaries[-1])}"

    def _range(self, variable: RuleVariable) -> Range:
        if variable.aspect == "confidence":
            return 0.0, 1.0
        if variable.q == TOTAL:
            low, high = self._rubric.total_range
            precision = self._rubric.aggregation.precision
            return round_half_up(low, precision), round_half_up(high, precision)
        return self._rubric.scale_for(self._criteria[variable.q]).bounds


def _first_cells(count: int) -> ValueSet:
    return (1 << count) - 1


class RuleCoverage:
    """The regions of the rules seen so far, by rule index."""

    def __init__(self, whole: Region) -> None:
        self.regions: dict[int, Region] = {}
        self._whole = whole
        self._budget = _BUDGET

    def rules_covering(self, region: Region) -> list[int]:
        """Rules that together match all of `region`, or an empty list. A single covering rule is always found."""
        self._budget = max(self._budget, 0) + _BUDGET_PER_SEARCH
        covering: set[int] = set()
        parts = [(region, self.regions)]
        while parts:
            part, candidates = parts.pop()
            if part is not region:
                self._budget -= len(part) + sum(map(len, candidates.values()))
                if self._budget < 0:
                    return []
            overlapping = self._overlapping(part, candidates)
            if (alone := next((index for index, rest in overlapping.items() if not rest), None)) is not None:
                covering.add(alone)
            elif rules := self._useful_rules(part, overlapping):
                variable, cells = next(iter(min(rules.values(), key=len).items()))
                own = self._cells(part, variable)
                parts += [({**part, variable: own & half}, rules) for half in (cells, ~cells)]
            else:
                return []
        return sorted(covering)

    def _overlapping(self, part: Region, candidates: Mapping[int, Region]) -> dict[int, Region]:
        """The rules that match some of `part`, each reduced to the conditions that do not hold on all of it."""
        overlapping: dict[int, Region] = {}
        space = {**self._whole, **part}
        for index, region in candidates.items():
            if all(space[variable] & cells for variable, cells in region.items()):
                overlapping[index] = {variable: cells for variable, cells in region.items() if space[variable] & ~cells}
        return overlapping

    def _useful_rules(self, part: Region, rules: Mapping[int, Region]) -> dict[int, Region]:
        """Drops the rules on any variable that has a cell which none of them matches: they cannot cover `part`."""
        matched: dict[RuleVariable, ValueSet] = defaultdict(int)
        for region in rules.values():
            for variable, cells in region.items():
                matched[variable] |= cells
        escapes = {variable for variable, cells in matched.items() if self._cells(part, variable) & ~cells}
        return {index: region for index, region in rules.items() if escapes.isdisjoint(region)}

    def _cells(self, part: Region, variable: RuleVariable) -> ValueSet:
        return part.get(variable, self._whole[variable])
