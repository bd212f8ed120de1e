"""What another process can tell of a run that has not finished."""

import subprocess
import threading
from pathlib import Path

import pytest

from tests.client.rubrics import write_cases, write_rubric, yes_no
from tests.support.programs import SCRIPTS
from tests.support.waiting import eventually
from verdict_client.runs.progress import load_progress, unfinished_runs
from verdict_client.store.folder import FolderStore

RUN = "run -r rubric.json -d cases.jsonl --concurrency 1"


@pytest.fixture
def store(verdict, jev, monkeypatch):
    monkeypatch.setenv("VERDICT_DATA_DIR", str(folder := Path("store").resolve()))
    write_rubric(yes_no("polite"))
    write_cases(*(f"case {number}" for number in range(5)))
    return FolderStore(folder)


def states(store):
    return [(each.state, each.done, each.total) for each in unfinished_runs(store, 10)]


def test_a_run_is_running_until_it_is_killed_and_is_gone_once_finished(verdict, jev, store):
    released = threading.Event()
    jev.before = lambda request: b"case 3" in request.content and not released.wait(60)
    with subprocess.Popen([SCRIPTS / "verdict", *RUN.split()], stdout=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: states(store) == [("running", 3, 5)], 60)
        finally:
            process.kill()
            released.set()
    assert states(store) == [("interrupted", 3, 5)]

    run = verdict.json(RUN)["runId"]
    assert (states(store), load_progress(store, run[:10])) == ([], None)
