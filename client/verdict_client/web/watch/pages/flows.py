"""The flows that have run, and each shape of one."""

from litestar import Response, get
from litestar.params import FromPath

from verdict_client.operations.browsing.flows import current_flows, open_shape
from verdict_client.store.browsing import END
from verdict_client.web.watch import flow_picture
from verdict_client.web.watch.pages.results import PER_PAGE, RowNumber
from verdict_client.web.watch.visit import CurrentStore, CurrentVisit

FLOWS_PER_PAGE = 10
RECENT_RUNS = 5


@get("/flows", sync_to_thread=True)
def flows(visit: CurrentVisit, store: CurrentStore, before: RowNumber = END) -> Response[str]:
    opened, older = current_flows(store, FLOWS_PER_PAGE, RECENT_RUNS, before)
    return visit.show("flows.html", flows=opened, older=older, is_first=before == END, drawing=flow_picture)


@get("/flows/{shape_id:str}", sync_to_thread=True)
def flow(visit: CurrentVisit, store: CurrentStore, shape_id: FromPath[str], before: RowNumber = END) -> Response[str]:
    opened = open_shape(store, shape_id, PER_PAGE, before)
    return visit.show("flow.html", opened=opened, is_first=before == END, drawing=flow_picture)


ROUTES = [flows, flow]
