"""The arithmetic of an ad study. It does no I/O. docs/reference/studies.md defines each term."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from verdict_client.engine.scoring.scales import round_off_noise
from verdict_client.records import Record
from verdict_client.studies.rows import Ad, JudgedRow
from verdict_shared.formatting import excerpt
from verdict_shared.intervals import wilson

DEFAULT_SURVIVOR_DAYS = 60
MAX_SURVIVOR_DAYS = 3650
COIN_FLIP_GAP = 0.05
PLAYBOOK_BRANDS = 2
OPENING_LINE_CHARS = 125

# Ads that fit no option share nothing that a brief could copy.
_NOT_A_PATTERN = ("other", "unclear")

Fate = Literal["survivor", "short", "too_young"]


class StudiedAd(Ad, frozen=True, kw_only=True):
    """`labels` include people's ratings, and `rated` names the questions that have one."""

    case: str
    fate: Fate
    labels: dict[str, str]
    rated: tuple[str, ...]
    error: str | None


class Survival(Record, frozen=True, kw_only=True):
    """`rate` is the share of the `counted` ads that are `survivors`, and `interval` its 95% Wilson interval."""

    counted: int
    survivors: int
    too_young: int
    rate: float | None
    interval: tuple[float, float] | None


class Pattern(Record, frozen=True, kw_only=True):
    """One answer to one question. It is `above` or `below` the category only if its whole interval is."""

    question: str
    option: str
    survival: Survival
    difference: float | None
    standing: Literal["above", "below", "unclear"]


class Play(Record, frozen=True, kw_only=True):
    """A pattern, and the brands that each have a survivor with it."""

    question: str
    option: str
    brands: tuple[str, ...]
    survivors: int


class CoinFlip(Record, frozen=True, kw_only=True):
    """A label whose two likeliest `options` were too close to call. `rating` is a person's answer."""

    case: str
    question: str
    options: dict[str, float]
    rating: str | None
    rater: str | None


class OpeningLine(Record, frozen=True, kw_only=True):
    case: str
    text: str
    brand: str | None
    days: int


class AdFindings(Record, frozen=True, kw_only=True):
    """With `mostly_live`, most ads under the bar still run. There is no `playbook` if no ad has a brand."""

    survivor_days: int
    mostly_live: bool
    errors: int
    category: Survival
    patterns: tuple[Pattern, ...]
    playbook: tuple[Play, ...] | None
    coin_flips: tuple[CoinFlip, ...]
    opening_lines: tuple[OpeningLine, ...]
    ads: tuple[StudiedAd, ...]


def study_ads(ads: Sequence[Ad], judged: Sequence[JudgedRow], survivor_days: int) -> AdFindings:
    """An ad with an error is left out of the category too, so that it is compared with the same ads as a pattern."""
    stopped = [ad.stopped for ad in ads if ad.days < survivor_days]
    mostly_live = 2 * sum(stopped) < len(stopped)
    studied = [
        _studied(ad, row, _fate(ad, survivor_days, mostly_live=mostly_live))
        for ad, row in zip(ads, judged, strict=True)
    ]
    answered = [ad for ad in studied if not ad.error]
    category, by_pattern = _survival(answered), _by_pattern(answered)
    survivors = sorted((ad for ad in studied if ad.fate == "survivor"), key=lambda ad: -ad.days)
    return AdFindings(
        survivor_days=survivor_days,
        mostly_live=mostly_live,
        errors=len(studied) - len(answered),
        category=category,
        patterns=tuple(_patterns(by_pattern, category)),
        playbook=_playbook(by_pattern) if any(ad.brand for ad in ads) else None,
        coin_flips=tuple(flip for row in judged for flip in _coin_flips(row)),
        opening_lines=tuple(
            OpeningLine(case=ad.case, text=opening_line(ad), brand=ad.brand, days=ad.days) for ad in survivors
        ),
        ads=tuple(studied),
    )


