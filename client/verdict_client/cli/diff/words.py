"""A diff in words, for the terminal and for Markdown alike."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from verdict_client.analysis.diff.records import CHANGES, NEAR_FLIP, AnswerDiff, Cause, Diff, Kind, Said, Side
from verdict_client.cli.output import counted
from verdict_shared.documents.sections import show_number

VERDICT = "(verdict)"

_KINDS: dict[Kind, str] = {
    "rubric_change": "only the questions differ",
    "policy_change": "only the policy differs",
    "model_change": "only the model differs",
    "same_conditions": "the questions, policy, model and cases are the same",
}
_CAUSES: dict[Cause, str] = {
    "questions": "the questions",
    "policy": "the policy",
    "model": "the model",
    "cases": "the cases",
}
_NO_ANSWER = {"pending": "to a person", "error": "error", "excluded": "no answer"}


class Row(NamedTuple):
    change: str
    case: str
    criterion: str
    label: str | None
    base: str | None
    head: str | None
    excerpt: str | None


def why(diff: Diff) -> str:
    if diff.kind in _KINDS:
        return _KINDS[diff.kind]
    *others, last = (_CAUSES[cause] for cause in diff.causes)
    return f"{', '.join(others)} and {last} differ, and a change may come from any" if others else f"{last} differ"


def finding(diff: Diff) -> str:
    moved = f"{counted(diff.fixed_cases, 'case')} fixed and {diff.regressed_cases:,} regressed"
    return f"{diff.conclusion.capitalize()}: {moved}, of {diff.labelled:,} with labels (p = {diff.p_value:.2g})."


def side_cells(side: Side) -> list[str | None]:
    """Its cases, errors, mean score and answering models."""
    models = ", ".join(dict.fromkeys(model.answered for model in side.models)) or None
    score = None if side.mean_score is None else show_number(side.mean_score)
    return [f"{side.cases:,}", f"{side.errors:,}", score, models]


def count_rows(diff: Diff) -> Iterator[list[str]]:
    for name in (*CHANGES, NEAR_FLIP):
        if diff.counts[name] or diff.verdicts[name]:
            yield [name, f"{diff.counts[name]:,}", f"{diff.verdicts[name]:,}"]


def rows(diff: Diff, limit: int) -> tuple[list[Row], int]:
    """The first answers with news, worst first, and how many more there are."""
    answers = sorted(((answer, case) for case in diff.cases for answer in case.answers), key=lambda each: each[0].rank)
    listed = [
        Row(answer.heading, case.case, answer.criterion or VERDICT, answer.label, *_sides(answer), case.excerpt)
        for answer, case in itertools.islice(answers, limit)
    ]
    return listed, len(answers) - len(listed)


def _sides(answer: AnswerDiff) -> tuple[str | None, str | None]:
    base, head = (_said(answer, said) if said else None for said in (answer.base, answer.head))
    return base, head


def _said(answer: AnswerDiff, said: Said) -> str:
    if said.answer is None:
        return _NO_ANSWER[said.status]
    if answer.near_flip:
        return f"{said.answer} (margin {said.margin:.2f})"
    if answer.criterion is None and said.score is not None:
        return f"{said.answer} ({show_number(said.score)})"
    share = (said.probabilities or {}).get(said.answer)
    return said.answer if share is None else f"{said.answer} ({share:.0%})"
