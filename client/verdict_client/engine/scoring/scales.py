"""Turns numbers and a decision model's probabilities into values on a scale, and combines several.

Providers define confidence differently, so it is computed here.
"""

import math
import statistics
from collections.abc import Callable, Sequence
from decimal import Decimal

from verdict_client.engine.questions import Question
from verdict_client.records import Answer, Label
from verdict_shared.rubric.formulas import round_half_up
from verdict_shared.rubric.judges import DecisionJudge, Judge, is_local_judge
from verdict_shared.rubric.levels import distance_sort_key
from verdict_shared.rubric.scales import BinaryScale, OrdinalScale, Scale
from verdict_shared.rubric.schema import Rater

# Finer than any provider reports, and coarse enough that a confidence of 0.6 reaches a minimum of 0.6.
_DIGITS = 9
_FAMILIAR = 0.5


def snap(scale: Scale, value: float) -> float:
    if isinstance(scale, BinaryScale):
        return round_half_up(value)
    if isinstance(scale, OrdinalScale):
        return min(scale.points.values(), key=lambda point: distance_sort_key(point, value))
    if scale.step is None:
        value = round_half_up(value, 3)
    elif math.isfinite(steps := (value - scale.min) / scale.step):
        # In decimal, so that three steps of 0.1 are the 0.3 that a gate names.
        value = float(Decimal(repr(scale.min)) + int(round_half_up(steps)) * Decimal(repr(scale.step)))
    return min(scale.max, max(scale.min, value))


def round_off_noise(number: float) -> float:
    """Digits beyond the twelfth are the noise of binary fractions, and must not miss a threshold."""
    return round(number, 12)


def reaches(share: float, threshold: float) -> bool:
    return round_off_noise(share) >= threshold


def _trimmed_mean(scores: Sequence[float]) -> float:
    dropped = max(1, len(scores) // 10) if len(scores) >= 3 else 0
    return statistics.fmean(sorted(scores)[dropped : len(scores) - dropped])


RATERS: dict[Rater, Callable[[Sequence[float]], float]] = {
    "mean": statistics.fmean,
    "median": statistics.median,
    "trimmed_mean": _trimmed_mean,
    "min": min,
    "max": max,
    "majority": lambda scores: max(statistics.multimode(scores)),
}


def renormalised(probabilities: Sequence[float]) -> list[float]:
    total = math.fsum(probabilities)
    return [probability / total for probability in probabilities]


def probabilities_by_name(question: Question, shares: Sequence[float]) -> dict[str, float]:
    return {name: round(share, _DIGITS) for name, share in zip(question.names, shares, strict=True)}


def compute_label(question: Question, shares: Sequence[float]) -> Label:
    """The likeliest option (the first in a tie), 1 for a yes that reaches the threshold, or the expected level."""
    if question.kind == "choice":
        return question.names[shares.index(max(shares))]
    if question.kind == "noul":
        return float(reaches(shares[1], question.criterion.threshold))
    return math.fsum(share * level.value for share, level in zip(shares, question.levels, strict=True))


def answer_label(question: Question, judge: Judge, answer: Answer, shares: Sequence[float]) -> Label:
    """The local model's score for a familiar input is its likeliest level.

    It learns levels as unrelated answers, so its doubt is spread over all, and would pull every score to the middle.
    """
    if question.kind == "score" and (_familiarity(judge, answer) or 0) >= _FAMILIAR:
        return question.levels[shares.index(max(shares))].value
    return compute_label(question, shares)


def _familiarity(judge: Judge, answer: Answer) -> float | None:
    """How like its examples the local model found the input, from 0 to 1."""
    return answer.provider_confidence if is_local_judge(judge) else None


def compute_confidence(question: Question, shares: Sequence[float]) -> float:
    count, top = len(shares), max(shares)
    if question.kind == "choice":
        confidence = (top - 1 / count) / (1 - 1 / count)
    elif question.kind == "noul":
        yes, threshold = shares[1], question.criterion.threshold
        room = 1 - threshold if reaches(yes, threshold) else threshold
        confidence = abs(yes - threshold) / room if room else 1.0
    else:
        # A split between far levels is less sure than one between neighbours.
        likeliest = shares.index(top)
        spread = math.fsum(share * abs(index - likeliest) for index, share in enumerate(shares))
        confidence = 1 - spread * count / math.fsum(abs(index - (count - 1) / 2) for index in range(count))
    return round(max(0.0, confidence), _DIGITS)


def answer_confidence(question: Question, judge: Judge, answer: Answer) -> float | None:
    """The local model's is at most the input's familiarity, since equal shares may be far from a `threshold`."""
    if not answer.probabilities:
        return None
    confidence = compute_confidence(question, renormalised(answer.probabilities))
    familiarity = _familiarity(judge, answer)
    return confidence if familiarity is None else min(confidence, familiarity)


def is_below_min_confidence(judge: DecisionJudge, confidence: float | None) -> bool:
    """An answer without probabilities has no confidence, so it reaches no minimum."""
    return (confidence or 0) < (judge.min_confidence or 0)
