"""How a run's evaluations compare with its labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime

from verdict_client.records import (
    Agreement,
    CaseNote,
    CriterionResult,
    Evaluation,
    JudgedCase,
    Labels,
    LabelSource,
    Run,
)
from verdict_shared.documents.sections import show_number
from verdict_shared.rubric.formula import round_half_up
from verdict_shared.rubric.frozen import Version
from verdict_shared.rubric.levels import levels_of
from verdict_shared.rubric.schema import Level

MAX_NOTES = 10


def summarize(
    run_id: str, version: Version, results: Iterable[tuple[JudgedCase, Evaluation]], finished_at: datetime
) -> Run:
    """Takes the results one at a time, and holds only counts and the first few notes."""
    tally = _Tally(version)
    for case, evaluation in results:
        tally.add(case, evaluation)
    precision = version.rubric.aggregation.precision
    return Run(
        run_id=run_id,
        version_id=version.id,
        finished_at=finished_at,
        cases=tally.statuses.total(),
        labelled=tally.labelled.total(),
        agreed=tally.agreed.total(),
        passed=tally.passed,
        failed=tally.statuses["failed"],
        asked_human=tally.statuses["pending_human"],
        calls=tally.calls,
        mean_score=round_half_up(tally.score_sum / tally.scored, precision) if tally.scored else None,
        criteria={name: Agreement(labelled=tally.labelled[name], agreed=tally.agreed[name]) for name in tally.levels},
        verdicts=Agreement(labelled=tally.verdicts.total(), agreed=tally.verdicts[True]),
        label_sources=dict(tally.sources),
        first_failures=tuple(tally.failures),
        first_disagreements=tuple(tally.disagreements),
    )


class _Tally:
    def __init__(self, version: Version) -> None:
        rubric = version.rubric
        self.levels = {criterion.id: levels_of(criterion, rubric.scale_of(criterion)) for criterion in rubric.criteria}
        self.statuses: Counter[str] = Counter()
        self.labelled: Counter[str] = Counter()
        self.agreed: Counter[str] = Counter()
        self.verdicts: Counter[bool] = Counter()
        self.sources: Counter[LabelSource] = Counter()
        self.failures: list[CaseNote] = []
        self.disagreements: list[CaseNote] = []
        self.passed = self.calls = self.scored = 0
        self.score_sum = 0.0

    def add(self, case: JudgedCase, evaluation: Evaluation) -> None:
        self.statuses[evaluation.status] += 1
        self.calls += evaluation.usage.calls
        self.passed += evaluation.aggregate.passed is True
        if evaluation.error:
            _note(self.failures, case.id, evaluation.error)
        elif evaluation.aggregate.score is not None:
            self.scored += 1
            self.score_sum += evaluation.aggregate.score
        if case.labels.expected or case.labels.passed is not None:
            self.sources[case.labels.source] += 1
            self._compare(case.id, case.labels, evaluation)

    def _compare(self, case_id: str, labels: Labels, evaluation: Evaluation) -> None:
        for result in evaluation.criteria:
            if result.id in labels.expected and result.status == "scored":
                difference = _difference(result, labels.expected[result.id], self.levels[result.id])
                self.labelled[result.id] += 1
                self.agreed[result.id] += not difference
                if difference:
                    _note(self.disagreements, case_id, f"{result.id}: {difference}")
        # A verdict that an error forced is no answer to compare.
        if labels.passed is not None and evaluation.aggregate.passed is not None and not evaluation.error:
            self.verdicts[labels.passed == evaluation.aggregate.passed] += 1
            if labels.passed != evaluation.aggregate.passed:
                words = ("pass", "fail") if labels.passed else ("fail", "pass")
                _note(self.disagreements, case_id, "labelled {}, judged {}".format(*words))


def _difference(result: CriterionResult, label: str | float, levels: Sequence[Level]) -> str | None:
    """An answer agrees when it is the labelled option, or when its nearest level is the label's."""
    if isinstance(label, str) or result.score is None:
        return None if label == result.choice else f"labelled {label}, judged {result.choice}"
    wanted = _nearest(levels, label)
    if wanted is _nearest(levels, result.score):
        return None
    return f"labelled {wanted.label or show_number(label)}, judged {result.label or show_number(result.score)}"


def _nearest(levels: Sequence[Level], value: float) -> Level:
    """A tie goes down, as it does on an ordinal scale."""
    return min(levels, key=lambda level: (round(abs(level.value - value), 12), level.value))


def _note(notes: list[CaseNote], case_id: str, message: str) -> None:
    if len(notes) < MAX_NOTES:
        notes.append(CaseNote(case=case_id, message=message))
