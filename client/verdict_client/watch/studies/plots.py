"""Where the marks of a study's two maps go. Positions are shares of the plot, so that it fits any width."""

import math
import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

from verdict_client.studies.ads import AdFindings, opening_line
from verdict_client.studies.keyword_table import PAGE_ONE
from verdict_client.studies.keywords import KeywordFindings
from verdict_shared.formatting import counted

_DAY_TICKS = (0, 7, 30, 90, 180, 365, 730, 1825, 3650, 10_000, 36_500)
_MOST_TICKS = 6


class Tick(NamedTuple):
    at: float
    label: str


class Dot(NamedTuple):
    """`y` is from the top. `tone` is a class in studies.css."""

    x: float
    y: float
    tone: str
    title: str


class Map(NamedTuple):
    """`bar` is where the line between the two sides is drawn."""

    dots: list[Dot]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    bar: Tick


def ad_map(findings: AdFindings, picked: Callable[[str], bool] = lambda case: True) -> Map:
    """Days are on a square-root scale, since most ads are young and a few are years old."""
    longest = 1.08 * max(findings.survivor_days * 1.5, *(ad.days for ad in findings.ads))
    powers = max(2, math.ceil(math.log2(max(ad.variants for ad in findings.ads))))

    def across(days: int) -> float:
        return math.sqrt(days / longest)

    def down(power: float) -> float:
        return 1 - (power + 0.5) / (powers + 1)

    dots = [
        Dot(
            across(ad.days),
            down(math.log2(ad.variants) + 0.5 * _spread(ad.case)),
            "faded" if not picked(ad.case) else "error" if ad.error else ad.fate,
            f"{counted(ad.days, 'day')}, {counted(ad.variants, 'variant')}: {opening_line(ad)}",
        )
        for ad in findings.ads
    ]
    x_ticks = [Tick(across(days), f"{days:,}") for days in _DAY_TICKS if days <= longest]
    return Map(
        sorted(dots, key=lambda dot: dot.tone != "faded"),
        [tick for tick in x_ticks if not 0 < tick.at < 0.08],
        _thinned([Tick(down(power), _short(2**power)) for power in range(powers + 1)]),
        Tick(across(findings.survivor_days), counted(findings.survivor_days, "day")),
    )


def keyword_map(findings: KeywordFindings) -> Map | None:
    """Of the keywords that have a volume, which is on a logarithmic scale."""
    if not (pages := [(page, math.log10(page.volume or 1)) for page in findings.keywords if page.volume is not None]):
        return None
    low = math.floor(min(power for _, power in pages))
    high = max(low + 1, math.ceil(max(power for _, power in pages)))

    def across(count: float) -> float:
        return (count + 0.5) / (PAGE_ONE + 1)

    def down(power: float) -> float:
        return 0.95 - 0.9 * (power - low) / (high - low)

    tones = {True: "survivor", False: "short", None: "error"}
    dots = [
        Dot(
            across(page.beatable + 0.5 * _spread(page.name)),
            down(power),
            "first" if page.name == findings.first else tones[page.takeable],
            f"{page.name}: {page.volume:,} searches, {page.beatable} beatable",
        )
        for page, power in reversed(pages)
    ]
    return Map(
        dots,
        [Tick(across(count), str(count)) for count in range(PAGE_ONE + 1)],
        _thinned([Tick(down(power), _short(10**power)) for power in range(low, high + 1)]),
        Tick(across(findings.bar - 0.5), "Takeable"),
    )


def _spread(name: str) -> float:
    """From -0.5 to 0.5, and the same each time, so that equal values do not hide each other."""
    return zlib.crc32(name.encode()) / 2**32 - 0.5


def _thinned(ticks: Sequence[Tick]) -> list[Tick]:
    return list(ticks[:: math.ceil(len(ticks) / _MOST_TICKS)])


def _short(number: int) -> str:
    return f"{number // 10**6:,}M" if number >= 10**6 else f"{number // 1000}K" if number >= 1000 else str(number)
