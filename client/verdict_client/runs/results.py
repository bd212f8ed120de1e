"""Reads a stored run. Only answers are stored, so reading a run means scoring them again."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

import msgspec

from verdict_client.engine.answer_reuse import outdated_keys
from verdict_client.engine.plan import JudgingPlan, judging_plan
from verdict_client.engine.scoring.evaluation import score_answers
from verdict_client.engine.slots import ModelChoice
from verdict_client.records import Evaluation, JudgedCase, Run, RunConditions, outstanding_waits
from verdict_client.runs.agreement import AgreementReport, report_agreement
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.examples import without_taught_labels
from verdict_client.runs.export import AnswerRow, answer_rows
from verdict_client.runs.labels import ScoredCases
from verdict_client.runs.provenance import Provenance
from verdict_client.runs.slices import ColumnReader, slice_run
from verdict_client.runs.storage import StoredRun, load_cases, load_summary
from verdict_client.runs.summary import summarize
from verdict_client.store import evaluations, versions
from verdict_client.store.database import Store
from verdict_shared.errors import InvalidInput


def plan_of_run(store: Store, conditions: RunConditions) -> JudgingPlan:
    choice = ModelChoice.parse(conditions.repointed_to) if conditions.repointed_to else None
    return judging_plan(versions.require(store, conditions.version_id), choice)


def score_cases(plan: JudgingPlan, cases: Iterable[JudgedCase]) -> Iterator[tuple[JudgedCase, Evaluation]]:
    """Each case has only the labels that count: none for a question that has it as an example."""
    for case in cases:
        evaluation = score_answers(plan, case.answers, case.evaluation_id(plan.version.id))
        yield without_taught_labels(case, case.answers.example_of), evaluation


def finish_run(
    stored: StoredRun,
    plan: JudgingPlan,
    evidence_hash: str,
    results: ScoredCases,
    started: datetime,
    answered_at: datetime | None,
) -> Run:
    """`started` is when this command began on the run. `answered_at` dates the answers that have no time."""
    rubric, provenance = plan.version.rubric, Provenance(plan, started)
    results = provenance.counting(results)
    summary = summarize(stored.id, stored.conditions, evidence_hash, rubric, results, stored.seconds, answered_at)
    stored.finish(summary := provenance.added_to(summary))
    return summary


def shown_again(run: Run) -> Run:
    """A stored run as the result of a command that asked nothing."""
    return msgspec.structs.replace(run, reused=True, reused_answers=run.called_answers)


def upgrade_summary(store: Store, run: Run) -> Run:
    """Recomputes a summary with no `classification`: an earlier release made it, and counted differently."""
    if run.classification is not None:
        return run
    plan = plan_of_run(store, run)
    rubric, provenance = plan.version.rubric, Provenance(plan, datetime.now(UTC))
    conditions = msgspec.convert(run, RunConditions, from_attributes=True)
    results = provenance.counting(load_scored_cases(store, run))
    summary = summarize(run.run_id, conditions, run.evidence_hash, rubric, results, run.seconds, run.answered_at)
    summary = provenance.added_to(summary)
    return msgspec.structs.replace(
        summary, finished_at=run.finished_at, labelled_at=run.labelled_at, replaced_labels=run.replaced_labels
    )


def load_scored_cases(store: Store, run: Run) -> Iterator[tuple[JudgedCase, Evaluation]]:
    """Each case with its evaluation as the judges left it, without people's later ratings."""
    return score_cases(plan_of_run(store, run), load_cases(store, run.run_id))


def load_rated_cases(store: Store, run: Run) -> Iterator[tuple[JudgedCase, Evaluation]]:
    """Each case with its evaluation, including the ratings that people have given in the inbox."""
    plan = plan_of_run(store, run)
    with store.connect() as connection:
        for case, evaluation in load_scored_cases(store, run):
            if outstanding_waits(evaluation) and (stored_evaluation := evaluations.find(connection, evaluation.id)):
                answers = msgspec.structs.replace(case.answers, votes=stored_evaluation.answers.votes)
                yield msgspec.structs.replace(case, answers=answers), score_answers(plan, answers, evaluation.id)
            else:
                yield case, evaluation


def load_agreement(store: Store, run: Run, by: Mapping[str, ColumnReader] | None = None) -> AgreementReport:
    rubric = versions.require(store, run.version_id).rubric
    return report_agreement(run, rubric, load_scored_cases(store, run), slice_run(store, run, by))


def load_answer_rows(store: Store, run_id: str, texts: CaseTexts | None) -> Iterator[AnswerRow]:
    run = load_summary(store, run_id)
    rated = (stored for _, stored in evaluations.rated(store, version_ids=[run.version_id]) if stored.run_id)
    labels = {stored.evaluation.id: stored.labels for stored in rated}
    return answer_rows(plan_of_run(store, run), load_rated_cases(store, run), texts, labels)


def is_outdated(store: Store, run: Run) -> bool:
    """Whether an earlier release's text rules gave answers that today's would not. Only judging again fixes that."""
    plan = plan_of_run(store, run)
    cases = load_cases(store, run.run_id)
    return bool(plan.text_rule_keys) and any(outdated_keys(plan, case.answers) for case in cases)


def load_current_summary(store: Store, run_id: str) -> Run:
    """Loads a run to report on or to build on, and refuses an outdated one."""
    run = load_summary(store, run_id)
    if is_outdated(store, run):
        raise InvalidInput(
            f"{run.run_id} was judged by an earlier release, whose text rules gave other answers. Run the same cases "
            "again with `verdict run`, which keeps the models' answers.",
            code="outdated_answers",
        )
    return upgrade_summary(store, run)
