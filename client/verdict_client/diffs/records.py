"""The result of a diff, as `verdict diff --json` prints it."""

from typing import Literal, get_args

from verdict_client.records import Model, Record, Usage
from verdict_client.records.case_texts import CaseMention
from verdict_client.records.flips import FlippedCase, FlipRates, QuestionKind
from verdict_shared.rubric.comparison import Difference

Conclusion = Literal["better", "worse", "inconclusive"]
Basis = Literal["labels", "question", "scores"]
DiffKind = Literal["rubric_change", "policy_change", "model_change", "same_conditions", "mixed"]
Cause = Literal["questions", "policy", "model", "cases"]
# In the order that a reviewer should see them.
AnswerChange = Literal[
    "regressed", "error", "asked_human", "changed", "fixed", "incomparable", "kept_miss", "kept_match", "same"
]

CHANGES: tuple[AnswerChange, ...] = get_args(AnswerChange)
NEAR_FLIP = "near_flip"
REGRESSED = "regressed"
WORSE = "worse"

_ORDER = (*CHANGES[: CHANGES.index("fixed")], NEAR_FLIP, *CHANGES[CHANGES.index("fixed") :])


class SideAnswer(Record, frozen=True, kw_only=True):
    """One side's answer. `score` is the criterion's, or the total for a verdict. After an abort it is `excluded`."""

    status: Literal["scored", "pending", "error", "excluded"]
    answer: str | None = None
    score: float | None = None
    probabilities: dict[str, float] | None = None
    margin: float | None = None
    error: str | None = None


class AnswerDiff(Record, frozen=True, kw_only=True):
    """A criterion's change, or the verdict's if that is null. A side is null if it lacks the criterion or the case."""

    criterion: str | None
    change: AnswerChange
    near_flip: bool = False
    label: str | None
    base: SideAnswer | None
    head: SideAnswer | None
    # The one definition of a regression: the base matched the label and the head does not, or they cannot be compared.
    loses_label: bool = False
    gains_label: bool = False
    # The head does not match the label, and an error hides whether the base did.
    may_lose_label: bool = False
    # `--repeat` has seen this answer flip between runs of one side.
    unstable: bool = False

    @property
    def heading(self) -> str:
        return NEAR_FLIP if self.near_flip else self.change

    @property
    def classes(self) -> tuple[str, ...]:
        """The headings to list it under. A regression of another class, such as `asked_human`, goes under both."""
        return tuple(dict.fromkeys([REGRESSED] * self.loses_label + [self.heading]))

    @property
    def rank(self) -> int:
        return _ORDER.index(self.classes[0])

    @property
    def is_unchecked(self) -> bool:
        statuses = [side.status if side else None for side in (self.base, self.head)]
        return self.label is not None and (self.change == "incomparable" or statuses == ["scored", "pending"])

    @property
    def is_notable(self) -> bool:
        return self.near_flip or self.change not in ("kept_miss", "kept_match", "same")


class CaseDiff(CaseMention, frozen=True, kw_only=True):
    """`excerpt` is the start of the `text`, on one line."""

    excerpt: str | None = None
    answers: tuple[AnswerDiff, ...]

    @property
    def rank(self) -> int:
        return min((answer.rank for answer in self.answers), default=len(_ORDER))


class VerdictChange(Record, frozen=True, kw_only=True):
    """How many cases, labelled or not, had one verdict in the base and another in the head.

    Each is `pass` or `fail`, or else says why there is none: `pending`, `error`, or `none` if the rubric gives none.
    """

    base: str
    head: str
    cases: int


class OutcomeChange(Record, frozen=True, kw_only=True):
    """Like `VerdictChange`, for outcomes by key. With no outcome the key is null, and the tone says why."""

    base: str | None
    base_tone: str
    head: str | None
    head_tone: str
    cases: int


class Side(Record, frozen=True, kw_only=True):
    """The base or the head. `errors` counts the cases with an error."""

    name: str
    version_id: str
    run_id: str
    reused: bool
    cases: int
    errors: int
    first_error: str | None
    mean_score: float | None
    models: tuple[Model, ...]


