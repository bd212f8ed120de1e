import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.client.rubrics import (
    BINARY,
    RUNAWAY_PATTERN,
    RUNAWAY_TEXT,
    benchmark,
    criterion,
    gives,
    write_rubric,
)

RUN = "run -r rubric.json -d cases.csv"
POLITE = criterion("polite", benchmark("keywords", keywords=["sorry"]), scale=BINARY)
TABLE = """id,text,polite,passed,split,labelSource
a,Sorry,yes,yes,development,ai_unreviewed
b,No,yes,yes,evaluation,ai_unreviewed
c,Never,no,,evaluation,
d,So sorry,,,,
"""


def write_texts(*texts):
    Path("cases.csv").write_text("\n".join(["text", *texts]))


@pytest.fixture
def _labelled(verdict):
    write_rubric(POLITE, aggregation={"passThreshold": 50})
    Path("cases.csv").write_text(TABLE)


@pytest.mark.usefixtures("_labelled")
def test_a_run_counts_agreement_with_the_labels(verdict):
    run = verdict.json(RUN)
    counts = {"cases": 4, "labelled": 3, "agreed": 2, "passed": 2, "failed": 0, "askedHuman": 0, "calls": 0}
    assert run.items() >= counts.items()
    assert (run["meanScore"], run["verdicts"]) == (50, {"labelled": 2, "agreed": 1})
    assert run["labelSources"] == {"ai_unreviewed": 2, "unknown": 1}


@pytest.mark.usefixtures("_labelled")
def test_results_go_to_stdout_and_progress_to_stderr(verdict):
    result = verdict(RUN)
    assert "polite 2 of 3 66.7%" in " ".join(result.stdout.split())
    assert "b: polite: labelled yes, judged no" in result.stdout
    assert result.stderr.startswith("Judging 4 cases")


@pytest.mark.usefixtures("_labelled")
def test_a_split_judges_only_its_cases(verdict):
    run = verdict.json(f"{RUN} --split evaluation")
    assert (run["cases"], run["agreed"]) == (2, 1)


@pytest.mark.usefixtures("_labelled")
def test_a_run_names_its_version_after_the_file_has_changed(verdict):
    run = verdict.json(RUN)
    write_rubric(criterion("other", gives(1)))
    assert verdict.json("eval -i text:x -r", run["runId"][:12])["versionId"] == run["versionId"]
    assert "holds no run run_zzz" in verdict("eval -i text:x -r run_zzz", exit_code=2).stderr


@pytest.mark.usefixtures("_labelled")
def test_changed_labels_give_new_numbers(verdict):
    assert verdict.json(RUN)["agreed"] == 2
    Path("cases.csv").write_text(TABLE.replace("No,yes", "No,no"))
    assert verdict.json(RUN)["agreed"] == 3


def test_a_changed_input_file_gives_new_numbers(verdict):
    write_rubric(POLITE)
    Path("set").mkdir()
    Path("set/cases.jsonl").write_text(json.dumps({"inputs": [{"type": "file", "path": "reply.md"}]}))
    for text, mean in [("Sorry", 100), ("Never", 0)]:
        Path("set/reply.md").write_text(text)
        assert verdict.json("run -r rubric.json -d set/cases.jsonl")["meanScore"] == mean


def test_a_complete_run_is_reused_unless_rerun(verdict, endpoint):
    write_rubric(criterion("a", benchmark("http", url=endpoint.url)))
    write_texts("x", "y")
    first, again = verdict.json(RUN), verdict.json(RUN)
    assert again.pop("labelledAt") > first.pop("labelledAt")
    assert (first.pop("newUsage")["calls"], again.pop("newUsage")["calls"]) == (2, 0)
    assert again == first | {"reused": True, "newCalls": 0, "reusedAnswers": 2}
    assert (first["calls"], endpoint.texts) == (2, ["x", "y"])

    endpoint.answer = lambda request: request.reply({"score": 1})
    fresh = verdict.json(f"{RUN} --rerun")
    assert (fresh["meanScore"], len(endpoint.requests)) == (100, 4)
    assert verdict.json(RUN)["runId"] == fresh["runId"] != first["runId"]