def opening_line(ad: Ad) -> str:
    return excerpt(ad.text.splitlines()[0].strip(), OPENING_LINE_CHARS)


def _fate(ad: Ad, survivor_days: int, *, mostly_live: bool) -> Fate:
    """A recent ad is too young even if it has stopped. Counting only a new pattern's failures would condemn it.

    Where most of the young ones still run, leaving them out would give every pattern nearly 100%.
    """
    if ad.days >= survivor_days:
        return "survivor"
    is_recent = not ad.stopped or (ad.age is not None and ad.age < survivor_days)
    return "too_young" if is_recent and not mostly_live else "short"


def _studied(ad: Ad, row: JudgedRow, fate: Fate) -> StudiedAd:
    return StudiedAd(
        **{name: getattr(ad, name) for name in Ad.__struct_fields__},
        case=row.case,
        fate=fate,
        labels={question: label.value for question, label in row.labels.items()},
        rated=tuple(question for question, label in row.labels.items() if label.rating),
        error=row.error,
    )


def _survival(ads: Iterable[StudiedAd]) -> Survival:
    fates = Counter(ad.fate for ad in ads)
    survivors, counted = fates["survivor"], fates["survivor"] + fates["short"]
    return Survival(
        counted=counted,
        survivors=survivors,
        too_young=fates["too_young"],
        rate=survivors / counted if counted else None,
        interval=wilson(survivors, counted) if counted else None,
    )


_ByPattern = dict[str, dict[str, list[StudiedAd]]]


def _by_pattern(ads: Iterable[StudiedAd]) -> _ByPattern:
    found: _ByPattern = {}
    for ad in ads:
        for question, option in ad.labels.items():
            found.setdefault(question, {}).setdefault(option, []).append(ad)
    return found


def _patterns(by_pattern: _ByPattern, category: Survival) -> Iterator[Pattern]:
    """By question, and then from the highest rate down."""
    for question, options in by_pattern.items():
        patterns = (_pattern(question, option, _survival(ads), category) for option, ads in options.items())
        yield from sorted(
            patterns,
            key=lambda each: (each.difference is None, -(each.difference or 0), -each.survival.counted, each.option),
        )


def _pattern(question: str, option: str, own: Survival, category: Survival) -> Pattern:
    if own.rate is None or own.interval is None or category.rate is None:
        return Pattern(question=question, option=option, survival=own, difference=None, standing="unclear")
    low, high = (round_off_noise(bound - category.rate) for bound in own.interval)
    return Pattern(
        question=question,
        option=option,
        survival=own,
        difference=round_off_noise(own.rate - category.rate),
        standing="above" if low > 0 else "below" if high < 0 else "unclear",
    )


def _playbook(by_pattern: _ByPattern) -> tuple[Play, ...]:
    plays = []
    for question, options in by_pattern.items():
        for option, ads in options.items():
            survivors = [ad for ad in ads if ad.fate == "survivor"]
            brands = tuple(sorted({ad.brand for ad in survivors if ad.brand}, key=str.casefold))
            if len(brands) >= PLAYBOOK_BRANDS and option not in _NOT_A_PATTERN:
                plays.append(Play(question=question, option=option, brands=brands, survivors=len(survivors)))
    return tuple(sorted(plays, key=lambda play: (-len(play.brands), -play.survivors)))


def _coin_flips(row: JudgedRow) -> Iterator[CoinFlip]:
    for question, label in row.labels.items():
        if not (shares := label.probabilities):
            continue
        second, first = sorted(shares.values())[-2:]
        if round_off_noise(first - second) < COIN_FLIP_GAP:
            likeliest = heapq.nlargest(2, shares, key=shares.__getitem__)
            options = {option: round_off_noise(shares[option]) for option in likeliest}
            yield CoinFlip(case=row.case, question=question, options=options, rating=label.rating, rater=label.rater)
