"""What each kind of job is given for an attempt, and what it hands back.

Invariant: a candidate judges no further attempt once its rollout is aborted or lowered. The stable version starts over.
"""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from verdict_client.engine.calls.retrying import Stopped
from verdict_client.engine.dispatch import Dispatcher
from verdict_client.gateway.context import TenantContext
from verdict_client.judging.evaluate import insert_version
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Fault
from verdict_client.sdk.rollouts.assignment import Assignment, ReadSubjects
from verdict_client.serve.queue import jobs
from verdict_client.serve.queue.jobs import JobProgress, JobRollout, StoredJob
from verdict_client.store import versions
from verdict_client.store.database import Connection
from verdict_shared.errors import InvalidInput, VerdictError

T = TypeVar("T")

logger = logging.getLogger(__name__)

_UNEXPECTED = Fault(code="internal_error", message="The server failed unexpectedly. Its log has the cause.")


@dataclass(frozen=True, kw_only=True)
class AttemptResult:
    """If one of its `faults` may pass, `save_progress` is called and the job is tried again.

    Otherwise `save` stores the result, and then `report` emits its events and adds it to a rollout's counts.
    It `has_advanced` if it got answers that earlier attempts lacked, and should not count against the job.
    """

    faults: Sequence[Fault]
    has_failed: bool
    has_advanced: bool = False
    save_progress: Callable[[Connection], None]
    save: Callable[[Connection], None]
    report: Callable[[], None] = lambda: None


@dataclass
class Attempt:
    """With a `refusal` it must fetch nothing and ask no judge, and give that fault for whatever is unanswered."""

    tenant: TenantContext
    job: StoredJob
    progress: JobProgress
    parts: dict[str, bytes]
    stop: threading.Event
    refusal: Fault | None
    dispatcher: Dispatcher = field(init=False)

    def __post_init__(self) -> None:
        self.dispatcher = Dispatcher(stop=self.stop, retries=False)

    def arguments(self, kind: type[T]) -> T:
        return msgspec.json.decode(self.progress.inputs, type=kind)

    def rubric(self, version_id: str | None = None) -> ResolvedRubric:
        """The job's rubric, at this version or else at its own."""
        version = versions.require(self.tenant.store, version_id or self.job.version_id)
        return ResolvedRubric(version, self.job.origin, self.job.name)

    def follow_rollout(self, read: ReadSubjects) -> tuple[ResolvedRubric, Assignment | None]:
        """Settle the job's version, since its rollout may have changed while it waited."""
        resolved = self.rubric()
        if self.refusal or not (accepted := self.job.rollout):
            return resolved, None
        stable = self.rubric(accepted.stable_version_id)
        if assignment := self.resume_rollout(stable, accepted):
            resolved = assignment.choose(read)
        elif not self.tenant.rubrics.is_promoted(resolved):  # as a candidate is once its rollout has finished
            resolved = stable
        if resolved.version.id != self.job.version_id:
            self._change_version(resolved)
        return resolved, assignment

    def resume_rollout(self, stable: ResolvedRubric, accepted: JobRollout) -> Assignment | None:
        if not (rollouts := self.tenant.rubrics.rollouts):
            return None
        return rollouts.resume(stable, accepted.id, accepted.revision, accepted.percent, is_chosen=accepted.is_chosen)

    def fault_of(self, work: Callable[[], object]) -> Fault | None:
        """Do the work, unless the attempt is refused. An error is returned, since it is part of the job's result."""
        if self.refusal:
            return self.refusal
        try:
            work()
        except Stopped:
            raise
        except VerdictError as error:
            return Fault.of(error)
        except Exception:
            logger.exception("Judging %s failed", self.job.id)
            return _UNEXPECTED
        return None

    def try_to_save(self, change: Callable[[Connection], None]) -> bool:
        """False if the store failed. It may be back by the end, and the answers are paid for, so judging goes on."""
        try:
            self.write_if_current(change)
        except InvalidInput as error:
            logger.warning("%s", error)
            return False
        return True

    def write_if_current(self, change: Callable[[Connection], None]) -> bool:
        """False if a later attempt has begun."""
        with self.tenant.store.writing() as connection:
            if is_current := jobs.find(connection, self.job.id) == self.job:
                change(connection)
        return is_current

    def _change_version(self, resolved: ResolvedRubric) -> None:
        job = msgspec.structs.replace(self.job, version_id=resolved.version.id)

        def change(connection: Connection) -> None:
            insert_version(connection, resolved)
            jobs.change_version(connection, job)

        self.write_if_current(change)
        self.job = job
