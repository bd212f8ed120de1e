"""Cases, and what a run makes of them."""

from datetime import datetime

from verdict_client.records.answers import Answers, Label, Model
from verdict_client.records.base import Record
from verdict_client.records.inputs import Input
from verdict_shared.wire.hub import LabelSource, Split


class Labels(Record, frozen=True, kw_only=True):
    """What a case should get."""

    expected: dict[str, Label]
    passed: bool | None
    source: LabelSource
    split: Split | None


class Case(Record, frozen=True, kw_only=True):
    """`origin` is the hub that a stranger's case was pulled from."""

    id: str
    line: int
    inputs: tuple[Input, ...]
    labels: Labels
    origin: str | None = None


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
    models: tuple[Model, ...] = ()
