"""The routes of a run's pages and of Compare."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import unquote

from litestar import Response, Router, get, post
from litestar.di import NamedDependency, Provide
from litestar.params import FromPath, FromQuery, QueryParameter, SkipValidation, URLEncodedBody
from litestar.response import Redirect

from verdict_client.batches.plans import batch_of_run
from verdict_client.judging.given_ratings import questions_by_name
from verdict_client.records import StoredEvaluation
from verdict_client.review import rating
from verdict_client.review.rating_forms import RatingForm, rating_form_for
from verdict_client.review.run_cases import to_stored_case
from verdict_client.runs.progress import load_progress
from verdict_client.store import versions
from verdict_client.store.database import Store
from verdict_client.watch.pages import CurrentPage, CurrentStore
from verdict_client.watch.rater import RaterCookie, cookies_for
from verdict_client.watch.runs.answers import in_order_to_pick
from verdict_client.watch.runs.cache import Reading
from verdict_client.watch.runs.cases import CasePage, load_case_page, load_shown_cases
from verdict_client.watch.runs.comparison import CaseClass, ComparisonFilter
from verdict_client.watch.runs.confusion import OptionOrder, arrange_confusions
from verdict_client.watch.runs.index import CaseFilter, Order, Show
from verdict_client.watch.runs.paging import page_of
from verdict_client.watch.runs.reader import RunReader
from verdict_client.watch.runs.search import MAX_QUERY_CHARS
from verdict_client.watch.runs.selection import select_runs
from verdict_client.watch.views.run import load_run_view
from verdict_shared.errors import NotFound, VerdictError
from verdict_shared.web.rendering import link
from verdict_shared.wire.problems import http_status

Words = Annotated[str, QueryParameter(max_length=MAX_QUERY_CHARS)]


CurrentReader = NamedDependency[SkipValidation[RunReader]]
CurrentFilter = NamedDependency[SkipValidation[CaseFilter]]


def _case_filter(
    show: FromQuery[Show | None] = None,
    question: FromQuery[str] = "",
    label: FromQuery[str] = "",
    answer: FromQuery[str] = "",
    q: Words = "",
    order: FromQuery[Order] = "file",
) -> CaseFilter:
    return CaseFilter(show, question, label, answer, q.strip(), order)


@get("/runs/{run_id:str}", sync_to_thread=True)
def run(
    context: CurrentPage,
    store: CurrentStore,
    reader: CurrentReader,
    wanted: CurrentFilter,
    run_id: FromPath[str],
    page: FromQuery[int] = 1,
) -> Response[str]:
    progress = load_progress(store, run_id)
    if progress and not progress.has_results:
        rubric = versions.require(store, progress.version_id).rubric
        texts, batch = reader.texts(progress), batch_of_run(store, progress.run_id)
        if batch and batch.stopped_by:  # the run's own reason speaks of a command's flags
            progress = progress._replace(state="stopped", reason=batch.stopped_by)
        return context.render("runs/unfinished.html", progress=progress, rubric=rubric, texts=texts, batch=batch)
    view, texts, index = reader.open(run_id)
    if isinstance(index, Reading):
        return context.render("runs/reading.html", view=view, texts=texts, reading=index)
    found = index.find(wanted, view.rated, texts)
    listed = page_of(found.positions, page, may_shrink=found.wanted.show in ("waiting", "errors") or bool(wanted.q))
    cases = load_shown_cases(store, view, index, texts, listed.items)
    values = {"index": index, "given": wanted, "found": found, "page": listed, "cases": cases}
    values["batch"] = batch_of_run(store, view.run.run_id)
    return context.render("runs/run.html", 200, view=view, texts=texts, progress=progress, **values)


@get("/runs/{run_id:str}/confusions", sync_to_thread=True)
def confusions(
    context: CurrentPage,
    reader: CurrentReader,
    run_id: FromPath[str],
    question: FromQuery[str] = "",
    order: FromQuery[OptionOrder | None] = None,
) -> Response[str]:
    view, texts, index = reader.open(run_id)
    if isinstance(index, Reading):
        return context.render("runs/reading.html", view=view, texts=texts, reading=index)
    question = question or next(iter(index.classifications), "")
    if not (found := index.classifications.get(question)):
        about = f"for {question[:100]!r}" if question else "in this run"
        raise NotFound(f"No label {about} was compared with an answer.", code="question_not_found")
    table = arrange_confusions(found, order)
    return context.render("runs/confusions.html", view=view, index=index, question=question, found=found, table=table)


@get("/runs/{run_id:str}/cases/{number:int}", sync_to_thread=True)
def case(
    context: CurrentPage,
    store: CurrentStore,
    reader: CurrentReader,
    wanted: CurrentFilter,
    run_id: FromPath[str],
    number: FromPath[int],
    rate: FromQuery[str] = "",
    rater_cookie: RaterCookie = "",
) -> Response[str]:
    view, texts, index = reader.open(run_id)
    if isinstance(index, Reading):
        return context.render("runs/reading.html", view=view, texts=texts, reading=index)
    opened, given = load_case_page(store, view, index, texts, wanted, number), CaseRating(rater=unquote(rater_cookie))
    form, _ = _rating_form(store, opened, rate, given.rater)
    given.comment = (form.own_vote and form.own_vote.comment) or ""
    return _render_case(context, opened, form, given)


@dataclass
class CaseRating:
    """`offer` is the chosen answer's index, or else `number` is a score. `ruled` indexes the outcome under review.

    `label_only` is as the form said, so that a rating which was meant to count never becomes a label unnoticed.
    """

    rater: str = ""
    offer: int | None = None
    number: str = ""
    ruled: int | None = None
    label_only: bool = False
    comment: str = ""


@post("/runs/{run_id:str}/cases/{number:int}", sync_to_thread=True)
def rate_case(
    context: CurrentPage,
    store: CurrentStore,
    reader: CurrentReader,
    wanted: CurrentFilter,
    run_id: FromPath[str],
    number: FromPath[int],
    rate: FromQuery[str],
    data: URLEncodedBody[CaseRating],
) -> Response[str]:
    view = load_run_view(store, run_id)
    opened = load_case_page(store, view, reader.wait_for_index(view), reader.texts(view.run), wanted, number)
    form, stored = _rating_form(store, opened, rate, data.rater.strip())
    try:
        label = data.number if data.offer is None else form.label_at(data.offer)
        shown = form.label_at(data.ruled) if data.ruled is not None else None
        comment = data.comment.replace("\r\n", "\n").strip()
        rating.rate(store, *form.ref, label, data.rater, comment, shown, label_only=data.label_only, if_absent=stored)
    except VerdictError as refusal:  # shown on the form, so that the comment is not lost
        return _render_case(context, opened, form, data, refusal)
    address = link(f"/runs/{view.run.run_id}/cases/{number}", **opened.wanted.query(), rate=rate)
    return Redirect(address, status_code=303, cookies=cookies_for(data.rater))


def _rating_form(store: Store, opened: CasePage, question: str, rater: str) -> tuple[RatingForm, StoredEvaluation]:
    stored = to_stored_case(store, opened.view.run, opened.shown.case)
    return rating_form_for(store, stored.evaluation.id, question or opened.first_to_rate, rater, stored), stored


def _render_case(
    context: CurrentPage, opened: CasePage, form: RatingForm, given: CaseRating, refusal: VerdictError | None = None
) -> Response[str]:
    status, questions = http_status(refusal) if refusal else 200, questions_by_name(opened.view.plan)
    offers = in_order_to_pick(list(enumerate(choice.name for choice in form.choices)))
    values = {"form": form, "offers": offers, "given": given, "refusal": refusal, "questions": questions}
    return context.render("runs/case.html", status, opened=opened, **values)


@get("/compare", sync_to_thread=True)
def compare(
    context: CurrentPage,
    store: CurrentStore,
    reader: CurrentReader,
    base: FromQuery[str | None] = None,
    head: FromQuery[str | None] = None,
    show: FromQuery[CaseClass | None] = None,
    question: FromQuery[str] = "",
    label: FromQuery[str] = "",
    q: Words = "",
    page: FromQuery[int] = 1,
) -> Response[str]:
    selection = select_runs(store, base, head)
    if not (selection.base and selection.head):
        return context.render("runs/compare.html", selection=selection, comparison=None, reading=None)
    if isinstance(comparison := reader.compare(selection.base, selection.head), Reading):
        return context.render("runs/compare.html", selection=selection, comparison=None, reading=comparison)
    files = [reader.texts(selection.head), reader.texts(selection.base)]
    wanted = ComparisonFilter(show, question or None, label or None, q.strip() or None)
    found = comparison.find(files, wanted, page)
    values = {"found": found, "wanted": wanted, "texts": files[0]}
    return context.render("runs/compare.html", 200, selection=selection, comparison=comparison, reading=None, **values)


def run_router(store: Store) -> Router:
    reader = RunReader(store)
    dependencies = {
        "reader": Provide(lambda: reader, sync_to_thread=False),
        "wanted": Provide(_case_filter, sync_to_thread=False),
    }
    return Router("/", route_handlers=[run, confusions, case, rate_case, compare], dependencies=dependencies)
