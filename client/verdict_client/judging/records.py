"""The results of `verdict lines`, `verdict rank` and `verdict decide`."""

from datetime import datetime
from typing import Any, Literal

from verdict_client.records.answers import Model
from verdict_client.records.base import Fault, PublicRecord, Record
from verdict_client.records.evaluations import Evaluation
from verdict_client.records.usage import Usage

Unit = Literal["line", "sentence"]


Relevance = Literal["irrelevant", "tangential", "partial", "relevant", "exact"]
QuestionType = Literal["noul", "choice", "score"]
State = str | dict[str, Any] | list[Any]


class JudgedLine(Record, frozen=True, kw_only=True):
    """A line, or a sentence. `line` is its number in the text, from 1, with blank lines counted."""

    line: int
    text: str
    passed: bool
    evaluation: Evaluation


class JudgedLines(PublicRecord, frozen=True, kw_only=True):
    """The lines, in the text's order. It `passed` if every line did. `kept` means that the evaluations are stored.

    `outcomes` counts the lines with each of the rubric's outcomes, and `errors` those whose evaluation failed.
    """

    version_id: str
    by: Unit
    passed: bool
    errors: int
    outcomes: dict[str, int]
    lines: tuple[JudgedLine, ...]
    usage: Usage
    kept: bool = False


class RankedItem(Record, frozen=True, kw_only=True):
    """`index` is its place among the items given, from 0.

    `score` is the expected level, from 0 to 4, and `level` the one nearest to that. `confidence` is null if the
    model gave no probabilities.
    """

    index: int
    item: Any
    score: float
    level: Relevance
    confidence: float | None


class UnrankedItem(Record, frozen=True, kw_only=True):
    """An item for which the model gave no usable answer, so it could belong anywhere in the ranking."""

    index: int
    item: Any
    error: Fault


class RankedItems(PublicRecord, frozen=True, kw_only=True):
    """`ranking` has the most relevant first. The status is `failed` if any is `unranked`; `topK` never hides those."""

    status: Literal["completed", "failed"]
    ranking: tuple[RankedItem, ...]
    unranked: tuple[UnrankedItem, ...]
    models: tuple[Model, ...]
    usage: Usage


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


class DecisionSummary(PublicRecord, frozen=True, kw_only=True):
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
