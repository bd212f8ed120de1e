"""Warns when a rubric's file, questions or models differ from what the lock recorded."""

from collections.abc import Iterable

import msgspec

from verdict_client.engine.plan import judging_plan
from verdict_client.engine.preflight import models_asked, questions_hash
from verdict_client.engine.slots import ModelChoice
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Model, Run
from verdict_client.workspace.lock import Lock, LockEntry, editing_lock, read_lock

_REMEDY = "To accept that, run `verdict run --update-lock` on your cases."


class DriftCheck:
    """Compares a rubric with its locked run: the run whose questions and models the lock recorded.

    With a `choice` of another model, the locked run says nothing about it.
    """

    def __init__(self, context: ProjectContext, resolved: ResolvedRubric, choice: ModelChoice | None = None) -> None:
        self._context = context
        self._resolved = resolved
        self._key = context.workspace.lock_key(resolved.file) if resolved.file else None
        self._entry = self._entry_in(read_lock(context.workspace)) if resolved.file and not choice else None

    def before_judging(self) -> list[str]:
        warnings = list(self._resolved.warnings)
        if self._entry and self._entry.questions:
            plan, locked = judging_plan(self._resolved.version), sorted(self._entry.models)
            if questions_hash(plan) != self._entry.questions:
                warnings.append(f"{self._key} now sends other questions than its locked run did. {_REMEDY}")
            if (asked := models_asked(plan)) != locked:
                warnings.append(
                    f"{self._key} now asks {', '.join(asked)}, and its locked run asked {', '.join(locked)}. {_REMEDY}"
                )
        return warnings

    def after_judging(self, models: Iterable[Model]) -> list[str]:
        locked = self._entry.models if self._entry else {}
        return [
            f"{model.asked} was answered by {model.answered}, and in the locked run of {self._key} "
            f"by {', '.join(locked[model.asked])}. {_REMEDY}"
            for model in sorted(set(models))
            if locked.get(model.asked) and model.answered not in locked[model.asked]
        ]

    def lock_run(self, run: Run, *, replace: bool) -> bool:
        """Record `run` in the lock, if it called a model and is of the locked version. Returns whether it did."""
        if not (self._key and self._entry and run.models) or (self._entry.questions and not replace):
            return False
        models = {
            asked: tuple(each.answered for each in run.models if each.asked == asked) for asked in run.models_asked
        }
        with editing_lock(self._context.workspace) as lock:
            if entry := self._entry_in(lock):
                lock[self._key] = msgspec.structs.replace(entry, questions=run.questions_hash, models=models)
            return entry is not None

    def _entry_in(self, lock: Lock) -> LockEntry | None:
        entry = lock.get(self._key or "")
        return entry if entry and entry.version == self._resolved.version.id else None
