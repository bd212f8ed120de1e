"""How a run did on each option of its labelled questions. `runs/classification.py` computes it."""

from verdict_client.records.base import Record


class OptionScore(Record, frozen=True, kw_only=True):
    """`support` counts the decided labels that name the option, and `undecided` the others that do.

    `given` counts the labelled cases for which the judges gave it, and `agreed` those where it was the label too.
    `precision` is null if it was never given, `recall` if it has no support, and `f1` if both are.
    """

    option: str
    precision: float | None
    recall: float | None
    f1: float | None
    support: int
    given: int
    agreed: int
    undecided: int


class Confusion(Record, frozen=True, kw_only=True):
    labelled: str
    judged: str
    cases: int


class Baseline(Record, frozen=True, kw_only=True):
    """What always giving the commonest label would score, on the same decided labels."""

    option: str
    accuracy: float
    macro_f1: float


class Classification(Record, frozen=True, kw_only=True):
    """One question's figures, over its `labelled` decided labels.

    `options` are in the rubric's order, and `confusions` commonest first. `macro_f1` is the mean of each `f1` there is.
    """

    labelled: int
    undecided: int
    accuracy: float
    macro_f1: float
    baseline: Baseline
    options: tuple[OptionScore, ...]
    confusions: tuple[Confusion, ...]


class Classifications(Record, frozen=True, kw_only=True):
    """A question with no decided label is null, or is left out of `criteria`."""

    criteria: dict[str, Classification]
    verdicts: Classification | None
    outcomes: Classification | None
