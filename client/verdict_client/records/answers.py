"""What judges said, before any policy is applied. Scoring needs nothing else, so a new policy costs no calls."""

from datetime import datetime

import msgspec

from verdict_client.records.base import Fault, Record
from verdict_client.records.usage import NO_USAGE, Usage, usage_of
from verdict_shared.wire.hub import LabelSource

# An option, or a value on a criterion's scale.
Label = str | float


class Model(Record, frozen=True, kw_only=True, order=True):
    """`asked` is `PROVIDER:MODEL`. `answered` is what the reply called itself, which differs behind an alias."""

    asked: str
    answered: str


class Highlight(Record, frozen=True, kw_only=True):
    """The sentence of a `field` that best shows an answer, or the `error` that says why there is none."""

    field: str
    sentence: str | None = None
    probability: float | None = None
    error: str | None = None


class Answer(Record, frozen=True, kw_only=True, omit_defaults=True):
    """What one judge said, or its `fault`.

    A benchmark gives a `value` in 0..1, a decision model `probabilities` in the order that the answers were offered,
    and a generative model a `label` with its rationale as `detail`. A decision model that gives no probabilities
    has a `label` too.
    """

    value: float | None = None
    probabilities: tuple[float, ...] | None = None
    provider_confidence: float | None = None
    label: Label | None = None
    detail: str | None = None
    quotes: tuple[str, ...] = ()
    evidence: Highlight | None = None
    model: Model | None = None
    fault: Fault | None = None


class Vote(Record, frozen=True, kw_only=True, omit_defaults=True):
    """One rater's answer. For a review, `ruled` is the rules' outcome that the reviewer was shown.

    `source` is `human` unless the rater said otherwise, as a model or an agent should.
    """

    rater: str
    label: Label
    comment: str | None = None
    ruled: str | None = None
    source: LabelSource = "human"
    at: datetime

    def is_by(self, rater: str) -> bool:
        """Letter case makes no difference, so that one person is not counted as two."""
        return self.rater.casefold() == rater.casefold()


class Answers(Record, frozen=True, kw_only=True, omit_defaults=True):
    """Every answer about one set of inputs, by judge slot (stored as "seat"). `rejection` says why no judge was asked.

    In a run, `fetched` is the digest of inputs that came over the network, as they were when they were judged.
    `text_rules` is the edition of the rules that read text, and 0 in what was stored before they had one.
    `example_of` names the questions that have these inputs among their examples (see `engine/examples.py`).
    """

    by_seat: dict[str, Answer] = msgspec.field(default_factory=dict)
    votes: dict[str, tuple[Vote, ...]] = msgspec.field(default_factory=dict)
    rejection: Fault | None = None
    fetched: str | None = None
    text_rules: int = 0
    example_of: tuple[str, ...] = ()
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int | None = None
    cost: float | None = None

    @property
    def usage(self) -> Usage:
        return usage_of(self) if self.calls or self.input_tokens else NO_USAGE

    @property
    def faults(self) -> dict[str, Fault]:
        if self.rejection:
            return {"inputs": self.rejection}
        return {seat: answer.fault for seat, answer in self.by_seat.items() if answer.fault}

    @property
    def models(self) -> set[Model]:
        return {answer.model for answer in self.by_seat.values() if answer.model}
