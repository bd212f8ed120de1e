"""Routes for flows and their runs."""

import logging
import re
from typing import Annotated

from litestar import get, post
from litestar.params import JSONBody, PathParameter
from msgspec.structs import asdict

from verdict_client.engine.dispatch import Dispatcher
from verdict_client.flows import storage
from verdict_client.flows.records import FlowRun
from verdict_client.flows.running import route, save_flow_run
from verdict_client.flows.serving import load_named_flow, load_posted_flow
from verdict_client.gateway.prechecks import precheck_rubric
from verdict_client.serve.openapi import problems
from verdict_client.serve.request import ApiRequest
from verdict_client.serve.wire import FlowList, FlowRunRequest, ServedFlowRun
from verdict_shared.errors import NotFound, VerdictError

logger = logging.getLogger(__name__)

_RunId = Annotated[str, PathParameter(description="The run's `id`.")]


@get("/flows", responses=problems())
async def list_flows(request: ApiRequest) -> FlowList:
    """Those that the server was started with."""
    return FlowList(items=[flow.offered for _, flow in sorted(request.service.flows.items())])


@post("/flow-runs", status_code=200, responses=problems(404, 413))
async def create_flow_run(request: ApiRequest, data: JSONBody[FlowRunRequest]) -> ServedFlowRun:
    """Take one item through a flow. A stage with no outcome is no error here: the run's lane is then `escalate`."""
    tenant = request.tenant.with_metadata(data.metadata)

    def work() -> ServedFlowRun:
        if isinstance(data.flow, str):
            flow = load_named_flow(request.service.flows, data.flow)
        else:
            flow = load_posted_flow(data.flow, tenant.resolve, tenant.rubrics.rubric_set)
            for rubric in flow.rubrics.values():
                precheck_rubric(rubric.resolved)
        if rollouts := tenant.rubrics.rollouts:
            routed = rollouts.route(flow, data.inputs, data.entry, data.key, Dispatcher(), tenant.access)
        else:
            routed = route(flow, data.inputs, data.entry, access=tenant.access)
        try:
            save_flow_run(tenant.store, routed, tenant.store_options, served=True, key_id=tenant.key_id)
        except VerdictError as error:  # the answer is paid for, so the caller still gets it
            logger.error("%s was not kept. %s", routed.run.id, error)
            return ServedFlowRun(**asdict(routed.run), kept=False)
        return ServedFlowRun(**asdict(routed.run))

    return await request.threads.judging.run(work)


@get("/flow-runs/{run_id:str}", responses=problems(404))
async def get_flow_run(request: ApiRequest, run_id: _RunId) -> FlowRun:
    """A run as it stands now. One that is `pending_human` goes on after the rating."""
    if not re.fullmatch(r"flow_[0-9a-f]{24}", run_id):  # a prefix would let a caller find other callers' runs
        raise NotFound("There is no such flow run. Give the whole of its id.", code="flow_run_not_found")
    return await request.threads.quick.run(storage.load, request.tenant.store, run_id)


ROUTES = [list_flows, create_flow_run, get_flow_run]
