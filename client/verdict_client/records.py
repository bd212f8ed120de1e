"""What judging takes and gives. These stay on the caller's machine: no wire type can carry one."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from verdict_shared.wire.hub import LabelSource as LabelSource
from verdict_shared.wire.hub import Split as Split


def new_id(prefix: Literal["ev", "run"]) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


class Record(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """Immutable, and camelCase as JSON."""


class BaseInput(Record, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A criterion's `inputs` selects by `label` or by any of `tags`."""

    label: str | None = None
    tags: tuple[str, ...] = ()


class TextInput(BaseInput, frozen=True, tag="text"):
    text: str


class JsonInput(BaseInput, frozen=True, tag="json"):
    data: Any


class FileInput(BaseInput, frozen=True, kw_only=True, tag="file"):
    """A file's content, from either `path` or `base64`."""

    path: str | None = None
    base64: str | None = None
    filename: str | None = None
    mime_type: str | None = None


class ImageInput(FileInput, frozen=True, kw_only=True, tag="image"):
    pass


class UrlInput(BaseInput, frozen=True, tag="url"):
    url: str
    screenshot: bool = False


class YouTubeInput(BaseInput, frozen=True, tag="youtube"):
    url: str
    lang: str | None = None


Input = TextInput | JsonInput | FileInput | ImageInput | UrlInput | YouTubeInput

# A str is always text, a Path is a file, and a mapping is JSON data unless its `type` is that of an input.
InputLike = str | Path | Input | Mapping[str, Any]
Inputs = InputLike | Sequence[InputLike]


class Labels(Record, frozen=True, kw_only=True):
    """What a case should get. Each of `expected` is an option, or a value on its criterion's scale."""

    expected: dict[str, str | float]
    passed: bool | None
    source: LabelSource
    split: Split | None


class Case(Record, frozen=True, kw_only=True):
    id: str
    line: int
    inputs: tuple[Input, ...]
    labels: Labels


class Fault(Record, frozen=True, kw_only=True):
    """An error kept as data."""

    code: str
    message: str


class Answer(Record, frozen=True, kw_only=True, omit_defaults=True):
    """What one judge said, before any policy is applied: a `value` in 0..1, or a `fault`."""

    value: float | None = None
    detail: str | None = None
    fault: Fault | None = None


class Answers(Record, frozen=True, kw_only=True, omit_defaults=True):
    """Everything said about one set of inputs, which is all that scoring needs.

    `rejection` says why no judge was asked.
    """

    by_seat: dict[str, Answer] = msgspec.field(default_factory=dict)
    rejection: Fault | None = None
    calls: int = 0

    @property
    def faults(self) -> dict[str, Fault]:
        if self.rejection:
            return {"inputSchema": self.rejection}
        return {seat: answer.fault for seat, answer in self.by_seat.items() if answer.fault}


class Rating(Record, frozen=True, kw_only=True):
    """One judge's answer on the criterion's scale. `value` is the answer as given, and a panel has `members`."""

    seat: str
    judge: str
    value: float | None = None
    score: float | None = None
    choice: str | None = None
    detail: str | None = None
    error: str | None = None
    members: tuple["Rating", ...] = ()


class CriterionResult(Record, frozen=True, kw_only=True):
    """`confidence` and `probabilities` are null unless the judge gives them, which no benchmark does."""

    id: str
    name: str
    status: Literal["scored", "pending", "error", "excluded"]
    score: float | None = None
    normalized: float | None = None
    label: str | None = None
    choice: str | None = None
    confidence: float | None = None
    probabilities: dict[str, float] | None = None
    error: str | None = None
    ratings: tuple[Rating, ...] = ()


class CheckResult(Record, frozen=True, kw_only=True):
    id: str
    action: Literal["flag", "fail", "abort"]
    passed: bool | None
    error: str | None


class GateResult(Record, frozen=True, kw_only=True):
    """`passed` is null when the criterion has no score."""

    criterion: str
    min: float | None
    max: float | None
    score: float | None
    passed: bool | None
    message: str | None


class Aggregate(Record, frozen=True, kw_only=True):
    """`passed` is null when the rubric sets no bar, or when an error leaves the verdict open."""

    score: float | None = None
    grade: str | None = None
    passed: bool | None = None
    gates: tuple[GateResult, ...] = ()


class Usage(Record, frozen=True, kw_only=True):
    calls: int = 0
    input_tokens: int = 0


class Evaluation(Record, frozen=True, kw_only=True):
    """One set of inputs, judged by one version. `error` says why the status is `failed`."""

    id: str
    version_id: str
    status: Literal["completed", "pending_human", "failed"]
    error: str | None
    aggregate: Aggregate
    criteria: tuple[CriterionResult, ...]
    checks: tuple[CheckResult, ...]
    usage: Usage

    def to_dict(self) -> dict[str, Any]:
        """As `verdict eval --json` prints it."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain


class JudgedCase(Record, frozen=True, kw_only=True):
    """What a run keeps of a case: its answers and labels, and not its inputs."""

    id: str
    labels: Labels
    answers: Answers


class Agreement(Record, frozen=True, kw_only=True):
    """Of the labelled answers that the judges decided, how many match their label."""

    labelled: int
    agreed: int


class CaseNote(Record, frozen=True, kw_only=True):
    case: str
    message: str


class Run(Record, frozen=True, kw_only=True):
    """One version over a file of cases. `labelled` and `agreed` count criteria; `passed` and `failed` count cases."""

    run_id: str
    version_id: str
    finished_at: datetime
    reused: bool = False
    cases: int
    labelled: int
    agreed: int
    passed: int
    failed: int
    asked_human: int
    calls: int
    mean_score: float | None
    criteria: dict[str, Agreement]
    verdicts: Agreement
    label_sources: dict[LabelSource, int]
    first_failures: tuple[CaseNote, ...]
    first_disagreements: tuple[CaseNote, ...]
