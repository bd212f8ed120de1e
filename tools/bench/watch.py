"""What a 3,000-case run, and a comparison of two, cost to open and to page through."""

import subprocess
import tempfile
from contextlib import ExitStack, chdir
from pathlib import Path

import httpx

from tests.client.watch.sample_store import RUBRIC, write_tickets
from tests.support.programs import SCRIPTS
from tests.support.providers import TypeSafe
from tests.support.watch import watch_process
from tools.bench.figures import Figure, medians, seconds
from tools.bench.runs import verdict
from verdict_client.watch.runs.paging import CASES_PER_PAGE

MANY, FEW = 3_000, 300


def two_runs(count, model):
    write_tickets(count)
    found, _ = verdict("diff", "--base", "base.yaml", "--head", "head.yaml", "-d", "cases.jsonl", **model.variables)
    return {side: found[side]["runId"] for side in ("base", "head")}


def measure():
    with tempfile.TemporaryDirectory() as folder, chdir(folder), ExitStack() as stack:
        Path("base.yaml").write_text(RUBRIC)
        Path("head.yaml").write_text(RUBRIC.replace("name: Tone", "name: Manner"))
        with TypeSafe() as model:
            many, few = two_runs(MANY, model), two_runs(FEW, model)
        http = stack.enter_context(httpx.Client(timeout=60, trust_env=False))

        def page(url, runs, number=1):
            return lambda: http.get(f"{url}/compare", params=runs | {"page": number}).raise_for_status()

        def first_visit():
            """To a new server, which holds no comparison yet."""
            with watch_process() as url:
                return seconds(page(url, many))()

        command = [SCRIPTS / "verdict", "diff", "--base", many["base"], "--head", many["head"]]
        opening, diffing = medians(
            first_visit, seconds(lambda: subprocess.run(command, capture_output=True, check=True))
        )
        url = stack.enter_context(watch_process())
        last_pages = (page(url, runs, count // CASES_PER_PAGE) for runs, count in ((many, MANY), (few, FEW)))
        long, short = medians(*(seconds(each, repeats=5) for each in last_pages))
        searches = (f"{url}/runs/{runs['head']}?show=all&q=teapot&page=2" for runs in (many, few))
        lists = medians(*(seconds(lambda at=at: http.get(at).raise_for_status(), repeats=5) for at in searches))
    what = "opening a comparison of two 3,000-case runs over `verdict diff` of them"
    yield Figure(what, opening / diffing, f"{opening:.2f} s, {diffing:.2f} s", at_most=1.5)
    what = "its last page over that of two 300-case runs"
    yield Figure(what, long / short, f"{long * 1000:.0f} ms, {short * 1000:.0f} ms", at_most=1.5)
    what = "a page of a search in a 3,000-case run over that in a 300-case run"
    yield Figure(what, lists[0] / lists[1], f"{lists[0] * 1000:.0f} ms, {lists[1] * 1000:.0f} ms", at_most=1.5)
