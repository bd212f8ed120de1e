"""Puts a run's cases that wait for a person in the inbox."""

import itertools
from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec

from verdict_client.engine.scoring.evaluation import score_answers
from verdict_client.judging.evaluate import to_stored_inputs
from verdict_client.records import Run, StoredEvaluation, StoredInput, outstanding_waits
from verdict_client.runs.cases import CheckedCases
from verdict_client.runs.examples import all_labels
from verdict_client.runs.results import load_scored_cases, plan_of_run
from verdict_client.store import evaluations
from verdict_client.store.database import Store
from verdict_shared.errors import InvalidInput

# Few enough to hold in memory with their inputs, and to keep the store's write lock short.
_BATCH = 50


def add_run_to_inbox(store: Store, run: Run, cases: CheckedCases) -> int:
    """Returns how many cases were added. A case is left out if its labels already answer all that it waits for."""
    added, waiting = 0, _waiting_cases(store, run, cases) if run.asked_human or run.needs_review else iter(())
    while batch := list(itertools.islice(waiting, _BATCH)):
        with store.writing() as connection:
            for stored, inputs in batch:
                evaluations.replace(connection, stored, inputs)
        added += len(batch)
    return added


def _waiting_cases(store: Store, run: Run, cases: CheckedCases) -> Iterator[tuple[StoredEvaluation, list[StoredInput]]]:
    plan = plan_of_run(store, run)
    with store.connect() as connection:
        for checked, (case, evaluation) in zip(cases, load_scored_cases(store, run), strict=True):
            answers = case.answers
            if outstanding_waits(evaluation) and (earlier := evaluations.find(connection, evaluation.id)):
                if earlier.run_id == run.run_id:
                    continue  # so that a dismissed case stays dismissed until it is judged again
                # Another run sent this case to the inbox. Its ratings still count, but this run may need more.
                answers = msgspec.structs.replace(answers, votes=earlier.answers.votes)
                evaluation = score_answers(plan, answers, evaluation.id)
            if evaluation.error or all(
                wait.criterion in all_labels(case).expected for wait in outstanding_waits(evaluation)
            ):
                continue
            try:
                inputs = to_stored_inputs(cases.load_inputs(checked))
            except InvalidInput:
                continue  # a page that is down now is tried again by the next run
            now = datetime.now(UTC)
            stored = StoredEvaluation(
                evaluation=evaluation, answers=answers, created_at=now, subject=case.id, run_id=run.run_id
            )
            yield stored, inputs
