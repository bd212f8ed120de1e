"""Runs a rubric on checked cases: reuses a finished run, resumes an interrupted one, or starts a new one."""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar, cast

import msgspec

from verdict_client.engine.answer_reuse import AnswerReuse
from verdict_client.engine.cost.budget import Budget
from verdict_client.engine.cost.pricing import CalledJudge
from verdict_client.engine.plan import JudgingPlan, judging_plan
from verdict_client.engine.preflight import models_asked, questions_hash, questions_sent, server_hash
from verdict_client.engine.slots import ModelChoice
from verdict_client.judging.evaluate import permissions_for
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Run, RunConditions
from verdict_client.runs.cases import CheckedCases
from verdict_client.runs.judge_cases import CaseJudger, Seed
from verdict_client.runs.progress import Stage, record_progress
from verdict_client.runs.results import finish_run, plan_of_run, score_cases, shown_again
from verdict_client.runs.retakes import Retakes
from verdict_client.runs.reuse.claims import Claims
from verdict_client.runs.reuse.finished_runs import has_changed_page, has_outdated_answer
from verdict_client.runs.reuse.lookup import AnswerLookup
from verdict_client.runs.reuse.unanswered import Unanswered, find_unanswered
from verdict_client.runs.sources import remember_source
from verdict_client.runs.storage import (
    StoredRun,
    find_interrupted_rerun,
    is_being_judged,
    load_summary,
    make_labels_current,
    open_run,
    require_folder,
)
from verdict_client.store import versions
from verdict_client.store.database import Store

DEFAULT_CONCURRENCY = 8
MAX_CONCURRENCY = 256

# Called with the stage, the cases done in it, and the total.
OnProgress = Callable[[Stage, int, int], None]

T = TypeVar("T")


_RERUN_FOR_EVIDENCE = (
    "Some of these cases had been asked again on their own. Evidence gives every case the same chance, "
    "so all were judged afresh."
)


class _Job(NamedTuple):
    """`rerun` is as `open_run` takes it."""

    resolved: ResolvedRubric
    cases: CheckedCases
    choice: ModelChoice | None
    seed: Run | None
    rerun: int

    @property
    def plan(self) -> JudgingPlan:
        return judging_plan(self.resolved.version, self.choice)


