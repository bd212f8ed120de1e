"""Sums up where a run's answers came from: how many were reused, how old they are, and which models gave them."""

from collections.abc import Iterator
from datetime import datetime

import msgspec

from verdict_client.engine.cost.pricing import CalledJudge
from verdict_client.engine.plan import JudgingPlan
from verdict_client.records import JudgedCase, Run
from verdict_client.runs.labels import ScoredCase, ScoredCases
from verdict_client.runs.retakes import Retakes

_MAX_NAMES_SHOWN = 3


class Provenance:
    """An answer counts as reused unless the command that began at `started` asked for it."""

    def __init__(self, plan: JudgingPlan, started: datetime) -> None:
        self._started = started
        # Two servers may give different models the same name.
        self._servers = {
            seat: getattr(slot.judge, "base_url", None)
            for _, slot in plan.every_slot()
            if isinstance(slot.judge, CalledJudge)
            for seat in slot.answer_keys
        }
        self._answers = self._reused = 0
        self._oldest: datetime | None = None
        self._newest: datetime | None = None
        self._all_dated = True
        self._names: dict[tuple[str, str | None], set[str]] = {}
        self._retakes = Retakes()

    def counting(self, results: ScoredCases) -> Iterator[ScoredCase]:
        for result in results:
            if self._servers:
                self._add(result[0])
            yield result

    def added_to(self, summary: Run) -> Run:
        """An answer that an earlier release stored has no time of its own, so the summary's stands for it."""
        oldest = self._oldest or summary.answered_at
        return msgspec.structs.replace(
            summary,
            answered_at=oldest if self._all_dated else min(oldest, summary.answered_at),
            last_answered_at=self._newest,
            called_answers=self._answers,
            reused_answers=self._reused,
            partly_rerun=self._retakes.are_partial,
            warnings=tuple(self._mixed_models()),
        )

    def _add(self, case: JudgedCase) -> None:
        for seat, answer in case.answers.by_seat.items():
            if seat not in self._servers or answer.fault:
                continue
            origin = case.origins.get(seat)
            self._answers += 1
            self._reused += origin is None or origin.reused or origin.at < self._started
            if answer.model:
                self._names.setdefault((answer.model.asked, self._servers[seat]), set()).add(answer.model.answered)
            if origin is None:
                self._all_dated = False
                continue
            self._oldest = min(self._oldest or origin.at, origin.at)
            self._newest = max(self._newest or origin.at, origin.at)
            self._retakes.add(seat, origin)

    def _mixed_models(self) -> Iterator[str]:
        for (asked, _), names in self._names.items():
            if len(names) > 1:
                shown = ", ".join(sorted(names)[:_MAX_NAMES_SHOWN]) + ", ..." * (len(names) > _MAX_NAMES_SHOWN)
                yield (
                    f"{asked} answers under several names ({shown}), so this run mixes their answers. "
                    "Name one model in the rubric, or judge afresh once the service has settled on one."
                )
