"""Takes on a flow run that a person has answered. `flows/resuming.py` does the work, and this schedules its retries."""

import threading
from datetime import datetime

from verdict_client.engine.cost.meter import Meter, metered_by
from verdict_client.engine.dispatch import Dispatcher
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.flows import waits
from verdict_client.flows.resuming import Resumer, resume
from verdict_client.judging.evaluate import JudgedSubject, judge_subject
from verdict_client.metering.admission import LimitReached
from verdict_client.metering.meter import RequestMeter
from verdict_client.project.references import ResolvedRubric
from verdict_client.serve.queue import schedule
from verdict_client.store import flow_waits
from verdict_client.store.database import Store
from verdict_client.store.outbox import QueueTask


def resume_flow_run(store: Store, task: QueueTask, stop: threading.Event) -> None:
    """`store` is the tenant's. If this raises, the same task must run again."""
    with store.connect() as connection:
        if not (wait := waits.find(connection, task.about)):
            return
    if due_at := _attempt(store, task, wait.key_id, stop):
        with store.writing() as connection:
            flow_waits.mark_due(connection, task.about, due_at)


def _attempt(store: Store, task: QueueTask, key_id: str | None, stop: threading.Event) -> datetime | None:
    """Returns when to try again, if that may help."""
    retry_after, meter = 0.0, Meter()

    def judge(resolved: ResolvedRubric, inputs: JudgeInputs) -> JudgedSubject:
        nonlocal retry_after, meter
        with metered_by(meter := RequestMeter(store, key_id)):
            judged = judge_subject(resolved, inputs, dispatcher := Dispatcher(stop=stop, retries=False))
        retry_after = dispatcher.wait_asked
        return judged

    try:
        resumed = resume(store, task.about, Resumer(judge=judge, is_queue=True, name=task.id))
    except LimitReached as refusal:  # the schedule waits minutes at most, so it notices a quota that is raised
        return schedule.next_attempt_time(1, refusal.retry_after or 0)
    if not resumed.failures:
        return resumed.claimed_until
    meter.take_back()  # some of the stage's judges may have answered, but it counts only when it is stored
    return schedule.next_attempt_time(resumed.failures, retry_after)
