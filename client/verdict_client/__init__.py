"""Verdict's Python API. What `__all__` lists is public and keeps working; every module below is internal."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verdict_client.calibration.records import Calibration
    from verdict_client.flows.records import FlowRun, NamedLane
    from verdict_client.judging.records import DecisionResult, JudgedLines, RankedItems
    from verdict_client.records import Evaluation
    from verdict_client.releases.plan import PromotionPlan
    from verdict_client.sdk.async_environment import AsyncEnvironment
    from verdict_client.sdk.calibration import calibrate
    from verdict_client.sdk.environment import Environment
    from verdict_client.sdk.flows import load_flow_run, resume_flow_run, run_flow
    from verdict_client.sdk.functions import decide, evaluate, lines, load_evaluation, rank
    from verdict_client.sdk.measuring.diff_result import DiffResult
    from verdict_client.sdk.measuring.functions import check, diff, load_run, run
    from verdict_client.sdk.measuring.messages import VerdictWarning
    from verdict_client.sdk.measuring.run_result import CaseResult, CheckedRun, DryRun, RunResult
    from verdict_client.sdk.options import Change
    from verdict_client.sdk.resolver import HeldRubric
    from verdict_client.sdk.verdict import AsyncVerdict, Verdict
    from verdict_shared.errors import (
        BudgetReached,
        Conflict,
        InvalidInput,
        NotAllowed,
        NotFound,
        NotPromoted,
        NotSignedIn,
        OutcomeUnknown,
        Unreachable,
        VerdictError,
        VerificationFailed,
    )

__all__ = [
    "AsyncEnvironment",
    "AsyncVerdict",
    "BudgetReached",
    "Calibration",
    "CaseResult",
    "Change",
    "CheckedRun",
    "Conflict",
    "DecisionResult",
    "DiffResult",
    "DryRun",
    "Environment",
    "Evaluation",
    "FlowRun",
    "HeldRubric",
    "InvalidInput",
    "JudgedLines",
    "NamedLane",
    "NotAllowed",
    "NotFound",
    "NotPromoted",
    "NotSignedIn",
    "OutcomeUnknown",
    "PromotionPlan",
    "RankedItems",
    "RunResult",
    "Unreachable",
    "Verdict",
    "VerdictError",
    "VerdictWarning",
    "VerificationFailed",
    "calibrate",
    "check",
    "decide",
    "diff",
    "evaluate",
    "lines",
    "load_evaluation",
    "load_flow_run",
    "load_run",
    "rank",
    "resume_flow_run",
    "run",
    "run_flow",
]

# Loaded on first use, so that the command line starts quickly. The names not listed here are errors.
_MODULES = {
    "AsyncEnvironment": ".sdk.async_environment",
    "AsyncVerdict": ".sdk.verdict",
    "Calibration": ".calibration.records",
    "CaseResult": ".sdk.measuring.run_result",
    "Change": ".sdk.options",
    "CheckedRun": ".sdk.measuring.run_result",
    "DecisionResult": ".judging.records",
    "DiffResult": ".sdk.measuring.diff_result",
    "DryRun": ".sdk.measuring.run_result",
    "Environment": ".sdk.environment",
    "Evaluation": ".records",
    "FlowRun": ".flows.records",
    "NamedLane": ".flows.records",
    "HeldRubric": ".sdk.resolver",
    "JudgedLines": ".judging.records",
    "PromotionPlan": ".releases.plan",
    "RankedItems": ".judging.records",
    "RunResult": ".sdk.measuring.run_result",
    "Verdict": ".sdk.verdict",
    "VerdictWarning": ".sdk.measuring.messages",
    "calibrate": ".sdk.calibration",
    "check": ".sdk.measuring.functions",
    "decide": ".sdk.functions",
    "diff": ".sdk.measuring.functions",
    "evaluate": ".sdk.functions",
    "lines": ".sdk.functions",
    "load_evaluation": ".sdk.functions",
    "load_run": ".sdk.measuring.functions",
    "rank": ".sdk.functions",
    "run": ".sdk.measuring.functions",
    "load_flow_run": ".sdk.flows",
    "resume_flow_run": ".sdk.flows",
    "run_flow": ".sdk.flows",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES.get(name, "verdict_shared.errors"), __name__), name)


def __dir__() -> list[str]:
    return __all__
