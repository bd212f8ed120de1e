"""Cases, and the records of a run over them."""

from datetime import datetime

import msgspec
from blake3 import blake3

from verdict_client.records.answers import Answers, Label, Model
from verdict_client.records.base import Record
from verdict_client.records.case_texts import CaseMention
from verdict_client.records.classification import Classifications
from verdict_client.records.flips import Flips
from verdict_client.records.inputs import Input
from verdict_client.records.usage import NO_USAGE, Usage, usage_of
from verdict_shared.wire.hub import LabelSource, Split


class Labels(Record, frozen=True, kw_only=True):
    """The expected results of a case."""

    expected: dict[str, Label]
    passed: bool | None
    source: LabelSource
    split: Split | None

    @property
    def given(self) -> bool:
        return bool(self.expected) or self.passed is not None


class Case(Record, frozen=True, kw_only=True):
    """`origin` is the hub that the case was pulled from, if any. `names_source` is whether it has a `labelSource`.

    `columns` has its row's cells, if the file was read with `keep_columns`.
    """

    id: str
    line: int
    inputs: tuple[Input, ...]
    labels: Labels
    labels_as_written: str
    names_source: bool = False
    origin: str | None = None
    columns: dict[str, str] = msgspec.field(default_factory=dict)


class AnswerOrigin(Record, frozen=True, kw_only=True, omit_defaults=True):
    """When an answer was given, and to the run with which number. `key` is a hash of all that the judge was sent.

    It is `retaken` if a rerun asked for it in place of a usable answer, and `reused` if it cost this case no call.
    """

    key: str
    at: datetime
    run: int
    retaken: bool = False
    reused: bool = False


class JudgedCase(Record, frozen=True, kw_only=True, omit_defaults=True):
    """What a run keeps of a case: its answers and labels, and of its inputs only a `digest`.

    `origins` has an entry for each answer that took a call, unless an earlier release stored it.
    """

    id: str
    digest: str
    labels: Labels
    answers: Answers
    origins: dict[str, AnswerOrigin] = msgspec.field(default_factory=dict)

    def evaluation_id(self, version_id: str) -> str:
        return case_evaluation_id(version_id, self.digest, self.answers.fetched)


def case_evaluation_id(version_id: str, digest: str, fetched: str | None) -> str:
    """The same in every run of a version, so that people are asked about a subject once."""
    return "ev_" + blake3(f"{version_id}{digest}{fetched or ''}".encode()).hexdigest(length=12)


class SentQuestion(Record, frozen=True, kw_only=True):
    """A question as models are asked it. `options` are pairs of an answer and its description."""

    seat: str
    kind: str
    instructions: str
    options: tuple[tuple[str, str | None], ...]


class Agreement(Record, frozen=True, kw_only=True):
    """Of the labelled answers that the judges decided, how many match their label."""

    labelled: int
    agreed: int


class CaseNote(CaseMention, frozen=True, kw_only=True):
    message: str


class Part(Record, frozen=True, kw_only=True):
    """Some `cases` out `of` a file's: a sample with this `seed`, or with none the first ones."""

    cases: int
    of: int
    seed: int | None

    def __str__(self) -> str:
        if self.seed is None:
            return f"the first {self.cases:,} of {self.of:,} cases"
        return f"a sample of {self.cases:,} of {self.of:,} cases (seed {self.seed})"


class RunConditions(Record, frozen=True, kw_only=True):
    """All that a run's answers depend on, short of the models' own behaviour.

    `repointed_to` is the model that was asked in place of the version's own. `inputs_hash` covers the cases' inputs in
    order, and `cases_hash` their ids and labels too. `server_hash` stands for a self-hosted server, whose address is
    all that says which model it is.
    """

    version_id: str
    repointed_to: str | None
    models_asked: tuple[str, ...]
    server_hash: str | None
    questions_hash: str
    inputs_hash: str
    cases_hash: str


class Run(RunConditions, frozen=True, kw_only=True):
    """One version over a file of cases.

    - `labelled`, `agreed` and `undecided` count answers to criteria. `interval` is the 95% interval of the agreement.
    - `passed`, `failed`, `asked_human`, `needs_review` and `outcome_counts` count cases.
    - `repeats` counts cases with the same inputs as an earlier one, whose labels are not counted. Older runs have null.
    - `examples` counts the cases with a label that is not counted, because the rubric has them among its examples.
    - `classification` has only the commonest confusions. A summary without it is from an earlier release.
    - `optional_errors` counts the cases that did not fail, although an optional criterion did.
    - `complete` means that no fault is left to retry. `new_calls` are the `calls` that this command made, and
      `new_usage` is what they used.
    - `evidence_hash` covers the cases with their labels as written, so it is the same under any rubric.
    - `answered_at` is when the oldest answer was given, and `last_answered_at` the newest, if that is known.
    - `called_answers` are the answers of models and endpoints. This command did not ask for the `reused_answers`.
    - `partly_rerun` means that some cases were asked again on their own, and so had more chances than the others.
    - `warnings` tell of an alias that moved, or that answers under several names.
    - `repeat_ids` are all the runs of the `--repeat` that made it. Only that command's result has their `flips`.
    - `part` and the notes' texts are added when the run is shown. The stored summary has neither.
    - `labelled_at` is when a command last compared the run with its labels.
    - `replaced_labels` means that corrections covered every case, so a label that is missing has been withdrawn.
    """

    run_id: str
    evidence_hash: str
    finished_at: datetime
    answered_at: datetime
    labelled_at: datetime
    replaced_labels: bool = False
    reused: bool = False
    new_calls: int = 0
    last_answered_at: datetime | None = None
    called_answers: int = 0
    reused_answers: int = 0
    partly_rerun: bool = False
    warnings: tuple[str, ...] = ()
    new_usage: Usage = NO_USAGE
    complete: bool
    cases: int
    part: Part | None = None
    repeat_ids: tuple[str, ...] = ()
    flips: Flips | None = None
    repeats: int | None = None
    examples: int = 0
    labelled: int
    agreed: int
    undecided: int
    interval: tuple[float, float] | None = None
    passed: int
    failed: int
    optional_errors: int
    asked_human: int
    calls: int
    input_tokens: int
    output_tokens: int | None = None
    cost: float | None = None
    seconds: float
    models: tuple[Model, ...]
    mean_score: float | None
    criteria: dict[str, Agreement]
    verdicts: Agreement
    outcomes: Agreement = Agreement(labelled=0, agreed=0)
    outcome_counts: dict[str, int] = msgspec.field(default_factory=dict)
    classification: Classifications | None = None
    needs_review: int = 0
    label_sources: dict[LabelSource, int]
    first_optional_error: str | None
    first_failures: tuple[CaseNote, ...]
    first_disagreements: tuple[CaseNote, ...]

    @property
    def usage(self) -> Usage:
        return usage_of(self)

    @property
    def recency(self) -> datetime:
        """Orders runs by what they show of today's models, which their oldest answer does not."""
        return self.last_answered_at or self.answered_at
