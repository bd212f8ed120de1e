"""Questions that were put to a decision model with no rubric, and what it said."""

from datetime import datetime
from typing import Any, Literal

from verdict_client.records.base import Fault, Record
from verdict_client.records.evaluations import Usage
from verdict_client.records.printable import Printable

QuestionType = Literal["noul", "choice", "score"]
State = str | dict[str, Any] | list[Any]


class RawQuestion(Record, frozen=True, kw_only=True):
    """`criteria` describe a noul's `true` and `false` or a choice's options, or list a score's levels, lowest first."""

    type: QuestionType
    instructions: str
    criteria: dict[str, str | None] | tuple[str, ...] | None = None


class RawAnswer(Record, frozen=True, kw_only=True):
    """`answer` is true or false, the likeliest option, or the expected level from 0. After an `error` it is null.

    `probabilities` are by `false` and `true`, by option, or by a level's number. `confidence` is worked out from them,
    in one way for every provider.
    """

    type: QuestionType
    answer: bool | str | float | None = None
    probabilities: dict[str, float] | None = None
    confidence: float | None = None
    provider_confidence: float | None = None
    error: Fault | None = None


class DecisionSummary(Printable, frozen=True, kw_only=True):
    """`model` was asked, as `PROVIDER:MODEL`, and `answeredBy` is what its reply called itself.

    It has `failed` if any answer has an error.
    """

    id: str
    created_at: datetime
    status: Literal["completed", "failed"]
    model: str
    answered_by: str | None
    answers: dict[str, RawAnswer]
    usage: Usage
    seconds: float


class DecisionResult(DecisionSummary, frozen=True, kw_only=True):
    """A model's answers, with what it was asked. It is `logged` if a store holds it."""

    state: State
    questions: dict[str, RawQuestion]
    logged: bool = False
