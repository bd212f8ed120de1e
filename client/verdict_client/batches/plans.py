"""A batch is one version over one upload, read in one way. Its id is a hash of those, so it names what was shown."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
from blake3 import blake3

from verdict_client.batches.uploads import (
    SavedRecord,
    Upload,
    load_upload,
    read_record,
    upload_folder,
    upload_path,
    write_record,
)
from verdict_client.engine.permissions import STRANGERS_INPUTS
from verdict_client.engine.plan import judging_plan
from verdict_client.engine.preflight import blocker_messages
from verdict_client.judging.evaluate import permissions_for
from verdict_client.project.references import ResolvedRubric
from verdict_client.runs.cases import CaseSource, CheckedCases, check_cases
from verdict_client.runs.dry_run.estimate import Estimate, PlannedRun, estimate_runs
from verdict_client.runs.runner import Runner
from verdict_client.runs.storage import require_folder
from verdict_client.store import versions
from verdict_client.store.database import Store
from verdict_client.workspace.cases.fingerprint import fingerprint_of
from verdict_client.workspace.cases.table_cases import Columns
from verdict_shared.errors import Conflict, LocalError, NotFound

_ID = re.compile(r"[0-9a-f]{20}")


class Batch(SavedRecord, frozen=True, kw_only=True):
    """It is saved when it is first started. `attempts` counts its starts, and the rest is about the latest.

    `origin` is the server that the version came from. `page` is the path of a page that has more of its results.
    `stopped_by` says why it ended early, unless its process did.
    """

    id: str
    upload_id: str
    content_hash: str
    version_id: str
    origin: str | None
    rubric_name: str
    columns: Columns
    page: str | None = None
    attempts: int = 0
    started_at: datetime | None = None
    run_id: str | None = None
    is_finished: bool = False
    stopped_by: str | None = None


class BatchEstimate(NamedTuple):
    """`blockers` say why a call would fail, such as a missing key."""

    cases: int
    labelled: int
    usage: Estimate
    warnings: list[str]
    blockers: list[str]


def plan_batch(
    store: Store, upload: Upload, resolved: ResolvedRubric, columns: Columns, *, page: str | None = None
) -> Batch:
    """The saved batch, if this one has been started before. Nothing is written."""
    if not (fingerprint := fingerprint_of(upload_path(store, upload))):
        raise NotFound(f"{upload.name} is no longer in the uploads' folder. Upload it again.", code="upload_not_found")
    version, content_hash = resolved.version, fingerprint.content_hash
    identity = msgspec.json.encode((upload.id, content_hash, version.id, resolved.origin, columns), order="sorted")
    batch_id = blake3(identity).hexdigest(length=10)
    with suppress(NotFound):
        return load_batch(store, upload.id, batch_id)
    return Batch(
        id=batch_id,
        upload_id=upload.id,
        content_hash=content_hash,
        version_id=version.id,
        origin=resolved.origin,
        rubric_name=version.rubric.name,
        columns=columns,
        page=page,
    )


def estimate_batch(store: Store, batch: Batch, resolved: ResolvedRubric) -> BatchEstimate:
    """What is left to pay for. It makes no call, and raises the file's problems."""
    with open_cases(store, batch, resolved) as cases:
        return estimate_cases(store, resolved, cases)


def estimate_cases(store: Store, resolved: ResolvedRubric, cases: CheckedCases) -> BatchEstimate:
    usage = estimate_runs([PlannedRun(Runner(store), resolved, cases)])
    plan, permissions = judging_plan(resolved.version), permissions_for(resolved.origin)
    blockers = list(blocker_messages(plan, permissions)) if usage.at_most.calls else []
    return BatchEstimate(cases.count, cases.labelled, usage, cases.warnings, blockers)


@contextmanager
def open_cases(
    store: Store, batch: Batch, resolved: ResolvedRubric, *, keep_columns: bool = False
) -> Iterator[CheckedCases]:
    upload = load_upload(store, batch.upload_id)
    source = CaseSource(
        upload_path(store, upload),
        batch.columns,
        access=STRANGERS_INPUTS,
        known_as=upload.name,
        keep_columns=keep_columns,
    )
    with check_cases(resolved.version.rubric, source) as cases:
        if not cases.fingerprint or cases.fingerprint.content_hash != batch.content_hash:
            raise Conflict(f"{upload.name} was changed on disk after it was matched. Upload it again.", code="changed")
        yield cases


def rubric_of(store: Store, batch: Batch) -> ResolvedRubric:
    """The version that a batch started with, whatever its file says now."""
    return ResolvedRubric(versions.require(store, batch.version_id), batch.origin)


def save_batch(store: Store, batch: Batch) -> None:
    write_record(batch_path(store, batch.upload_id, batch.id), batch)


def load_batch(store: Store, upload_id: str, batch_id: str) -> Batch:
    with suppress(NotFound):
        if _ID.fullmatch(batch_id):
            return read_record(batch_path(store, upload_id, batch_id), Batch)
    raise NotFound("There is no such batch. Its upload may have been deleted.", code="batch_not_found")


def list_batches(store: Store, upload_id: str = "*") -> list[Batch]:
    """Those of one upload, or of all. The latest to start is first."""
    found = []
    for path in require_folder(store).folder.glob(f"uploads/{upload_id}/batches/*.json"):
        with suppress(NotFound, LocalError):  # its own page says what is wrong with it
            found.append(read_record(path, Batch))
    return sorted(found, key=lambda each: each.started_at.timestamp() if each.started_at else 0, reverse=True)


def batch_of_run(store: Store, run_id: str) -> Batch | None:
    return next((each for each in list_batches(store) if each.run_id == run_id), None)


def batch_path(store: Store, upload_id: str, batch_id: str) -> Path:
    return upload_folder(store, upload_id) / "batches" / f"{batch_id}.json"
