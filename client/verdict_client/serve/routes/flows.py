"""Routes for flows and their runs."""

import functools
from typing import Annotated

from litestar import Response, get, post
from litestar.params import JSONBody, PathParameter

from verdict_client.flows.loading import Flow
from verdict_client.flows.serving import load_named_flow, load_posted_flow
from verdict_client.serve.openapi import QUEUED_JOB, problems
from verdict_client.serve.queue.results import InQueue, ServedFlowRun, load_flow_run
from verdict_client.serve.request import ApiRequest
from verdict_client.serve.routes.posting import IdempotencyKey, judge_or_queue
from verdict_client.serve.submitting import submit_flow_run
from verdict_client.serve.wire import FlowList, FlowRunRequest

_RunId = Annotated[str, PathParameter(description="The run's `id`.")]


@get("/flows", responses=problems())
async def list_flows(request: ApiRequest) -> FlowList:
    """Those that the server was started with."""
    return FlowList(items=[flow.offered for _, flow in sorted(request.service.flows.items())])


@post("/flow-runs", status_code=200, responses=QUEUED_JOB | problems(404, 409, 413, 429))
async def create_flow_run(
    request: ApiRequest, data: JSONBody[FlowRunRequest], idempotency_key: IdempotencyKey = None
) -> Response[ServedFlowRun]:
    """Take one item through a flow. A stage with no outcome is no error here: the run's lane is then `escalate`."""
    tenant = request.tenant.with_metadata(data.metadata)

    def load_flow() -> Flow:
        if isinstance(data.flow, str):
            return load_named_flow(request.service.flows, data.flow)
        return load_posted_flow(data.flow, tenant.resolve, tenant.rubrics.rubric_set)

    submit = functools.partial(submit_flow_run, tenant, load_flow, data.inputs, data.entry)
    return await judge_or_queue(request, data, idempotency_key, submit, load_flow_run)


@get("/flow-runs/{run_id:str}", responses=problems(404))
async def get_flow_run(request: ApiRequest, run_id: _RunId) -> ServedFlowRun | InQueue:
    """A run as it stands now. One that waits for a person goes on after the rating."""
    return await request.threads.quick.run(load_flow_run, request.tenant.store, run_id)


ROUTES = [list_flows, create_flow_run, get_flow_run]
