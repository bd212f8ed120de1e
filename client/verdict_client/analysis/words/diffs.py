"""A diff in words."""

from verdict_client.analysis.diff.records import AnswerDiff, Cause, Diff, Kind, Said, Side
from verdict_client.analysis.words.numbers import counted
from verdict_shared.documents.sections import show_number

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


def why(diff: Diff) -> str:
    if diff.kind in _KINDS:
        return _KINDS[diff.kind]
    *others, last = (_CAUSES[cause] for cause in diff.causes)
    return f"{', '.join(others)} and {last} differ, and a change may come from any" if others else f"{last} differ"


def finding(diff: Diff) -> str:
    moved = f"{counted(diff.fixed_cases, 'case')} fixed and {diff.regressed_cases:,} regressed"
    found = f"{diff.conclusion.capitalize()}: {moved}, of {diff.labelled:,} with labels (p = {diff.p_value:.2g})."
    if diff.regressions == diff.regressed_cases:
        return found
    return f"{found} A protected environment would count {counted(diff.regressions, 'regression')}."


def side_cells(side: Side) -> list[str | None]:
    """Its cases, errors, mean score and answering models."""
    models = ", ".join(dict.fromkeys(model.answered for model in side.models)) or None
    score = None if side.mean_score is None else show_number(side.mean_score)
    return [f"{side.cases:,}", f"{side.errors:,}", score, models]


def describe_said(answer: AnswerDiff, said: Said) -> str:
    if said.answer is None:
        return _NO_ANSWER[said.status]
    if answer.near_flip:
        return f"{said.answer} (margin {said.margin:.2f})"
    if answer.criterion is None and said.score is not None:
        return f"{said.answer} ({show_number(said.score)})"
    share = (said.probabilities or {}).get(said.answer)
    return said.answer if share is None else f"{said.answer} ({share:.0%})"
