"""Evally's routes. Each runs its blocking work in a thread pool, as those of /v1 do."""

from contextlib import suppress
from typing import Annotated

from litestar import get, post
from litestar.params import JSONBody, PathParameter
from litestar.types import Scope

from verdict_client.serve.evally import errors, judges, specs, wire
from verdict_client.serve.evally.flows import run_flow
from verdict_client.serve.evally.guards import find_guard
from verdict_client.serve.evally.numbers import record_with_number
from verdict_client.serve.evally.rank_decide_swap import run_decide, run_rank, run_swap
from verdict_client.serve.evally.slugs import find_judge
from verdict_client.serve.evally.version_numbers import VersionNumbers
from verdict_client.serve.request import ApiRequest
from verdict_shared.errors import NotFound

_Slug = Annotated[str, PathParameter()]
_Number = Annotated[int, PathParameter(ge=1, le=2**53)]

_RECORD_ROUTES = {"ev": "/v1/evaluations", "dec": "/v1/decisions", "flow": "/v1/flow-runs"}


@post("/v1/judges/{slug:str}/run", status_code=200)
async def run_judge(request: ApiRequest, slug: _Slug, data: JSONBody[wire.RunRequest]) -> wire.RunReply:
    tenant, versions = request.tenant, _version_numbers(request)
    return await request.threads.judging.run(
        lambda: judges.run_judge(tenant, versions, find_judge(tenant, slug, data.version), data.input)
    )


@post("/v1/judges/{slug:str}/lines", status_code=200)
async def run_lines(request: ApiRequest, slug: _Slug, data: JSONBody[wire.LinesRequest]) -> wire.LinesReply:
    return await request.threads.judging.run(judges.run_lines, request.tenant, _version_numbers(request), slug, data)


@post("/v1/judges/test", status_code=200)
async def run_spec(request: ApiRequest, data: JSONBody[wire.SpecTestRequest]) -> wire.RunReply:
    judge = await request.threads.heavy.run(specs.read_spec, data.spec)
    request.state[errors.REFUSING_VERDICT] = errors.refusing_verdict(judge.rubric)
    versions = _version_numbers(request)
    return await request.threads.judging.run(judges.run_judge, request.tenant, versions, judge, data.input)


@post("/v1/judges/check", status_code=200)
async def check_spec(request: ApiRequest, data: JSONBody[wire.SpecCheckRequest]) -> wire.SpecCheckReply:
    return await (request.threads.judging if data.semantic else request.threads.heavy).run(specs.check_spec, data)


@post("/v1/flows/{slug:str}/run", status_code=200)
async def run_flow_item(request: ApiRequest, slug: _Slug, data: JSONBody[wire.FlowRequest]) -> wire.FlowReply:
    return await request.threads.judging.run(run_flow, request.tenant, request.service.flows, slug, data)


@post("/v1/rank", status_code=200)
async def rank(request: ApiRequest, data: JSONBody[wire.RankRequest]) -> wire.RankReply:
    return await request.threads.judging.run(run_rank, request.tenant, data)


@post("/v1/decide", status_code=200)
async def decide(request: ApiRequest, data: JSONBody[wire.DecideRequest]) -> wire.DecideReply:
    return await request.threads.judging.run(run_decide, request.tenant, data)


@post("/v1/swap", status_code=200)
async def swap(request: ApiRequest, data: JSONBody[wire.SwapRequest]) -> wire.SwapReply:
    return await request.threads.judging.run(run_swap, data)


@post("/judge", status_code=200)
async def quick_eval(request: ApiRequest, data: JSONBody[wire.QuickEvalRequest]) -> wire.QuickEvalReply:
    return await request.threads.judging.run(judges.run_quick_eval, request.tenant, _version_numbers(request), data)


@get("/v1/runs/{number:int}")
async def find_record(request: ApiRequest, number: _Number) -> wire.RecordLink:
    """Verdict's own addition, which leads from a reply's `id` to what was stored."""
    if not (record_id := await request.threads.quick.run(record_with_number, request.tenant.store, number)):
        raise NotFound(f"No reply has had the id {number}.", code="run_not_found")
    url = f"{_RECORD_ROUTES[record_id.partition('_')[0]]}/{record_id}"
    return wire.RecordLink(id=number, record_id=record_id, url=url)


@get("/v1/templates")
async def list_templates(request: ApiRequest) -> wire.TemplateList:
    return await request.threads.heavy.run(specs.template_list)


@get("/v1/templates/{slug:str}")
async def get_template(request: ApiRequest, slug: _Slug) -> wire.TemplateReply:
    return await request.threads.heavy.run(specs.describe_template, slug)


async def note_refusing_verdict(_error: Exception, scope: Scope) -> None:
    """Runs before any error's reply is made, which cannot wait for a rubric to be read.

    It needs no key, since a caller whose key was revoked must be stopped too.
    """
    slug, state = errors.judge_slug(scope), scope.setdefault("state", {})
    if not slug or find_guard(slug) or errors.REFUSING_VERDICT in state:
        return
    service = ApiRequest(scope).service
    with suppress(Exception):  # whatever else fails, the reply must still be made, with the usual refusal
        judge = await service.threads.heavy.run(find_judge, service.authenticator.default_tenant, slug)
        state[errors.REFUSING_VERDICT] = errors.refusing_verdict(judge.rubric)


def _version_numbers(request: ApiRequest) -> VersionNumbers:
    numbers: VersionNumbers = request.app.state.version_numbers
    return numbers


ROUTES = [run_judge, run_lines, run_spec, check_spec, run_flow_item, rank, decide, swap, quick_eval, find_record]
KEYLESS_ROUTES = [list_templates, get_template]
