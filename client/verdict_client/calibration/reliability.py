"""Computes agreement by confidence, the suggested `minConfidence` threshold, and agreement between people."""

import itertools
import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from statistics import fmean

from msgspec.structs import asdict

from verdict_client.calibration.records import (
    ENOUGH_AUDITS,
    MIN_SUBJECTS,
    SAMPLES,
    Bucket,
    BucketStatus,
    CalibrationOptions,
    Figures,
    Metric,
    PairCounts,
    PairSample,
    SampleCounts,
    Suggestion,
)
from verdict_client.calibration.sampling import Observation
from verdict_client.records import Label
from verdict_shared.intervals import clustered_wilson

# Edges are rounded like confidences, so that a confidence of 1/3 falls in the bucket that starts at 1/3.
_DIGITS = 9


def compute_figures(observations: Sequence[Observation], options: CalibrationOptions) -> Figures:
    """Pairs outside the chosen sample are set aside. Their ratings still count, as ones that have no pair."""
    samples = _sample_counts(observations)
    sample = _fairest_sample(observations) if options.sample == "fairest" else options.sample
    observations = [
        each._replace(pair=None) if each.pair and sample not in ("all", each.pair.sample) else each
        for each in observations
    ]
    pairs = [each.pair for each in observations if each.pair]
    differences = [pair.difference for pair in pairs if pair.difference is not None]
    buckets = _buckets(observations, options)
    return Figures(
        **asdict(_tally(observations)),
        error=_mean([abs(difference) for difference in differences]),
        bias=_mean(differences),
        ece=_calibration_error(buckets) if pairs else None,
        label_sources=dict(Counter(pair.source for pair in pairs).most_common()),
        sample=sample,
        samples=samples,
        from_audits=sum(pair.sample == "audited" for pair in pairs),
        from_escalations=sum(pair.sample == "escalated" for pair in pairs),
        buckets=buckets,
        suggestion=_suggest_min_confidence(observations, buckets),
    )


def _fairest_sample(observations: Sequence[Observation]) -> PairSample | None:
    """The first few audits say less than a larger labelled run does, so they do not replace it."""
    subjects = Counter(name for name, _ in {(each.pair.sample, each.subject) for each in observations if each.pair})
    if subjects["audited"] < min(ENOUGH_AUDITS, subjects["labelled"]):
        return "labelled"
    return next((name for name in SAMPLES if subjects[name]), None)


def _sample_counts(observations: Sequence[Observation]) -> dict[PairSample, SampleCounts]:
    """The fairest comes first."""
    tallies = {
        name: _tally([each for each in observations if each.pair and each.pair.sample == name]) for name in SAMPLES
    }
    return {
        name: SampleCounts(pairs=tally.pairs, agreed=tally.agreed, agreement=tally.agreement, interval=tally.interval)
        for name, tally in tallies.items()
        if tally.agreement is not None and tally.interval
    }


def _buckets(observations: Sequence[Observation], options: CalibrationOptions) -> tuple[Bucket, ...]:
    edges = [round(index / options.buckets, _DIGITS) for index in range(options.buckets + 1)]
    groups: list[list[Observation]] = [[] for _ in range(options.buckets)]
    for each in observations:
        # Compare with the edges, as the engine does with minConfidence. Multiplying fails: 0.29 * 100 < 29.
        groups[min(bisect_right(edges, each.confidence), options.buckets) - 1].append(each)
    return tuple(
        Bucket(
            **asdict(tally := _tally(group)),
            low=low,
            high=high,
            top_probability=_mean([each.top_probability for each in group if each.pair]),
            standing=_bucket_status(tally, group, options.target),
        )
        for group, (low, high) in zip(groups, itertools.pairwise(edges), strict=True)
    )


def _bucket_status(tally: PairCounts, group: Sequence[Observation], target: float) -> BucketStatus:
    if tally.agreement is None:
        return "empty"
    if len({each.subject for each in group if each.pair}) < MIN_SUBJECTS:
        return "too_few"
    return "meets_target" if tally.agreement >= target else "under_target"


def _calibration_error(buckets: Sequence[Bucket]) -> float:
    gaps = (
        bucket.pairs * abs(bucket.agreement - bucket.top_probability)
        for bucket in buckets
        if bucket.agreement is not None and bucket.top_probability is not None
    )
    return math.fsum(gaps) / sum(bucket.pairs for bucket in buckets)


def _suggest_min_confidence(observations: Sequence[Observation], buckets: Sequence[Bucket]) -> Suggestion | None:
    """Suggests the lowest edge above which every bucket with pairs meets the target.

    None if there is no such bucket.
    """
    passing = list(itertools.takewhile(lambda each: each.standing in ("empty", "meets_target"), reversed(buckets)))
    if not any(bucket.pairs for bucket in passing):
        return None
    minimum = passing[-1].low
    escalated = [each.subject for each in observations if each.confidence < minimum]
    return Suggestion(
        min_confidence=minimum,
        share_to_people=len(escalated) / len(observations),
        subject_share_to_people=len(set(escalated)) / len({each.subject for each in observations}),
        accepted=_tally([each for each in observations if each.confidence >= minimum]),
        untested=sum(bucket.ratings for bucket in passing if not bucket.pairs),
    )


def _tally(observations: Sequence[Observation]) -> PairCounts:
    outcomes = [each.pair.agreed for each in observations if each.pair]
    pairs, agreed = len(outcomes), sum(outcomes)
    per_subject = Counter(Counter(each.subject for each in observations if each.pair).values())
    agreement, interval = (agreed / pairs, clustered_wilson(agreed, per_subject)) if pairs else (None, None)
    return PairCounts(ratings=len(observations), pairs=pairs, agreed=agreed, agreement=agreement, interval=interval)


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def krippendorff_alpha(subjects: Iterable[Collection[Label]], metric: Metric) -> float | None:
    """How far people agree beyond chance, over the subjects with two or more answers. None if no answers differ."""
    comparable = [answers for answers in subjects if len(answers) > 1]
    pooled = [answer for answers in comparable for answer in answers]
    if len(set(pooled)) < 2:
        return None
    distance = _DISTANCES[metric]
    observed = math.fsum(distance(answers) / (len(answers) - 1) for answers in comparable)
    expected = distance(pooled) / (len(pooled) - 1)
    return 1 - observed / expected if expected else None


# Each function sums the distances over every ordered pair of answers, in linear time.


def _unequal_pairs(answers: Collection[Label]) -> float:
    return len(answers) ** 2 - sum(count**2 for count in Counter(answers).values())


def _squared_differences(answers: Collection[Label]) -> float:
    values = list(map(float, answers))
    mean = fmean(values)
    return 2 * len(values) * math.fsum((value - mean) ** 2 for value in values)


_DISTANCES: dict[Metric, Callable[[Collection[Label]], float]] = {
    "nominal": _unequal_pairs,
    "interval": _squared_differences,
}
