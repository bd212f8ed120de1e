"""How much a version's answers vary when it is asked the same thing again. `runs/flips.py` computes it."""

from typing import Literal

from verdict_client.records.base import Record
from verdict_client.records.case_texts import CaseMention

QuestionKind = Literal["check", "criterion", "verdict", "outcome"]


class FlipRate(Record, frozen=True, kw_only=True):
    """`flip_rate` is the chance that two runs answer a case differently, which does not grow with the number of runs.

    `cases` counts those with at least two answers that are not errors, and `flipped` those whose answers differ.
    """

    flip_rate: float
    flipped: int
    cases: int


class FlippedAnswer(Record, frozen=True, kw_only=True):
    """`answers` has how many runs gave each. Only a check or a criterion has an `id`."""

    kind: QuestionKind
    id: str | None
    answers: dict[str, int]


class FlippedCase(CaseMention, frozen=True, kw_only=True):
    flips: tuple[FlippedAnswer, ...]


class FlipRates(Record, frozen=True, kw_only=True):
    """`agreement` is each run's share of decided labels that agree. `errors` counts cases that failed in any run."""

    run_ids: tuple[str, ...]
    checks: dict[str, FlipRate]
    criteria: dict[str, FlipRate]
    verdicts: FlipRate | None
    outcomes: FlipRate | None
    agreement: tuple[float, ...]
    errors: int
    first_error: str | None


class Flips(FlipRates, frozen=True, kw_only=True):
    """`cases` are those that flipped, least stable first."""

    cases: tuple[FlippedCase, ...]
