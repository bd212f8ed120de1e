"""Exact paired tests. Each asks how likely a result this uneven is, if each case were as likely to move either way."""

import math
from collections import Counter
from collections.abc import Mapping

# Past this many cases the normal approximation is close, and errs towards "could be chance".
_MAX_EXACT_CASES = 50
# For the exact count, sizes are rounded to this many steps. Every number of runs up to 6 divides it.
_STEPS = 240


def mcnemar(gains: int, losses: int) -> float:
    """McNemar's exact test, two-sided."""
    total = gains + losses
    # In logarithms, since whole numbers would take time that grows with the square of the cases.
    scale = math.lgamma(total + 1) - total * math.log(2)
    terms = (scale - math.lgamma(k + 1) - math.lgamma(total - k + 1) for k in range(min(gains, losses) + 1))
    return _rounded(2 * math.fsum(map(math.exp, terms)))


def sign_flip(differences: Mapping[float, int]) -> float:
    """The paired permutation test of a mean, two-sided. `differences` has how many cases moved by each amount.

    When they all move by the same amount, it is McNemar's test.
    """
    moved = {amount: cases for amount, cases in differences.items() if amount and cases}
    sizes = set(map(abs, moved))
    if len(sizes) <= 1:
        return mcnemar(*rises_and_falls(moved))
    # As shares of the largest, so that no square overflows.
    largest = max(sizes)
    shares = [(amount / largest, cases) for amount, cases in moved.items()]
    if sum(moved.values()) <= _MAX_EXACT_CASES:
        steps = [round(share * _STEPS) or (1 if share > 0 else -1) for share, cases in shares for _ in range(cases)]
        return _exact_sign_flip(steps)
    total = abs(math.fsum(share * cases for share, cases in shares)) - min(sizes) / largest
    variance = math.fsum(share**2 * cases for share, cases in shares)
    return _rounded(math.erfc(total / math.sqrt(2 * variance)))


def rises_and_falls(differences: Mapping[float, int]) -> tuple[int, int]:
    rises = sum(cases for amount, cases in differences.items() if amount > 0)
    return rises, sum(cases for amount, cases in differences.items() if amount < 0)


def _exact_sign_flip(differences: list[int]) -> float:
    """Counts the ways to choose the cases that go against the rest, and yet add up to no more than those that did."""
    against = min(sum(each for each in differences if each > 0), -sum(each for each in differences if each < 0))
    ways = Counter({0: 1})
    for size in map(abs, differences):
        ways.update({total + size: count for total, count in ways.items() if total + size <= against})
    return _rounded(2 * ways.total() / 2 ** len(differences))


def _rounded(p_value: float) -> float:
    return min(1.0, float(f"{p_value:.9g}"))
