"""This process's queue worker: it runs tasks, relays the outboxes to DBOS, and recovers dead workers' tasks."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from verdict_client.engine.cost.meter import metered_by
from verdict_client.gateway.context import TenantContext
from verdict_client.metering.meter import meter_of_job
from verdict_client.serve.queue import heartbeats
from verdict_client.serve.queue.attempts import attempt_job
from verdict_client.serve.queue.deliveries import deliver_webhook
from verdict_client.serve.queue.resumptions import resume_flow_run
from verdict_client.serve.queue.workflows import TaskQueue
from verdict_client.store import keys, outbox
from verdict_client.store.database import DEFAULT_TENANT
from verdict_client.store.outbox import QueueTask
from verdict_shared.errors import VerdictError

logger = logging.getLogger(__name__)

# The pause between scans of all outboxes, which find the tasks that other processes wrote.
SCAN_SECONDS = 1.0
# The pause after each tenant in a scan, so that many tenants make a scan longer and not heavier.
TENANT_PAUSE_SECONDS = 0.05
# The pause between relays. It batches tasks under load, since most of DBOS's cost is for each poll of a queue.
RELAY_SECONDS = 0.2
GRACE_SECONDS = 5

_RELAY_BATCH = 100


class Worker:
    """Works in background threads, from when it is created until it is closed."""

    def __init__(self, default_tenant: TenantContext) -> None:
        self._default_tenant = default_tenant
        self._root = default_tenant.store
        self._id = f"worker_{secrets.token_hex(8)}"
        self._monitor = heartbeats.HeartbeatMonitor(self._root)
        self._tenants_to_relay: SimpleQueue[str] = SimpleQueue()
        # Each running task has its own, because the engine also sets it when that task fails.
        self._stop_events: set[threading.Event] = set()
        self._closing, self._closed = threading.Event(), threading.Event()
        self._beat()  # before it can hold a task, or other workers would take it for dead
        self._queue = TaskQueue(self._root, self._id, self._run_task)
        _repeat(self._beat, heartbeats.BEAT_SECONDS, until=self._closed)
        _repeat(self._relay_notified, RELAY_SECONDS, until=self._closing)
        _repeat(self._scan_outboxes, SCAN_SECONDS, until=self._closing)
        _repeat(self._maintain_queue, heartbeats.BEAT_SECONDS, until=self._closing)

    def notify(self, tenant: str) -> None:
        """Have this tenant's outbox relayed now, rather than after the next scan. It does not block."""
        self._tenants_to_relay.put(tenant)

    def is_healthy(self) -> bool:
        return time.monotonic() - self._last_beat < heartbeats.SILENCE_SECONDS

    def close(self) -> None:
        """Unfinished tasks go to another worker at once, or to the next one that starts."""
        if self._closing.is_set():
            return
        self._closing.set()
        self._queue.close(GRACE_SECONDS if self._stop_events else 0)
        for stop in list(self._stop_events):
            stop.set()
        self._closed.set()
        with suppress(VerdictError):  # the others will notice that its beats have stopped
            heartbeats.remove(self._root, self._id)

    def _run_task(self, tenant: str, task: QueueTask) -> None:
        self._stop_events.add(stop := threading.Event())
        try:
            if task.kind == "job":
                with metered_by(meter_of_job(self._root.of_tenant(tenant), task.about)):
                    attempt_job(self._default_tenant.for_tenant(tenant), task, stop)
            elif task.kind == "resume":
                resume_flow_run(self._root.of_tenant(tenant), task, stop)
            else:
                deliver_webhook(self._default_tenant.for_tenant(tenant), task)
        finally:
            self._stop_events.remove(stop)
        self.notify(tenant)  # a slot is free, and the task may have added another to the outbox

    def _beat(self) -> None:
        heartbeats.beat(self._root, self._id)
        self._last_beat = time.monotonic()

    def _relay_notified(self) -> None:
        waiting = self._tenants_to_relay
        with suppress(Empty):
            first = waiting.get(timeout=SCAN_SECONDS)
            for tenant in {first, *(waiting.get_nowait() for _ in range(waiting.qsize()))}:
                self._relay(tenant)  # if it raises, the next scan finds what is left
            self._queue.wake()

    def _relay(self, tenant: str) -> None:
        store = self._root.of_tenant(tenant)
        if tasks := outbox.oldest(store, _RELAY_BATCH):
            for task in tasks:
                self._queue.enqueue(tenant, task)
            outbox.remove(store, tasks)
        if len(tasks) == _RELAY_BATCH:
            self.notify(tenant)

    def _scan_outboxes(self) -> None:
        for tenant in keys.tenants(self._root) | {DEFAULT_TENANT}:
            try:
                if outbox.oldest(self._root.of_tenant(tenant), 1):
                    self.notify(tenant)
            except VerdictError as error:  # one tenant's broken store must not stop the others' work
                logger.warning("%s", error)
            if self._closing.wait(TENANT_PAUSE_SECONDS):
                return

    def _maintain_queue(self) -> None:
        # Busy workers first: a worker beats before it runs a task, so one that has just started counts as live.
        busy = self._queue.busy_workers()
        for dead in busy - self._monitor.live_workers() - {self._id}:
            if count := self._queue.recover(dead):
                logger.warning("Took over %d unfinished tasks from %s, which has stopped.", count, dead)
        self._queue.rerun_failed()
        self._queue.delete_finished()


def _repeat(work: Callable[[], None], pause: float, *, until: threading.Event) -> None:
    def loop() -> None:
        last_error = None
        while not until.is_set():
            try:
                work()
                last_error = None
            except Exception as error:
                if str(error) != last_error and not until.is_set():  # log an outage once, not every second
                    logger.warning("The queue is held up: %s", error, exc_info=not isinstance(error, VerdictError))
                last_error = str(error)
            until.wait(pause)

    threading.Thread(target=loop, name=f"verdict{work.__name__}", daemon=True).start()
