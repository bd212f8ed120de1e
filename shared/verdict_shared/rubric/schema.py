"""A rubric: typed questions, and the policy that scores their answers.

Defaults are part of every version id: never change one, and let a new key default to absent.
"""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from verdict_shared.documents.sections import KeyPath, Proportion, Range, Section, Text
from verdict_shared.rubric.judges import DecisionJudge, Judge, PanelJudge, RefJudge
from verdict_shared.rubric.limits import MAX_CRITERIA, MAX_FIELDS, MAX_LEVELS, MAX_OPTIONS, MAX_OUTCOMES, MAX_RULES
from verdict_shared.rubric.outcomes import Outcome, Rule
from verdict_shared.rubric.scales import NumericScale, Scale

Identifier = Annotated[
    str,
    Meta(
        pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,99}$(?!\n)",
        description="up to 100 letters, digits and underscores, not starting with a digit",
    ),
]
FieldKey = Annotated[
    str,
    Meta(
        pattern=r"^[A-Za-z_][A-Za-z0-9_-]{0,99}$(?!\n)",
        description="up to 100 letters, digits, underscores and hyphens, starting with a letter or an underscore",
    ),
]
CheckId = Annotated[str, Meta(min_length=1, max_length=100)]
# The texts that show each answer. `rubric/examples.py` reads the keys.
Examples = dict[str, tuple[str, ...]]
Rater = Literal["mean", "median", "trimmed_mean", "min", "max", "majority"]
Method = Literal["weighted_mean", "weighted_sum", "mean", "median", "min", "max", "geometric_mean", "formula"]


class Field(Section, frozen=True, kw_only=True):
    """One named part of the input. Models are told its `key`, and people its `label`."""

    key: FieldKey
    label: str | None = None
    required: bool = True


class Level(Section, frozen=True, kw_only=True):
    """One described point on a criterion's scale."""

    value: float
    label: str | None = None
    description: str


class Choice(Section, frozen=True, kw_only=True):
    """One option of a pick-one criterion."""

    shorthand = ("id", "description")

    id: Annotated[str, Meta(min_length=1, max_length=100)]
    description: str | None = None


class Criterion(Section, frozen=True, kw_only=True):
    """One question."""

    id: Identifier
    name: Text
    description: str | None = None
    group: str | None = None
    weight: Annotated[float, Meta(ge=0)] = 1.0
    scale: Scale | None = None
    anchors: dict[str, str] = field(default_factory=dict)
    levels: Annotated[tuple[Level, ...], Meta(min_length=2, max_length=MAX_LEVELS)] | None = None
    choices: Annotated[tuple[Choice, ...], Meta(min_length=2, max_length=MAX_OPTIONS)] | None = None
    values: dict[str, float] = field(default_factory=dict)
    threshold: Proportion = 0.5
    judge: Judge | Annotated[tuple[Judge, ...], Meta(min_length=1)] | None = None
    rater: Rater | None = None
    optional: bool = False
    inputs: tuple[Text, ...] = ()
    evidence: Text | None = None
    examples: Examples = field(default_factory=dict)

    @property
    def scored(self) -> bool:
        """False for a choice without `values`, which gives an option but no number."""
        return self.choices is None or bool(self.values)


class CheckCriteria(Section, frozen=True, kw_only=True):
    """What a yes and a no mean for a check."""

    true: str | None = None
    false: str | None = None


class Check(Section, frozen=True, kw_only=True):
    """A yes/no question asked before the criteria. It passes when `(p >= threshold) == expect`."""

    id: CheckId
    question: Text
    criteria: CheckCriteria = CheckCriteria()
    expect: bool = True
    threshold: Proportion = 0.5
    action: Literal["flag", "fail", "abort"] = "flag"
    message: str | None = None
    examples: Examples = field(default_factory=dict)


class Gate(Section, frozen=True, kw_only=True):
    """Inclusive bounds, in its own units, that a criterion's score must keep for the evaluation to pass."""

    criterion: Text
    min: float | None = None
    max: float | None = None
    message: str | None = None


class Grade(Section, frozen=True, kw_only=True):
    """The label for totals of `min` and above."""

    label: Text
    min: float


class Aggregation(Section, frozen=True, kw_only=True):
    """How the criteria's scores become a total, a grade and a verdict."""

    method: Method = "weighted_mean"
    formula: Text | None = None
    range: Range = (0.0, 1.0)
    rater: Rater = "mean"
    normalize: Range | Literal[False] = (0.0, 100.0)
    missing: Literal["exclude", "zero", "fail"] = "exclude"
    gates: tuple[Gate, ...] = ()
    grades: tuple[Grade, ...] = ()
    pass_threshold: float | None = None
    precision: Annotated[int, Meta(ge=0, le=15)] = 2


