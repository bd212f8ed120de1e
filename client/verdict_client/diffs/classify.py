"""Classifies how each answer of one case changed between the base and the head: fixed, regressed and so on."""

import heapq
from typing import NamedTuple

from verdict_client.diffs.records import AnswerChange, AnswerDiff, CaseDiff, SideAnswer
from verdict_client.records import CriterionResult, Evaluation, Label
from verdict_client.runs.labels import CriterionLevels, ScoredCase, chosen_answer, verdict_word
from verdict_shared.rubric.levels import criterion_levels
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.scales import BinaryScale
from verdict_shared.rubric.schema import Criterion, Rubric

NEAR_FLIP_MARGIN = 0.1
# Margins are rounded, so that 0.3 - 0.2 counts as a full 0.1.
_DIGITS = 9


class _Answer(NamedTuple):
    """Two answers, or an answer and a label, are equal when their `level` is."""

    reported: SideAnswer
    level: Label | None


class _Label(NamedTuple):
    word: str
    level: Label


class _SideReader:
    """Reads one side's answers and labels. They are keyed by criterion, with None for the verdict."""

    def __init__(self, rubric: Rubric) -> None:
        self._levels = CriterionLevels(rubric)
        self._has_verdict = rubric.can_pass_or_fail
        self._has_outcomes = bool(rubric.outcomes)
        self._thresholds = {
            criterion.id: criterion.threshold
            for criterion in rubric.criteria
            if not criterion.choices and isinstance(rubric.scale_for(criterion), BinaryScale)
        }

    def answers(self, judged: ScoredCase | None, *, verdict_is_labelled: bool) -> dict[str | None, _Answer]:
        if judged is None:
            return {}
        evaluation = judged[1]
        found: dict[str | None, _Answer] = {
            each.id: self._criterion_answer(each, evaluation) for each in evaluation.criteria
        }
        # With outcomes the verdict is implied, so it is compared only if it has its own label.
        if self._has_verdict or (self._has_outcomes and verdict_is_labelled):
            found[None] = _verdict_answer(evaluation)
        if self._has_outcomes:
            found[OUTCOME] = _outcome_answer(evaluation)
        return found

    def labels(self, judged: ScoredCase | None) -> dict[str | None, _Label]:
        if judged is None:
            return {}
        labels = judged[0].labels
        found: dict[str | None, _Label] = {
            name: _Label(self._levels.word(name, label), self._levels.nearest(name, label))
            for name, label in labels.expected.items()
        }
        if labels.passed is not None:
            found[None] = _Label(verdict_word(labels.passed), float(labels.passed))
        return found

    def _criterion_answer(self, result: CriterionResult, evaluation: Evaluation) -> _Answer:
        if result.status == "excluded" and evaluation.error:
            return _Answer(SideAnswer(status="error", error=evaluation.error), None)
        answer = chosen_answer(result)
        reported = SideAnswer(
            status=result.status,
            answer=None if answer is None else self._levels.word(result.id, answer),
            score=result.score,
            probabilities=result.probabilities,
            margin=self._margin(result),
            error=result.error,
        )
        return _Answer(reported, None if answer is None else self._levels.nearest(result.id, answer))

    def _margin(self, result: CriterionResult) -> float | None:
        """The distance to a yes/no threshold, else to the runner-up.

        Only a decision model or lone benchmark has one.
        """
        shares = list((result.probabilities or {}).values())
        if result.id in self._thresholds:
            yes = shares[1] if shares else result.ratings[0].value if len(result.ratings) == 1 else None
            return None if yes is None else round(abs(yes - self._thresholds[result.id]), _DIGITS)
        if not shares:
            return None
        top, runner_up = heapq.nlargest(2, shares)
        return round(top - runner_up, _DIGITS)


