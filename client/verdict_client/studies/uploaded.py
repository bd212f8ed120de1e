"""Starts the study of an upload as a batch, which gives it a batch's progress page, limits, stopping and resuming."""

import msgspec

from verdict_client.batches.plans import Batch, plan_batch
from verdict_client.batches.running import BatchRunner
from verdict_client.batches.uploads import Upload, list_uploads, save_upload, upload_folder
from verdict_client.engine.cost.budget import Budget
from verdict_client.files import file_lock
from verdict_client.store.database import Store
from verdict_client.studies.judging import row_cases, template_rubric_of
from verdict_client.studies.kinds import KINDS
from verdict_client.studies.storage import Study, save_study
from verdict_client.workspace.cases.table_cases import Columns


def count_attempts(store: Store, upload: Upload, study: Study) -> int:
    """How often it has been started from this upload."""
    cases = _find_cases(store, upload, study)
    return _batch_of(store, cases, study).attempts if cases else 0


def start_study(
    runner: BatchRunner, store: Store, upload: Upload, study: Study, *, attempt: int, budget: Budget | None
) -> str:
    """Returns the address of its batch's page. `attempt` is the `count_attempts` that the caller was shown."""
    with file_lock(upload_folder(store, upload.id) / "study.lock"):
        lines = (msgspec.json.encode(case) + b"\n" for case in row_cases(study.table))
        cases = _find_cases(store, upload, study) or save_upload(
            store, _cases_name(study), lines, derived_from=upload.id
        )
    batch = _batch_of(store, cases, study)
    address = f"/uploads/{batch.upload_id}/batches/{batch.id}"
    runner.start(batch, template_rubric_of(KINDS[study.kind].template), attempt=attempt, budget=budget)
    save_study(store, msgspec.structs.replace(study, batch_page=address))
    return address


def _cases_name(study: Study) -> str:
    return f"{study.id}.jsonl"


def _find_cases(store: Store, upload: Upload, study: Study) -> Upload | None:
    return next((each for each in list_uploads(store, derived_from=upload.id) if each.name == _cases_name(study)), None)


def _batch_of(store: Store, cases: Upload, study: Study) -> Batch:
    return plan_batch(
        store, cases, template_rubric_of(KINDS[study.kind].template), Columns(), page=f"/studies/{study.id}"
    )
