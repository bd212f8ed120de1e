"""Computes the summary that is stored with a finished run."""

from collections import Counter
from datetime import UTC, datetime

import msgspec

from verdict_client.records import (
    NO_USAGE,
    Agreement,
    CaseNote,
    Evaluation,
    JudgedCase,
    LabelSource,
    Model,
    Run,
    RunConditions,
)
from verdict_client.runs.classification import classify_labels
from verdict_client.runs.examples import ExampleCase
from verdict_client.runs.label_counts import LabelCounter
from verdict_client.runs.labels import CriterionLevels, ScoredCases, first_error
from verdict_shared.rubric.formulas import round_half_up
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.schema import Rubric

MAX_NOTES = 10


def summarize(
    run_id: str,
    conditions: RunConditions,
    evidence_hash: str,
    rubric: Rubric,
    results: ScoredCases,
    seconds: float,
    answered_at: datetime | None,
) -> Run:
    """Streams the results, keeping only counts and the first few notes. `answered_at` defaults to now."""
    totals = _RunTotals(rubric)
    for case, evaluation in results:
        totals.add(case, evaluation)
    criteria = {criterion.id: totals.agreement(criterion.id) for criterion in rubric.criteria}
    answers = totals.labels.count(*criteria)
    now, precision = datetime.now(UTC), rubric.aggregation.precision
    return Run(
        **msgspec.structs.asdict(conditions),
        run_id=run_id,
        evidence_hash=evidence_hash,
        finished_at=now,
        answered_at=answered_at or now,
        labelled_at=now,
        complete=not totals.faulty,
        cases=totals.cases,
        repeats=totals.labels.repeats,
        examples=len(totals.examples),
        labelled=answers.decided,
        agreed=answers.agreed,
        undecided=answers.undecided,
        interval=answers.interval,
        passed=totals.passed,
        failed=totals.failed,
        optional_errors=totals.optional_errors,
        first_optional_error=totals.first_optional_error,
        asked_human=totals.asked_human,
        **msgspec.structs.asdict(totals.usage),
        seconds=round(seconds, 3),
        models=tuple(sorted(totals.models)),
        mean_score=round_half_up(totals.score_sum / totals.scored, precision) if totals.scored else None,
        criteria=criteria,
        verdicts=totals.agreement(None),
        outcomes=totals.agreement(OUTCOME) if rubric.outcomes else Agreement(labelled=0, agreed=0),
        outcome_counts={outcome.key: totals.outcomes[outcome.key] for outcome in rubric.outcomes},
        classification=classify_labels(rubric, totals.labels, MAX_NOTES),
        needs_review=totals.needs_review,
        label_sources=dict(totals.sources),
        first_failures=tuple(totals.failures),
        first_disagreements=tuple(totals.disagreements),
    )


class _RunTotals:
    def __init__(self, rubric: Rubric) -> None:
        self.levels = CriterionLevels(rubric)
        self.labels = LabelCounter()
        self.sources: Counter[LabelSource] = Counter()
        self.outcomes: Counter[str | None] = Counter()
        self.models: set[Model] = set()
        self.examples: set[str] = set()
        self.failures: list[CaseNote] = []
        self.disagreements: list[CaseNote] = []
        self.cases = self.passed = self.failed = self.faulty = self.asked_human = 0
        self.usage = NO_USAGE
        self.scored = self.optional_errors = self.needs_review = 0
        self.first_optional_error: str | None = None
        self.score_sum = 0.0

    def agreement(self, criterion: str | None) -> Agreement:
        counts = self.labels.count(criterion)
        return Agreement(labelled=counts.decided, agreed=counts.agreed)

    def add(self, case: JudgedCase, evaluation: Evaluation) -> None:
        self.cases += 1
        self.passed += evaluation.aggregate.passed is True
        self.faulty += bool(case.answers.faults)
        self.asked_human += bool(evaluation.waiting)
        self.outcomes[evaluation.outcome] += 1
        self.needs_review += evaluation.needs_review
        self.usage += evaluation.usage
        self.models.update(evaluation.models)
        if evaluation.error:
            self.failed += 1
            _add_note(self.failures, case, evaluation.error)
        elif evaluation.aggregate.score is not None:
            self.scored += 1
            self.score_sum += evaluation.aggregate.score
        if not evaluation.error and (error := first_error(evaluation)):
            self.optional_errors += 1
            self.first_optional_error = self.first_optional_error or error
        if isinstance(case, ExampleCase):
            self.examples.add(case.digest)
        if case.labels.given:
            self.sources[case.labels.source] += 1
        for disagreement in self.labels.add(case.digest, list(self.levels.compare(case.labels, evaluation))):
            _add_note(self.disagreements, case, str(disagreement))


def _add_note(notes: list[CaseNote], case: JudgedCase, message: str) -> None:
    if len(notes) < MAX_NOTES:
        notes.append(CaseNote(case=case.id, digest=case.digest, message=message))
