"""The routes of studies. `bar` is a survivor's days or a keyword's bar, and changing it stores nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

from litestar import Request, Response, Router, get, post
from litestar.params import FromPath, FromQuery, URLEncodedBody
from litestar.response import Redirect, Stream

from verdict_client.batches.uploads import Upload, load_upload
from verdict_client.runs.results import plan_of_run
from verdict_client.store.database import Store
from verdict_client.studies import study_text
from verdict_client.studies.ads import CoinFlip
from verdict_client.studies.answers import rate_row
from verdict_client.studies.briefs import TOP_SCORE, new_brief
from verdict_client.studies.export import TABLES, csv_lines
from verdict_client.studies.judging import add_brief, remove_brief
from verdict_client.studies.keywords import BARS, WEAKNESSES, SplitAnswer
from verdict_client.studies.kinds import KINDS
from verdict_client.studies.report import AdReport, KeywordReport, load_report, require_run
from verdict_client.studies.storage import Study, delete_study, find_run, list_studies, load_study
from verdict_client.studies.uploaded import start_study
from verdict_client.watch.batches.forms import Form, read_attempt, read_budget
from verdict_client.watch.batches.routes import CurrentBatchRunner
from verdict_client.watch.downloads import csv_download
from verdict_client.watch.pages import CurrentPage, CurrentStore, PageContext
from verdict_client.watch.rater import RaterCookie, cookies_for
from verdict_client.watch.runs.paging import page_of
from verdict_client.watch.studies.plots import ad_map, keyword_map
from verdict_client.watch.studies.setup import StudySetup, set_up_study
from verdict_shared.errors import Conflict, InvalidInput, NotFound, VerdictError
from verdict_shared.web.rendering import link
from verdict_shared.wire.problems import http_status

Bar = FromQuery[int | None]
PostedForm = URLEncodedBody[dict[str, str]]

_CHANGED = "Nothing was started, because these choices are not those of the estimate that you saw. This is the new one."
# The name of a rating's field is this, the question, a colon and the case.
_RATING = "rate:"


@get("/", sync_to_thread=True)
def studies(context: CurrentPage, store: CurrentStore) -> Response[str]:
    return context.render("studies/list.html", studies=list_studies(store), kinds=KINDS)


@get("/new", sync_to_thread=True)
def new_study(
    request: Request[Any, Any, Any], context: CurrentPage, store: CurrentStore, upload: FromQuery[str]
) -> Response[str]:
    found, form = load_upload(store, upload), dict(request.query_params)
    # Only the navigation of this page is live, so a refresh does not read the file.
    setup = StudySetup() if "Verdict-Live" in request.headers else set_up_study(store, found, form)
    return _render_setup(context, found, form, setup)


@post("/new", sync_to_thread=True)
def start(
    context: CurrentPage, store: CurrentStore, batch_runner: CurrentBatchRunner, data: PostedForm
) -> Response[str]:
    upload = load_upload(store, data.get("upload", ""))
    setup = set_up_study(store, upload, data)
    if not setup.study:
        return _render_setup(context, upload, data, setup, setup.error)
    try:
        if setup.study.id != data.get("shown"):
            raise Conflict(_CHANGED, code="estimate_outdated")
        attempt, budget = read_attempt(data), read_budget(data)
        address = start_study(batch_runner, store, upload, setup.study, attempt=attempt, budget=budget)
    except VerdictError as refusal:
        return _render_setup(context, upload, data, setup, refusal)
    return Redirect(address, status_code=303)


def _render_setup(
    context: PageContext, upload: Upload, form: Form, setup: StudySetup, refusal: VerdictError | None = None
) -> Response[str]:
    return context.render(
        "studies/setup.html", _status(refusal), upload=upload, form=form, setup=setup, refusal=refusal
    )


@get("/{study_id:str}", sync_to_thread=True)
def study_page(
    context: CurrentPage, store: CurrentStore, study_id: FromPath[str], bar: Bar = None, page: FromQuery[int] = 1
) -> Response[str]:
    study = load_study(store, study_id)
    if not find_run(store, study.run, study.model):
        return context.render("studies/unfinished.html", study=study)
    if isinstance(report := load_report(store, study, bar), AdReport):
        return _render_ads(context, report, bar, {})
    found = report.findings
    fails = Counter(name for each in found.keywords for result in each.results for name in result.fails)
    judged = sum(len(each.results) for each in found.keywords) - found.errors
    values = {"plot": keyword_map(found), "page": page_of(found.keywords, page), "fails": fails, "judged": judged}
    return _render(context, "keywords", report, bar, None, bars=BARS, **values)


def _render_ads(
    context: PageContext, report: AdReport, bar: int | None, form: Form, refusal: VerdictError | None = None
) -> Response[str]:
    values = {"plot": ad_map(report.findings), "form": form, "top_score": TOP_SCORE, "bars": KINDS["ads"].bars}
    return _render(context, "ads", report, bar, refusal, **values)


@get("/{study_id:str}/ads", sync_to_thread=True)
def ads_page(
    context: CurrentPage,
    store: CurrentStore,
    study_id: FromPath[str],
    bar: Bar = None,
    question: FromQuery[str | None] = None,
    option: FromQuery[str | None] = None,
    page: FromQuery[int] = 1,
) -> Response[str]:
    report = _ad_report(store, study_id, bar)
    picked = {ad.case: ad for ad in report.findings.ads if not question or ad.labels.get(question, "") == option}
    listed = page_of(sorted(picked.values(), key=lambda ad: -ad.days), page, may_shrink=True)
    plot = ad_map(report.findings, picked.__contains__)
    return _render(context, "ad_list", report, bar, page=listed, plot=plot, question=question, option=option)


@get("/{study_id:str}/checks", sync_to_thread=True)
def checks_page(
    context: CurrentPage,
    store: CurrentStore,
    study_id: FromPath[str],
    bar: Bar = None,
    page: FromQuery[int] = 1,
    rater_cookie: RaterCookie = "",
) -> Response[str]:
    return _render_checks(context, store, load_study(store, study_id), bar, page, {"rater": unquote(rater_cookie)})


@post("/{study_id:str}/checks", sync_to_thread=True)
def rate_checks(
    context: CurrentPage,
    store: CurrentStore,
    study_id: FromPath[str],
    data: PostedForm,
    bar: Bar = None,
    page: FromQuery[int] = 1,
) -> Response[str]:
    study, rater = load_study(store, study_id), data.get("rater", "")
    run, chosen = require_run(store, study), [name for name in data if name.startswith(_RATING)]
    try:
        if not chosen:
            raise InvalidInput("Choose an answer for at least one.")
        for name in chosen:
            question, _, case = name.removeprefix(_RATING).partition(":")
            rate_row(store, run, case, question, data[name], rater)
    except VerdictError as refusal:  # shown on the form, so that the choices are not lost
        return _render_checks(context, store, study, bar, page, data, refusal)
    return Redirect(link(f"/studies/{study.id}/checks", bar=bar), status_code=303, cookies=cookies_for(rater))


def _render_checks(
    context: PageContext,
    store: Store,
    study: Study,
    bar: int | None,
    page: int,
    form: Form,
    refusal: VerdictError | None = None,
) -> Response[str]:
    """Those that nobody has rated come first."""
    report, questions = load_report(store, study, bar), plan_of_run(store, require_run(store, study)).questions
    checks: Sequence[CoinFlip | SplitAnswer]
    rows: Mapping[str, object]
    if isinstance(report, AdReport):
        checks, rows = report.findings.coin_flips, {ad.case: ad for ad in report.findings.ads}
    else:
        checks = report.findings.splits
        rows = {result.case: result for each in report.findings.keywords for result in each.results}
    listed = page_of(sorted(checks, key=lambda each: bool(each.rating)), page, may_shrink=True)
    left = sum(not each.rating for each in checks)
    return _render(
        context, "checks", report, bar, refusal, page=listed, left=left, rows=rows, questions=questions, form=form
    )


@post("/{study_id:str}/briefs", sync_to_thread=True)
def change_briefs(
    context: CurrentPage, store: CurrentStore, study_id: FromPath[str], data: PostedForm, bar: Bar = None
) -> Response[str]:
    report = _ad_report(store, study_id, bar)
    try:
        if "remove" in data:
            remove_brief(store, report.id, data["remove"])
        else:
            text, facts = data.get("brief", ""), data.get("facts", "")
            add_brief(store, report.id, new_brief(text, facts, name=data.get("name"), brand=data.get("brand")))
    except VerdictError as refusal:
        return _render_ads(context, report, bar, data, refusal)
    return Redirect(link(f"/studies/{report.id}", bar=bar) + "#briefs", status_code=303)


@get("/{study_id:str}/export/{table:str}", sync_to_thread=True)
def export(store: CurrentStore, study_id: FromPath[str], table: FromPath[str], bar: Bar = None) -> Stream:
    report = load_report(store, load_study(store, study_id), bar)
    return csv_download(f"{PurePath(report.name).stem}-{table}.csv", csv_lines(report, table))


@get("/{study_id:str}/delete", sync_to_thread=True)
def confirm_deletion(context: CurrentPage, store: CurrentStore, study_id: FromPath[str]) -> Response[str]:
    return context.render("studies/delete.html", study=load_study(store, study_id))


@post("/{study_id:str}/delete", sync_to_thread=True)
def delete(store: CurrentStore, study_id: FromPath[str]) -> Response[str]:
    delete_study(store, load_study(store, study_id).id)
    return Redirect("/studies", status_code=303)


def _ad_report(store: Store, study_id: str, bar: int | None) -> AdReport:
    if not isinstance(report := load_report(store, load_study(store, study_id), bar), AdReport):
        raise NotFound("This study has no ads.", code="page_not_found")
    return report


def _render(
    context: PageContext,
    name: str,
    report: AdReport | KeywordReport,
    bar: int | None,
    refusal: VerdictError | None = None,
    **values: object,
) -> Response[str]:
    words = {"study_text": study_text, "weaknesses": WEAKNESSES}
    values |= {
        "report": report,
        "found": report.findings,
        "bar": bar,
        "tables": TABLES[report.kind],
        "refusal": refusal,
    }
    return context.render(f"studies/{name}.html", _status(refusal), address=f"/studies/{report.id}", **words, **values)


def _status(refusal: VerdictError | None) -> int:
    return http_status(refusal) if refusal else 200


def study_router() -> Router:
    of_one = [study_page, ads_page, checks_page, rate_checks, change_briefs, export, confirm_deletion, delete]
    return Router("/studies", route_handlers=[studies, new_study, start, *of_one])
