"""What the local model learns from examples, and what that costs against the last release's routing by name.

The data is that of the `local` benchmark, whose folder also needs a `train.csv` to take the examples from.
"""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from tests.support.local_models import require_default_model
from tools.bench.figures import Figure, medians, seconds
from tools.bench.local import generate
from tools.bench.released import VERDICT, released_checkout, variables_for

LABELS = ("--expect", "intent=category")
SEEDS = (0, 1, 2)
LEAST_AGREEMENT = {5: None, 10: 86, 30: 90}


class Router:
    """A copy of the rubric, with the examples that `choice` picks."""

    def __init__(self, data, scratch, variables, *choice):
        self._data, self._variables = data, variables
        self._folder = Path(tempfile.mkdtemp(dir=scratch))
        shutil.copyfile(data / "rubric.yaml", self._folder / "rubric.yaml")
        if choice:
            self._verdict("rubric", "examples", "rubric.yaml", "-d", data / "train.csv", *LABELS, *choice)

    def _verdict(self, *arguments):
        command = [*VERDICT, *map(str, arguments), "--json"]
        return json.loads(subprocess.check_output(command, cwd=self._folder, env=self._variables))

    def run(self):
        shutil.rmtree(self._folder / ".verdict", ignore_errors=True)  # so that no round reuses another's answers
        return self._verdict("run", "-r", "rubric.yaml", "-d", self._data / "test.csv", *LABELS)

    def evaluate(self):
        self._verdict("eval", "-r", "rubric.yaml", "-i", "text:Where is my card?")

    def quality(self):
        """The agreement and the expected calibration error, both in percent."""
        run = self.run()
        calibration = self._verdict("calibrate", "rubric.yaml", "--buckets", 10, "--limit", run["cases"])
        return 100 * run["agreed"] / run["labelled"], 100 * calibration["ece"]


def quality_figures(what, routers, least_agreement=None):
    agreements, errors = zip(*(router.quality() for router in routers), strict=True)
    each = ", ".join(f"{agreement:.1f}" for agreement in agreements)
    yield Figure(f"% agreement with {what}", statistics.fmean(agreements), each, at_least=least_agreement)
    each = ", ".join(f"{error:.1f}" for error in errors)
    yield Figure(f"% calibration error with {what}", max(errors), each, at_most=least_agreement and 5)


def measure():
    require_default_model()
    with tempfile.TemporaryDirectory() as scratch, released_checkout() as released:
        data, variables = Path(os.environ.get("BENCH_LOCAL_DATA") or generate(Path(scratch))), variables_for()
        routers = {"no examples": Router(data, scratch, variables)}
        yield from quality_figures("no examples", routers.values())
        for count, least in LEAST_AGREEMENT.items():
            drawn = [Router(data, scratch, variables, "--per-answer", count, "--seed", seed) for seed in SEEDS]
            yield from quality_figures(f"{count} examples an option", drawn, least)
            routers[f"{count} examples an option"] = drawn[0]
        routers["every example"] = Router(data, scratch, variables, "--all")
        yield from quality_figures("every example", [routers["every example"]])

        del routers["5 examples an option"]
        by_name = Router(data, scratch, variables_for(released))
        before, *times = medians(*(seconds(each.run) for each in (by_name, *routers.values())), rounds=3)
        for (what, router), time in zip(routers.items(), times, strict=True):
            yield Figure(
                f"cases/s with {what}, over the last release's by name",
                before / time,
                f"{time:.1f} s against {before:.1f} s; one `eval` takes {seconds(router.evaluate)():.1f} s",
                at_least=None if what == "every example" else 0.8,
            )
