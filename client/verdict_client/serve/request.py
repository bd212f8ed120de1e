"""The request class that routes receive, the guard that runs before them, and pagination."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Annotated, Any, NoReturn, TypeVar

from litestar import Request
from litestar.connection import ASGIConnection
from litestar.exceptions import InternalServerException
from litestar.handlers import BaseRouteHandler
from litestar.params import QueryParameter
from litestar.types import ASGIApp, Receive, Scope, Send

from verdict_client.engine.cost.meter import Judgments, Meter, metered_by, replace_meter
from verdict_client.flows.serving import ServedFlow
from verdict_client.gateway.context import TenantContext
from verdict_client.gateway.loopback import is_other_user
from verdict_client.serve.authentication import Authenticator
from verdict_client.serve.idempotency import IdempotencyCache
from verdict_client.serve.queue.worker import Worker
from verdict_client.serve.threads import ThreadPools
from verdict_shared.errors import InvalidInput, NotSignedIn
from verdict_shared.wire.base import CURSOR_PATTERN, MAX_PAGE
from verdict_shared.wire.bodies import decode_body, invalid_body

T = TypeVar("T")

DEFAULT_LIMIT = 100
# These routes reveal other callers' inputs.
_PRIVATE_LISTS = ("/v1/evaluations", "/v1/inbox", "/v1/decisions", "/v1/jobs", "/api/v1/runs/{number}")

Limit = Annotated[int, QueryParameter(ge=1, le=MAX_PAGE, description="The most items on a page.")]
Cursor = Annotated[str | None, QueryParameter(pattern=CURSOR_PATTERN, description="The `next` of the page before.")]


@dataclass(frozen=True)
class Service:
    """The state that all requests share."""

    authenticator: Authenticator
    worker: Worker
    flows: Mapping[str, ServedFlow] = field(default_factory=dict)
    threads: ThreadPools = field(default_factory=ThreadPools)
    idempotency: IdempotencyCache = field(default_factory=IdempotencyCache)


class ApiRequest(Request[Any, Any, Any]):
    @property
    def service(self) -> Service:
        service: Service = self.app.state.service
        return service

    @property
    def threads(self) -> ThreadPools:
        return self.service.threads

    @property
    def tenant(self) -> TenantContext:
        """The caller's tenant, as `guard_request` found it."""
        tenant: TenantContext = self.state.tenant
        return tenant

    async def json(self) -> Any:
        """Decode the body strictly. Litestar's own conversion would take "1" for 1 and "true" for true."""
        try:
            body = await self.body()
        except InternalServerException:  # this is how Litestar reports a client that hung up
            raise invalid_body("it ended early") from None
        declared = self.route_handler.parsed_fn_signature.parameters["data"].annotation
        return await self.threads.quick.run(decode_body, body, declared)


class _NobodysMeter(Meter):
    def admitting(self, judgments: Judgments) -> NoReturn:
        raise RuntimeError("A route that judges needs `guard_request`, which finds out who pays.")


def refuse_unmetered_judging(app: ASGIApp) -> ASGIApp:
    """Middleware for every route. Nothing is judged until `guard_request` has put the caller's meter in place."""

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        with metered_by(_NobodysMeter()):
            await app(scope, receive, send)

    return handle


async def guard_request(connection: ASGIConnection[Any, Any, Any, Any], handler: BaseRouteHandler) -> None:
    """Authenticate in a guard, so that the body of an unauthenticated request is never read."""
    request = ApiRequest(connection.scope)
    authenticate = request.service.authenticator.authenticate
    request.state.tenant = await request.threads.quick.run(authenticate, request.method, dict(request.headers))
    replace_meter(request.tenant.new_meter())
    is_private_list = request.method == "GET" and request.scope["path_template"] in _PRIVATE_LISTS
    if is_private_list and "authorization" not in request.headers:
        await request.threads.quick.run(_refuse_other_users, request)
    _refuse_unknown_parameters(request, handler)


def _refuse_other_users(request: ApiRequest) -> None:
    """Without a key, other users of this machine may judge and read their results by id, but not see these lists."""
    if is_other_user(request.scope["client"], request.scope["server"]):
        raise NotSignedIn("Another user of this machine needs a key for this list: `verdict serve key create`.")


def _refuse_unknown_parameters(request: ApiRequest, handler: BaseRouteHandler) -> None:
    """A misspelt filter would otherwise list everything. The message does not quote it, as it may be a key."""
    declared = handler.parsed_fn_signature.parameters.values()
    known = [each.name for each in declared if isinstance(each.kwarg_definition, QueryParameter)]
    if set(request.query_params) - set(known):
        takes = f"takes only {', '.join(known)}" if known else "takes nothing"
        raise InvalidInput(f"In its query, this route {takes}.", code="invalid_request")


def paginate(numbered: Iterable[tuple[int, T]], limit: int) -> tuple[list[T], str | None]:
    """One page of items, and the cursor of the next page. It reads one extra item to know whether there is one."""
    found = list(islice(numbered, limit + 1))
    return [item for _, item in found[:limit]], str(found[limit - 1][0]) if len(found) > limit else None
