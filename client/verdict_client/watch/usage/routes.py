"""The route of the usage page. It shows every tenant, so it is for the project's owner alone."""

from datetime import UTC, datetime

from litestar import Response, get
from litestar.params import FromQuery

from verdict_client.metering import usage_text
from verdict_client.metering.periods import parse_month
from verdict_client.metering.report import Payers
from verdict_client.watch.access import CurrentProject
from verdict_client.watch.queries import count_inbox
from verdict_client.watch.rendering import render
from verdict_client.watch.usage.view import load_usage_view


@get("/usage", sync_to_thread=True)
def usage_page(
    project: CurrentProject,
    month: FromQuery[str | None] = None,
    tenant: FromQuery[str | None] = None,
    key: FromQuery[str | None] = None,
) -> Response[str]:
    """A `watch` that was started for one tenant shows no other."""
    now = datetime.now(UTC)
    payers = Payers.find(project.whole_store, project.tenant or tenant or None, key or None)
    return render(
        "usage/page.html",
        200,
        ticks="",  # the counter is one tenant's, so the page asks for itself again
        waiting=count_inbox(project.store),
        view=load_usage_view(payers, parse_month(month) if month else now.date(), now),
        payers=payers,
        month=month or None,
        tenant=tenant or None,
        key=key or None,
        usage_text=usage_text,
    )


ROUTES = [usage_page]
