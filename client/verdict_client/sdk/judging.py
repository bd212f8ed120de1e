"""One SDK call that judges: it stores the results if asked to, and reports those that wait for people."""

import asyncio
import contextvars
import functools
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict, TypeVar

from verdict_client.engine.dispatch import Dispatcher
from verdict_client.engine.inputs.reading import read_single
from verdict_client.engine.plan import judging_plan
from verdict_client.flows.loading import Flow
from verdict_client.flows.records import FlowRun
from verdict_client.flows.running import route, save_flow_run
from verdict_client.judging.evaluate import judge, save_evaluation
from verdict_client.judging.line_fields import LineFieldMapping
from verdict_client.judging.lines import judge_lines, save_lines
from verdict_client.judging.records import JudgedLines, Unit
from verdict_client.judging.store_options import StoreOptions
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Evaluation, Inputs, outstanding_waits
from verdict_client.sdk.callbacks import CallbackQueue, logger
from verdict_client.sdk.options import Folder, OnPending, require_sync_callbacks
from verdict_client.sdk.rollouts.participant import Participant
from verdict_client.store import store_at
from verdict_client.store.database import Store
from verdict_client.store.pool import ForkSafePool
from verdict_shared.errors import InvalidInput
from verdict_shared.names import short_id
from verdict_shared.rubric.frozen import Version

MAX_ASYNC_EVALUATIONS = 256

T = TypeVar("T")

_warned_of: set[str] = set()
# Opening and closing a folder's database takes many times as long as storing an evaluation in it.
_connections = ForkSafePool[Any](max_idle=4)


class LineOptions(TypedDict, total=False):
    """`before` gives each line the three before it. `field` takes the line, and `fixed` fills the other fields."""

    by: Unit
    before: bool
    field: str | None
    fixed: Mapping[str, Any] | None


@dataclass(slots=True)
class JudgingCall:
    """Call `evaluate`, `lines` or `run_flow` on any thread, and then `finish` on the caller's own.

    A failure to store goes to `callbacks` and is not raised, so a full disk does not lose an answer that is paid for.
    A call that belongs to no environment has no `rollouts`.
    """

    allow: Sequence[str] | None
    store: Folder | None
    store_options: StoreOptions
    on_pending: OnPending | None
    callbacks: CallbackQueue
    rollouts: Participant | None = None
    _stop: threading.Event = field(default_factory=threading.Event)
    _results: list[tuple[Version, Evaluation]] = field(default_factory=list)

    def __post_init__(self) -> None:
        require_sync_callbacks(self.on_pending)

    def evaluate(self, resolved: ResolvedRubric, inputs: Inputs, key: str | None = None) -> Evaluation:
        dispatcher = Dispatcher(stop=self._stop)
        if self.rollouts:
            judged = self.rollouts.judge(resolved, inputs, key, dispatcher)
        else:
            judged = judge(resolved, inputs, self.allow, dispatcher)
        self._results.append((judged.resolved.version, judged.evaluation))
        if self.store:
            with self.callbacks.reporting_errors():
                save_evaluation(open_store(self.store), judged, self.store_options)
        return judged.evaluation

    def lines(
        self, resolved: ResolvedRubric, text: str | Path, options: LineOptions, key: str | None = None
    ) -> JudgedLines:
        if unknown := sorted(options.keys() - LineOptions.__optional_keys__):
            raise TypeError(f"lines() got an unexpected keyword argument {unknown[0]!r}")
        if not isinstance(text, str | Path):
            raise InvalidInput(f"Give the text as one string or as a Path, and not as {type(text).__name__}.")
        exhibit, mapping = read_single(text), LineFieldMapping(**options)
        if self.rollouts:
            judged = self.rollouts.judge_lines(resolved, exhibit, mapping, key, self._stop)
        else:
            judged = judge_lines(resolved, exhibit, mapping, self.allow, self._stop)
        result = judged.result
        if self.store:
            with self.callbacks.reporting_errors():
                result = save_lines(open_store(self.store), judged, self.store_options)
        self._results += [(each.resolved.version, each.evaluation) for each in judged.judged]
        return result

    def run_flow(self, flow: Flow, inputs: Inputs, entry: str | None, key: str | None = None) -> FlowRun:
        dispatcher = Dispatcher(stop=self._stop)
        if self.rollouts:
            routed = self.rollouts.route(flow, inputs, entry, key, dispatcher)
        else:
            routed = route(flow, inputs, entry, allow=self.allow, dispatcher=dispatcher)
        self._results += [(each.resolved.version, each.evaluation) for each in routed.judged]
        if self.store:
            with self.callbacks.reporting_errors():
                save_flow_run(open_store(self.store), routed, self.store_options)
        return routed.run

    async def in_thread(self, work: Callable[[], T]) -> T:
        """Run `work` off the event loop. Once the caller is cancelled, no further model is asked."""
        try:
            return await asyncio.wrap_future(_executor(os.getpid()).submit(contextvars.copy_context().run, work))
        finally:
            self._stop.set()

    def finish(self, result: T) -> T:
        """Run the caller's callbacks, and return `result`."""
        self.callbacks.flush()
        for version, evaluation in self._results:
            if not (self.store or self.on_pending):
                _warn_if_people_are_asked(version)
            elif self.on_pending and outstanding_waits(evaluation):
                try:
                    self.on_pending(evaluation)
                except Exception:
                    logger.exception("A Verdict callback failed")
        return result


def open_store(location: Folder) -> Store:
    return store_at(location, _connections)


def _warn_if_people_are_asked(version: Version) -> None:
    if judging_plan(version).asks_people and version.id not in _warned_of:
        _warned_of.add(version.id)
        warnings.warn(
            f"{short_id(version.id)} hands work to people, and nobody will see it. "
            "Pass store= to put it in an inbox, or on_pending= to be told.",
            stacklevel=4,
        )


@functools.cache
def _executor(pid: int) -> ThreadPoolExecutor:
    """Waits on models would fill asyncio's small default executor. One for each process, as a fork loses threads."""
    return ThreadPoolExecutor(MAX_ASYNC_EVALUATIONS, thread_name_prefix="verdict-evaluate")
