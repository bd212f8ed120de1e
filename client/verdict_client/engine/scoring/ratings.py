"""Turns one judge's stored answers, or people's votes, into ratings."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import msgspec

from verdict_client.engine.questions import Question
from verdict_client.engine.scoring.scales import (
    RATERS,
    answer_confidence,
    answer_label,
    is_below_min_confidence,
    probabilities_by_name,
    reaches,
    renormalised,
    round_off_noise,
    snap,
)
from verdict_client.engine.slots import JudgeSlot
from verdict_client.records import Answer, Answers, Fault, Label, Rating, Vote
from verdict_shared.rubric.judges import DecisionJudge, HumanJudge, PanelJudge
from verdict_shared.rubric.levels import distance_sort_key
from verdict_shared.rubric.schema import Rater

_NEVER_ASKED = Answer(fault=Fault(code="never_asked", message="this judge was not asked, so there is no answer"))


class ScaledAnswer(NamedTuple):
    """An answer on its criterion's scale. A choice without `values` has no score."""

    score: float | None
    choice: str | None
    unsnapped: float | None


def rate(question: Question, slot: JudgeSlot, answers: Answers) -> list[Rating]:
    """One rating for most judges, and one for each sample and each person."""
    if isinstance(slot.judge, PanelJudge):
        return [_panel_rating(question, slot, slot.judge, answers)]
    if isinstance(slot.judge, HumanJudge):
        return _human_ratings(question, slot, slot.judge, answers)
    return [_answer_rating(question, slot, key, answers) for key in slot.answer_keys]


def effective_ratings(ratings: Iterable[Rating]) -> list[Rating]:
    """The ratings, with each escalated one replaced by those that took its place."""
    effective = []
    for rating in ratings:
        effective += effective_ratings(rating.members) if rating.status == "escalated" else [rating]
    return effective


def unscored_status(ratings: Iterable[Rating]) -> Literal["error", "pending"] | None:
    """Why these ratings cannot be combined, or None if they can."""
    status: Literal["pending"] | None = None
    for rating in ratings:
        if rating.error:
            return "error"
        if rating.status == "pending":
            status = "pending"
    return status


def first_error(ratings: Iterable[Rating]) -> str | None:
    return next((rating.error for rating in ratings if rating.error), None)


def combine(question: Question, answers: Sequence[Rating | ScaledAnswer], rater: Rater) -> Rating | ScaledAnswer:
    """Normalising is linear and every answer is on one scale, so scores combine just as normalised scores do."""
    if len(answers) == 1:
        return answers[0]
    option = None
    if question.kind == "choice":
        option = max(question.names, key=Counter(answer.choice for answer in answers).__getitem__)
        if rater == "majority" or not question.criterion.scored:
            return place_on_scale(question, option)
    score = snap(question.scale, RATERS[rater]([answer.score for answer in answers if answer.score is not None]))
    exact = [answer.unsnapped for answer in answers if answer.unsnapped is not None]
    if rater == "majority":  # exact values never repeat, but over half say yes just when the middle one does
        return ScaledAnswer(score, option, statistics.median_high(exact) if question.kind == "noul" else score)
    return ScaledAnswer(score, option, round_off_noise(RATERS[rater](exact)))


def place_on_scale(question: Question, label: Label, unsnapped: float | None = None) -> ScaledAnswer:
    if not isinstance(label, str):
        return ScaledAnswer(
            snap(question.scale, label), None, round_off_noise(label if unsnapped is None else unsnapped)
        )
    value = question.criterion.values.get(label)
    return ScaledAnswer(None if value is None else snap(question.scale, value), label, value)


def votes_at(slot: JudgeSlot, judge: HumanJudge, answers: Answers) -> list[Vote]:
    """The votes that count. Those of people whom the judge's `raters` no longer lists do not."""
    votes = answers.votes.get(slot.key, ())
    return [vote for vote in votes if not judge.raters or any(map(vote.is_by, judge.raters))]


