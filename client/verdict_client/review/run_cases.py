"""Lets a run's case be rated. It has a stored evaluation only once it waits for people, or someone has rated it."""

from datetime import UTC, datetime

from verdict_client.records import JudgedCase, Run, StoredEvaluation, outstanding_waits
from verdict_client.runs.results import plan_of_run, score_cases
from verdict_client.runs.storage import load_cases, load_summary
from verdict_client.store.database import Store
from verdict_shared.errors import NotFound


def evaluation_of_case(store: Store, run_id: str, case_id: str) -> StoredEvaluation:
    """What to give `rate` as `if_absent`, for the case with this id."""
    run = load_summary(store, run_id)
    if not (case := next((each for each in load_cases(store, run.run_id) if each.id == case_id), None)):
        raise NotFound(f"{run.run_id} has no case {case_id[:100]!r}.", code="case_not_found")
    return to_stored_case(store, run, case)


def to_stored_case(store: Store, run: Run, case: JudgedCase) -> StoredEvaluation:
    """As `evaluation_of_case`, for a caller that has the case."""
    [(_, evaluation)] = score_cases(plan_of_run(store, run), [case])
    return StoredEvaluation(
        evaluation=evaluation,
        answers=case.answers,
        created_at=datetime.now(UTC),
        subject=case.id,
        run_id=run.run_id,
        # The run chose not to ask people, and there are no inputs to show them.
        outside_inbox=bool(outstanding_waits(evaluation)),
    )
