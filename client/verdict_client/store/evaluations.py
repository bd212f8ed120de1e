"""Evaluations and batches. An evaluation has its whole inputs while it is in the inbox, and later only if asked to."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

import msgspec
from blake3 import blake3

from verdict_client.records import (
    AUDIT_SLOT,
    Batch,
    Evaluation,
    StoredEvaluation,
    StoredInput,
    inbox_waits,
    ruled_outcome,
)
from verdict_client.store import flow_waits, webhooks
from verdict_client.store.database import Connection, Store
from verdict_client.store.rows import END, NumberedRecord, decode, row_by_prefix, version_filter
from verdict_shared.errors import NotFound

# The text that an evaluation keeps, over all its inputs, once it has left the inbox.
MAX_STORED_CHARS = 200_000

_PAGE = 200


def save(connection: Connection, stored: StoredEvaluation, inputs: Sequence[StoredInput]) -> bool:
    """Save a new evaluation and return True. An existing one is left alone. Its version must be saved first."""
    evaluation = stored.evaluation
    in_inbox = bool(inbox_waits(stored))
    row = {
        "id": evaluation.id,
        "version": evaluation.version_id,
        "run": stored.run_id,
        "in_inbox": int(in_inbox),
        "kept": msgspec.json.encode(stored),
        "inputs": msgspec.msgpack.encode(inputs if in_inbox else _trimmed_inputs(stored, inputs)),
    }
    _mark_if_final(connection, stored)
    is_new = connection.execute(
        "INSERT INTO evaluations (id, version_id, title, run_id, in_inbox, kept, inputs) VALUES"
        " (:id, :version, (SELECT title FROM versions WHERE id = :version), :run, :in_inbox, :kept, :inputs)"
        " ON CONFLICT (id) DO NOTHING",
        row,
    ).rowcount
    if is_new and (evaluation.needs_review or evaluation.review):
        _index_review(connection, stored)
    if is_new and stored.is_rated:
        _index_rating(connection, evaluation.id)
    return bool(is_new)


def replace(connection: Connection, stored: StoredEvaluation, inputs: Sequence[StoredInput]) -> None:
    """Replace the stored evaluation, unless it has newer votes. Its labels are about its inputs, so they stay."""
    if (current := find(connection, stored.evaluation.id)) and current.answers.votes == stored.answers.votes:
        stored = msgspec.structs.replace(stored, labels=current.labels)
        connection.execute("DELETE FROM evaluations WHERE id = ?", [stored.evaluation.id])
        _index_review(connection, stored)
    save(connection, stored, inputs)


def load(store: Store, evaluation_id: str) -> StoredEvaluation:
    """A unique prefix of the id will do."""
    return decode(row_by_prefix(store, "evaluations", "kept", evaluation_id)[0], StoredEvaluation)


def load_inputs(store: Store, evaluation_id: str) -> list[StoredInput]:
    return _decode_inputs(row_by_prefix(store, "evaluations", "inputs", evaluation_id)[0])


def load_small_inputs(store: Store, evaluation_id: str, max_bytes: int) -> list[StoredInput] | None:
    """None if together they are larger, so that a list of evaluations reads no images."""
    query = "SELECT inputs FROM evaluations WHERE id = ? AND length(inputs) <= ?"
    with store.connect() as connection:
        row = connection.execute(query, [evaluation_id, max_bytes]).fetchone()
    return _decode_inputs(row[0]) if row else None


def is_in_inbox(store: Store, evaluation_id: str) -> bool:
    return bool(row_by_prefix(store, "evaluations", "in_inbox", evaluation_id)[0])


def find(connection: Connection, evaluation_id: str) -> StoredEvaluation | None:
    row = connection.execute("SELECT kept FROM evaluations WHERE id = ?", [evaluation_id]).fetchone()
    return decode(row[0], StoredEvaluation) if row else None


def update(
    store: Store,
    evaluation_id: str,
    change: Callable[[StoredEvaluation], StoredEvaluation],
    if_absent: StoredEvaluation | None = None,
) -> StoredEvaluation:
    """Apply `change` under the store's write lock, so that two people who rate at once are both counted."""
    with store.writing() as connection:
        if if_absent:
            save(connection, if_absent, ())
        return _change(connection, evaluation_id, change)


def newest(
    connection: Connection,
    limit: int,
    *,
    before: int | None = None,
    title: str | None = None,
    version_ids: Collection[str] | None = None,
) -> list[NumberedRecord[StoredEvaluation]]:
    """The newest evaluations that are not part of a run. `title` is as `versions.rubric_title` gives it."""
    given = {"number < ?": before, "title = ?": title}
    wanted = {condition: value for condition, value in given.items() if value is not None}
    where = " AND ".join(["run_id IS NULL", version_filter(version_ids), *wanted])
    query = f"SELECT number, kept FROM evaluations WHERE {where} ORDER BY number DESC LIMIT ?"  # noqa: S608 - all ours
    rows = connection.execute(query, [*(version_ids or ()), *wanted.values(), limit])
    return [NumberedRecord(row[0], decode(row[1], StoredEvaluation)) for row in rows]


