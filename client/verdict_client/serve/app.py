"""Builds the Litestar application of `verdict serve`, and runs it with a queue worker."""

import signal
from collections.abc import Callable, Mapping
from contextlib import closing

from litestar import Litestar, Router, get
from litestar.datastructures import Headers, State
from litestar.types import ASGIApp, Receive, Scope, Send

from verdict_client.flows.serving import ServedFlow
from verdict_client.gateway.context import MAX_BODY_BYTES, TenantContext
from verdict_client.gateway.hosting import Listener
from verdict_client.gateway.redaction import server_fault
from verdict_client.judging import telemetry
from verdict_client.serve import openapi
from verdict_client.serve.authentication import Authenticator
from verdict_client.serve.evally import routes as evally
from verdict_client.serve.evally.version_numbers import VersionNumbers
from verdict_client.serve.mcp_route import McpRoute
from verdict_client.serve.problems import problem_reply
from verdict_client.serve.queue.worker import Worker
from verdict_client.serve.request import ApiRequest, Service, guard_request, refuse_unmetered_judging
from verdict_client.serve.routes import evaluations, flows, inbox, jobs, lines_rank_decide, rubrics
from verdict_client.serve.wire import Health

IDLE_CONNECTIONS = 16

_RESOURCES = (evaluations, lines_rank_decide, flows, jobs, inbox, rubrics)


def create_app(service: Service) -> Litestar:
    api = Router(
        "/v1",
        route_handlers=[route for resource in _RESOURCES for route in resource.ROUTES],
        guards=[guard_request],
        middleware=[_in_callers_trace],
        security=openapi.SECURITY,
    )
    with_key = Router("/", route_handlers=evally.ROUTES, guards=[guard_request], middleware=[_in_callers_trace])
    evally_api = Router("/api", route_handlers=[with_key, *evally.KEYLESS_ROUTES], include_in_schema=False)
    mcp = McpRoute(service.authenticator)
    return Litestar(
        route_handlers=[api, evally_api, get_health, mcp.route()],
        middleware=[refuse_unmetered_judging],
        lifespan=[mcp.running()],
        state=State({"service": service, "version_numbers": VersionNumbers()}),
        request_class=ApiRequest,
        request_max_body_size=MAX_BODY_BYTES,
        after_exception=[evally.note_refusing_verdict],
        exception_handlers={Exception: problem_reply},
        openapi_config=openapi.config(),
        logging_config=None,
    )


def _in_callers_trace(app: ASGIApp) -> ASGIApp:
    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        with telemetry.continuing_trace(Headers.from_scope(scope)):
            await app(scope, receive, send)

    return handle


@get("/healthz", responses={503: openapi.problems()[503]})
async def get_health(request: ApiRequest) -> Health:
    """Needs no key, and waits for nothing. It fails while the store is out of reach."""
    if not request.service.worker.is_healthy():
        raise server_fault()
    return Health()


def serve(
    tenant: TenantContext,
    flows: Mapping[str, ServedFlow],
    listener: Listener,
    on_ready: Callable[[Authenticator], None],
) -> None:
    """Serve until SIGTERM or Ctrl-C. `tenant` is the default tenant."""
    tenant.store.keep_connections(IDLE_CONNECTIONS)
    authenticator = Authenticator(tenant, listener.is_loopback)
    with closing(Worker(tenant)) as worker:
        app = create_app(Service(authenticator, worker, flows))
        # uvicorn then raises the signal again, so it does not return and no exit handler runs.
        app.on_shutdown += [worker.close, tenant.rubrics.close, telemetry.flush]
        # So Ctrl-C ends the process as SIGTERM does. Python's own exit would wait for every call to a judge.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        on_ready(authenticator)
        listener.serve(app)
