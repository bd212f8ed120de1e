"""What judging takes and gives. These stay on the caller's machine: no wire type can carry one."""

from verdict_client.records.answers import Answer, Answers, Label, Model, Vote
from verdict_client.records.base import Fault, Record, new_id
from verdict_client.records.evaluations import (
    Aggregate,
    CheckResult,
    CriterionResult,
    Evaluation,
    GateResult,
    Rating,
    Usage,
    Wait,
    every_rating,
)
from verdict_client.records.inputs import (
    FileInput,
    ImageInput,
    Input,
    Inputs,
    JsonInput,
    TextInput,
    UrlInput,
    YouTubeInput,
)
from verdict_client.records.kept import Batch, Kept, KeptInput
from verdict_client.records.runs import Agreement, Case, CaseNote, Conditions, JudgedCase, Labels, Run, SentQuestion
from verdict_shared.wire.hub import LabelSource, Split

__all__ = [
    "Aggregate",
    "Agreement",
    "Answer",
    "Answers",
    "Batch",
    "Case",
    "CaseNote",
    "CheckResult",
    "Conditions",
    "CriterionResult",
    "Evaluation",
    "Fault",
    "FileInput",
    "GateResult",
    "ImageInput",
    "Input",
    "Inputs",
    "JsonInput",
    "JudgedCase",
    "Kept",
    "KeptInput",
    "Label",
    "LabelSource",
    "Labels",
    "Model",
    "Rating",
    "Record",
    "Run",
    "SentQuestion",
    "Split",
    "TextInput",
    "UrlInput",
    "Usage",
    "Vote",
    "Wait",
    "YouTubeInput",
    "every_rating",
    "new_id",
]  # fmt: skip