def test_errors_exit_1_and_only_they_are_retried(verdict, endpoint, monkeypatch):
    def refuse_one(request):
        refused = (request.body["text"], request.body["criterion"]["id"]) == ("y", "b")
        request.reply({"score": 1, "echo": request.headers["Authorization"]}, status=400 if refused else 200)

    monkeypatch.setenv("SCORER_KEY", "s3cret-key-value")
    monkeypatch.setenv("VERDICT_ALLOW", f"SCORER_KEY@{endpoint.origin}")
    judge = benchmark("http", url=endpoint.url, apiKeyEnv="SCORER_KEY")
    write_rubric(criterion("a", judge), criterion("b", judge))
    Path("cases.csv").write_text("id,text,b\none,x,10\ntwo,y,10\n")
    endpoint.answer = refuse_one
    failed = verdict.json(RUN, exit_code=1)
    assert (failed["failed"], failed["labelled"]) == (1, 1)
    [failure] = failed["firstFailures"]
    assert (failure["case"], failure["text"], failure["message"]) == ("two", "y", f"b: {endpoint.origin} answered 400")

    endpoint.answer = lambda request: request.reply({"score": 1})
    mended = verdict.json(RUN)
    assert (mended["runId"], mended["failed"], mended["agreed"]) == (failed["runId"], 0, 2)
    assert mended["calls"] == len(endpoint.requests) == 5
    assert not any(b"s3cret" in file.read_bytes() for file in Path(".verdict").rglob("*.*"))


def test_concurrency_is_the_number_of_calls_in_flight(verdict, endpoint):
    together, flying, peaks = threading.Barrier(3, timeout=10), [], []

    def answer(request):
        flying.append(request)
        peaks.append(len(flying))
        together.wait()
        flying.remove(request)
        request.reply({"score": 1})

    endpoint.answer = answer
    write_rubric(criterion("a", benchmark("http", url=endpoint.url)))
    write_texts(*"abcdefghi")
    assert verdict.json(f"{RUN} --concurrency 3")["calls"] == 9
    assert max(peaks) == 3


def test_a_bad_label_stops_the_run_before_the_first_call(verdict, endpoint):
    write_rubric(criterion("a", benchmark("http", url=endpoint.url)))
    Path("cases.csv").write_text("text,a\nx,1\ny,lots\n")
    verdict(RUN, exit_code=2)
    assert endpoint.requests == []


@pytest.mark.parametrize(
    ("interruption", "option", "repeated"), [(signal.SIGINT, "", ""), (signal.SIGKILL, "--rerun", "c")]
)
def test_the_same_command_finishes_an_interrupted_run(verdict, endpoint, interruption, option, repeated):
    def interrupt_at_c(request):
        if request.body["text"] == "c" and process.poll() is None:
            process.send_signal(interruption)
        request.reply({"score": 1})

    write_rubric(criterion("a", benchmark("http", url=endpoint.url)))
    write_texts(*"abcde")
    endpoint.answer = interrupt_at_c
    command = f"{RUN} --concurrency 1 {option}"
    # A shell that runs the tests in the background would otherwise have the child ignore SIGINT.
    script = "import signal as s, verdict_client.cli as c; s.signal(s.SIGINT, s.default_int_handler); c.main()"
    with subprocess.Popen([sys.executable, "-c", script, *command.split()], stderr=subprocess.PIPE) as process:
        assert b"Traceback" not in process.communicate()[1]
    assert endpoint.texts[:3] == list("abc")  # the next call may start before the signal is handled
    assert verdict.json(command)["cases"] == 5
    assert endpoint.texts == sorted("abcde" + repeated)


@pytest.mark.usefixtures("_short_pattern_limit")
def test_a_runaway_pattern_stops_the_run_instead_of_costing_its_limit_for_every_case(verdict):
    write_rubric(criterion("slow", benchmark("regex", pattern=RUNAWAY_PATTERN)))
    write_texts("fine", *[RUNAWAY_TEXT] * 2_000)
    errors = verdict(RUN, exit_code=2).stderr
    assert "cases.csv:3: slow: the pattern '^(a|aa)+$' ran past its time limit" in errors


def test_one_cause_that_fails_every_case_is_told_once(verdict):
    write_rubric(criterion("intent", {"type": "decision"}, choices=["refund", "other"]))
    Path("cases.csv").write_text("text,intent\n" + "x,other\n" * 12)
    result = verdict(RUN, exit_code=1)
    assert "12 of 12 cases failed" in result.stderr
    assert result.stderr.count("intent: TYPESAFE_API_KEY is not set") == 1
