"""Asks another decision model than a rubric's own, for `--model` and `--models`."""

from verdict_client.engine.plan import judging_plan
from verdict_client.engine.providers.lookup import parse_model
from verdict_client.engine.slots import ModelChoice
from verdict_client.project.references import ResolvedRubric
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.judges import DecisionJudge


def choose_model(resolved: ResolvedRubric, name: str, option: str = "--model") -> ModelChoice:
    """`name` is a short name or `PROVIDER:MODEL`."""
    if not any(isinstance(slot.judge, DecisionJudge) for _, slot in judging_plan(resolved.version).called):
        raise InvalidInput(f"{option} replaces a rubric's decision models, and this rubric has no decision judge.")
    return ModelChoice(*parse_model(name))