class Rubric(Section, frozen=True, kw_only=True):
    """A set of typed questions, and the policy that scores the answers."""

    id: Text | None = None
    name: Text
    version: Text = "1"
    description: str | None = None
    language: str | None = None
    context: str | None = None
    fields: Annotated[tuple[Field, ...], Meta(max_length=MAX_FIELDS)] = ()
    scale: Scale = NumericScale(min=0.0, max=10.0)
    judges: dict[str, Judge] = field(default_factory=dict)
    default_judge: Judge = DecisionJudge()
    checks: tuple[Check, ...] = ()
    checks_judge: Judge | None = None
    input_schema: dict[str, Any] = field(default_factory=dict)
    criteria: Annotated[tuple[Criterion, ...], Meta(min_length=1, max_length=MAX_CRITERIA)]
    aggregation: Aggregation = Aggregation()
    outcomes: Annotated[tuple[Outcome, ...], Meta(max_length=MAX_OUTCOMES)] = ()
    rules: Annotated[tuple[Rule, ...], Meta(max_length=MAX_RULES)] = ()
    fallback: Text | None = None
    metadata: Any = None

    def scale_for(self, criterion: Criterion) -> Scale:
        return criterion.scale or self.scale

    @property
    def total_range(self) -> Range:
        """The least and the greatest total. Two totals can be compared only if they have the same one."""
        policy = self.aggregation
        if policy.normalize:
            return policy.normalize
        if policy.method != "weighted_sum":
            return policy.range if policy.method == "formula" else (0.0, 1.0)
        least, greatest = [], []
        for criterion in (each for each in self.criteria if each.scored):
            low, high = (criterion.weight * end for end in self.scale_for(criterion).bounds)
            # An optional criterion may add nothing.
            least.append(min(low, 0) if criterion.optional else low)
            greatest.append(max(high, 0) if criterion.optional else high)
        return math.fsum(least), math.fsum(greatest)

    @property
    def can_pass_or_fail(self) -> bool:
        """Whether the rubric can pass or fail a subject: it has a gate, a threshold or a blocking check."""
        policy = self.aggregation
        return bool(policy.gates) or policy.pass_threshold is not None or any(c.action != "flag" for c in self.checks)

    def outcome(self, key: str | None) -> Outcome | None:
        return next((outcome for outcome in self.outcomes if outcome.key == key), None)

    def judges_for(self, criterion: Criterion) -> tuple[Judge, ...]:
        """The judges that each give this criterion a rating, as written (see `resolve`)."""
        judge = criterion.judge or self.default_judge
        return judge if isinstance(judge, tuple) else (judge,)

    def resolve(self, judge: Judge) -> Judge:
        """Follow `ref`s to the judge that they name."""
        while isinstance(judge, RefJudge):
            judge = self.judges[judge.ref]
        return judge

    def written_judges(self) -> Iterator[tuple[KeyPath, Judge]]:
        """Every judge written in the rubric, nested ones too, with its key path."""
        for name, judge in self.judges.items():
            yield from _with_nested(("judges", name), judge)
        yield from _with_nested(("defaultJudge",), self.default_judge)
        yield from _with_nested(("checksJudge",), self.checks_judge)
        for index, criterion in enumerate(self.criteria):
            yield from _with_nested(("criteria", index, "judge"), criterion.judge)

    def judges_in_use(self) -> Iterator[Judge]:
        """Every judge that a criterion or a check can reach."""
        tops = [judge for criterion in self.criteria for judge in self.judges_for(criterion)]
        if self.checks:
            tops.append(self.checks_judge or self.default_judge)
        return (judge for top in tops for judge in self.judges_reached_from(top))

    def judges_reached_from(self, judge: Judge) -> Iterator[Judge]:
        """`judge` with its panel members, ref targets and escalations. Endless if its refs are circular."""
        waiting = [judge]
        while waiting:
            yield (judge := waiting.pop())
            if isinstance(judge, PanelJudge):
                waiting.extend(reversed(judge.judges))
            elif isinstance(judge, RefJudge) and judge.ref in self.judges:
                waiting.append(self.judges[judge.ref])
            elif isinstance(judge, DecisionJudge) and judge.escalate_to:
                waiting.append(judge.escalate_to)


def _with_nested(path: KeyPath, judge: Judge | tuple[Judge, ...] | None) -> Iterator[tuple[KeyPath, Judge]]:
    if isinstance(judge, tuple):
        for index, member in enumerate(judge):
            yield from _with_nested((*path, index), member)
    elif judge is not None:
        yield path, judge
        if isinstance(judge, PanelJudge):
            yield from _with_nested((*path, "judges"), judge.judges)
        elif isinstance(judge, DecisionJudge):
            yield from _with_nested((*path, "escalateTo"), judge.escalate_to)