@dataclass(frozen=True)
class Runner:
    """With `rerun`, stored answers are not used. Once `stop` is set, no further call is made.

    Without `refetch`, a finished run is shown as it is, whatever has been answered or has changed on a page since.
    A run `for_evidence` gives every case the same number of chances. All its runs share the `budget`.
    """

    store: Store
    concurrency: int = DEFAULT_CONCURRENCY
    rerun: bool = False
    on_progress: OnProgress = lambda stage, done, total: None
    stop: threading.Event | None = None
    refetch: bool = True
    for_evidence: bool = False
    budget: Budget | None = None

    def run(
        self,
        resolved: ResolvedRubric,
        cases: CheckedCases,
        *,
        choice: ModelChoice | None = None,
        seed: Run | None = None,
    ) -> Run:
        """`choice` replaces the decision judges' model.

        With a `seed`, that run's own answers are scored wherever they are valid, and its pages are not fetched again.
        """
        # Evidence that was being judged afresh is not finished with older answers.
        rerun = self.rerun or (self.for_evidence and replace(self, rerun=True).is_rerunning(resolved, cases, choice))
        run = self._run(_Job(resolved, cases, choice, seed, rerun=int(rerun and not seed)))
        if not (self.for_evidence and run.partly_rerun and not seed):
            return run
        fresh = self._run(_Job(resolved, cases, choice, None, rerun=1))
        return after(run, msgspec.structs.replace(fresh, warnings=(_RERUN_FOR_EVIDENCE, *fresh.warnings)))

    def run_afresh(
        self, resolved: ResolvedRubric, cases: CheckedCases, times: int, choice: ModelChoice | None = None
    ) -> list[Run]:
        """That many runs, none of which uses another's answers. An interrupted series goes on where it stopped."""
        interrupted = find_interrupted_rerun(self.store, _conditions(resolved, cases, choice))
        finished = interrupted.finished[: times - 1] if interrupted else []
        runs = [shown_again(load_summary(self.store, run_id)) for run_id in finished]
        places = range(len(runs) + 1, times + 1)
        return runs + [self._run(_Job(resolved, cases, choice, None, rerun=place)) for place in places]

    def unanswered(
        self,
        resolved: ResolvedRubric,
        cases: CheckedCases,
        choice: ModelChoice | None = None,
        seen: set[int] | None = None,
        *,
        resuming: bool = True,
        retakes: Retakes | None = None,
    ) -> Iterator[Unanswered]:
        """The cases for which `run` would make a call. Calls that share `seen` count each answer only once.

        Without `resuming`, a rerun is one that has not begun.
        """
        plan, permissions = judging_plan(resolved.version, choice), permissions_for(resolved.origin)
        interrupted = (
            self.rerun and resuming and find_interrupted_rerun(self.store, _conditions(resolved, cases, choice))
        )
        run = interrupted.number if interrupted else 0
        with require_folder(self.store).connect() as connection:
            lookup = AnswerLookup(
                self.store, connection, threading.RLock(), plan, permissions, run=run, rerun=self.rerun
            )
            yield from find_unanswered(
                lookup, cases, permissions, set() if seen is None else seen, retakes or Retakes()
            )

    def runs_left(self, resolved: ResolvedRubric, cases: CheckedCases, times: int, choice: ModelChoice | None) -> int:
        """How many runs `run_afresh` would still make or finish."""
        interrupted = find_interrupted_rerun(self.store, _conditions(resolved, cases, choice))
        return max(times - len(interrupted.finished), 1) if interrupted else times

    def is_rerunning(self, resolved: ResolvedRubric, cases: CheckedCases, choice: ModelChoice | None = None) -> bool:
        """Whether this would resume an interrupted rerun. If so, the command's earlier runs are already done."""
        return self.rerun and find_interrupted_rerun(self.store, _conditions(resolved, cases, choice)) is not None

    def require_prices(self, plans: Iterable[JudgingPlan]) -> None:
        """Refuses a limit on cost that could not be kept. A command with several runs calls it for all, first."""
        if self.budget:
            self.budget.require_prices(cast(CalledJudge, slot.judge) for plan in plans for _, slot in plan.called)

    def reusing(self) -> "Runner":
        return replace(self, rerun=False)

    def _run(self, job: _Job) -> Run:
        self.require_prices([job.plan])
        versions.save(self.store, job.resolved.version, job.resolved.origin)
        conditions, questions = _conditions(job.resolved, job.cases, job.choice), questions_sent(job.plan)
        seed = job.seed.run_id if job.seed else None
        with open_run(self.store, conditions, questions, rerun=job.rerun, seed=seed) as stored:
            lookup = self._lookup(stored, job)
            if job.seed or not self._is_outdated(stored, job.cases, lookup):
                return self._complete(stored, job, lookup)
        with open_run(self.store, conditions, questions, rerun=0, replacing=stored.id) as renewed:
            return self._complete(renewed, job, self._lookup(renewed, job))

    def _lookup(self, stored: StoredRun, job: _Job) -> AnswerLookup:
        permissions, rerun = permissions_for(job.resolved.origin), bool(job.rerun)
        return AnswerLookup(
            self.store, stored.connection, stored.lock, job.plan, permissions, run=stored.number, rerun=rerun
        )

    def _is_outdated(self, stored: StoredRun, cases: CheckedCases, lookup: AnswerLookup) -> bool:
        if not (self.refetch and (summary := stored.summary())):
            return False
        return has_outdated_answer(stored, cases, lookup) or (
            summary.complete and cases.fetches and has_changed_page(stored, cases, self.concurrency, self._stop())
        )

    def _complete(self, stored: StoredRun, job: _Job, lookup: AnswerLookup) -> Run:
        remember_source(self.store, stored.id, job.cases)
        complete = summary if (summary := stored.summary()) and summary.complete else None
        # A summary with no `classification` is from an earlier release, which read, matched and scored differently.
        if complete and complete.classification is not None:
            return shown_again(make_labels_current(self.store, stored.id, job.cases.evidence_hash))
        with record_progress(self.store, stored.id, job.cases.count) as save_progress:

            def on_progress(stage: Stage, done: int) -> None:
                save_progress(stage, done)
                self.on_progress(stage, done, job.cases.count)

            return self._judge_and_score(stored, job, lookup, complete, on_progress)

    def _judge_and_score(
        self,
        stored: StoredRun,
        job: _Job,
        lookup: AnswerLookup,
        complete: Run | None,
        on_progress: Callable[[Stage, int], None],
    ) -> Run:
        """`complete` is the summary that an earlier release left, if it did."""
        plan, cases, seed, started = job.plan, job.cases, job.seed, datetime.now(UTC)
        stop, is_running = self._stop(), functools.partial(is_being_judged, self.store)
        on_progress("Judging", 0)
        judger = CaseJudger(
            cases,
            permissions_for(job.resolved.origin),
            stored,
            lookup,
            Claims(lookup.table, stored.asking, is_running, stop, rerun=lookup.rerun),
            Seed(stored.other(seed.run_id), AnswerReuse(plan_of_run(self.store, seed), plan)) if seed else None,
            lambda done: on_progress("Judging", done),
            # A seeded run is compared with its seed, so it must judge the same pages.
            refetch=self.refetch and cases.fetches and not (seed or complete),
        )
        spent = judger.fill(self.concurrency, stop, self.budget)
        stored.save()
        # After an interrupt, a read that was left open would keep this connection from writing.
        with closing(stored.cases()) as judged:
            results = score_cases(plan, _with_progress(judged, on_progress))
            answered_at = seed.answered_at if seed else None
            summary = finish_run(stored, plan, cases.evidence_hash, results, started, answered_at)
        if complete and not spent.calls:
            times = {"answered_at": complete.answered_at, "finished_at": complete.finished_at}
            stored.finish(summary := msgspec.structs.replace(summary, **times))
            return shown_again(summary)
        warnings = (*lookup.move_warnings(), *summary.warnings)
        return msgspec.structs.replace(summary, new_calls=spent.calls, new_usage=spent, warnings=warnings)

    def _stop(self) -> threading.Event:
        return self.stop or threading.Event()


def _with_progress(items: Iterable[T], on_progress: Callable[[Stage, int], None]) -> Iterator[T]:
    for done, item in enumerate(items, start=1):
        yield item
        on_progress("Scoring", done)


def after(first: Run, second: Run) -> Run:
    """A run that took the place of another within one command, and so accounts for that one's calls too."""
    if second.run_id == first.run_id and second.reused:
        return first
    spent = first.new_usage + second.new_usage
    return msgspec.structs.replace(second, new_calls=spent.calls, new_usage=spent)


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
