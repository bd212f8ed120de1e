"""Judges several subjects under one rubric, stores them as a batch, and ranks them."""

from collections.abc import Mapping
from datetime import UTC, datetime

from verdict_client.engine.inputs.reading import read_inputs
from verdict_client.engine.permissions import OWN_INPUTS, InputAccess
from verdict_client.engine.plan import judging_plan
from verdict_client.judging.evaluate import (
    JudgedSubject,
    insert_evaluation,
    insert_version,
    judge_in_parallel,
)
from verdict_client.judging.store_options import DRAFT, StoreOptions
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Batch, Evaluation, Inputs, Record, new_id
from verdict_client.records.usage import Usage, total_usage
from verdict_client.store import evaluations
from verdict_client.store.database import Connection, Store
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.frozen import Version

MAX_SUBJECTS = 200


class RankedSubject(Record, frozen=True, kw_only=True):
    """Passes come first, then higher scores, and ties share a `rank`. An incomplete or unscored subject has none."""

    rank: int | None
    subject: str
    evaluation: Evaluation


class Ranking(Record, frozen=True, kw_only=True):
    """`batch_id` is null if the batch could not be stored."""

    batch_id: str | None
    version_id: str
    ranking: tuple[RankedSubject, ...]
    usage: Usage


def require_rankable(version: Version, subjects: Mapping[str, Inputs]) -> None:
    if not 2 <= len(subjects) <= MAX_SUBJECTS:
        raise InvalidInput(f"Give 2 to {MAX_SUBJECTS} different subjects. For more, use `verdict run`.")
    if not judging_plan(version).counted:
        raise InvalidInput("This rubric has no total to rank by. Give a criterion a weight, or its choices `values`.")


def judge_subjects(
    resolved: ResolvedRubric, subjects: Mapping[str, Inputs], access: InputAccess = OWN_INPUTS
) -> dict[str, JudgedSubject]:
    """Judges the subjects in parallel. Every input is read before any judge is asked."""
    require_rankable(resolved.version, subjects)
    judge_inputs = [read_inputs(inputs, access, resolved.version.rubric.fields) for inputs in subjects.values()]
    return dict(zip(subjects, judge_in_parallel(resolved, judge_inputs), strict=True))


def rank(version_id: str, evaluations: Mapping[str, Evaluation], batch_id: str | None) -> Ranking:
    keys = {name: key for name, each in evaluations.items() if (key := _rank_key(each))}
    ranks = {name: 1 + sum(other > own for other in keys.values()) for name, own in keys.items()}
    names = sorted(evaluations, key=lambda name: ranks.get(name, len(evaluations) + 1))
    ranked = (RankedSubject(rank=ranks.get(name), subject=name, evaluation=evaluations[name]) for name in names)
    usage = total_usage(each.usage for each in evaluations.values())
    return Ranking(batch_id=batch_id, version_id=version_id, ranking=tuple(ranked), usage=usage)


def _rank_key(evaluation: Evaluation) -> tuple[int, bool, float] | None:
    """A total that lacks an answer counts as the lowest that it could be, so that an error never lifts a subject."""
    totals = evaluation.aggregate
    if evaluation.status != "completed" or totals.score is None:
        return None
    score = totals.score if totals.lowest_score is None else min(totals.score, totals.lowest_score)
    return (False, None, True).index(totals.passed), not _is_disqualified(evaluation), score


def _is_disqualified(evaluation: Evaluation) -> bool:
    """Whether it failed a gate, a check or its outcome, which no score makes up for."""
    gates = [gate.passed for gate in evaluation.aggregate.gates]
    checks = [check.passed for check in evaluation.checks if check.action != "flag"]
    is_refused = evaluation.outcome is not None and evaluation.aggregate.passed is False
    return is_refused or False in gates + checks


def new_batch(version_id: str, members: dict[str, str]) -> Batch:
    return Batch(id=new_id("batch"), version_id=version_id, created_at=datetime.now(UTC), members=members)


def save_batch(store: Store, judged: Mapping[str, JudgedSubject]) -> Batch:
    """Stores a batch of drafts and their evaluations in one transaction."""
    resolved = next(iter(judged.values())).resolved
    batch = new_batch(resolved.version.id, {subject: each.evaluation.id for subject, each in judged.items()})
    with store.writing() as connection:
        insert_version(connection, resolved)
        insert_batch(connection, batch, judged, DRAFT)
    return batch


def insert_batch(
    connection: Connection, batch: Batch, judged: Mapping[str, JudgedSubject], options: StoreOptions
) -> None:
    """Like `save_batch`, in the caller's transaction. The version must already be stored."""
    for subject, each in judged.items():
        insert_evaluation(connection, each, subject, batch.id, options=options)
    evaluations.save_batch(connection, batch)


def load_ranking(store: Store, batch: Batch) -> Ranking:
    """Ranks a stored batch, with any ratings that people have given since. Subjects still queued are left out."""
    with store.connect() as connection:
        found = {subject: evaluations.find(connection, member) for subject, member in batch.members.items()}
    return rank(batch.version_id, {subject: stored.evaluation for subject, stored in found.items() if stored}, batch.id)
