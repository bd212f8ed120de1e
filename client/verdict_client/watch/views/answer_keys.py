"""Chooses how a question is answered by keyboard. A digit never stands for a different number, nor for part of one."""

from collections.abc import Sequence
from typing import NamedTuple

from verdict_client.review.rating_forms import RatingForm
from verdict_shared.documents.sections import show_number
from verdict_shared.rubric.scales import NumericScale

_DIGITS = "1234567890"


class AnswerKeys(NamedTuple):
    """One of the `digits` gives each answer, or a number on the `scale` is typed. With neither, typing filters."""

    digits: Sequence[str] = ()
    scale: NumericScale | None = None


def answer_keys(form: RatingForm) -> AnswerKeys:
    if form.free_scale:
        return AnswerKeys(scale=form.free_scale)
    if form.question.kind != "choice" and isinstance(scale := form.question.scale, NumericScale):
        values = [show_number(level.value) for level in form.question.levels]
        return AnswerKeys(digits=values) if _are_digits(values) else AnswerKeys(scale=scale)
    names = [choice.name for choice in form.choices]
    if _are_digits(names):
        return AnswerKeys(digits=names)
    if len(names) > len(_DIGITS) or any(name.lstrip("+-.")[:1].isdecimal() for name in names):
        return AnswerKeys()
    return AnswerKeys(digits=list(_DIGITS[: len(names)]))


def _are_digits(names: Sequence[str]) -> bool:
    return all(len(name) == 1 and name in _DIGITS for name in names)
