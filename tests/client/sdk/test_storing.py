"""The SDK keeps its connection to a store's folder between calls, and must lose nothing by it."""

import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.client.rubrics import criterion, gives, write_rubric
from verdict_client import InvalidInput, evaluate, load_evaluation

START = """
import os, signal, sys, threading
from verdict_client import evaluate
def judge():
    os.write(1, f"{evaluate('rubric.json', 'Hello', store='kept').id}\\n".encode())
"""


@pytest.fixture(autouse=True)
def _rubric(verdict):
    write_rubric(criterion("only", gives(1)))


def judge(store="kept"):
    return evaluate("rubric.json", "Hello", store=store).id


def run(script, exit_code=0):
    """The ids that the script's calls returned."""
    process = subprocess.run([sys.executable, "-c", START + script], capture_output=True, text=True, check=False)
    assert (process.returncode, "Cannot use" in process.stderr) == (exit_code, False), process.stderr
    return process.stdout.split()


def stored(ids, store="kept"):
    """How many of them a copy of the folder holds. No open connection can stand in for a copy's files."""
    subprocess.run(["cp", "-r", store, "copy"], check=True)
    return len({load_evaluation(each, store="copy").id for each in ids})


def test_what_was_returned_survives_a_kill():
    assert stored(run("judge(); judge(); os.kill(os.getpid(), signal.SIGKILL)", -signal.SIGKILL)) == 2


def test_a_process_that_ends_leaves_everything_in_one_file():
    ids = run("judge(); judge()")
    assert ([file.name for file in Path("kept").glob("store.db*")], stored(ids)) == (["store.db"], 2)


def test_children_forked_while_threads_store_go_on_storing_after_their_parent_ends():
    script = """
judge()
threads = [threading.Thread(target=lambda: [judge() for _ in range(20)]) for _ in range(2)]
for thread in threads:
    thread.start()
parent_ended, parent_lives = os.pipe()
for _ in range(3):
    if os.fork() == 0:
        judge(); os.close(parent_lives); os.read(parent_ended, 1); judge(); os._exit(0)
"""
    assert stored(run(script)) == 1 + 2 * 20 + 3 * 2


def test_a_child_judges_though_it_was_forked_while_a_thread_was_finding_the_project():
    script = """
from verdict_client.project.context import Workspace
inside, forked, around = threading.Event(), threading.Event(), Workspace.around
def around_slowly(folder):
    Workspace.around = around; inside.set(); forked.wait()
    return around(folder)
judge(); Workspace.around = around_slowly
threading.Thread(target=judge).start(); inside.wait()
if os.fork() == 0:
    signal.alarm(30); judge(); os._exit(0)
forked.set()
"""
    assert stored(run(script)) == 3


def test_threads_store_at_once():
    with ThreadPoolExecutor(8) as pool:
        assert stored(list(pool.map(judge, ["kept"] * 40))) == 40


@pytest.mark.parametrize(
    "remove",
    [
        lambda: shutil.rmtree("kept"),
        lambda: Path("kept").rename("old"),
        lambda: Path("kept/store.db").rename("old.db"),
        lambda: (Path("kept").rename("old"), shutil.copytree("old", "kept")),
    ],
    ids=["deleted", "moved", "file moved", "restored"],
)
def test_a_store_that_is_taken_away_is_opened_again(remove):
    judge()
    remove()
    assert stored([judge()]) == 1


def test_a_service_that_read_its_stores_files_loses_nothing_to_another_process():
    ids = [judge()]
    Path("kept/store.db").read_bytes()  # this drops SQLite's locks, so the other process deletes the log as it ends
    assert stored([*ids, *run("judge()"), judge()]) == 3


def test_a_relative_store_follows_the_working_folder(monkeypatch):
    judge()
    Path("elsewhere").mkdir()
    shutil.copy("rubric.json", "elsewhere")
    monkeypatch.chdir("elsewhere")
    assert stored([judge()]) == 1


def test_a_store_that_is_opened_to_others_is_made_private_again():
    judge()
    Path("kept/store.db").chmod(0o644)
    judge()
    assert Path("kept/store.db").stat().st_mode & 0o077 == 0


def test_an_environment_audits_as_its_options_say_unless_a_call_says_otherwise(team, service, verdict):
    team.ship("please")
    prod = service(store="reviews", audit=1)
    audited = prod.evaluate("reply", "please", metadata={"trace_id": "t1"})
    prod.evaluate("reply", "not audited", audit=0, keep_inputs=True)
    line = prod.lines("reply", "a line", metadata={"trace_id": "t2"}).lines[0].evaluation
    waiting = [(item["evaluationId"], item["metadata"]) for item in verdict.json("inbox --store reviews")]
    assert waiting == [(audited.id, {"trace_id": "t1"}), (line.id, {"trace_id": "t2"})]
    assert len(verdict.json("cases export --store reviews")) == 3
    with pytest.raises(InvalidInput, match="`metadata` needs a store"):
        service().evaluate("reply", "please", metadata={"trace_id": "t3"})
