"""The API's request and reply bodies, other than the records that the command line prints too."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from verdict_client.flows.serving import OfferedFlow
from verdict_client.gateway.rubrics import Offered
from verdict_client.judging.batches import MAX_SUBJECTS
from verdict_client.judging.rank import MAX_ITEMS, MAX_QUERY_CHARS, MAX_QUESTION_CHARS
from verdict_client.judging.records import DecisionSummary, RawQuestion, State, Unit
from verdict_client.judging.store_options import MAX_METADATA_BYTES
from verdict_client.review.agreement import ReviewAgreement
from verdict_client.review.inbox import InboxItem
from verdict_client.review.rating import MAX_COMMENT_CHARS, MAX_RATER_CHARS
from verdict_client.serve.queue.job_status import ServedEvaluation
from verdict_client.serve.queue.results import ListedJob
from verdict_shared.wire.base import Reply, Request
from verdict_shared.wire.hub import LabelSource

Rubric = Annotated[
    str | dict[str, Any],
    Meta(description="A name that `GET /v1/rubrics` lists, a locked rubric's `id`, a version's id, or a whole rubric."),
]
_Input = str | dict[str, Any]
Inputs = _Input | list[_Input]
_SubjectName = Annotated[str, Meta(min_length=1, max_length=200)]
_Model = Annotated[str, Meta(description="A short name such as `jev` or `clef`, or `PROVIDER:MODEL`.")]
_RolloutKey = Annotated[
    str, Meta(description="During a rollout, requests with one key get one version. It is never stored or sent on.")
]
_Metadata = Annotated[
    dict[str, Any],
    Meta(description=f"Stored for raters and exports, such as a trace id. Up to {MAX_METADATA_BYTES:,} bytes."),
]
# In the schema, but validated later, because msgspec would report only the first problem.
_Question = Annotated[Any, Meta(extra_json_schema=msgspec.json.schema(RawQuestion)["$defs"]["RawQuestion"])]


class QueueableRequest(Request, frozen=True, kw_only=True):
    queued: Annotated[bool, Meta(description="Reply 202 at once, and judge from the queue.")] = msgspec.field(
        name="async", default=False
    )
    webhook: Annotated[str, Meta(max_length=2000, description="A URL to tell once the outcome is final.")] | None = None


class JudgingRequest(QueueableRequest, frozen=True, kw_only=True):
    rubric: Rubric
    key: _RolloutKey | None = None
    metadata: _Metadata | None = None


class EvaluationRequest(JudgingRequest, frozen=True, kw_only=True):
    """A string in `inputs` is text. An object is the rubric's fields, an input with a `type`, or else JSON data."""

    inputs: Inputs


class BatchRequest(JudgingRequest, frozen=True, kw_only=True):
    """`subjects` has each one's inputs, by its name. `inputs` are judged along with every subject."""

    subjects: Annotated[dict[_SubjectName, Inputs], Meta(min_length=2, max_length=MAX_SUBJECTS)]
    inputs: Inputs = msgspec.field(default_factory=list)


class RatingRequest(Request, frozen=True, kw_only=True):
    """`criterion` is a criterion's or a check's id, or `outcome`. Rating it again corrects the rater's rating.

    A review that says what was `ruled` is refused if the rules no longer give that outcome. A rating that the
    evaluation does not wait for, or that is `labelOnly`, changes no result. A model gives its `labelSource`.
    """

    criterion: str
    label: str | int | float | bool
    rater: Annotated[str, Meta(min_length=1, max_length=MAX_RATER_CHARS)]
    comment: Annotated[str, Meta(max_length=MAX_COMMENT_CHARS)] | None = None
    ruled: str | None = None
    label_source: LabelSource = "human"
    label_only: bool = False

    @property
    def label_as_text(self) -> str:
        return self.label if isinstance(self.label, str) else msgspec.json.encode(self.label).decode()


