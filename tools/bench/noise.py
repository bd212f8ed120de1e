"""How often `diff --fail-on worse` fails a rubric whose judge flips 4% of its answers, in a seeded simulation."""

import itertools
from dataclasses import replace

from tests.support.noisy_judges import NOISES, WORSE_BY, Scenario, share_failed
from tools.bench.figures import Figure

TRIALS = 5_000


def measure():
    for criteria, noise, repeats in itertools.product((1, 5), NOISES, (1, 3)):
        scenario = Scenario(noise, criteria, repeats)
        setting = f"criteria {criteria}, noise {noise}, runs a side {repeats}"
        unchanged, worse = (scenario.findings(TRIALS, worse_by, seed=1) for worse_by in (0, WORSE_BY))
        yield _figure(f"unchanged rubrics that fail, in % ({setting})", unchanged, at_most=5)
        yield _figure(f"rubrics 3 points worse that fail, in % ({setting})", worse, at_least=95)
        if criteria > 1:
            spread = replace(scenario, spread=True).findings(TRIALS, WORSE_BY, seed=1)
            yield _figure(f"rubrics 0.6 points worse on each criterion that fail, in % ({setting})", spread)


def _figure(what, findings, **target):
    first_test = sum(each.conclusion == "worse" and each.basis == "labels" for each in findings) / len(findings)
    detail = f"{len(findings):,} trials; {first_test:.1%} by the test of all the labels alone"
    return Figure(what, 100 * share_failed(findings), detail, **target)