def all_of_version(connection: Connection, version_id: str) -> Iterator[StoredEvaluation]:
    """Every evaluation of a version that is not part of a run, newest first."""
    before = None
    while page := newest(connection, _PAGE, before=before, version_ids=[version_id]):
        yield from (each.record for each in page)
        before = page[-1].number


def inbox(store: Store, after: int = 0) -> Iterator[NumberedRecord[StoredEvaluation]]:
    """The evaluations that wait for people, oldest first."""
    query = "SELECT number, kept FROM evaluations WHERE in_inbox = 1 AND number > ? ORDER BY number LIMIT ?"
    return _pages(store.connect, query, after) if store.exists() else iter(())


def inbox_in(connection: Connection, version_ids: Collection[str]) -> Iterator[StoredEvaluation]:
    """As `inbox` for some versions, for a caller that already holds a connection."""
    query = f"""SELECT number, kept FROM evaluations
        WHERE in_inbox = 1 AND {version_filter(version_ids)} AND number > ? ORDER BY number LIMIT ?"""  # noqa: S608
    return (each.record for each in _pages(lambda: nullcontext(connection), query, 0, version_ids))


def rated(
    store: Store, before: int = END, version_ids: Collection[str] | None = None
) -> Iterator[NumberedRecord[StoredEvaluation]]:
    """The evaluations that have a rating, runs' cases included. The one that was rated last comes first."""
    pages = _pages(store.connect, _rated_query(version_ids), before, version_ids or ()) if store.exists() else ()
    return (each for each in pages if each.record.is_rated)


def rated_in(connection: Connection, version_ids: Collection[str]) -> Iterator[StoredEvaluation]:
    """As `rated`, for a caller that already holds a connection."""
    pages = _pages(lambda: nullcontext(connection), _rated_query(version_ids), END, version_ids)
    return (each.record for each in pages if each.record.is_rated)


def unrated(store: Store, version_ids: Collection[str]) -> Iterator[StoredEvaluation]:
    """The evaluations that have no rating and are not part of a run, oldest first."""
    query = f"""SELECT number, kept FROM evaluations
        WHERE {version_filter(version_ids)} AND run_id IS NULL AND number > ? ORDER BY number LIMIT ?"""  # noqa: S608
    return (each.record for each in _pages(store.connect, query, 0, version_ids) if not each.record.is_rated)


def _rated_query(version_ids: Collection[str] | None) -> str:
    return f"""SELECT rated.number, kept FROM rated JOIN evaluations ON id = evaluation_id
        WHERE {version_filter(version_ids)} AND rated.number < ? ORDER BY rated.number DESC LIMIT ?"""  # noqa: S608


def _pages(
    connect: Callable[[], AbstractContextManager[Connection]], query: str, cursor: int, parameters: Collection[str] = ()
) -> Iterator[NumberedRecord[StoredEvaluation]]:
    """Connects for each page. The query's last two parameters are the cursor and the page's size."""
    while True:
        with connect() as connection:
            rows = connection.execute(query, [*parameters, cursor, _PAGE])
            page = [NumberedRecord(row[0], decode(row[1], StoredEvaluation)) for row in rows]
        yield from page
        if len(page) < _PAGE:
            return
        cursor = page[-1].number


def dismiss(store: Store, evaluation_or_run_id: str) -> int:
    """Take an evaluation, or all those of a run, out of the inbox. Returns how many there were."""
    with store.writing() as connection:
        return dismiss_in(connection, evaluation_or_run_id)


def dismiss_in(connection: Connection, evaluation_or_run_id: str) -> int:
    """As `dismiss`, for a caller that holds the write lock."""
    query = "SELECT id FROM evaluations WHERE in_inbox = 1 AND ? IN (id, run_id)"
    found = list(connection.execute(query, [evaluation_or_run_id]))
    for (evaluation_id,) in found:
        _change(connection, evaluation_id, lambda stored: msgspec.structs.replace(stored, dismissed=True))
    return len(found)


def _change(
    connection: Connection, evaluation_id: str, change: Callable[[StoredEvaluation], StoredEvaluation]
) -> StoredEvaluation:
    if not (before := find(connection, evaluation_id)):  # it was pruned a moment ago
        raise NotFound(f"This machine holds no evaluation {evaluation_id}.", code="evaluation_not_found")
    stored = change(before)
    if stored.answers.votes != before.answers.votes:
        changed = _outcome_and_scores(stored.evaluation) != _outcome_and_scores(before.evaluation)
        about = stored.batch_id or stored.lines_id or evaluation_id
        webhooks.record_rating(connection, about, evaluation_id, changes_result=changed)
    connection.execute("UPDATE evaluations SET kept = ? WHERE id = ?", [msgspec.json.encode(stored), evaluation_id])
    _index_review(connection, stored)
    if (stored.labels, stored.answers.votes) != (before.labels, before.answers.votes):
        _index_rating(connection, evaluation_id)
    if not inbox_waits(stored):
        _take_from_inbox(connection, evaluation_id)
    else:  # a corrected rating can lead to an outcome that needs review
        connection.execute("UPDATE evaluations SET in_inbox = 1 WHERE id = ?", [evaluation_id])
    _mark_if_final(connection, stored)
    if (stored.answers.votes, stored.dismissed) != (before.answers.votes, before.dismissed):
        flow_waits.note_change(connection, evaluation_id)
    return stored


def _mark_if_final(connection: Connection, stored: StoredEvaluation) -> None:
    """An audit changes no result, so a webhook does not wait for one."""
    if all(wait.seat == AUDIT_SLOT for wait in inbox_waits(stored)):
        webhooks.mark_final(connection, stored.evaluation.id)


def _outcome_and_scores(evaluation: Evaluation) -> object:
    answers = [(each.score, each.choice) for each in evaluation.criteria]
    return evaluation.status, evaluation.aggregate, evaluation.outcome, evaluation.needs_review, answers


def _take_from_inbox(connection: Connection, evaluation_id: str) -> None:
    row = connection.execute("SELECT kept, inputs FROM evaluations WHERE id = ?", [evaluation_id]).fetchone()
    inputs = msgspec.msgpack.encode(_trimmed_inputs(decode(row[0], StoredEvaluation), _decode_inputs(row[1])))
    connection.execute("UPDATE evaluations SET in_inbox = 0, inputs = ? WHERE id = ?", [inputs, evaluation_id])


def _decode_inputs(encoded: bytes) -> list[StoredInput]:
    return msgspec.msgpack.decode(encoded, type=list[StoredInput])


def _trimmed_inputs(stored: StoredEvaluation, inputs: Sequence[StoredInput]) -> list[StoredInput]:
    """What is kept outside the inbox. An audit is there to make a case, unless it is dismissed unrated."""
    if stored.keeps_inputs or (stored.audit and stored.is_rated):
        return list(inputs)
    texts, room = [], MAX_STORED_CHARS
    for each in inputs if stored.keeps_text else ():
        cut = each.cut or len(each.text) > room
        texts.append(msgspec.structs.replace(each, text=each.text[:room], cut=cut, image=None))
        room -= len(texts[-1].text)
    return texts


def _index_rating(connection: Connection, evaluation_id: str) -> None:
    connection.execute("DELETE FROM rated WHERE evaluation_id = ?", [evaluation_id])
    connection.execute("INSERT INTO rated (evaluation_id) VALUES (?)", [evaluation_id])


def _index_review(connection: Connection, stored: StoredEvaluation) -> None:
    """Keep the `reviews` table in step with an evaluation. One that was dismissed unreviewed has no row."""
    evaluation = stored.evaluation
    connection.execute("DELETE FROM reviews WHERE evaluation_id = ?", [evaluation.id])
    if evaluation.review or (evaluation.needs_review and inbox_waits(stored)):
        connection.execute(
            "INSERT INTO reviews (evaluation_id, title, ruled, chosen)"
            " VALUES (?, (SELECT title FROM versions WHERE id = ?), ?, ?)",
            [evaluation.id, evaluation.version_id, ruled_outcome(evaluation), evaluation.review and evaluation.outcome],
        )


def save_batch(connection: Connection, batch: Batch) -> None:
    """Its version must be saved first. Batches of the same subjects under rubrics of one title are one contest."""
    (title,) = connection.execute("SELECT title FROM versions WHERE id = ?", [batch.version_id]).fetchone()
    contest = blake3(msgspec.json.encode([title, sorted(batch.members)])).hexdigest(length=20)
    connection.execute(
        "INSERT INTO batches (id, contest, batch) VALUES (?, ?, ?) ON CONFLICT (id) DO NOTHING",
        [batch.id, contest, msgspec.json.encode(batch)],
    )


def load_batch(store: Store, batch_id: str) -> Batch:
    """A unique prefix of the id will do."""
    return decode(row_by_prefix(store, "batches", "batch", batch_id)[0], Batch)
