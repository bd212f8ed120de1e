"""Runs a rubric on checked cases: shows a finished run again, resumes an interrupted one, or starts a new one.

`Runner` decides which runs to make, and opens each. `run_request.py` describes their kinds. Then, for each case,
`starting_answers.py` says what it already has, and `judge_cases.py` gets the rest from `reuse/` or from a judge.
"""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TypeVar, cast

import msgspec

from verdict_client.engine.answer_reuse import AnswerReuse
from verdict_client.engine.cost.budget import Budget
from verdict_client.engine.cost.pricing import CalledJudge
from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.preflight import questions_sent
from verdict_client.engine.slots import ModelChoice
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Run, Usage
from verdict_client.runs.cases import CheckedCases
from verdict_client.runs.judge_cases import CaseJudger
from verdict_client.runs.progress import Stage, record_progress
from verdict_client.runs.results import finish_run, plan_of_run, score_cases, shown_again
from verdict_client.runs.retakes import Retakes
from verdict_client.runs.reuse.claims import Claims
from verdict_client.runs.reuse.finished_runs import has_changed_page, has_outdated_answer
from verdict_client.runs.reuse.lookup import AnswerLookup
from verdict_client.runs.reuse.unanswered import Unanswered, find_unanswered
from verdict_client.runs.run_request import RunRequest
from verdict_client.runs.sources import remember_source
from verdict_client.runs.starting_answers import Seed, StartingAnswers
from verdict_client.runs.storage import (
    InterruptedRerun,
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


@dataclass(frozen=True)
class Runner:
    """The settings of one command's runs.

    - `rerun`: no stored answer is used.
    - `stop`: once it is set, no further call is made.
    - `refresh`: a finished run is replaced if it has an outdated answer or page. Without it, it is shown as it is.
    - `for_evidence`: the run will be reported, so every case must have had the same number of chances.
    - `budget`: shared by all the runs.
    - `on_open`: called with a run's id, before any of its cases is judged.
    """

    store: Store
    concurrency: int = DEFAULT_CONCURRENCY
    rerun: bool = False
    on_progress: OnProgress = lambda stage, done, total: None
    stop: threading.Event | None = None
    refresh: bool = True
    for_evidence: bool = False
    budget: Budget | None = None
    on_open: Callable[[str], None] = lambda run_id: None

    def run(
        self,
        resolved: ResolvedRubric,
        cases: CheckedCases,
        *,
        choice: ModelChoice | None = None,
        seed: Run | None = None,
    ) -> Run:
        """`RunRequest` explains `choice` and `seed`."""
        request = RunRequest(resolved, cases, choice)
        if seed:
            return self._run(request._replace(seed=seed))
        rerun = request._replace(rerun_number=1)
        # Evidence that was being judged afresh is not finished with older answers.
        is_rerun = self.rerun or (self.for_evidence and self.has_interrupted_rerun(resolved, cases, choice))
        run = self._run(rerun if is_rerun else request)
        if not (self.for_evidence and run.partly_rerun):
            return run
        fresh = self._run(rerun)
        return followed_by(run, msgspec.structs.replace(fresh, warnings=(_RERUN_FOR_EVIDENCE, *fresh.warnings)))

    def run_afresh(
        self, resolved: ResolvedRubric, cases: CheckedCases, times: int, choice: ModelChoice | None = None
    ) -> list[Run]:
        """That many runs, none of which uses another's answers. An interrupted series goes on where it stopped."""
        request = RunRequest(resolved, cases, choice)
        interrupted = self._interrupted_rerun(request)
        finished = interrupted.finished[: times - 1] if interrupted else []
        runs = [shown_again(load_summary(self.store, run_id)) for run_id in finished]
        numbers = range(len(runs) + 1, times + 1)
        return runs + [self._run(request._replace(rerun_number=number)) for number in numbers]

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
        request = RunRequest(resolved, cases, choice)
        plan, permissions = request.plan, request.permissions
        interrupted = self._interrupted_rerun(request) if self.rerun and resuming else None
        run = interrupted.number if interrupted else 0
        with require_folder(self.store).connect() as connection:
            lookup = AnswerLookup(
                self.store, connection, threading.RLock(), plan, permissions, run=run, rerun=self.rerun
            )
            yield from find_unanswered(
                lookup, cases, permissions, set() if seen is None else seen, retakes or Retakes()
            )

    def judgments_needed(self, resolved: ResolvedRubric, cases: CheckedCases, seen: set[int] | None = None) -> int:
        """For a meter: the cases that `run` would judge, and not take from stored answers."""
        if RunRequest(resolved, cases, None).plan.called:
            return sum(1 for _ in self.unanswered(resolved, cases, seen=seen))
        return cases.count if self.refresh else 0

    def runs_left(self, resolved: ResolvedRubric, cases: CheckedCases, times: int, choice: ModelChoice | None) -> int:
        """How many runs `run_afresh` would still make or finish."""
        interrupted = self._interrupted_rerun(RunRequest(resolved, cases, choice))
        return max(times - len(interrupted.finished), 1) if interrupted else times

    def is_rerunning(self, resolved: ResolvedRubric, cases: CheckedCases, choice: ModelChoice | None = None) -> bool:
        """Whether this would resume an interrupted rerun. If so, the command's earlier runs are already done."""
        return self.rerun and self.has_interrupted_rerun(resolved, cases, choice)

    def has_interrupted_rerun(
        self, resolved: ResolvedRubric, cases: CheckedCases, choice: ModelChoice | None = None
    ) -> bool:
        return self._interrupted_rerun(RunRequest(resolved, cases, choice)) is not None

    def require_prices(self, plans: Iterable[JudgingPlan]) -> None:
        """Refuses a limit on cost that could not be kept. A command with several runs calls it for all, first."""
        if self.budget:
            self.budget.require_prices(cast(CalledJudge, slot.judge) for plan in plans for _, slot in plan.called)

    def reusing(self) -> "Runner":
        return replace(self, rerun=False)

    def as_finished(self) -> "Runner":
        """For a run that a command had finished before it was interrupted, whose later runs do not outdate it."""
        return replace(self, rerun=False, refresh=False)

    def _interrupted_rerun(self, request: RunRequest) -> InterruptedRerun | None:
        return find_interrupted_rerun(self.store, request.conditions)

    def _run(self, request: RunRequest) -> Run:
        self.require_prices([request.plan])
        versions.save(self.store, request.resolved.version, request.resolved.origin)
        opened = functools.partial(open_run, self.store, request.conditions, questions_sent(request.plan))
        with opened(rerun_number=request.rerun_number, seed=request.seed.run_id if request.seed else None) as stored:
            latest = _OpenRun(self, request, stored)
            if not latest.is_outdated():
                return latest.complete()
        with opened(replacing=stored.id) as stored:
            return _OpenRun(self, request, stored).complete()


class _OpenRun:
    """One run, from its opening to its summary."""

    def __init__(self, runner: Runner, request: RunRequest, stored: StoredRun) -> None:
        self._runner = runner
        self._store = runner.store
        self._stop = runner.stop or threading.Event()
        self._request = request
        self._cases = request.cases
        self._plan = request.plan
        self._stored = stored
        self._summary = stored.summary()
        self._lookup = AnswerLookup(
            runner.store,
            stored.connection,
            stored.lock,
            self._plan,
            request.permissions,
            run=stored.number,
            rerun=request.is_rerun,
        )

    def is_outdated(self) -> bool:
        """Whether it has finished, and a new run would get another answer or another page."""
        if self._request.seed or not (self._runner.refresh and self._summary):
            return False
        if has_outdated_answer(self._stored, self._cases, self._lookup):
            return True
        has_pages = self._summary.complete and self._cases.fetches
        return has_pages and has_changed_page(self._stored, self._cases, self._runner.concurrency, self._stop)

    def complete(self) -> Run:
        """Does whatever the run still lacks, which may be nothing."""
        remember_source(self._store, self._stored.id, self._cases)
        self._runner.on_open(self._stored.id)
        if not (self._summary and self._summary.complete):
            return self._judge_and_score(refetch_pages=self._runner.refresh)
        # A summary with no `classification` is from an earlier release, which read, matched and scored differently.
        if self._summary.classification is None:
            return self._upgrade(self._summary)
        return shown_again(make_labels_current(self._store, self._stored.id, self._cases.evidence_hash))

    def _upgrade(self, old: Run) -> Run:
        """Works an earlier release's run out again. Unless that takes a call, it keeps its times."""
        run = self._judge_and_score(refetch_pages=False)
        if run.new_calls:
            return run
        summary = load_summary(self._store, self._stored.id)
        summary = msgspec.structs.replace(summary, answered_at=old.answered_at, finished_at=old.finished_at)
        self._stored.finish(summary)
        return shown_again(summary)

    def _judge_and_score(self, *, refetch_pages: bool) -> Run:
        with record_progress(self._store, self._stored.id, self._cases.count) as save_progress:

            def on_progress(stage: Stage, done: int) -> None:
                save_progress(stage, done)
                self._runner.on_progress(stage, done, self._cases.count)

            started = datetime.now(UTC)
            spent = self._judge(functools.partial(on_progress, "Judging"), refetch_pages=refetch_pages)
            summary = self._score(functools.partial(on_progress, "Scoring"), started)
        warnings = (*self._lookup.move_warnings(), *summary.warnings)
        return msgspec.structs.replace(summary, new_calls=spent.calls, new_usage=spent, warnings=warnings)

    def _judge(self, on_done: Callable[[int], None], *, refetch_pages: bool) -> Usage:
        on_done(0)
        stored, lookup, seed = self._stored, self._lookup, self._seed()
        refetch_pages = refetch_pages and self._cases.fetches and not seed
        starts = StartingAnswers(stored, lookup, seed, refetch_pages=refetch_pages)
        is_running = functools.partial(is_being_judged, self._store)
        claims = Claims(lookup.table, stored.asking, is_running, self._stop, rerun=lookup.rerun)
        judger = CaseJudger(self._cases, self._request.permissions, stored, lookup, claims, starts, on_done)
        spent = judger.fill(self._runner.concurrency, self._stop, self._runner.budget)
        stored.save()
        return spent

    def _score(self, on_done: Callable[[int], None], started: datetime) -> Run:
        answered_at = self._request.seed.answered_at if self._request.seed else None
        # After an interrupt, a read that was left open would keep this connection from writing.
        with closing(self._stored.cases()) as judged:
            results = score_cases(self._plan, _with_progress(judged, on_done))
            return finish_run(self._stored, self._plan, self._cases.evidence_hash, results, started, answered_at)

    def _seed(self) -> Seed | None:
        if not (run := self._request.seed):
            return None
        return Seed(self._stored.other(run.run_id), AnswerReuse(plan_of_run(self._store, run), self._plan))


def _with_progress(items: Iterable[T], on_done: Callable[[int], None]) -> Iterator[T]:
    for done, item in enumerate(items, start=1):
        yield item
        on_done(done)


def followed_by(first: Run, second: Run) -> Run:
    """A run that took the place of another within one command, and so accounts for that one's calls too."""
    if second.run_id == first.run_id and second.reused:
        return first
    spent = first.new_usage + second.new_usage
    return msgspec.structs.replace(second, new_calls=spent.calls, new_usage=spent)
