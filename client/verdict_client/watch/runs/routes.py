"""The routes of a run's pages and of Compare."""

from litestar import Response, get
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery, SkipValidation

from verdict_client.watch.pages import CurrentPage, CurrentStore
from verdict_client.watch.runs.comparison import ComparisonCache
from verdict_client.watch.runs.selection import select_runs
from verdict_client.watch.views.run import load_run_view


@get("/runs/{run_id:str}", sync_to_thread=True)
def run(context: CurrentPage, store: CurrentStore, run_id: FromPath[str]) -> Response[str]:
    return context.render("run.html", view=load_run_view(store, run_id))


@get("/compare", sync_to_thread=True)
def compare(
    context: CurrentPage,
    store: CurrentStore,
    comparisons: NamedDependency[SkipValidation[ComparisonCache]],
    base: FromQuery[str | None] = None,
    head: FromQuery[str | None] = None,
    show: FromQuery[str | None] = None,
    page: FromQuery[int] = 1,
) -> Response[str]:
    selection = select_runs(store, base, head)
    if not (selection.base and selection.head):
        return context.render("compare.html", selection=selection, comparison=None)
    comparison = comparisons.get(selection.base, selection.head)
    cases = comparison.page(show, page)
    return context.render("compare.html", selection=selection, comparison=comparison, show=show, page=cases)


ROUTES = [run, compare]
