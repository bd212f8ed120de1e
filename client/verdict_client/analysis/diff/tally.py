"""Counts what a diff finds, one case at a time."""

from collections import Counter

import msgspec

from verdict_client.analysis.diff.answers import Classifier, Judged
from verdict_client.analysis.diff.records import CHANGES, NEAR_FLIP, CaseDiff
from verdict_client.analysis.labels import error_in
from verdict_client.records import Answers, Labels
from verdict_shared.rubric.outcomes import OUTCOME


class Errors:
    """One side's cases that have any."""

    def __init__(self) -> None:
        self.count = 0
        self.first: str | None = None

    def add(self, judged: Judged | None) -> None:
        if judged and (error := error_in(judged[1])):
            self.count += 1
            self.first = self.first or error


class Tally:
    """Of the cases, it holds only those with news, and of those only the answers with news."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self.counts = dict.fromkeys((*CHANGES, NEAR_FLIP), 0)
        self.verdicts = dict.fromkeys((*CHANGES, NEAR_FLIP), 0)
        # Where there is no pass or fail, the outcome is the overall verdict, and is counted as that too.
        shared = classifier.has_outcomes and not classifier.has_verdict
        self.outcomes = self.verdicts if shared else dict.fromkeys((*CHANGES, NEAR_FLIP), 0)
        self._overall: dict[str | None, dict[str, int]] = {None: self.verdicts}
        if classifier.has_outcomes:
            self._overall[OUTCOME] = self.outcomes
        self.base_errors, self.head_errors = Errors(), Errors()
        self.fixed = self.regressed = self.regressions = self.labelled = self.unchecked = 0
        self.unpaired = self.relabelled = 0
        self.other_model_answered = False
        self.news: list[CaseDiff] = []

    def add(self, base: Judged | None, head: Judged | None) -> None:
        self.base_errors.add(base)
        self.head_errors.add(head)
        if base and head:
            self.other_model_answered |= _other_model_answered(base[0].answers, head[0].answers)
            self.relabelled += _conflict(base[0].labels, head[0].labels)
        else:
            self.unpaired += 1
        case = self._classifier.classify(base, head)
        for answer in case.answers:
            counts = self._overall.get(answer.criterion, self.counts)
            counts[answer.change] += 1
            counts[NEAR_FLIP] += answer.near_flip
        self.labelled += any(answer.label is not None for answer in case.answers)
        if news := tuple(answer for answer in case.answers if answer.is_news):
            changes = Counter(answer.change for answer in news)
            self.fixed += changes["fixed"] > changes["regressed"]
            self.regressed += changes["fixed"] < changes["regressed"]
            self.regressions += any(answer.loses_label for answer in news)
            self.unchecked += sum(answer.is_unchecked for answer in news)
            self.news.append(msgspec.structs.replace(case, answers=news))


def _other_model_answered(base: Answers, head: Answers) -> bool:
    """Whom a low confidence goes to is policy, so those seats are left out."""
    return any(
        new.model and (old := base.by_seat.get(seat)) and old.model and old.model.answered != new.model.answered
        for seat, new in head.by_seat.items()
        if "/up" not in seat
    )


def _conflict(base: Labels, head: Labels) -> bool:
    verdicts_differ = None not in (base.passed, head.passed) and base.passed != head.passed
    return verdicts_differ or any(base.expected.get(name, label) != label for name, label in head.expected.items())
