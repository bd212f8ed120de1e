"""Has the local model learn a new version before a service switches to it, so that no evaluation waits for that."""

import atexit
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from verdict_client.engine.calls.retrying import Stopped
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.plan import judging_plan
from verdict_client.engine.providers import local
from verdict_client.judging.evaluate import permissions_for
from verdict_client.remote.replies import ServerReply
from verdict_client.remote.snapshots import VerifiedSnapshot
from verdict_client.sdk.callbacks import logger
from verdict_client.sdk.snapshot_state import SnapshotState
from verdict_shared.errors import VerdictError
from verdict_shared.rubric.frozen import Version
from verdict_shared.rubric.judges import DecisionJudge, is_local_judge

# After this, the service switches and the learning goes on.
MAX_WAIT_SECONDS = 20.0
# How often the server is asked meanwhile, so that a rollback does not wait for the learning.
_ASK_AGAIN_SECONDS = 0.5


class _Lesson(NamedTuple):
    revision: int
    thread: threading.Thread
    deadline: float


class AdvanceLearning:
    """Learns new versions and candidates of the names that this process has judged with. One follower uses it."""

    def __init__(self) -> None:
        self._lesson: _Lesson | None = None

    def holds_back(self, state: SnapshotState, reply: ServerReply) -> bool:
        """Whether to drop the reply and ask again. Any further change on the server ends the wait."""
        if not (local.is_in_use() and (held := state.snapshot)):
            return False
        lesson, self._lesson = self._lesson, None
        with suppress(Exception):  # applying the reply reports what is wrong with it
            offered = state.snapshot_after(reply, held)
            lesson = lesson or _lesson_for(state, held, offered)
            if lesson and lesson.revision == offered.revision and time.monotonic() < lesson.deadline:
                lesson.thread.join(_ASK_AGAIN_SECONDS)
                self._lesson = lesson if lesson.thread.is_alive() else None
        return self._lesson is not None


def _lesson_for(state: SnapshotState, held: VerifiedSnapshot, offered: VerifiedSnapshot) -> _Lesson | None:
    names = state.reporter.overrides.watched.copy()
    if not (new := _versions(offered, names) - _versions(held, names)):
        return None
    thread = _start_learning(list(new), permissions_for(state.route.address.url, state.options.allow))
    return _Lesson(offered.revision, thread, time.monotonic() + MAX_WAIT_SECONDS)


def _versions(snapshot: VerifiedSnapshot, names: set[str]) -> set[Version]:
    promoted = (snapshot.names[name].promoted for name in names & snapshot.names.keys())
    candidates = (snapshot.rollouts[name].candidate for name in names & snapshot.rollouts.keys())
    return {each for each in (*promoted, *candidates) if isinstance(each, Version)}


def _start_learning(versions: Sequence[Version], permissions: Permissions) -> threading.Thread:
    stop = threading.Event()

    def finish() -> None:
        """A thread that is inside ONNX Runtime when Python exits can abort the process."""
        stop.set()
        thread.join()

    def run() -> None:
        try:
            for version in versions:
                _learn(version, permissions, stop)
        except Stopped:
            pass
        except Exception:
            logger.exception("Verdict could not learn a new version in advance")
        finally:
            atexit.unregister(finish)

    thread = threading.Thread(target=run, name="verdict-learning", daemon=True)
    atexit.register(finish)
    thread.start()
    return thread


def _learn(version: Version, permissions: Permissions, stop: threading.Event) -> None:
    for question, slot in judging_plan(version).every_slot():
        if isinstance(slot.judge, DecisionJudge) and is_local_judge(slot.judge) and question.criterion.examples:
            with suppress(VerdictError):  # an evaluation reports it
                local.learn(slot.judge, question.kind, question.options, permissions, stop)
