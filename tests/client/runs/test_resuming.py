"""A run pays for each answer once, and reuses none that another model gave."""

import signal
import subprocess
import sys
import threading

from tests.client.rubrics import decision, write_cases, write_rubric, yes_no
from tests.support.providers import LlamaCpp
from verdict_client import files

RUN = "run -r rubric.json -d cases.jsonl"
# A shell that runs the tests in the background would otherwise have the child ignore SIGINT.
MAIN = "import signal as s, verdict_client.cli as c; s.signal(s.SIGINT, s.default_int_handler); c.main()"


def started(command):
    return subprocess.Popen([sys.executable, "-c", MAIN, *command.split()], stderr=subprocess.PIPE, text=True)


def test_an_interrupted_rerun_of_several_models_goes_on_from_the_one_it_reached(verdict, jev):
    def interrupt_the_second_model(request):
        if len(jev.requests) == 15:
            process.kill()
            process.wait()

    write_rubric(yes_no("polite"))
    write_cases(*map(str, range(10)))
    jev.before, command = interrupt_the_second_model, f"{RUN} --models jev,jev-preview --rerun --concurrency 1"
    with started(command) as process:
        process.communicate()
    verdict(command)
    assert len(jev.requests) == 21
    verdict(command)
    assert len(jev.requests) == 41


def test_a_second_process_does_not_join_in_and_a_second_ctrl_c_does_not_wait(verdict, jev, monkeypatch):
    asked, answer = threading.Event(), threading.Event()
    jev.before = lambda request: asked.set() or (answer.wait(60) and None)
    write_rubric(yes_no("polite"))
    write_cases("a")
    monkeypatch.setattr(files, "LOCK_WAIT_SECONDS", 0)
    with started(RUN) as process:
        assert asked.wait(30)
        assert "Another verdict command is judging these cases" in verdict(RUN, exit_code=3).stderr
        process.send_signal(signal.SIGINT)
        assert any("Ctrl-C again" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT
    answer.set()
    assert len(jev.requests) == 1


def test_one_input_that_a_firewall_denies_does_not_stop_the_run(verdict, jev):
    jev.before = lambda request: (403, {}, {}) if request.body["state"] == "0" else None
    write_rubric(yes_no("polite"))
    write_cases(*map(str, range(30)))
    assert verdict.json(f"{RUN} --concurrency 1", exit_code=1)["failed"] == 1
    jev.before = lambda request: (403, {}, {})
    assert verdict.json(f"{RUN} --concurrency 1 --rerun", exit_code=1)["calls"] == 5


def test_another_self_hosted_server_is_another_model(verdict, monkeypatch):
    write_rubric(yes_no("polite", decision(provider="systemone")))
    write_cases("a")
    with LlamaCpp() as first, LlamaCpp() as second:
        for server in (first, second, first):
            for variable, value in server.variables.items():
                monkeypatch.setenv(variable, value)
            verdict(RUN)
        assert (len(first.requests), len(second.requests)) == (1, 1)


def test_an_interrupted_check_keeps_its_promise_and_the_next_asks_again(verdict, jev):
    check = "check -r rubric.json -g cases.jsonl --concurrency 1"
    write_rubric(yes_no("polite"))
    write_cases(*((str(number), {"expected": {"polite": "yes"}}) for number in range(10)))
    verdict(RUN)
    told = threading.Event()

    def interrupt_the_third_call(request):
        if len(jev.requests) == 13:
            process.send_signal(signal.SIGINT)
            told.wait(60)

    jev.before = interrupt_the_third_call
    with started(check) as process:
        assert any("the same command finishes the run" in line for line in process.stderr)
        told.set()
        process.communicate()
    verdict(check)
    assert len(jev.requests) == 20
    verdict(check)
    assert len(jev.requests) == 30
