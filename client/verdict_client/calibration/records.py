"""A calibration's options and its result, as `verdict calibrate --json` prints it. What cannot be computed is null."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import msgspec

from verdict_client.records import LabelSource, Record
from verdict_shared.errors import InvalidInput

DEFAULT_TARGET = 0.8
DEFAULT_BUCKETS = 5
DEFAULT_LIMIT = 1000
MAX_BUCKETS = 100
# A bucket needs this many subjects with a pair before it can meet or miss the target.
MIN_SUBJECTS = 3
# Audits of this many subjects give agreement to within 10 points at worst, so they replace any number of labels.
ENOUGH_AUDITS = 100

QuestionKind = Literal["criterion", "check"]
Metric = Literal["interval", "nominal"]
# Where the reference answer came from: a label's own source, or the inbox for people's ratings.
PairSource = LabelSource | Literal["inbox"]
# How pairs came to exist, from the fairest to the most biased. `labelled` is a labelled case, or a question that the
# rubric always asks people too.
PairSample = Literal["audited", "labelled", "escalated", "chosen"]
SAMPLES: tuple[PairSample, ...] = get_args(PairSample)
SampleOption = Literal["fairest", PairSample, "all"]
BucketStatus = Literal["empty", "too_few", "under_target", "meets_target"]


@dataclass(frozen=True, kw_only=True)
class CalibrationOptions:
    """`target` is the agreement that a bucket must reach, and `limit` is how many of the newest subjects to read.

    `sample` says which pairs the figures use. By default it is the fairest kind that has enough, and no other.
    """

    target: float = DEFAULT_TARGET
    buckets: int = DEFAULT_BUCKETS
    limit: int = DEFAULT_LIMIT
    sample: SampleOption = "fairest"

    def __post_init__(self) -> None:
        if isinstance(self.target, bool) or not (isinstance(self.target, int | float) and 0 <= self.target <= 1):
            raise InvalidInput(f"The target is a number from 0 to 1, such as 0.8, and not {self.target!r}.")
        if not (_is_count(self.buckets) and self.buckets <= MAX_BUCKETS):
            raise InvalidInput(f"The buckets are a whole number from 1 to {MAX_BUCKETS}, and not {self.buckets!r}.")
        if not _is_count(self.limit):
            raise InvalidInput(f"The limit is a whole number of subjects, 1 or more, and not {self.limit!r}.")
        if self.sample not in (known := get_args(SampleOption)):
            raise InvalidInput(f"The sample is one of {', '.join(known)}, and not {self.sample!r}.")


def _is_count(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and value >= 1


class PairCounts(Record, frozen=True, kw_only=True):
    """Of the `ratings`, `pairs` have a label or human answer to compare with. The 95% `interval` counts subjects."""

    ratings: int
    pairs: int
    agreed: int
    agreement: float | None
    interval: tuple[float, float] | None


class SampleCounts(Record, frozen=True, kw_only=True):
    """The pairs of one kind, whether or not the figures use them."""

    pairs: int
    agreed: int
    agreement: float
    interval: tuple[float, float]


class Bucket(PairCounts, frozen=True, kw_only=True):
    """Confidences from `low` to `high` (included only in the last bucket). `top_probability` is its pairs' mean."""

    low: float
    high: float
    top_probability: float | None
    standing: BucketStatus


class Suggestion(Record, frozen=True, kw_only=True):
    """What a `minConfidence` would have done to every rating seen, paired or not.

    It sends `share_to_people` of the ratings, in `subject_share_to_people` of the subjects, to a person. The rest are
    `accepted`, and `untested` of those are in a bucket that has no pair.
    """

    min_confidence: float
    share_to_people: float
    subject_share_to_people: float
    accepted: PairCounts
    untested: int


class Figures(PairCounts, frozen=True, kw_only=True):
    """`error` and `bias` are shares of the scale, and the bias is positive when the model scores too high.

    `sample` is the kind of pairs that the figures use, and `samples` has every kind that there is. Of the pairs used,
    `from_escalations` exist only because a model was unsure, and `from_audits` because of a random draw.
    """

    error: float | None
    bias: float | None
    ece: float | None
    label_sources: dict[PairSource, int]
    sample: PairSample | Literal["all"] | None
    samples: dict[PairSample, SampleCounts]
    from_audits: int
    from_escalations: int
    buckets: tuple[Bucket, ...]
    suggestion: Suggestion | None


class JudgeFigures(Figures, frozen=True, kw_only=True):
    """One decision judge of a criterion or check, with the `model` that answered and the version's `min_confidence`."""

    id: str
    kind: QuestionKind
    seat: str
    judge: str
    model: str | None
    min_confidence: float | None


class PeopleFigures(Record, frozen=True, kw_only=True):
    """Krippendorff's alpha on a criterion or a check, over the `subjects` that two or more of its `raters` rated."""

    id: str
    kind: QuestionKind
    metric: Metric
    subjects: int
    raters: int
    alpha: float | None


class LeftOut(Record, frozen=True, kw_only=True):
    """Stored records of the rubric that the figures do not include.

    `limit_for_all` is set when the limit cut subjects off, and is high enough to read them all. `ratings_by_model` came
    from models other than the one that answered last. `runs_by_model` used `--models` or another server.
    `examples` counts the subjects that are among a question's examples.
    """

    limit_for_all: int | None = None
    ratings_by_model: dict[str, int] = msgspec.field(default_factory=dict)
    runs_by_model: dict[str, int] = msgspec.field(default_factory=dict)
    unfinished_runs: int = 0
    examples: int = 0


class Note(Record, frozen=True, kw_only=True):
    """Something to know before acting on the figures. Its `code` is stable."""

    code: str
    message: str


class Calibration(Figures, frozen=True, kw_only=True):
    """A version's decision ratings compared with people and labels: overall, and for each judge in `criteria`.

    `versions` are those that the ratings were recorded under.
    """

    version_id: str
    target: float
    limit: int
    subjects: int
    versions: tuple[str, ...]
    criteria: tuple[JudgeFigures, ...]
    people: tuple[PeopleFigures, ...]
    left_out: LeftOut
    notes: tuple[Note, ...]

    def to_dict(self) -> dict[str, Any]:
        """The calibration as `verdict calibrate --json` prints it."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain
