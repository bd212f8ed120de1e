"""Makes the answers of runs from before the `answers` table reusable.

Such a run has only a digest of each whole case, so its answers are filed under that. Nor did it record a service's
address, so they are filed when their model is next asked, under the address that it has then.
"""

import itertools
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from verdict_client.engine.answer_keys import QuestionKey, digest_of, question_keys
from verdict_client.engine.judges.decision import is_reusable
from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.preflight import models_asked, questions_hash, server_hash
from verdict_client.records import Run, RunConditions
from verdict_client.records.runs import AnswerOrigin
from verdict_client.runs.results import plan_of_run
from verdict_client.runs.reuse.table import AnswerTable, StoredAnswer
from verdict_client.runs.storage import load_cases
from verdict_client.store.database import Store
from verdict_client.store.rows import decode
from verdict_shared.errors import StorageError, VerdictError

# Few enough answers to keep the store's write lock short.
_BATCH = 2_000


class _EarlierRun(NamedTuple):
    answered_at: datetime
    number: int
    id: str
    conditions: RunConditions


def whole_case_key(plan: JudgingPlan, question: QuestionKey, digest: str, fetched: str | None) -> str:
    fields = [field.key for field in plan.version.rubric.fields]
    return question.digest + digest_of(["case", digest, fetched, fields, question.view.names])


def file_earlier_answers(store: Store, connection: sqlite3.Connection, table: AnswerTable, models: set[str]) -> bool:
    """Files the answers of the earlier runs that asked any of `models`. Returns whether any run's are filed."""
    for run in sorted(_unfiled_runs(connection), reverse=True):  # the first answer to be filed under a key stays
        with suppress(VerdictError):  # a damaged run is no reason to stop this one
            _file_run(store, connection, table, run, models)
    return bool(connection.execute("SELECT 1 FROM earlier_runs WHERE filed = 1 LIMIT 1").fetchall())


def _file_run(
    store: Store, connection: sqlite3.Connection, table: AnswerTable, run: _EarlierRun, models: set[str]
) -> None:
    plan = plan_of_run(store, run.conditions)
    questions, names = question_keys(plan), dict[str, set[str]]()
    if questions:
        if models.isdisjoint(each.model for each in questions.values()) or not _asks_the_same(plan, run):
            return
        answers = _answers_of(store, run, plan, questions, names)
        while batch := list(itertools.islice(answers, _BATCH)):
            with table.writing():
                table.put(batch, replace=False)
    with table.writing():
        for model, answered in names.items():
            if table.names_of(model) is None:
                table.set_names(model, answered)
        connection.execute("UPDATE earlier_runs SET filed = 1 WHERE run = ?", [run.number])


def _unfiled_runs(connection: sqlite3.Connection) -> Iterator[_EarlierRun]:
    if not connection.execute("SELECT 1 FROM earlier_runs WHERE filed = 0 LIMIT 1").fetchall():
        return
    rows = connection.execute(
        "SELECT number, id, seed, conditions, summary, filed FROM runs JOIN earlier_runs ON run = number ORDER BY 1"
    ).fetchall()
    summaries: dict[str, Run] = {}
    for _, run_id, _, _, summary, _ in rows:
        with suppress(StorageError):
            summaries |= {run_id: decode(summary, Run)} if summary else {}
    # An interrupted run has no time of its own. It began after the run before it, and may hold its seed's answers.
    latest = min((each.answered_at for each in summaries.values()), default=datetime.now(UTC))
    for number, run_id, seed, conditions, _, filed in rows:
        dated = summaries.get(run_id) or summaries.get(seed)
        if not filed:
            with suppress(StorageError):
                at = dated.answered_at if dated else latest
                yield _EarlierRun(at, number, run_id, decode(conditions, RunConditions))
        latest = max(latest, dated.answered_at) if dated else latest


def _asks_the_same(plan: JudgingPlan, run: _EarlierRun) -> bool:
    then = run.conditions.models_asked, run.conditions.server_hash, run.conditions.questions_hash
    return then == (tuple(models_asked(plan)), server_hash(plan), questions_hash(plan))


def _answers_of(
    store: Store, run: _EarlierRun, plan: JudgingPlan, questions: Mapping[str, QuestionKey], names: dict[str, set[str]]
) -> Iterator[StoredAnswer]:
    """Adds the names that each model answered under to `names`."""
    for case in load_cases(store, run.id):
        for seat, answer in case.answers.by_seat.items():
            if seat in questions and is_reusable(answer):
                if answer.model:
                    names.setdefault(questions[seat].model, set()).add(answer.model.answered)
                key = whole_case_key(plan, questions[seat], case.digest, case.answers.fetched)
                yield StoredAnswer(answer=answer, origin=AnswerOrigin(key=key, at=run.answered_at, run=run.number))
