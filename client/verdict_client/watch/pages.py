"""The routes of every page but a run's, a comparison's and the inbox's.

A page carries the store's change counter, and its script polls `/ticks` to learn when to reload. Polling, unlike a
stream, leaves a browser's six connections free for any number of tabs.
"""

from typing import Annotated

from litestar import Response, get
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery, QueryParameter, SkipValidation

from verdict_client.calibration.records import (
    DEFAULT_BUCKETS,
    DEFAULT_LIMIT,
    DEFAULT_TARGET,
    CalibrationOptions,
    SampleOption,
)
from verdict_client.flows import diagram
from verdict_client.flows.storage import current_flows, open_shape
from verdict_client.store.database import Store
from verdict_client.store.rows import END
from verdict_client.watch import queries
from verdict_client.watch.rendering import render
from verdict_client.watch.views.calibration import load_calibration_view
from verdict_client.watch.views.evaluation import load_evaluation_view
from verdict_client.watch.views.items import flow_items
from verdict_client.watch.views.leaderboard import load_leaderboard
from verdict_client.watch.views.recent import recent_batches, recent_evaluations, recent_runs
from verdict_client.watch.views.results import load_overview
from verdict_client.watch.views.run import load_unfinished_runs
from verdict_shared.web.rendering import HEADERS

PER_PAGE = 50
RECENT_RESULTS = 4
FLOWS_PER_PAGE = 10
RECENT_FLOW_RUNS = 5

RowNumber = Annotated[int, QueryParameter(ge=0, le=END)]


class PageContext:
    """What every page shows. It reads the counter before the handler reads anything, so no change is missed."""

    def __init__(self, store: Store) -> None:
        self._common = {"ticks": store.ticks(), "waiting": queries.count_inbox(store)}

    def render(self, template: str, status: int = 200, **values: object) -> Response[str]:
        return render(template, status, **self._common, **values)


CurrentStore = NamedDependency[SkipValidation[Store]]
CurrentPage = NamedDependency[SkipValidation[PageContext]]


@get("/ticks", sync_to_thread=True)
def ticks(store: CurrentStore) -> Response[str]:
    return Response(str(store.ticks()), media_type="text/plain", headers=HEADERS)


@get("/", sync_to_thread=True)
def home(context: CurrentPage, store: CurrentStore) -> Response[str]:
    unfinished, overview = load_unfinished_runs(store, only_news=True), load_overview(store, RECENT_RESULTS)
    return context.render("home.html", overview=overview, unfinished=unfinished, store_location=str(store))


@get("/evaluations", sync_to_thread=True)
def evaluations(context: CurrentPage, store: CurrentStore, before: RowNumber = END) -> Response[str]:
    recent = recent_evaluations(store, PER_PAGE, before)
    return context.render("list.html", kind="evaluations", recent=recent, is_first=before == END)


@get("/batches", sync_to_thread=True)
def batches(context: CurrentPage, store: CurrentStore, before: RowNumber = END) -> Response[str]:
    recent = recent_batches(store, PER_PAGE, before)
    return context.render("list.html", kind="batches", recent=recent, is_first=before == END)


@get("/runs", sync_to_thread=True)
def runs(context: CurrentPage, store: CurrentStore, before: RowNumber = END) -> Response[str]:
    unfinished = load_unfinished_runs(store, only_news=False) if before == END else []
    recent = recent_runs(store, PER_PAGE, before)
    return context.render("list.html", kind="runs", recent=recent, unfinished=unfinished, is_first=before == END)


@get("/evaluations/{evaluation_id:str}", sync_to_thread=True)
def evaluation(context: CurrentPage, store: CurrentStore, evaluation_id: FromPath[str]) -> Response[str]:
    return context.render("evaluation.html", view=load_evaluation_view(store, evaluation_id))


@get("/batches/{batch_id:str}", sync_to_thread=True)
def batch(context: CurrentPage, store: CurrentStore, batch_id: FromPath[str]) -> Response[str]:
    return context.render("batch.html", board=load_leaderboard(store, batch_id))


@get("/calibration", sync_to_thread=True)
def calibration(
    context: CurrentPage,
    store: CurrentStore,
    rubric: FromQuery[str | None] = None,
    version: FromQuery[str | None] = None,
    sample: FromQuery[SampleOption] = "fairest",
    target: FromQuery[float] = DEFAULT_TARGET,
    buckets: FromQuery[int] = DEFAULT_BUCKETS,
    limit: FromQuery[int] = DEFAULT_LIMIT,
) -> Response[str]:
    options = CalibrationOptions(target=target, buckets=buckets, limit=limit, sample=sample)
    found = load_calibration_view(store, rubric, version, options)
    return context.render("calibration.html", found=found, options=options)


@get("/flows", sync_to_thread=True)
def flows(context: CurrentPage, store: CurrentStore, before: RowNumber = END) -> Response[str]:
    opened, older = current_flows(store, FLOWS_PER_PAGE, RECENT_FLOW_RUNS, before)
    items = flow_items(store, (run for each in opened for run in each.recent))
    return context.render("flows.html", flows=opened, items=items, older=older, is_first=before == END, drawing=diagram)


@get("/flows/{shape_id:str}", sync_to_thread=True)
def flow(
    context: CurrentPage,
    store: CurrentStore,
    shape_id: FromPath[str],
    before: RowNumber = END,
    lane: FromQuery[str | None] = None,
) -> Response[str]:
    opened = open_shape(store, shape_id, PER_PAGE, before, lane)
    items = flow_items(store, opened.recent)
    return context.render("flow.html", opened=opened, items=items, lane=lane, is_first=before == END, drawing=diagram)


ROUTES = [ticks, home, evaluations, batches, runs, evaluation, batch, calibration, flows, flow]
