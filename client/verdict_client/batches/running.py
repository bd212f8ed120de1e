"""Starts, stops and resumes batches, each in a thread.

Invariants:
- A start names the attempt that its page showed, and is ignored once that is past. So a form that is sent again spends
  nothing, even after the batch has stopped at its limit.
- A batch is running for as long as a process holds its lock, so one whose process was killed can be resumed at once.
"""

import logging
import threading
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from verdict_client.batches.plans import Batch, batch_path, load_batch, open_cases, save_batch
from verdict_client.batches.uploads import is_held, load_upload, upload_folder
from verdict_client.engine.calls.retrying import Stopped
from verdict_client.engine.cost.budget import Budget
from verdict_client.engine.plan import judging_plan
from verdict_client.files import file_lock
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Run
from verdict_client.records.usage import format_cost
from verdict_client.runs.progress import RunProgress, Stage, load_progress
from verdict_client.runs.runner import Runner
from verdict_client.runs.send_to_inbox import add_run_to_inbox
from verdict_client.runs.storage import load_summary
from verdict_client.store import versions
from verdict_client.store.database import Store
from verdict_shared.errors import BudgetReached, Conflict, InvalidInput, NotFound, VerdictError
from verdict_shared.formatting import counted

BatchState = Literal["running", "stopped", "interrupted", "finished"]

_log = logging.getLogger(__name__)


class BatchStatus(NamedTuple):
    """`progress` is None until its run has begun, and once that has finished. `run` is set if the batch has."""

    batch: Batch
    state: BatchState
    progress: RunProgress | None
    run: Run | None


def batch_status(store: Store, batch: Batch) -> BatchStatus:
    # Asked on both sides of the read, so that a batch which starts or ends meanwhile is not taken for interrupted.
    was_running = _is_running(store, batch)
    batch = load_batch(store, batch.upload_id, batch.id)
    is_running = was_running or _is_running(store, batch)
    if batch.is_finished and batch.run_id and not is_running:
        return BatchStatus(batch, "finished", None, load_summary(store, batch.run_id))
    state: BatchState = "running" if is_running else "stopped" if batch.stopped_by else "interrupted"
    return BatchStatus(batch, state, load_progress(store, batch.run_id) if batch.run_id else None, None)


class BatchRunner:
    """The batches that this process runs."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._attempts: dict[str, _Attempt] = {}

    def start(self, batch: Batch, resolved: ResolvedRubric, *, attempt: int, budget: Budget | None = None) -> None:
        """Starts or resumes it, or retries its errors. `attempt` is the `attempts` that the caller was shown."""
        store = self._store
        _require_prices(store, resolved, budget)
        load_upload(store, batch.upload_id)
        with file_lock(upload_folder(store, batch.upload_id) / "starting.lock"):
            with suppress(NotFound):
                batch = load_batch(store, batch.upload_id, batch.id)
            if batch.attempts != attempt or _is_running(store, batch):
                return
            versions.save(store, resolved.version, resolved.origin)
            batch = replace(
                batch, attempts=attempt + 1, started_at=datetime.now(UTC), is_finished=False, stopped_by=None
            )
            started = self._attempts[batch.id] = _Attempt(store, batch, resolved, budget)
            started.begin()

    def stop(self, batch: Batch) -> None:
        """The calls in flight still end, and their answers are kept."""
        attempt = self._attempts.get(batch.id)
        if attempt and attempt.is_alive():
            attempt.stop_requested.set()
            attempt.stop.set()
        elif _is_running(self._store, batch):
            raise Conflict("Another `verdict watch` is running this batch. Stop it there.", code="batch_running")

    def is_stopping(self, batch: Batch) -> bool:
        attempt = self._attempts.get(batch.id)
        return bool(attempt and attempt.is_alive() and attempt.stop_requested.is_set())

    def wait(self) -> None:
        for attempt in list(self._attempts.values()):
            attempt.join()

    def close(self) -> None:
        """Interrupts every batch, and waits for the calls in flight, since they are paid for."""
        for attempt in list(self._attempts.values()):
            attempt.stop.set()
        self.wait()


class _Attempt(threading.Thread):
    def __init__(self, store: Store, batch: Batch, resolved: ResolvedRubric, budget: Budget | None) -> None:
        super().__init__(name="verdict-batch", daemon=True)
        self.stop, self.stop_requested = threading.Event(), threading.Event()
        self._store, self._batch, self._resolved, self._budget = store, batch, resolved, budget
        self._begun = threading.Event()
        self._failure: VerdictError | None = None

    def begin(self) -> None:
        """Returns once the batch is saved and reads as running."""
        self.start()
        self._begun.wait()
        if self._failure:
            raise self._failure

    def run(self) -> None:
        with ExitStack() as stack:
            try:
                _lock_path(self._store, self._batch).parent.mkdir(exist_ok=True)
                stack.enter_context(file_lock(_lock_path(self._store, self._batch)))
                self._save(self._batch)
            except VerdictError as error:
                self._failure = error
                return
            finally:
                self._begun.set()
            self._save(self._ended())

    def _ended(self) -> Batch:
        try:
            self._judge()
        except Stopped:
            reason = "You stopped it." if self.stop_requested.is_set() else None
        except BudgetReached:
            reason = f"It reached your limit of {_describe_limits(self._budget)}."
        except VerdictError as error:
            reason = str(error)
        except Exception:
            _log.exception("A batch failed.")
            reason = "It failed. The terminal that runs `verdict watch` has the cause."
        else:
            return replace(self._batch, is_finished=True)
        return replace(self._batch, stopped_by=reason)

    def _judge(self) -> None:
        runner = Runner(
            self._store,
            on_progress=self._stop_if_asked,
            stop=self.stop,
            budget=self._budget,
            on_open=lambda run_id: self._save(replace(self._batch, run_id=run_id)),
        )
        with open_cases(self._store, self._batch, self._resolved) as cases:
            add_run_to_inbox(self._store, runner.run(self._resolved, cases), cases)

    def _stop_if_asked(self, stage: Stage, _done: int, _total: int) -> None:
        """A runner looks at `stop` only before a call, and some rubrics make none."""
        if stage == "Judging" and self.stop.is_set():
            raise Stopped

    def _save(self, batch: Batch) -> None:
        save_batch(self._store, batch)
        self._batch = batch
        with self._store.writing():  # moves the counter that open pages follow
            pass


def _require_prices(store: Store, resolved: ResolvedRubric, budget: Budget | None) -> None:
    try:
        Runner(store, budget=budget).require_prices([judging_plan(resolved.version)])
    except InvalidInput as error:
        if error.code != "unknown_price":
            raise
        message = "A limit on cost cannot be kept while a model's price is unknown. Limit the calls instead."
        raise InvalidInput(message, code=error.code) from None


def _describe_limits(budget: Budget | None) -> str:
    calls, cost = (budget.max_calls, budget.max_cost) if budget else (None, None)
    limits = [None if calls is None else counted(calls, "call"), None if cost is None else format_cost(cost)]
    return " or ".join(filter(None, limits))


def _is_running(store: Store, batch: Batch) -> bool:
    return is_held(_lock_path(store, batch))


def _lock_path(store: Store, batch: Batch) -> Path:
    return batch_path(store, batch.upload_id, batch.id).with_suffix(".running")
