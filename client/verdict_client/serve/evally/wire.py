"""The request and reply bodies. Their keys are Evally's, and so in snake case. A request's unknown keys are ignored."""

from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from verdict_client.judging.records import State
from verdict_shared.rubric.outcomes import Tone

MAX_LINES = 60
MAX_ITEMS = 200
MAX_QUESTIONS = 64

Input = str | dict[str, Any]
VersionGiven = Annotated[int, Meta(ge=1, le=2**31)] | str | None


class Body(Struct, frozen=True, kw_only=True):
    pass


class RunRequest(Body, frozen=True, kw_only=True):
    input: Input
    version: VersionGiven = None


class LinesRequest(Body, frozen=True, kw_only=True):
    text: str | None = None
    lines: list[str] | None = None
    field: str | None = None
    before: str | None = None
    context: dict[str, Any] | None = None
    version: VersionGiven = None


class SpecTestRequest(Body, frozen=True, kw_only=True):
    spec: Any
    input: Input


class SpecCheckRequest(Body, frozen=True, kw_only=True):
    spec: Any
    semantic: bool = False


class FlowRequest(Body, frozen=True, kw_only=True):
    input: Input
    entry: str | None = None


class Item(Body, frozen=True, kw_only=True):
    text: str
    id: str | int | None = None


class RankRequest(Body, frozen=True, kw_only=True):
    query: str
    items: Annotated[list[str | Item], Meta(max_length=MAX_ITEMS)]
    top_k: Annotated[int, Meta(ge=1)] | None = None
    question: str | None = None


class DecideRequest(Body, frozen=True, kw_only=True):
    state: State
    questions: Annotated[dict[str, Any], Meta(min_length=1, max_length=MAX_QUESTIONS)]


class SwapRequest(Body, frozen=True, kw_only=True):
    prompt: str
    usage: str | None = None


class QuickEvalRequest(Body, frozen=True, kw_only=True):
    output: str
    context: str | list[str] | None = None
    question: str | None = None


class Tokens(Body, frozen=True, kw_only=True):
    input_tokens: int
    output_tokens: int


class Evidence(Body, frozen=True, kw_only=True):
    text: str
    p: float | None


class BaseAnswer(Body, frozen=True, kw_only=True):
    evidence: Evidence | UnsetType = UNSET


class YesNoAnswer(BaseAnswer, frozen=True, kw_only=True, tag="yes_no"):
    value: float


class ChoiceAnswer(BaseAnswer, frozen=True, kw_only=True, tag="choice"):
    choice: str
    confidence: float | None
    probabilities: dict[str, float] | None


class Level(Body, frozen=True, kw_only=True):
    index: int
    text: str


class ScoreAnswer(BaseAnswer, frozen=True, kw_only=True, tag="score"):
    value: float
    max: int
    confidence: float | None
    level: Level
    probabilities: list[float] | None


Answer = YesNoAnswer | ChoiceAnswer | ScoreAnswer


class JudgeInfo(Body, frozen=True, kw_only=True):
    slug: str | None
    name: str
    version: int | None
    template: bool
    version_id: str


class Result(Body, frozen=True, kw_only=True):
    """`outcome` is the rubric's own key, which a guard's `verdict` need not be. `id` is null if the store failed."""

    id: int | None
    verdict: str | None
    label: str | None
    tone: Tone | None
    needs_review: bool
    score: float | None
    rule: int | None
    answers: dict[str, Answer]
    outcome: str | None
    evaluation_id: str


class RunReply(Result, frozen=True, kw_only=True):
    judge: JudgeInfo
    ms: int
    model: str | None
    usage: Tokens


class QuickEvalReply(RunReply, frozen=True, kw_only=True):
    overall: Tone
    checks: dict[str, Answer]


class Judgments(Body, frozen=True, kw_only=True):
    """What a call that may make several judgments took."""

    judgments: int
    ms: int
    model: str | None
    usage: Tokens


class LineResult(Result, frozen=True, kw_only=True):
    index: int
    text: str


class LinesReply(Judgments, frozen=True, kw_only=True):
    lines: list[LineResult]
    judge: JudgeInfo


class Issue(Body, frozen=True, kw_only=True):
    path: str
    message: str


class Finding(Issue, frozen=True, kw_only=True):
    rule: str
    remedy: str
    probability: float | None


class SpecCheckReply(Body, frozen=True, kw_only=True):
    ok: bool
    issues: list[Finding]
    judgments: int
    ms: int


class TemplateSummary(Body, frozen=True, kw_only=True):
    slug: str
    name: str
    description: str | None
    fields: list[dict[str, Any]]
    verdicts: list[dict[str, Any]]


class TemplateList(Body, frozen=True, kw_only=True):
    templates: list[TemplateSummary]


class TemplateReply(TemplateSummary, frozen=True, kw_only=True):
    spec: dict[str, Any]
    samples: list[dict[str, Any]]


class Lane(Body, frozen=True, kw_only=True):
    key: str
    label: str
    kind: str


class Step(Result, frozen=True, kw_only=True):
    stage: str
    signal: str
    ms: int


class FlowReply(Judgments, frozen=True, kw_only=True):
    id: int | None
    lane: Lane
    path: list[Step]
    entry: str
    needs_review: bool
    flow_run_id: str


class RankedItem(Body, frozen=True, kw_only=True):
    index: int
    id: str | int | None
    score: float
    level: int
    label: str


class RankReply(Judgments, frozen=True, kw_only=True):
    results: list[RankedItem]


class DecideReply(Body, frozen=True, kw_only=True):
    id: int | None
    answers: dict[str, dict[str, Any]]
    model: str | None
    ms: int
    usage: Tokens
    decision_id: str


class Suggestion(Body, frozen=True, kw_only=True):
    slug: str
    name: str
    description: str | None
    score: float


class SwapReply(Judgments, frozen=True, kw_only=True):
    verdict: str
    label: str
    answers: dict[str, YesNoAnswer]
    suggestions: list[Suggestion]


class RecordLink(Body, frozen=True, kw_only=True):
    id: int
    record_id: str
    url: str


def fields_of(body: Body) -> dict[str, Any]:
    """For building a reply that extends this one."""
    return msgspec.structs.asdict(body)
