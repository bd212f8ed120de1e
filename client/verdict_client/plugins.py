"""What another package needs to add a decision provider or an input type. What `__all__` lists keeps working."""

from verdict_client.engine.calls.destinations import Address
from verdict_client.engine.calls.refusals import refusal
from verdict_client.engine.calls.reported_usage import ReportedUsage
from verdict_client.engine.calls.retrying import CallFailed, Hopeless, Transient
from verdict_client.engine.calls.retrying import RetryingCall as Errand
from verdict_client.engine.inputs.exhibits import Exhibit, Image
from verdict_client.engine.inputs.exhibits import JudgeInputs as Evidence
from verdict_client.engine.providers.protocol import (
    Decider,
    Decision,
    Distribution,
    ModelQuestion,
    Option,
    Provider,
    Setup,
)
from verdict_client.records import Fault

__all__ = [
    "Address",
    "CallFailed",
    "Decider",
    "Decision",
    "Distribution",
    "Errand",
    "Evidence",
    "Exhibit",
    "Fault",
    "Hopeless",
    "Image",
    "ModelQuestion",
    "Option",
    "Provider",
    "ReportedUsage",
    "Setup",
    "Transient",
    "refusal",
]