class ReaggregationRequest(Request, frozen=True, kw_only=True):
    rubric: Rubric


class ShadowRequest(Request, frozen=True, kw_only=True):
    """`inputs` are those that the evaluation was posted with. The store keeps no exact copy of them."""

    rubric: Rubric
    inputs: Inputs


class PreflightRequest(Request, frozen=True, kw_only=True):
    rubric: Rubric


class Preflight(Reply, frozen=True, kw_only=True):
    """`reasons` has a line for each judge that this server cannot ask, for want of a key, an extra or an allowance."""

    version_id: str
    runnable: bool
    reasons: list[str]


class Accepted(Reply, frozen=True, kw_only=True):
    """An evaluation or a batch that was queued. Poll `url`, which is a path on this server."""

    id: str
    version_id: str
    status: Literal["queued"] = "queued"
    url: str


class AcceptedJob(Reply, frozen=True, kw_only=True):
    """A flow run, a text, a ranking or a decision that was queued. Poll `url`, which is a path on this server."""

    id: str
    status: Literal["queued"] = "queued"
    url: str


class JobPage(Reply, frozen=True, kw_only=True):
    """Pass `next` as `cursor` for the rest; it is null on the last page."""

    items: list[ListedJob]
    next: str | None


class EvaluationPage(Reply, frozen=True, kw_only=True):
    """Pass `next` as `cursor` for the rest; it is null on the last page."""

    items: list[ServedEvaluation]
    next: str | None


class InboxPage(Reply, frozen=True, kw_only=True):
    """Pass `next` as `cursor` for the rest; it is null on the last page."""

    items: list[InboxItem]
    next: str | None


class ReviewList(Reply, frozen=True, kw_only=True):
    items: list[ReviewAgreement]


class RubricList(Reply, frozen=True, kw_only=True):
    items: list[Offered]


class Health(Reply, frozen=True, kw_only=True):
    status: Literal["ok"] = "ok"


class LinesRequest(JudgingRequest, frozen=True, kw_only=True):
    text: str
    by: Unit = "line"
    before: Annotated[bool, Meta(description="Give each line the three before it, as context.")] = False
    field: Annotated[str, Meta(description="The field that takes the line; else the first that is free.")] | None = None
    fixed: Annotated[dict[str, Any], Meta(description="Values for the rubric's other fields.")] | None = None


class RankRequest(QueueableRequest, frozen=True, kw_only=True):
    """`question` is asked of each item, in place of how relevant it is."""

    query: Annotated[str, Meta(description=f"Up to {MAX_QUERY_CHARS:,} characters.")]
    items: Annotated[list[str | dict[str, Any]], Meta(description=f"Up to {MAX_ITEMS:,}.")]
    top_k: Annotated[int, Meta(ge=1, description="The most items in `ranking`.")] | None = None
    question: Annotated[str, Meta(description=f"Up to {MAX_QUESTION_CHARS:,} characters.")] | None = None
    model: _Model | None = None


class DecisionRequest(QueueableRequest, frozen=True, kw_only=True):
    """`state` is text or JSON data, and is sent to the model as it is."""

    state: State
    questions: dict[str, _Question]
    model: _Model | None = None


class DecisionPage(Reply, frozen=True, kw_only=True):
    """Pass `next` as `cursor` for the rest; it is null on the last page."""

    items: list[DecisionSummary]
    next: str | None


class FlowRunRequest(QueueableRequest, frozen=True, kw_only=True):
    """Every stage takes its own fields from `inputs`. `entry` is needed if the flow has several."""

    flow: Annotated[
        str | dict[str, Any],
        Meta(description="A name that `GET /v1/flows` lists, or a whole flow, whose stages name rubrics or versions."),
    ]
    inputs: Inputs
    entry: str | None = None
    key: _RolloutKey | None = None
    metadata: _Metadata | None = None


class FlowList(Reply, frozen=True, kw_only=True):
    items: list[OfferedFlow]
