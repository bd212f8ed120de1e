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
from verdict_client.records.runs import Agreement, Case, CaseNote, JudgedCase, Labels, Run
from verdict_shared.wire.hub import LabelSource, Split

__all__ = [
    "Aggregate", "Agreement", "Answer", "Answers", "Case", "CaseNote", "CheckResult", "CriterionResult", "Evaluation",
    "Fault", "FileInput", "GateResult", "ImageInput", "Input", "Inputs", "JsonInput", "JudgedCase", "Label",
    "LabelSource", "Labels", "Model", "Rating", "Record", "Run", "Split", "TextInput", "UrlInput", "Usage", "Vote",
    "Wait", "YouTubeInput", "new_id",
]  # fmt: skip