def _panel_rating(question: Question, slot: JudgeSlot, panel: PanelJudge, answers: Answers) -> Rating:
    by_member = [rate(question, member, answers) for member in slot.members]
    members = tuple(rating for ratings in by_member for rating in ratings)
    if status := unscored_status(effective := effective_ratings(members)):
        return Rating(seat=slot.key, judge=slot.name, status=status, error=first_error(effective), members=members)
    # Each member has one vote, however many samples or people it stands for.
    votes = [combine(question, effective_ratings(ratings), question.rater) for ratings in by_member]
    joint = combine(question, votes, "majority" if question.kind == "choice" else panel.combine)
    return Rating(
        seat=slot.key,
        judge=slot.name,
        score=joint.score,
        unsnapped=joint.unsnapped,
        choice=joint.choice,
        members=members,
    )


def _human_ratings(question: Question, slot: JudgeSlot, judge: HumanJudge, answers: Answers) -> list[Rating]:
    ratings = []
    for vote in votes_at(slot, judge, answers):
        scaled = place_on_scale(question, vote.label)._asdict()
        ratings.append(Rating(seat=slot.key, judge=slot.name, rater=vote.rater, detail=vote.comment, **scaled))
    if len(ratings) < judge.required:
        ratings.append(Rating(seat=slot.key, judge=slot.name, status="pending"))
    return ratings


def _answer_rating(question: Question, slot: JudgeSlot, key: str, answers: Answers) -> Rating:
    answer = answers.by_seat.get(key, _NEVER_ASKED)
    if answer.probabilities and isinstance(slot.judge, DecisionJudge):
        rating = _decision_rating(question, slot, answer, renormalised(answer.probabilities))
        return _apply_min_confidence(question, slot, slot.judge, rating, answers)
    label = answer.label if answer.value is None else _benchmark_label(question, answer.value)
    if label is None:
        error = answer.fault.message if answer.fault else "no answer"
        return Rating(seat=key, judge=slot.name, status="error", error=error, model=answer.model)
    score, choice, unsnapped = place_on_scale(question, label, answer.value if question.kind == "noul" else None)
    rating = Rating(
        seat=key,
        judge=slot.name,
        value=answer.value,
        score=score,
        unsnapped=unsnapped,
        choice=choice,
        model=answer.model,
        detail=answer.detail,
        quotes=answer.quotes,
    )
    if isinstance(slot.judge, DecisionJudge):  # it gave no probabilities
        rating = msgspec.structs.replace(
            rating, provider_confidence=answer.provider_confidence, evidence=answer.evidence
        )
        return _apply_min_confidence(question, slot, slot.judge, rating, answers)
    return rating


def _decision_rating(question: Question, slot: JudgeSlot, answer: Answer, shares: Sequence[float]) -> Rating:
    label = answer_label(question, slot.judge, answer, shares)
    score, choice, unsnapped = place_on_scale(question, label, shares[1] if question.kind == "noul" else None)
    return Rating(
        seat=slot.key,
        judge=slot.name,
        score=score,
        unsnapped=unsnapped,
        choice=choice,
        confidence=answer_confidence(question, slot.judge, answer),
        provider_confidence=answer.provider_confidence,
        probabilities=probabilities_by_name(question, shares),
        evidence=answer.evidence,
        model=answer.model,
    )


def _apply_min_confidence(
    question: Question, slot: JudgeSlot, judge: DecisionJudge, rating: Rating, answers: Answers
) -> Rating:
    if judge.on_low_confidence == "accept" or not is_below_min_confidence(judge, rating.confidence):
        return rating
    if slot.escalation:
        members = tuple(rate(question, slot.escalation, answers))
        return msgspec.structs.replace(rating, status="escalated", members=members)
    if rating.confidence is None:
        error = f"the model gave no probabilities, so it cannot meet the minConfidence of {judge.min_confidence:g}"
    else:
        error = f"its confidence of {rating.confidence:g} is below the minConfidence of {judge.min_confidence:g}"
    return msgspec.structs.replace(rating, status="error", error=error)


def _benchmark_label(question: Question, share: float) -> Label:
    """The label that a benchmark's value, from 0 to 1, stands for."""
    if question.kind == "noul":
        return float(reaches(share, question.criterion.threshold))
    low, high = question.scale.bounds
    point = low + share * (high - low)
    if question.kind == "choice":
        return min(question.names, key=lambda option: distance_sort_key(question.criterion.values[option], point))
    return point
