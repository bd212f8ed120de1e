"""The home page, the lists, and each evaluation, batch and run."""

from typing import Annotated

from litestar import Response, get
from litestar.params import FromPath, QueryParameter

from verdict_client.operations.browsing.evaluation import open_evaluation
from verdict_client.operations.browsing.leaderboard import leaderboard_of
from verdict_client.operations.browsing.overview import overview_of
from verdict_client.operations.browsing.recent import recent_batches, recent_evaluations, recent_runs
from verdict_client.operations.browsing.runs import open_run
from verdict_client.store.browsing import END
from verdict_client.web.watch.visit import CurrentStore, CurrentVisit

RECENT = 4
PER_PAGE = 50

RowNumber = Annotated[int, QueryParameter(ge=0, le=END)]


@get("/", sync_to_thread=True)
def home(visit: CurrentVisit, store: CurrentStore) -> Response[str]:
    return visit.show("home.html", overview=overview_of(store, RECENT), place=str(store))


@get("/evaluations", sync_to_thread=True)
def evaluations(visit: CurrentVisit, store: CurrentStore, before: RowNumber = END) -> Response[str]:
    recent = recent_evaluations(store, PER_PAGE, before)
    return visit.show("list.html", kind="evaluations", recent=recent, is_first=before == END)


@get("/batches", sync_to_thread=True)
def batches(visit: CurrentVisit, store: CurrentStore, before: RowNumber = END) -> Response[str]:
    recent = recent_batches(store, PER_PAGE, before)
    return visit.show("list.html", kind="batches", recent=recent, is_first=before == END)


@get("/runs", sync_to_thread=True)
def runs(visit: CurrentVisit, store: CurrentStore, before: RowNumber = END) -> Response[str]:
    recent = recent_runs(store, PER_PAGE, before)
    return visit.show("list.html", kind="runs", recent=recent, is_first=before == END)


@get("/evaluations/{evaluation_id:str}", sync_to_thread=True)
def evaluation(visit: CurrentVisit, store: CurrentStore, evaluation_id: FromPath[str]) -> Response[str]:
    return visit.show("evaluation.html", opened=open_evaluation(store, evaluation_id))


@get("/batches/{batch_id:str}", sync_to_thread=True)
def batch(visit: CurrentVisit, store: CurrentStore, batch_id: FromPath[str]) -> Response[str]:
    return visit.show("batch.html", board=leaderboard_of(store, batch_id))


@get("/runs/{run_id:str}", sync_to_thread=True)
def run(visit: CurrentVisit, store: CurrentStore, run_id: FromPath[str]) -> Response[str]:
    return visit.show("run.html", opened=open_run(store, run_id))


ROUTES = [home, evaluations, batches, runs, evaluation, batch, run]
