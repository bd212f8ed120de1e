"""Runs tasks as DBOS workflows. This is the only module that uses DBOS, which allows one instance in a process."""

import logging
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import msgspec
import psycopg
from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID
from dbos import error as dbos_errors
from sqlalchemy.exc import SQLAlchemyError

from verdict_client.engine.calls.retrying import Stopped
from verdict_client.files import create_private, file_lock, make_private
from verdict_client.serve.queue.postgres import queue_engine, set_up_lock
from verdict_client.store.database import Store
from verdict_client.store.folder import FolderStore
from verdict_client.store.outbox import QueueTask
from verdict_client.store.postgres import PostgresStore
from verdict_shared.errors import StorageError, VerdictError

logger = logging.getLogger(__name__)

# These two are stored with every task, and DBOS runs only the tasks that match. Changing either strands what is queued.
APPLICATION_VERSION = "1"
WORKFLOW_NAME = "turn"

# Tasks at once on each worker. Each kind has its own queue, so that a slow webhook receiver holds up no judging.
CONCURRENCY = {"job": 16, "webhook": 8, "resume": 8}
POLL_SECONDS = 0.5
# The wait before a task that raised is run again.
RERUN_SECONDS = 5.0

_CONNECTIONS = 8
_PAGE_SIZE = 500


class TaskFailed(Exception):
    """Replaces the real error, which may quote an input, because DBOS stores what a workflow raises."""


class TaskQueue:
    """Calls `run_task` with a tenant's name and a task, at least once for each task that is enqueued."""

    def __init__(self, root: Store, worker_id: str, run_task: Callable[[str, QueueTask], None]) -> None:
        # It has no steps. DBOS would store their results, which are inputs and answers, outside the tenant's store.
        @DBOS.workflow(name=WORKFLOW_NAME)
        def workflow(tenant: str, encoded_task: str) -> None:
            task = msgspec.json.decode(encoded_task, type=QueueTask)
            try:
                run_task(tenant, task)
            except Exception as error:
                is_expected = isinstance(error, VerdictError | Stopped)
                logger.warning("%s will be taken again: %r", task.id, error, exc_info=not is_expected)
                raise TaskFailed from None

        self._workflow = workflow
        self._engine = queue_engine(root, _CONNECTIONS) if isinstance(root, PostgresStore) else None
        try:
            # Neither SQLite's journal mode nor DBOS's tables can be set up by two processes at once.
            if isinstance(root, PostgresStore):
                with set_up_lock(root):
                    _launch({"system_database_engine": self._engine}, worker_id)
            elif isinstance(root, FolderStore):
                with file_lock(root.folder / "queue.lock"):
                    _launch({"system_database_url": _sqlite_url(root)}, worker_id)
        except (SQLAlchemyError, sqlite3.Error, psycopg.Error) as error:
            self.close(0)
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StorageError(f"Cannot use the queue beside {root}: {cause}") from None

    def enqueue(self, tenant: str, task: QueueTask) -> None:
        """DBOS ignores a task that it already has. It shares the slots between partitions, so each tenant is one."""
        delay = (task.due_at - datetime.now(UTC)).total_seconds() if task.due_at else 0
        options = SetEnqueueOptions(delay_seconds=delay if delay > 0 else None, queue_partition_key=tenant)
        with SetWorkflowID(f"{tenant}/{task.id}"), options:
            DBOS.enqueue_workflow(task.kind, self._workflow, tenant, msgspec.json.encode(task).decode())

    def wake(self) -> None:
        """Look for tasks now, rather than at the next poll."""
        for kind in CONCURRENCY:
            DBOS.wake_queue(kind)

    def busy_workers(self) -> set[str]:
        running = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        return {each.executor_id for each in running if each.executor_id}

    def recover(self, worker_id: str) -> int:
        """Put a dead worker's tasks back in the queue, and return how many there were."""
        return len(DBOS.recover_workflows([worker_id]))

    def rerun_failed(self) -> None:
        """A task raises if its tenant's store fails. Retrying inside the workflow would hold other tenants' slots."""
        cutoff = datetime.now(UTC) - timedelta(seconds=RERUN_SECONDS)
        for workflow_id in _workflow_ids(["ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"], cutoff.isoformat()):
            with suppress(dbos_errors.DBOSException):  # another worker rewound it first
                DBOS.rewind_workflow(workflow_id)

    def delete_finished(self) -> None:
        """DBOS would keep them for ever."""
        while finished := _workflow_ids(["SUCCESS"]):
            DBOS.delete_workflows(finished)
            if len(finished) < _PAGE_SIZE:
                break

    def close(self, grace_seconds: int) -> None:
        """Start no more tasks, and wait at most that long for those that are running."""
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=grace_seconds)
        if self._engine:
            self._engine.dispose()


def _workflow_ids(statuses: list[str], completed_before: str | None = None) -> list[str]:
    found = DBOS.list_workflows(
        status=statuses, completed_before=completed_before, limit=_PAGE_SIZE, load_input=False, load_output=False
    )
    return [each.workflow_id for each in found]


def _launch(database: DBOSConfig, worker_id: str) -> None:
    DBOS(
        config={
            **database,
            "name": "verdict",
            "dbos_system_schema": "verdict_queue",
            "application_version": APPLICATION_VERSION,
            "executor_id": worker_id,
            "serializer": DBOSPortableJSONSerializer(),  # not pickle, which would run what the database holds
            "use_listen_notify": False,
            "sys_db_pool_size": _CONNECTIONS,
            "db_engine_kwargs": {"pool_pre_ping": False},  # DBOS tries again after a lost connection anyway
            "log_level": "WARNING",
        }
    )
    DBOS.launch()
    for kind, limit in CONCURRENCY.items():
        DBOS.register_queue(
            kind, worker_concurrency=limit, partition_worker_concurrency=limit, polling_interval_sec=POLL_SECONDS
        )


def _sqlite_url(root: FolderStore) -> str:
    path = (root.folder / "queue.db").absolute()
    create_private(path)
    make_private(root.folder.glob("queue.db*"))
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")  # persistent. Without it, every poll waits for every write
    return f"sqlite:///{path}"
