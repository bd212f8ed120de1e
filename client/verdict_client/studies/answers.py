"""Reads each row's labels from a study's run, and takes people's ratings of them."""

from collections.abc import Mapping, Sequence

from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.questions import Question
from verdict_client.engine.scoring.evaluation import score_answers
from verdict_client.engine.scoring.scales import compute_label, renormalised
from verdict_client.records import Answer, JudgedCase, Label, Run, Vote
from verdict_client.review.rating import rate
from verdict_client.review.run_cases import evaluation_of_case
from verdict_client.runs.results import plan_of_run
from verdict_client.runs.storage import load_cases
from verdict_client.store import evaluations
from verdict_client.store.database import Store
from verdict_client.studies.rows import JudgedRow, RowLabel

_Ratings = Mapping[str, Sequence[Vote]]


def load_judged_rows(store: Store, run: Run) -> list[JudgedRow]:
    """A rating belongs to a row's inputs, so it also counts in a later study that has the same row."""
    plan = plan_of_run(store, run)
    ratings = {each.evaluation.id: each.labels for _, each in evaluations.rated(store, version_ids=[run.version_id])}
    return [
        _judged_row(plan, case, ratings.get(case.evaluation_id(run.version_id), {}))
        for case in load_cases(store, run.run_id)
    ]


def rate_row(store: Store, run: Run, case: str, question: str, label: str, rater: str) -> None:
    stored = evaluation_of_case(store, run.run_id, case)
    rate(store, stored.evaluation.id, question, label, rater, if_absent=stored)


def _judged_row(plan: JudgingPlan, case: JudgedCase, ratings: _Ratings) -> JudgedRow:
    """Each question of these templates has one judge, so its answer is read as it is.

    The run has just scored every case in full, and doing that again would add more than all the rest of a study.
    """
    labels = {}
    for name, question in plan.questions.items():
        answer = case.answers.by_seat.get(question.slots[0].key)
        if not (label := answer and _label(question, answer)):
            return JudgedRow(case.id, {}, score_answers(plan, case.answers, "").error or "there is no answer")
        if people := [vote for vote in ratings.get(name, ()) if vote.source == "human"]:
            label = label._replace(rating=_option(question, people[-1].label), rater=people[-1].rater)
        labels[name] = label
    return JudgedRow(case.id, labels)


def _label(question: Question, answer: Answer) -> RowLabel | None:
    if answer.probabilities:
        shares = renormalised(answer.probabilities)
        by_name = dict(zip(question.names, shares, strict=True))
        return RowLabel(_option(question, compute_label(question, shares)), by_name)
    return None if answer.label is None else RowLabel(_option(question, answer.label))


def _option(question: Question, label: Label) -> str:
    return label if isinstance(label, str) else question.names[round(label)]