def _verdict_answer(evaluation: Evaluation) -> _Answer:
    passed, score = evaluation.aggregate.passed, evaluation.aggregate.score
    if evaluation.error:
        return _Answer(SideAnswer(status="error", error=evaluation.error), None)
    if evaluation.waiting or passed is None:
        is_pending = evaluation.waiting or evaluation.needs_review
        return _Answer(SideAnswer(status="pending" if is_pending else "excluded", score=score), None)
    return _Answer(SideAnswer(status="scored", answer=verdict_word(passed), score=score), float(passed))


def _outcome_answer(evaluation: Evaluation) -> _Answer:
    """An outcome that is marked for review still counts as scored, not as pending."""
    if evaluation.outcome is not None:
        return _Answer(SideAnswer(status="scored", answer=evaluation.outcome), evaluation.outcome)
    if evaluation.error:
        return _Answer(SideAnswer(status="error", error=evaluation.error), None)
    return _Answer(SideAnswer(status="pending" if evaluation.waiting else "excluded"), None)


class CaseClassifier:
    def __init__(self, base: Rubric, head: Rubric) -> None:
        self._base, self._head = _SideReader(base), _SideReader(head)
        before = {criterion.id: _possible_answers(base, criterion) for criterion in base.criteria}
        self._comparable: set[str | None] = {None}
        for criterion in head.criteria:
            old, new = before.get(criterion.id), _possible_answers(head, criterion)
            if old == new or (old and criterion.choices and old < new):
                self._comparable.add(criterion.id)
        # Outcomes are policy, so they stay comparable even when some are added or removed.
        if base.outcomes and head.outcomes:
            self._comparable.add(OUTCOME)
        self.has_outcomes = bool(base.outcomes or head.outcomes)

    def classify(self, base: ScoredCase | None, head: ScoredCase | None) -> CaseDiff:
        """Compares both sides with the same label, which is the head's where it has one."""
        labels = self._base.labels(base) | self._head.labels(head)
        old = self._base.answers(base, verdict_is_labelled=None in labels)
        new = self._head.answers(head, verdict_is_labelled=None in labels)
        names = sorted(new | old, key=lambda name: name is None)
        answers = tuple(self._compare(name, old.get(name), new.get(name), labels.get(name)) for name in names)
        case = next(side[0] for side in (head, base) if side)
        return CaseDiff(case=case.id, digest=case.digest, answers=answers)

    def _compare(self, name: str | None, old: _Answer | None, new: _Answer | None, label: _Label | None) -> AnswerDiff:
        change: AnswerChange = "incomparable"
        near_flip, loses_label, gains_label, may_lose_label = False, label is not None, False, False
        if old and new and name in self._comparable:
            change = _classify_change(old, new, label)
            near_flip = old.level == new.level and old.level is not None and _is_near_flip(old.reported, new.reported)
            if label:
                loses_label = old.level == label.level != new.level
                gains_label = new.level == label.level != old.level
                may_lose_label = old.reported.status == "error" and new.level != label.level
        return AnswerDiff(
            criterion=name,
            change=change,
            near_flip=near_flip,
            label=label.word if label else None,
            base=old.reported if old else None,
            head=new.reported if new else None,
            loses_label=loses_label,
            gains_label=gains_label,
            may_lose_label=may_lose_label,
        )


def _possible_answers(rubric: Rubric, criterion: Criterion) -> set[object]:
    if criterion.choices:
        return {choice.id for choice in criterion.choices}
    levels = criterion_levels(criterion, rubric.scale_for(criterion))
    return {(level.value, level.label and level.label.casefold()) for level in levels}


def _classify_change(old: _Answer, new: _Answer, label: _Label | None) -> AnswerChange:
    statuses = old.reported.status, new.reported.status
    if "error" in statuses:
        return "error"
    if "pending" in statuses:
        return "asked_human"
    if label is None:
        return "same" if old.level == new.level else "changed"
    if new.level == label.level:
        return "kept_match" if old.level == label.level else "fixed"
    return "regressed" if old.level == label.level else "kept_miss"


def _is_near_flip(old: SideAnswer, new: SideAnswer) -> bool:
    if old.margin is None or new.margin is None:
        return False
    return new.margin < NEAR_FLIP_MARGIN <= round(old.margin - new.margin, _DIGITS)