class PairedTest(Record, frozen=True, kw_only=True):
    """`fixed_cases` gained more labels than they lost, and `regressed_cases` lost more.

    An agreement is the share of the compared cases that miss no label. `p_value` allows for the other tests beside it.
    """

    conclusion: Conclusion
    p_value: float
    fixed_cases: int
    regressed_cases: int
    base_agreement: float | None
    head_agreement: float | None


class QuestionChange(PairedTest, frozen=True, kw_only=True):
    """One criterion's labels, or the verdict's if that is null."""

    criterion: str | None
    labelled: int


class ScoreChange(Record, frozen=True, kw_only=True):
    """The totals of the `cases` that both sides scored, and that have no label to say what the total should be."""

    cases: int
    base_mean: float
    head_mean: float
    rose: int
    fell: int
    p_value: float
    conclusion: Conclusion


class Finding(PairedTest, frozen=True, kw_only=True):
    """`basis` is the test that gave `conclusion` and `p_value`: of all the labels, of one question's, or of scores."""

    basis: Basis
    questions: tuple[QuestionChange, ...]
    scores: ScoreChange | None


class DiffSlice(Finding, frozen=True, kw_only=True):
    """The cases with one `value` in a column: "" for an empty cell, and null for those with no slice of their own."""

    value: str | None
    cases: int
    labelled: int
    regressions: int


class NoiseReading(Record, frozen=True, kw_only=True):
    """Of the `cases` whose noise is known, how many `changed`, and how many asking again is `expected` to change."""

    kind: QuestionKind
    id: str | None
    cases: int
    changed: int
    expected: float
    p_value: float
    beyond_noise: bool


class Noise(Record, frozen=True, kw_only=True):
    """A side is null if it has never been repeated. The head is also null if its series is the base's."""

    base: FlipRates | None
    head: FlipRates | None
    questions: tuple[NoiseReading, ...]


class Diff(Finding, frozen=True, kw_only=True):
    """What changed between a base run and a head run. Cases with equal inputs count once; `repeats` counts the rest.

    `examples` counts the cases with a label that is left out, because either version has them among its examples.
    `hidden_by_examples` are those of them in which the base matched such a label without that help.

    `counts`, `verdicts` and `outcomes` count each class of change. Under rubrics with no pass or fail, `verdicts`
    equals `outcomes`. `cases` lists those with a notable answer, worst first. `calls` and `usage` are this diff's own.

    Every gate uses `regressions`, the cases in which any answer `loses_label`. `unchecked` counts labelled
    answers that cannot be compared or now go to a person, and `hidden_by_errors` those that `may_lose_label`.

    The finding is over `paired_runs` runs of each side, and all else is of the two runs named. `slices` are by column.
    `unstable_cases` flipped between the runs of one side.
    """

    kind: DiffKind
    causes: tuple[Cause, ...]
    base: Side
    head: Side
    differences: tuple[Difference, ...]
    counts: dict[str, int]
    verdicts: dict[str, int]
    outcomes: dict[str, int]
    changed_verdicts: tuple[VerdictChange, ...]
    changed_outcomes: tuple[OutcomeChange, ...]
    paired_runs: int
    noise: Noise | None
    slices: dict[str, tuple[DiffSlice, ...]]
    regressions: int
    labelled: int
    unchecked: int
    hidden_by_errors: int
    repeats: int
    examples: int
    hidden_by_examples: int
    calls: int
    reused_answers: int
    usage: Usage
    warnings: tuple[str, ...]
    cases: tuple[CaseDiff, ...]
    unstable_cases: tuple[FlippedCase, ...]

    @property
    def tallies(self) -> dict[str, dict[str, int]]:
        """The counts to show, by noun. The verdicts are left out when they only repeat the outcomes."""
        outcomes = {"outcome": self.outcomes} if any(self.outcomes.values()) else {}
        verdicts = {} if outcomes and self.verdicts == self.outcomes else {"verdict": self.verdicts}
        return {"answer": self.counts, **verdicts, **outcomes}
