"""How far a run has got, for other processes to read.

A run is going for as long as its process holds the run's lock. The system releases that however the process ends, so a
killed run reads as interrupted at once, and a slow one never does.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from verdict_client.files import file_lock, is_locked
from verdict_client.records import Record
from verdict_client.runs.storage import require_folder
from verdict_client.store.database import Store
from verdict_client.store.rows import decode, row_by_prefix
from verdict_shared.errors import StorageError, VerdictError

SAVE_EVERY_SECONDS = 0.5

Stage = Literal["Judging", "Scoring"]
RunState = Literal["running", "interrupted", "stopped"]

_probing = threading.Lock()


class _SavedProgress(Record, frozen=True, kw_only=True):
    stage: Stage = "Judging"
    done: int = 0
    total: int | None
    stopped_by: str | None = None


class RunProgress(NamedTuple):
    """`done` counts the cases that are through the `stage`. A run from an earlier release has no `total`.

    A run is `stopped` if an error ended it, such as a budget that ran out. `reason` is that error's message.
    It `has_results` if it finished once, and is now trying its errors again.
    """

    run_id: str
    version_id: str
    state: RunState
    stage: Stage
    done: int
    total: int | None
    reason: str | None
    has_results: bool


@contextmanager
def record_progress(store: Store, run_id: str, total: int) -> Iterator[Callable[[Stage, int], None]]:
    """Gives a function to call with the stage and the cases done in it. A thread saves that, so no case waits."""
    latest, ended = _SavedProgress(total=total), threading.Event()

    def advance(stage: Stage, done: int) -> None:
        nonlocal latest
        latest = _SavedProgress(stage=stage, done=done, total=total)

    def save_until_ended() -> None:
        saved = None
        while not ended.wait(SAVE_EVERY_SECONDS):
            if latest is not saved:
                _save(store, run_id, saved := latest, wake_pages=False)

    saver = threading.Thread(target=save_until_ended, name="verdict-progress", daemon=True)
    with file_lock(_lock_path(store, run_id)):
        _save(store, run_id, latest, wake_pages=True)
        saver.start()
        last: _SavedProgress | None = None
        try:
            yield advance
        except BaseException as error:
            last = msgspec.structs.replace(latest, stopped_by=_reason(error))
            raise
        finally:
            ended.set()
            saver.join()
            _save(store, run_id, last, wake_pages=True)


def load_progress(store: Store, run_id: str) -> RunProgress | None:
    """None if the run has finished and nothing is judging it again. A unique prefix of the id will do."""
    (run_id,) = row_by_prefix(store, "runs", "id", run_id)
    query = """SELECT version_id, progress, summary IS NOT NULL, CASE WHEN summary IS NULL AND progress IS NULL
        THEN (SELECT count(*) FROM run_cases WHERE run = number) END FROM runs WHERE id = ?"""
    was_running = _is_running(store, run_id)
    with store.connect() as connection:
        version_id, encoded, is_finished, stored_cases = connection.execute(query, [run_id]).fetchone()
    # Asked on both sides of the read, so that a run which starts or ends meanwhile is not taken for interrupted.
    is_running = was_running or _is_running(store, run_id)
    if is_finished and not (is_running and encoded):
        return None
    saved = decode(encoded, _SavedProgress) if encoded else _SavedProgress(done=stored_cases, total=None)
    state: RunState = "stopped" if saved.stopped_by else "running" if is_running else "interrupted"
    return RunProgress(
        run_id, version_id, state, saved.stage, saved.done, saved.total, saved.stopped_by, bool(is_finished)
    )


def unfinished_runs(store: Store, limit: int) -> list[RunProgress]:
    """The newest runs that have not finished, or whose errors are being tried again."""
    if not store.exists():
        return []
    query = "SELECT id FROM runs WHERE summary IS NULL OR progress IS NOT NULL ORDER BY number DESC LIMIT ?"
    with store.connect() as connection:
        ids = [row[0] for row in connection.execute(query, [limit])]
    return [progress for run_id in ids if (progress := load_progress(store, run_id))]


def _is_running(store: Store, run_id: str) -> bool:
    with _probing:  # a probe holds the lock for a moment, and another must not take that for the run
        return is_locked(_lock_path(store, run_id))


def _reason(error: BaseException) -> str | None:
    return error.message if isinstance(error, VerdictError) else None


def _save(store: Store, run_id: str, progress: _SavedProgress | None, *, wake_pages: bool) -> None:
    """Only the start and the end move the store's counter, or every open page would reload all through a run."""
    # A store that cannot be written fails the run where its answers are saved, with the error that matters.
    with suppress(StorageError), store.writing() if wake_pages else store.connect() as connection:
        encoded = msgspec.json.encode(progress) if progress else None
        connection.execute("UPDATE runs SET progress = ? WHERE id = ?", [encoded, run_id])


def _lock_path(store: Store, run_id: str) -> Path:
    return require_folder(store).folder / "runs" / f"{run_id}.lock"
