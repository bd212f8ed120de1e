"""From a criterion's answers to its ratings, and from those to its score."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal

from verdict_client.engine.plan import Question, Seat
from verdict_client.records import Answer, CriterionResult, Rating
from verdict_shared.rubric.formula import round_half_up
from verdict_shared.rubric.judges import PanelJudge
from verdict_shared.rubric.scales import BinaryScale, NumericScale, OrdinalScale, Scale
from verdict_shared.rubric.schema import Rater

# Digits beyond these are the noise of binary fractions, and must not break a tie or miss a threshold.
_DIGITS = 12


def score_criterion(question: Question, answers: Mapping[str, Answer], default_rater: Rater) -> CriterionResult:
    criterion = question.criterion
    ratings = tuple(_rate(question, seat, answers) for seat in question.seats)
    if error := _first_error(ratings):
        return CriterionResult(id=criterion.id, name=criterion.name, status="error", error=error, ratings=ratings)
    score, choice = _combine(question, ratings, criterion.rater or default_rater)
    low, high = question.scale.bounds
    return CriterionResult(
        id=criterion.id,
        name=criterion.name,
        status="scored",
        score=score,
        normalized=(score - low) / (high - low),
        label=min(question.levels, key=lambda level: _nearness(level.value, score)).label,
        choice=choice,
        ratings=ratings,
    )


def _rate(question: Question, seat: Seat, answers: Mapping[str, Answer]) -> Rating:
    if isinstance(seat.judge, PanelJudge):
        members = tuple(_rate(question, member, answers) for member in seat.members)
        if error := _first_error(members):
            return Rating(seat=seat.key, judge=seat.name, error=error, members=members)
        score, choice = _combine(question, members, "majority" if question.criterion.choices else seat.judge.combine)
        return Rating(seat=seat.key, judge=seat.name, score=score, choice=choice, members=members)
    answer = answers[seat.key]
    if answer.value is None:
        return Rating(seat=seat.key, judge=seat.name, error=answer.fault.message if answer.fault else "no answer")
    score, choice = _place(question, answer.value)
    return Rating(seat=seat.key, judge=seat.name, value=answer.value, score=score, choice=choice, detail=answer.detail)


def _first_error(ratings: Sequence[Rating]) -> str | None:
    return next((rating.error for rating in ratings if rating.error), None)


def _place(question: Question, share: float) -> tuple[float, str | None]:
    """The score, and the option, that a benchmark's 0..1 stands for."""
    criterion, (low, high) = question.criterion, question.scale.bounds
    point = low + share * (high - low)
    if criterion.choices:
        option = min(criterion.choices, key=lambda choice: _nearness(criterion.values[choice.id], point)).id
        return _snap(question.scale, criterion.values[option]), option
    if isinstance(question.scale, BinaryScale):
        return float(round(share, _DIGITS) >= criterion.threshold), None
    return _snap(question.scale, point), None


def _combine(question: Question, ratings: Sequence[Rating], rater: Rater) -> tuple[float, str | None]:
    """Normalising is linear and every rating is on one scale, so scores combine just as normalised scores do."""
    scores = [rating.score for rating in ratings if rating.score is not None]
    if len(ratings) == 1:
        return scores[0], ratings[0].choice
    criterion, option = question.criterion, None
    if criterion.choices:
        votes = Counter(rating.choice for rating in ratings)
        option = max((choice.id for choice in criterion.choices), key=votes.__getitem__)
        if rater == "majority":
            return _snap(question.scale, criterion.values[option]), option
    return _snap(question.scale, _RATERS[rater](scores)), option


def _trimmed_mean(scores: Sequence[float]) -> float:
    dropped = max(1, len(scores) // 10) if len(scores) >= 3 else 0
    return statistics.fmean(sorted(scores)[dropped : len(scores) - dropped])


_RATERS: dict[Rater, Callable[[Sequence[float]], float]] = {
    "mean": statistics.fmean,
    "median": statistics.median,
    "trimmed_mean": _trimmed_mean,
    "min": min,
    "max": max,
    "majority": lambda scores: max(statistics.multimode(scores)),
}


def _snap(scale: Scale, value: float) -> float:
    match scale:
        case BinaryScale():
            return round_half_up(value)
        case OrdinalScale():
            return min(scale.points.values(), key=lambda point: _nearness(point, value))
        case NumericScale(step=None):
            value = round_half_up(value, 3)
        case NumericScale(step=float(step)) if math.isfinite(steps := (value - scale.min) / step):
            # In decimal, so that three steps of 0.1 are the 0.3 that a gate names.
            value = float(Decimal(repr(scale.min)) + int(round_half_up(steps)) * Decimal(repr(step)))
    return min(scale.max, max(scale.min, value))


def _nearness(point: float, value: float) -> tuple[float, float]:
    """Sorts the nearest point first, a tie going down."""
    return round(abs(point - value), _DIGITS), point
