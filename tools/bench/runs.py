"""How close `verdict run` comes to the ideal time against a slow model, and how it grows with its cases."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from tests.client.rubrics import BINARY, benchmark, criterion, write_cases, write_rubric, yes_no
from tests.support.providers import TypeSafe
from tools.bench.figures import Figure, medians, seconds

LATENCY, IN_FLIGHT, CALLS = 0.1, 32, 3_000
RULES = [
    criterion("polite", benchmark("keywords", keywords=["sorry", "thanks"], mode="any"), scale=BINARY),
    criterion("order", benchmark("regex", pattern=r"order [0-9]+")),
    criterion("brief", benchmark("length", min=5, max=25)),
]
# From /proc, since the peak that `wait4` reports includes that of the parent.
WITH_PEAK = """import atexit, pathlib, verdict_client.cli
atexit.register(lambda: pathlib.Path("status").write_text(pathlib.Path("/proc/self/status").read_text()))
verdict_client.cli.main()"""


def write_replies(count):
    texts = (f"{'Sorry' if number % 3 else 'Well'}, order {number} left us this morning." for number in range(count))
    write_cases(*((text, {"expected": {"polite": True}}) for text in texts), path=f"{count}.jsonl")
    return f"{count}.jsonl"


def verdict(*words, **variables):
    """Runs the command, and returns its JSON and its peak memory in MB."""
    command = [sys.executable, "-c", WITH_PEAK, *map(str, words), "--json"]
    printed = subprocess.run(command, env=os.environ | variables, capture_output=True, check=True).stdout
    return json.loads(printed), int(Path("status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def fresh_run(cases, *options, **variables):
    with tempfile.TemporaryDirectory() as store:
        return verdict("run", "-r", "rubric.json", "-d", cases, *options, VERDICT_DATA_DIR=store, **variables)


def measure():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield in_flight()
        yield from growth()
        yield from reuse()


def in_flight():
    write_rubric(yes_no("polite"))
    with TypeSafe() as jev:
        jev.before = lambda request: time.sleep(LATENCY)

        def running(cases):
            return seconds(lambda: fresh_run(cases, "--concurrency", IN_FLIGHT, **jev.variables))

        whole, of_one = medians(running(write_replies(CALLS)), running(write_replies(1)))
    taken, ideal = whole - (of_one - LATENCY), CALLS * LATENCY / IN_FLIGHT
    what = f"{CALLS:,} cases at {LATENCY * 1e3:.0f} ms, {IN_FLIGHT} in flight, over the ideal time"
    return Figure(what, taken / ideal, f"{taken:.2f} s, {ideal:.2f} s", at_most=1.25)


def growth():
    write_rubric(*RULES, aggregation={"passThreshold": 60})
    few, many, peaks = write_replies(10_000), write_replies(100_000), {}

    def running(cases):
        return seconds(lambda: peaks.update({cases: max(peaks.get(cases, 0), fresh_run(cases)[1])}))

    short, long = medians(running(few), running(many))
    yield Figure("100,000 rule-judged cases over 10,000", long / short, f"{long:.1f} s, {short:.1f} s", at_most=12)
    detail = f"{peaks[many]:.0f} MB, and {peaks[few]:.0f} MB with 10,000"
    yield Figure("their peak memory over 300 MB", peaks[many] / 300, detail, at_most=1)


def reuse(count=10_000):
    """Each round has a new title, so that it makes a new run of stored answers."""
    cases, titles, peaks = write_replies(count), itertools.count(), []
    with TypeSafe() as jev, tempfile.TemporaryDirectory() as store:

        def running(*criteria):
            write_rubric(*criteria, name=f"Title {next(titles)}")
            _, peak = verdict("run", "-r", "rubric.json", "-d", cases, VERDICT_DATA_DIR=store, **jev.variables)
            peaks.append(peak)

        running(yes_no("polite"))
        reusing, by_rules = medians(seconds(lambda: running(yes_no("polite"))), seconds(lambda: running(*RULES)))
        if len(jev.requests) != count:
            raise SystemExit(f"{count:,} cases took {len(jev.requests):,} calls")
    detail = f"{reusing:.1f} s, {by_rules:.1f} s, at most {max(peaks):.0f} MB"
    yield Figure(
        f"{count:,} cases of stored answers over as many judged by rules", reusing / by_rules, detail, at_most=2
    )
