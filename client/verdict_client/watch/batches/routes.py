"""The routes of uploads and their batches. They are under /uploads, since /batches has `verdict compare`'s results."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from litestar import Request, Response, Router, get, post
from litestar.datastructures import UploadFile
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery, MultipartBody, SkipValidation, URLEncodedBody
from litestar.response import Redirect, Stream

from verdict_client.batches.export import table_with_answers
from verdict_client.batches.plans import Batch, estimate_batch, list_batches, load_batch, rubric_of
from verdict_client.batches.rubrics import rubric_choices
from verdict_client.batches.running import BatchRunner, batch_status
from verdict_client.batches.uploads import (
    MAX_UPLOAD_BYTES,
    TOO_LARGE,
    Upload,
    delete_upload,
    list_uploads,
    load_upload,
    save_upload,
)
from verdict_client.project.context import ProjectContext
from verdict_client.records import Run
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.export import csv_lines
from verdict_client.runs.results import load_answer_rows
from verdict_client.store.database import Store
from verdict_client.watch.access import CurrentProject
from verdict_client.watch.batches.forms import Form, read_attempt, read_budget
from verdict_client.watch.batches.setup import BatchSetup, set_up_batch
from verdict_client.watch.downloads import csv_download
from verdict_client.watch.pages import CurrentPage, CurrentStore, PageContext
from verdict_client.watch.rendering import render
from verdict_client.watch.views.run import load_run_view
from verdict_shared.errors import Conflict, InvalidInput, VerdictError
from verdict_shared.web.rendering import link
from verdict_shared.wire.problems import http_status

CurrentBatchRunner = NamedDependency[SkipValidation[BatchRunner]]

_FORM_OVERHEAD_BYTES = 10_000
_OWN_PATH = re.compile(r"(/[a-z]+)+")
_CHANGED = (
    "Nothing was started, because the rubric or the columns are no longer those of the estimate that you saw. "
    "This is the new estimate."
)


@dataclass
class UploadForm:
    """`then` is the page that takes the upload, if it is not for a batch."""

    file: UploadFile | None = None
    rubric: str = ""
    then: str = ""


@get("/", sync_to_thread=True)
def uploads(context: CurrentPage, store: CurrentStore, rubric: FromQuery[str] = "") -> Response[str]:
    return _render_uploads(context, store, rubric)


def _too_large(_request: Request[Any, Any, Any], _error: Exception) -> Response[str]:
    return render("problem.html", 413, ticks="", waiting=0, code=413, title="That file is too large", detail=TOO_LARGE)


@post(
    "/",
    sync_to_thread=True,
    request_max_body_size=MAX_UPLOAD_BYTES + _FORM_OVERHEAD_BYTES,
    exception_handlers={413: _too_large},
)
def upload_file(context: CurrentPage, store: CurrentStore, data: MultipartBody[UploadForm]) -> Response[str]:
    try:
        if not (sent := data.file):
            raise InvalidInput("Choose a file to upload.")
        saved = save_upload(store, sent.filename, iter(lambda: sent.file.read(1 << 20), b""))
    except VerdictError as refusal:
        return _render_uploads(context, store, data.rubric, refusal)
    if _OWN_PATH.fullmatch(data.then):
        return _redirect(link(data.then, upload=saved.id))
    return _redirect(link(f"/uploads/{saved.id}", rubric=data.rubric or None))


def _render_uploads(
    context: PageContext, store: Store, rubric: str, refusal: VerdictError | None = None
) -> Response[str]:
    listed = [
        (upload, [batch_status(store, batch) for batch in list_batches(store, upload.id)])
        for upload in list_uploads(store)
    ]
    return context.render("batches/uploads.html", _status(refusal), uploads=listed, rubric=rubric, refusal=refusal)


@get("/{upload_id:str}", sync_to_thread=True)
def match_columns(
    request: Request[Any, Any, Any], context: CurrentPage, project: CurrentProject, upload_id: FromPath[str]
) -> Response[str]:
    upload, form = load_upload(project.store, upload_id), dict(request.query_params)
    # Only the navigation of this page is live, so a refresh does not read the file.
    setup = BatchSetup() if "Verdict-Live" in request.headers else set_up_batch(project, upload, form)
    return _render_setup(context, project, upload, form, setup)


@post("/{upload_id:str}", sync_to_thread=True)
def start_batch(
    context: CurrentPage,
    project: CurrentProject,
    batch_runner: CurrentBatchRunner,
    upload_id: FromPath[str],
    data: URLEncodedBody[dict[str, str]],
) -> Response[str]:
    upload = load_upload(project.store, upload_id)
    setup = set_up_batch(project, upload, data)
    if not (setup.batch and setup.resolved and setup.estimate):
        return _render_setup(context, project, upload, data, setup, status=_status(setup.error or InvalidInput("")))
    try:
        if setup.batch.id != data.get("shown"):
            raise Conflict(_CHANGED, code="estimate_outdated")
        batch_runner.start(setup.batch, setup.resolved, attempt=read_attempt(data), budget=read_budget(data))
    except VerdictError as refusal:
        return _render_setup(context, project, upload, data, setup, refusal, _status(refusal))
    return _redirect(_address(setup.batch))


def _render_setup(
    context: PageContext,
    project: ProjectContext,
    upload: Upload,
    form: Form,
    setup: BatchSetup,
    refusal: VerdictError | None = None,
    status: int = 200,
) -> Response[str]:
    values = {"upload": upload, "form": form, "setup": setup, "refusal": refusal, "choices": rubric_choices(project)}
    return context.render("batches/setup.html", status, **values)


@get("/{upload_id:str}/delete", sync_to_thread=True)
def confirm_deletion(context: CurrentPage, store: CurrentStore, upload_id: FromPath[str]) -> Response[str]:
    return context.render("batches/delete.html", upload=load_upload(store, upload_id))


@post("/{upload_id:str}/delete", sync_to_thread=True)
def delete(store: CurrentStore, upload_id: FromPath[str]) -> Response[str]:
    delete_upload(store, load_upload(store, upload_id))
    return _redirect("/uploads")


@get("/{upload_id:str}/batches/{batch_id:str}", sync_to_thread=True)
def batch_page(
    context: CurrentPage,
    store: CurrentStore,
    batch_runner: CurrentBatchRunner,
    upload_id: FromPath[str],
    batch_id: FromPath[str],
) -> Response[str]:
    return _render_batch(context, store, batch_runner, load_batch(store, upload_id, batch_id), {})


@post("/{upload_id:str}/batches/{batch_id:str}", sync_to_thread=True)
def resume(
    context: CurrentPage,
    store: CurrentStore,
    batch_runner: CurrentBatchRunner,
    upload_id: FromPath[str],
    batch_id: FromPath[str],
    data: URLEncodedBody[dict[str, str]],
) -> Response[str]:
    batch = load_batch(store, upload_id, batch_id)
    try:
        batch_runner.start(batch, rubric_of(store, batch), attempt=read_attempt(data), budget=read_budget(data))
    except VerdictError as refusal:
        return _render_batch(context, store, batch_runner, batch, data, refusal)
    return _redirect(_address(batch))


@post("/{upload_id:str}/batches/{batch_id:str}/stop", sync_to_thread=True)
def stop(
    store: CurrentStore, batch_runner: CurrentBatchRunner, upload_id: FromPath[str], batch_id: FromPath[str]
) -> Response[str]:
    batch_runner.stop(batch := load_batch(store, upload_id, batch_id))
    return _redirect(_address(batch))


def _render_batch(
    context: PageContext,
    store: Store,
    runner: BatchRunner,
    batch: Batch,
    form: Form,
    refusal: VerdictError | None = None,
) -> Response[str]:
    status, estimate, error = batch_status(store, batch), None, None
    if status.state != "running" and not (status.run and status.run.complete):
        try:
            estimate = estimate_batch(store, batch, rubric_of(store, batch))
        except VerdictError as found:
            error = found
    upload = load_upload(store, batch.upload_id)
    return context.render(
        "batches/batch.html",
        _status(refusal),
        upload=upload,
        table_name=(load_upload(store, upload.derived_from) if upload.derived_from else upload).name,
        current=status,
        view=load_run_view(store, status.run.run_id) if status.run else None,
        is_stopping=runner.is_stopping(batch),
        estimate=estimate,
        error=error,
        form=form,
        refusal=refusal,
    )


@get("/{upload_id:str}/batches/{batch_id:str}/table.csv", sync_to_thread=True)
def export_table(store: CurrentStore, upload_id: FromPath[str], batch_id: FromPath[str]) -> Stream:
    batch = load_batch(store, upload_id, batch_id)
    return _download(store, batch, "judged", table_with_answers(store, batch, _finished_run(store, batch)))


@get("/{upload_id:str}/batches/{batch_id:str}/answers.csv", sync_to_thread=True)
def export_answers(store: CurrentStore, upload_id: FromPath[str], batch_id: FromPath[str]) -> Stream:
    batch = load_batch(store, upload_id, batch_id)
    run_id = _finished_run(store, batch).run_id
    texts = CaseTexts.of_run(store, run_id, access=None)
    texts.file = load_upload(store, upload_id).name
    return _download(store, batch, "answers", csv_lines(load_answer_rows(store, run_id, texts)))


def _finished_run(store: Store, batch: Batch) -> Run:
    if not (run := batch_status(store, batch).run):
        raise Conflict("This batch can be exported once it has finished.", code="unfinished_run")
    return run


def _download(store: Store, batch: Batch, suffix: str, lines: Iterator[str]) -> Stream:
    return csv_download(f"{PurePath(load_upload(store, batch.upload_id).name).stem}-{suffix}.csv", lines)


def _address(batch: Batch) -> str:
    return f"/uploads/{batch.upload_id}/batches/{batch.id}"


def _redirect(address: str) -> Response[str]:
    return Redirect(address, status_code=303)


def _status(refusal: VerdictError | None) -> int:
    return http_status(refusal) if refusal else 200


def batch_router() -> Router:
    of_uploads = [uploads, upload_file, match_columns, start_batch, confirm_deletion, delete]
    return Router("/uploads", route_handlers=[*of_uploads, batch_page, resume, stop, export_table, export_answers])
