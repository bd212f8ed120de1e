"""A rule's conditions in plain words, and the names by which they refer to questions, levels and outcomes."""

from collections import Counter
from decimal import Decimal

from verdict_shared.documents.sections import show_number
from verdict_shared.formatting import excerpt
from verdict_shared.rubric.outcomes import TOTAL, Condition, ConfidenceAtLeast, ConfidenceBelow, OptionCondition
from verdict_shared.rubric.scales import BinaryScale
from verdict_shared.rubric.schema import Criterion, Rubric
from verdict_shared.terminal import escape_line

# One name may be referred to thousands of times.
MAX_NAME_CHARS = 80
MAX_LABEL_CHARS = 40

_OPS = {
    **dict.fromkeys(("gte", "conf_gte"), "is at least"),
    **dict.fromkeys(("lt", "conf_lt"), "is under"),
    "gt": "is over",
    "lte": "is at most",
    "is": "is",
    "is_not": "is not",
}


class Names:
    def __init__(self, rubric: Rubric) -> None:
        self._rubric = rubric
        self.criteria = {each.id: each for each in rubric.criteria}
        self._uses = Counter(each.name for each in rubric.criteria)
        self._outcome_labels = {each.key: each.label for each in rubric.outcomes}
        self._labels = {each.id: _level_labels(rubric, each) for each in rubric.criteria}

    def question(self, criterion_id: str) -> str:
        """With its id, where the name alone could be another question's."""
        name = self.criteria[criterion_id].name
        is_enough = len(name) <= MAX_NAME_CHARS and self._uses[name] == 1
        return quoted(name) if is_enough else f"{quoted(excerpt(name, MAX_NAME_CHARS))} ({criterion_id})"

    def outcome(self, key: str) -> str:
        label = self._outcome_labels[key]
        return f"{quoted(excerpt(label, MAX_LABEL_CHARS))} ({key})" if label else quoted(key)

    def is_yes_or_no(self, criterion: Criterion) -> bool:
        return not criterion.choices and isinstance(self._rubric.scale_for(criterion), BinaryScale)

    def yes(self, criterion: Criterion) -> str:
        return quoted(self._labels[criterion.id][1.0])

    def score(self, criterion: Criterion, value: float) -> str:
        """A score with the label of its level, or those of the levels around it."""
        labels, number = self._labels[criterion.id], show_number(value)
        if value in labels:
            return f"{number} ({quoted(labels[value])})"
        below, above = [each for each in labels if each < value], [each for each in labels if each > value]
        if below and above:
            return f"{number} (between {quoted(labels[max(below)])} and {quoted(labels[min(above)])})"
        return number


def describe_condition(condition: Condition, names: Names) -> str:
    op = _OPS[condition.op]
    if isinstance(condition, OptionCondition):
        return f"the answer to {names.question(condition.q)} {op} {quoted(condition.value)}"
    if condition.q == TOTAL:
        return f"the total {op} {show_number(condition.value)}"
    criterion, question = names.criteria[condition.q], names.question(condition.q)
    if isinstance(condition, ConfidenceAtLeast | ConfidenceBelow):
        return f"the confidence in {question} {op} {show_number(condition.value)}"
    if names.is_yes_or_no(criterion):
        return f"the probability of {names.yes(criterion)} for {question} {op} {probability(condition.value)}"
    return f"the score for {question} {op} {names.score(criterion, condition.value)}"


def quoted(text: str) -> str:
    return f"“{escape_line(text)}”"


def probability(share: float) -> str:
    """Exact, so that two thresholds never read the same."""
    percent = Decimal(repr(share)).scaleb(2).normalize()
    return f"{percent:{'f' if abs(percent.adjusted()) < 9 else 'g'}}%"


def _level_labels(rubric: Rubric, criterion: Criterion) -> dict[float, str]:
    if criterion.choices:
        return {}
    labels = {value: label for label, value in rubric.scale_for(criterion).points.items()}
    labels |= {level.value: level.label for level in criterion.levels or () if level.label}
    return {value: excerpt(label, MAX_LABEL_CHARS) for value, label in labels.items()}
