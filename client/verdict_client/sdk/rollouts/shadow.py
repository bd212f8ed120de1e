"""One subject that waits to be judged by a shadow's candidate.

Invariants:
- It is counted once, as compared or as dropped.
- It holds only what was read from the inputs, so the caller may change or delete those.
- The candidate's result goes to the counts and to `on_shadow`, and nowhere else.
"""

import contextvars
import threading

from verdict_client.engine.calls.retrying import Stopped
from verdict_client.engine.cost.meter import current_meter, metered_by
from verdict_client.engine.dispatch import Dispatcher
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.judging.evaluate import JudgedSubject, rejected_subject
from verdict_client.judging.shadow import judge_shadow
from verdict_client.judging.telemetry import emit_evaluation
from verdict_client.records import Fault
from verdict_client.sdk.callbacks import logger
from verdict_client.sdk.rollouts.candidate import Candidate
from verdict_shared.errors import RateLimited


class Shadow:
    """`inputs` are as the candidate reads them, or else why it refuses them."""

    def __init__(self, candidate: Candidate, stable: JudgedSubject, inputs: JudgeInputs | Fault) -> None:
        self.size = stable.judge_inputs.size
        if isinstance(inputs, JudgeInputs) and inputs is not stable.judge_inputs:
            self.size += inputs.size
        self._candidate, self._stable, self._inputs = candidate, stable, inputs
        self._context = contextvars.copy_context()
        self._stop = threading.Event()
        self._counted = threading.Lock()

    def run(self) -> None:
        self._context.run(self._run)

    def drop(self) -> None:
        self._stop.set()
        if self._counted.acquire(blocking=False):
            self._candidate.count_dropped()

    def _run(self) -> None:
        if not (judged := self._judge()):
            self.drop()
        elif self._counted.acquire(blocking=False):
            self._candidate.count_comparison(self._stable, judged)
            if on_shadow := self._candidate.state.options.on_shadow:
                try:
                    on_shadow(self._stable.evaluation, judged.evaluation)
                except Exception:
                    logger.exception("A Verdict callback failed")

    def _judge(self) -> JudgedSubject | None:
        candidate, stable = self._candidate, self._stable
        if not (candidate.is_in_progress() and (resolved := candidate.runnable())):
            return None
        if isinstance(self._inputs, Fault):
            rejected = rejected_subject(resolved, stable.judge_inputs, self._inputs)
            emit_evaluation(resolved, rejected.answers, rejected.evaluation, is_shadow=True)
            return rejected
        # One call at a time, because a pool's threads would delay the process's exit.
        with metered_by(current_meter().for_background()):
            dispatcher = Dispatcher(calls_at_once=1, stop=self._stop, gives_way=True)
        allow = candidate.state.options.allow
        try:
            return judge_shadow(resolved, self._inputs, stable.resolved.version, stable.answers, dispatcher, allow)
        except (Stopped, RateLimited):
            return None
