"""An evaluation, which is one set of inputs judged and scored, and how it is stored."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from verdict_client.records.answers import Answers, Highlight, Model, Vote
from verdict_client.records.base import PublicRecord, Record
from verdict_client.records.by_id import ById
from verdict_client.records.usage import Usage, describe_usage
from verdict_shared.formatting import Output, Table
from verdict_shared.rubric.outcomes import OUTCOME

# The slot of a reviewer's vote. It cannot clash with a judge's slot, which always has a slash.
REVIEW_SLOT = "review"
# What an audit's wait has for a slot. Its ratings are labels, and fill none.
AUDIT_SLOT = "audit"

# How an evaluation came to be rated: drawn at random, under a rubric that always asks people, because of what a model
# answered, or because a rater picked it. Only the first two are fair samples.
Sampling = Literal["audited", "always", "escalated", "chosen"]


class Rating(Record, frozen=True, kw_only=True):
    """One judge's or person's answer, on the criterion's scale.

    `value` is a benchmark's answer as it gave it. A panel has `members`. An answer that was handed on for its low
    confidence is `escalated`: it does not count, and its `members` are the ratings that took its place.
    """

    seat: str
    judge: str
    status: Literal["scored", "pending", "error", "escalated"] = "scored"
    rater: str | None = None
    value: float | None = None
    score: float | None = None
    unsnapped: float | None = None
    choice: str | None = None
    confidence: float | None = None
    provider_confidence: float | None = None
    probabilities: dict[str, float] | None = None
    model: Model | None = None
    detail: str | None = None
    quotes: tuple[str, ...] = ()
    evidence: Highlight | None = None
    error: str | None = None
    members: tuple["Rating", ...] = ()


def every_rating(ratings: Iterable[Rating]) -> Iterator[Rating]:
    """Each rating, followed by its members."""
    for rating in ratings:
        yield rating
        yield from every_rating(rating.members)


class Wait(Record, frozen=True, kw_only=True):
    """Ratings that people still owe a criterion, a check or the `outcome`. With no `raters`, anyone may give them."""

    criterion: str
    seat: str
    reason: Literal["human_judge", "low_confidence", "review", "audit"]
    needed: int
    raters: tuple[str, ...]
    rated_by: tuple[str, ...]
    instructions: str | None

    def is_open_to(self, rater: str) -> bool:
        name = rater.casefold()
        may_rate = not self.raters or name in map(str.casefold, self.raters)
        return may_rate and name not in map(str.casefold, self.rated_by)


class CriterionResult(Record, frozen=True, kw_only=True):
    """`confidence` and `probabilities` are the decision models', and are kept when a person answers in their place.

    `unsnapped` is what rules compare: the probability of a yes, or the score before it is snapped to the scale.
    """

    id: str
    name: str
    status: Literal["scored", "pending", "error", "excluded"]
    score: float | None = None
    unsnapped: float | None = None
    normalized: float | None = None
    label: str | None = None
    choice: str | None = None
    confidence: float | None = None
    probabilities: dict[str, float] | None = None
    evidence: Highlight | None = None
    error: str | None = None
    ratings: tuple[Rating, ...] = ()


class CheckResult(Record, frozen=True, kw_only=True):
    """`passed` is null after an error, and while the check waits for a person. `probability` is that of a yes."""

    id: str
    action: Literal["flag", "fail", "abort"]
    passed: bool | None
    probability: float | None = None
    message: str | None = None
    error: str | None = None
    ratings: tuple[Rating, ...] = ()


class GateResult(Record, frozen=True, kw_only=True):
    """`passed` is null when the criterion has no score."""

    criterion: str
    min: float | None
    max: float | None
    score: float | None
    passed: bool | None
    message: str | None


class Aggregate(Record, frozen=True, kw_only=True):
    """`passed` is true only when it is safe to act: the evaluation is complete, every gate, check and threshold is met,
    and any outcome has the tone `pass` and needs no review. It is null while the verdict is open, and for a rubric that
    gives none. When `score` lacks an answer, `lowestScore` is the least that any answer could have made it.
    """

    score: float | None = None
    lowest_score: float | None = None
    grade: str | None = None
    passed: bool | None = None
    gates: tuple[GateResult, ...] = ()


class Review(Record, frozen=True, kw_only=True):
    """A person's review of the outcome that the rules gave (`ruled`). The evaluation's `outcome` is then theirs."""

    rater: str
    ruled: str
    agreed: bool
    comment: str | None
    at: datetime


_FOR_REVIEW = Wait(
    criterion=OUTCOME, seat=REVIEW_SLOT, reason="review", needed=1, raters=(), rated_by=(), instructions=None
)


if TYPE_CHECKING:
    CriterionResults = ById[CriterionResult]
    CheckResults = ById[CheckResult]
else:  # what they are decoded as, and what the JSON Schema shows
    CriterionResults = tuple[CriterionResult, ...]
    CheckResults = tuple[CheckResult, ...]


class Evaluation(PublicRecord, frozen=True, kw_only=True):
    """One set of inputs, judged by one version. `error` says why the status is `failed`.

    `rule` is the index, from 0, of the rule that gave the `outcome`, and null for the fallback. There is no outcome
    while an answer that a rule needs has an error or waits for a person.
    """

    id: str
    version_id: str
    status: Literal["completed", "pending_human", "failed"]
    error: str | None
    outcome: str | None = None
    rule: int | None = None
    needs_review: bool = False
    review: Review | None = None
    aggregate: Aggregate
    criteria: CriterionResults
    checks: CheckResults
    waiting: tuple[Wait, ...] = ()
    models: tuple[Model, ...] = ()
    usage: Usage

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "criteria", ById(self.criteria))
        msgspec.structs.force_setattr(self, "checks", ById(self.checks))

    def __repr__(self) -> str:
        return f"<Evaluation {self.id}: {_in_brief(self)}>"

    def _repr_html_(self) -> str:
        from verdict_shared.notebook import notebook_html  # only a notebook needs it

        return notebook_html(f"Evaluation: {_in_brief(self)}", _details(self), passed=self.aggregate.passed)


def _in_brief(evaluation: Evaluation) -> str:
    aggregate = evaluation.aggregate
    parts = [
        {"completed": None, "pending_human": "waiting for people", "failed": "incomplete"}[evaluation.status],
        {True: "passed", False: "not passed", None: None}[aggregate.passed],
        None if aggregate.score is None else f"score {aggregate.score:g}",
        aggregate.grade and f"grade {aggregate.grade!r}",
        evaluation.outcome and f"outcome {evaluation.outcome!r}",
        "needs review" if evaluation.needs_review else None,
        *[f"{each.id} {each.choice!r}" for each in evaluation.criteria if each.choice][:3],
    ]
    return ", ".join(filter(None, parts)) or evaluation.status


def _details(evaluation: Evaluation) -> Output:
    def row(result: CriterionResult) -> list[str | None]:
        reasons = (rating.detail for rating in every_rating(result.ratings) if rating.detail)
        score = result.status if result.score is None else f"{result.score:g}"
        confidence = None if result.confidence is None else f"{result.confidence:.2f}"
        return [result.id, result.choice or result.label or score, confidence, result.error or " | ".join(reasons)]

    yield Table(["Criterion", "Answer", "Confidence", "Why"], map(row, evaluation.criteria))
    if evaluation.checks:
        words = {True: "passed", False: "not passed", None: "undecided"}
        checks = ([each.id, words[each.passed], each.error or each.message] for each in evaluation.checks)
        yield Table(["Check", "Result", "Message"], checks)
    for gate in evaluation.aggregate.gates:
        if gate.passed is False:
            yield f"Gate not met: {gate.criterion}. {gate.message or ''}"
    if evaluation.error:
        yield f"Error: {evaluation.error}"
    yield f"{evaluation.id}, {describe_usage(evaluation.usage)}"


def outstanding_waits(evaluation: Evaluation) -> tuple[Wait, ...]:
    """The ratings, and then the review, that keep an evaluation in the inbox."""
    return (*evaluation.waiting, _FOR_REVIEW) if evaluation.needs_review else evaluation.waiting


def ruled_outcome(evaluation: Evaluation) -> str | None:
    """What the rules gave, whatever a reviewer made of it."""
    return evaluation.review.ruled if evaluation.review else evaluation.outcome


class StoredInput(Record, frozen=True, kw_only=True):
    """An input as the judges saw it. `names` are its label and tags, and an image has a `media_type`.

    Once the evaluation has left the inbox, the `image` is dropped and a long text is `cut`, unless it keeps its inputs.
    `type` and `label` are null in what an earlier release stored.
    """

    source: str
    names: tuple[str, ...]
    text: str
    cut: bool = False
    media_type: str | None = None
    image: bytes | None = None
    type: Literal["text", "json", "image"] | None = None
    label: str | None = None


class Audit(Record, frozen=True, kw_only=True):
    """Marks an evaluation that was drawn at random, with the chance `share`, for people to answer these `questions`."""

    share: float
    questions: tuple[str, ...]


class StoredEvaluation(Record, frozen=True, kw_only=True):
    """`subject` says what was judged: a case of the run `run_id`, a member of `batch_id`, or a few words on its inputs.

    Once it is out of the inbox, its inputs stay whole if it `keeps_inputs` or was audited, as text if it `keeps_text`,
    and otherwise not at all. `had_lead_in` means that models also saw earlier text, which is not stored.

    One that is `dismissed` was taken out unrated, and one that is `outside_inbox` was never put there, although it
    waits. `labels` are the ratings that it did not wait for, by question. They are no part of its result.

    `locations` has a digest of each input's file or URL, or null where it came as a value. It is empty in what an
    earlier release stored. One that `is_draft` came from `eval`, `compare` or MCP, and so may be an edit of another.
    `repointed_to` is the model that was asked in place of the version's own. `lines_id` is the text that it is a line
    of, if `verdict serve` stores that text's result.
    """

    evaluation: Evaluation
    answers: Answers
    created_at: datetime
    subject: str
    run_id: str | None = None
    batch_id: str | None = None
    lines_id: str | None = None
    repointed_to: str | None = None
    keeps_text: bool = False
    keeps_inputs: bool = False
    had_lead_in: bool = False
    locations: tuple[str | None, ...] = ()
    is_draft: bool = False
    dismissed: bool = False
    outside_inbox: bool = False
    audit: Audit | None = None
    metadata: dict[str, Any] = msgspec.field(default_factory=dict)
    labels: dict[str, tuple[Vote, ...]] = msgspec.field(default_factory=dict)

    @property
    def is_rated(self) -> bool:
        return bool(self.labels or self.answers.votes)

    @property
    def can_become_case(self) -> bool:
        """Whether its inputs can still be had once it is rated. A run's case has them in the run's file."""
        return bool(self.keeps_text or self.keeps_inputs or self.audit or self.run_id)


def inbox_waits(stored: StoredEvaluation) -> tuple[Wait, ...]:
    """What keeps a stored evaluation in the inbox: the ratings that its result needs, and those that an audit asks."""
    if stored.dismissed or stored.outside_inbox:
        return ()
    waits = outstanding_waits(stored.evaluation)
    if not stored.audit:
        return waits
    covered = {*stored.labels, *(wait.criterion for wait in waits), *([OUTCOME] if stored.evaluation.review else [])}
    audit = msgspec.structs.replace(_FOR_REVIEW, seat=AUDIT_SLOT, reason="audit")
    asked = (msgspec.structs.replace(audit, criterion=name) for name in stored.audit.questions if name not in covered)
    return (*waits, *asked)


def is_blind(stored: StoredEvaluation) -> bool:
    """Whether raters must be shown nothing that the judges answered, because an audit is still open."""
    return bool(stored.audit and inbox_waits(stored))


class Batch(Record, frozen=True, kw_only=True):
    """Subjects that were judged together. `members` has each one's evaluation id, by its name."""

    id: str
    version_id: str
    created_at: datetime
    members: dict[str, str]


def valid_votes(stored: StoredEvaluation) -> dict[str, tuple[Vote, ...]]:
    """Votes by slot, without a review that lapsed because the rules now give another outcome."""
    return {
        slot: votes for slot, votes in stored.answers.votes.items() if slot != REVIEW_SLOT or stored.evaluation.review
    }
