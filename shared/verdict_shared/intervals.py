"""Confidence intervals."""

import math
from collections.abc import Mapping
from statistics import NormalDist

SIGNIFICANCE = 0.05

_Z = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)


def wilson(successes: float, trials: float) -> tuple[float, float]:
    """The 95% Wilson score interval of a proportion. With no trials, anything is possible."""
    if not trials:
        return 0.0, 1.0
    centre = successes + _Z**2 / 2
    margin = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    return max(0.0, (centre - margin) / (trials + _Z**2)), min(1.0, (centre + margin) / (trials + _Z**2))


def clustered_wilson(successes: int, clusters: Mapping[int, int]) -> tuple[float, float]:
    """The same for trials that come in clusters, as one case's answers do. `clusters` has how many are of each size.

    It allows for a cluster's trials all going the same way, which a small sample cannot rule out. So clusters of equal
    size count as one trial each, and others by Kish's effective sample size.
    """
    trials = sum(size * count for size, count in clusters.items())
    weight = trials / sum(size**2 * count for size, count in clusters.items()) if trials else 0
    return wilson(successes * weight, trials * weight)
