"""An exported case with where it came from, and the count of what an export wrote and left out."""

from datetime import datetime
from typing import Any, Literal

import msgspec

from verdict_client.records import Label, LabelSource, Record, Sampling

# Why an evaluation gave no case. `export_text` has the words and the remedy for each.
LeftOutReason = Literal[
    "inputs_dropped",
    "inputs_cut",
    "earlier_release",
    "context_not_stored",
    "not_in_file",
    "fetched",
    "inputs_do_not_fit",
    "raters_disagree",
    "no_label",
]


class SourceRating(Record, frozen=True, kw_only=True, omit_defaults=True):
    criterion: str
    label: Label
    rater: str
    label_source: LabelSource
    sampling: Sampling
    at: datetime
    comment: str | None = None


class SourceEvaluation(Record, frozen=True, kw_only=True, omit_defaults=True):
    """`audit_share` is the chance with which it was drawn. `case` is its id in the run `run_id`."""

    evaluation_id: str
    version_id: str
    created_at: datetime
    run_id: str | None = None
    case: str | None = None
    audit_share: float | None = None
    metadata: dict[str, Any] = msgspec.field(default_factory=dict)
    ratings: tuple[SourceRating, ...] = ()


class Provenance(Record, frozen=True, kw_only=True, omit_defaults=True):
    """`evaluations` are those with these inputs: every rated one, and the first few of the others.

    `disagreed` names the labels that the judges contradicted, and `raters_disagree` those that are missing because no
    answer had a majority.
    """

    evaluations: tuple[SourceEvaluation, ...]
    more_evaluations: int = 0
    disagreed: tuple[str, ...] = ()
    raters_disagree: tuple[str, ...] = ()


class ExportedCase(Record, frozen=True, kw_only=True, omit_defaults=True):
    """One line of a cases file. `inputs` is JSON."""

    id: str
    inputs: msgspec.Raw
    expected: dict[str, Label] | None = None
    label_source: LabelSource | None = None
    provenance: Provenance


class ExportSummary(Record, frozen=True, kw_only=True):
    """`merged` and `left_out` count evaluations, and `split_labels` and `outdated_ratings` what was left off cases.

    `version_id` is the version that the cases are written for.
    """

    rubric: str | None
    version_id: str | None
    cases: int
    label_sources: dict[LabelSource, int]
    merged: int
    split_labels: int
    outdated_ratings: int
    left_out: dict[LeftOutReason, int]
