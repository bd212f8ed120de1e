"""Runs a rubric on checked cases: reuses a finished run, resumes an interrupted one, or starts a new one."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import msgspec

from verdict_client.engine.answer_reuse import AnswerReuse
from verdict_client.engine.plan import JudgingPlan, judging_plan
from verdict_client.engine.preflight import models_asked, questions_hash, questions_sent, server_hash
from verdict_client.engine.slots import ModelChoice
from verdict_client.judging.evaluate import permissions_for
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Run, RunConditions
from verdict_client.runs.cases import CheckedCases
from verdict_client.runs.judge_cases import CaseJudger, has_changed_page
from verdict_client.runs.results import finish_run, plan_of_run, score_cases
from verdict_client.runs.sources import remember_source
from verdict_client.runs.storage import StoredRun, has_interrupted_rerun, make_labels_current, open_run
from verdict_client.store import versions
from verdict_client.store.database import Store

DEFAULT_CONCURRENCY = 8

# Called with the stage, the cases done in it, and the total.
OnProgress = Callable[[Literal["Judging", "Scoring"], int, int], None]

T = TypeVar("T")


@dataclass(frozen=True)
class Runner:
    """With `rerun`, stored answers are not used. Once `stop` is set, no further call is made.

    With `refetch`, an answer about a fetched input is reused only if a new fetch gives the same content.
    """

    store: Store
    concurrency: int = DEFAULT_CONCURRENCY
    rerun: bool = False
    on_progress: OnProgress = lambda stage, done, total: None
    stop: threading.Event | None = None
    refetch: bool = True

    def run(
        self,
        resolved: ResolvedRubric,
        cases: CheckedCases,
        *,
        choice: ModelChoice | None = None,
        seed: Run | None = None,
    ) -> Run:
        """`choice` replaces the decision judges' model. The `seed` run's answers are reused wherever valid."""
        plan, conditions = judging_plan(resolved.version, choice), _conditions(resolved, cases, choice)
        versions.save(self.store, resolved.version, resolved.origin)
        rerun, seed_id = (False, seed.run_id) if seed else (self.rerun, None)
        # A seeded run is compared with its seed, so it must judge the same pages.
        refetch = self.refetch and cases.fetches and not seed
        with open_run(self.store, conditions, questions_sent(plan), rerun=rerun, seed=seed_id) as stored:
            is_complete = stored.summary_if_complete() is not None
            if not (refetch and is_complete and has_changed_page(stored, cases, self.concurrency, self._stop())):
                return self._complete(stored, resolved, plan, cases, refetch=refetch and not is_complete)
        with open_run(self.store, conditions, questions_sent(plan), rerun=False, seed=stored.id) as renewed:
            return self._complete(renewed, resolved, plan, cases, refetch=True)

    def is_rerunning(self, resolved: ResolvedRubric, cases: CheckedCases, choice: ModelChoice | None = None) -> bool:
        """Whether this would resume an interrupted rerun. If so, the command's earlier runs are already done."""
        return self.rerun and has_interrupted_rerun(self.store, _conditions(resolved, cases, choice))

    def reusing(self) -> "Runner":
        return replace(self, rerun=False)

    def _complete(
        self, stored: StoredRun, resolved: ResolvedRubric, plan: JudgingPlan, cases: CheckedCases, *, refetch: bool
    ) -> Run:
        remember_source(self.store, stored.id, cases)
        # A summary with no `classification` is from an earlier release, which read, matched and scored differently.
        if (complete := stored.summary_if_complete()) and complete.classification is not None:
            return msgspec.structs.replace(make_labels_current(self.store, stored.id, cases.evidence_hash), reused=True)
        seeds = [(each, AnswerReuse(plan_of_run(self.store, each.conditions), plan)) for each in stored.seeds()]
        self.on_progress("Judging", 0, cases.count)
        judger = CaseJudger(
            cases,
            plan,
            permissions_for(resolved.origin),
            stored,
            seeds,
            lambda done: self.on_progress("Judging", done, cases.count),
            refetch=refetch,
        )
        judger.fill(self.concurrency, self._stop())
        stored.save()
        results = score_cases(plan, self._with_progress(stored.cases(), cases.count))
        summary = finish_run(stored, plan, cases.evidence_hash, results)
        if complete and not judger.calls:
            times = {"answered_at": complete.answered_at, "finished_at": complete.finished_at}
            stored.finish(summary := msgspec.structs.replace(summary, **times))
            return msgspec.structs.replace(summary, reused=True)
        return msgspec.structs.replace(summary, new_calls=judger.calls)

    def _stop(self) -> threading.Event:
        return self.stop or threading.Event()

    def _with_progress(self, items: Iterable[T], total: int) -> Iterator[T]:
        for done, item in enumerate(items, start=1):
            yield item
            self.on_progress("Scoring", done, total)


def _conditions(resolved: ResolvedRubric, cases: CheckedCases, choice: ModelChoice | None) -> RunConditions:
    plan = judging_plan(resolved.version, choice)
    return RunConditions(
        version_id=plan.version.id,
        repointed_to=str(choice) if choice else None,
        models_asked=tuple(models_asked(plan)),
        server_hash=server_hash(plan),
        questions_hash=questions_hash(plan),
        inputs_hash=cases.inputs_hash,
        cases_hash=cases.cases_hash,
    )
