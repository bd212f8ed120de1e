"""What a study of 2,000 rows adds to a run of them, against a model that answers at once."""

import os
import resource
import subprocess
import tempfile
from contextlib import chdir
from datetime import date, timedelta
from pathlib import Path

from tests.client.studies.known_tables import write_table
from tests.support.programs import SCRIPTS
from tests.support.providers import TypeSafe
from tools.bench.figures import Figure, medians
from verdict_client.authoring.templates import template_rubric

ROWS = 2_000


def ad_tables(count):
    """The study's table, and one that gives a run the same inputs."""
    texts = [
        f"Cold feet at desk {number}? Our wool socks last ten winters, or your money back." for number in range(count)
    ]
    starts = [date(2026, 6, 30) - timedelta(number % 300) for number in range(count)]
    rows = (
        (text, f"Brand {number % 25}", f"{start:%b %d, %Y}", start + timedelta(number % 40) if number % 3 else "")
        for number, (text, start) in enumerate(zip(texts, starts, strict=True))
    )
    return [("Primary text", "Advertiser", "Start date", "End date"), *rows], [("ad",), *zip(texts)]


def keyword_tables(count):
    rows = [
        (f"wool socks {at // 10}", f"The socks of list {at}", f"https://example.com/{at}", "2024-03-05", at % 100)
        for at in range(count)
    ]
    header = ("keyword", "title", "url", "published", "domain_rating")
    study = [(*header, "Position", "Volume"), *((*row, at % 10 + 1, f"{at // 10}.5K") for at, row in enumerate(rows))]
    return study, [(*header, "today"), *((*row, 2026) for row in rows)]


def processor_seconds(jev, count, *words):
    """A measurement of the command in an empty store. It leaves out the model, which would hide any difference."""

    def measurement():
        jev.requests.clear()
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        with tempfile.TemporaryDirectory() as store:
            variables = os.environ | jev.variables | {"VERDICT_DATA_DIR": store}
            subprocess.run([SCRIPTS / "verdict", *words, "--json"], env=variables, capture_output=True, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if len(jev.requests) != count:
            raise SystemExit(f"{count:,} rows took {len(jev.requests):,} calls")
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return measurement


def measure(count=ROWS, rounds=5):
    kinds = (("ads", "ad-anatomy", ad_tables), ("keywords", "serp-beatability", keyword_tables))
    with tempfile.TemporaryDirectory() as folder, chdir(folder), TypeSafe() as jev:
        for kind, template, tables in kinds:
            for name, rows in zip(("study.csv", "cases.csv"), tables(count), strict=True):
                write_table(name, rows)
            Path("rubric.yaml").write_text(template_rubric(template).text)
            study, run = medians(
                processor_seconds(jev, count, "study", kind, "study.csv", "--as-of", "2026-06-30"),
                processor_seconds(jev, count, "run", "-r", "rubric.yaml", "-d", "cases.csv"),
                rounds=rounds,
            )
            what = f"a study of {kind} with {count:,} rows over a run of them, in processor time"
            yield Figure(what, study / run, f"{study:.2f} s, {run:.2f} s", at_most=1.1)
