"""The calibration plot."""

from litestar import Response, get
from litestar.params import FromQuery

from verdict_client.analysis.calibration.options import DEFAULT_BUCKETS, DEFAULT_LIMIT, DEFAULT_TARGET, Options
from verdict_client.operations.browsing.calibration import calibrate_by_title
from verdict_client.web.watch.visit import CurrentStore, CurrentVisit


@get("/calibration", sync_to_thread=True)
def calibration(
    visit: CurrentVisit,
    store: CurrentStore,
    rubric: FromQuery[str | None] = None,
    target: FromQuery[float] = DEFAULT_TARGET,
    buckets: FromQuery[int] = DEFAULT_BUCKETS,
    limit: FromQuery[int] = DEFAULT_LIMIT,
) -> Response[str]:
    options = Options(target=target, buckets=buckets, limit=limit)
    return visit.show("calibration.html", found=calibrate_by_title(store, rubric, options), options=options)
