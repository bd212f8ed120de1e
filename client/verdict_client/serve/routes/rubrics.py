"""Routes for the rubrics that can be named, whether one can run here, and its calibration."""

from typing import Annotated

from litestar import get, post
from litestar.params import JSONBody, PathParameter, QueryParameter

from verdict_client.calibration.calibrate import calibrate_version
from verdict_client.calibration.records import (
    DEFAULT_BUCKETS,
    DEFAULT_LIMIT,
    DEFAULT_TARGET,
    MAX_BUCKETS,
    Calibration,
    CalibrationOptions,
    SampleOption,
)
from verdict_client.judging.evaluate import why_unrunnable
from verdict_client.serve.openapi import problems
from verdict_client.serve.request import ApiRequest
from verdict_client.serve.wire import Preflight, PreflightRequest, RubricList

MAX_CALIBRATED = 100_000

_Reference = Annotated[str, PathParameter(description="A name, a locked rubric's `id`, or a version's id.")]
_Limit = Annotated[int, QueryParameter(ge=1, le=MAX_CALIBRATED, description="How many of the newest subjects to read.")]
_Target = Annotated[float, QueryParameter(ge=0, le=1, description="The agreement that a bucket must reach.")]
_Sample = Annotated[SampleOption, QueryParameter(description="The pairs to use: by default the fairest kind only.")]
_Buckets = Annotated[int, QueryParameter(ge=1, le=MAX_BUCKETS, description="How many ranges confidence is split into.")]


@get("/rubrics", responses=problems())
async def list_rubrics(request: ApiRequest) -> RubricList:
    """Those that the followed environment runs, and those in the lock."""
    return RubricList(items=await request.threads.heavy.run(request.tenant.rubrics.offered))


@post("/preflight", status_code=200, responses=problems(404, 413))
async def preflight_rubric(request: ApiRequest, data: JSONBody[PreflightRequest]) -> Preflight:
    """Whether this server can ask every judge of a rubric. None is asked, and nothing is stored."""

    def work() -> Preflight:
        resolved = request.tenant.resolve_promoted(data.rubric)
        reasons = why_unrunnable(resolved.version, origin=resolved.origin)
        return Preflight(version_id=resolved.version.id, runnable=not reasons, reasons=reasons)

    return await request.threads.heavy.run(work)


@get("/rubrics/{rubric:str}/calibration", responses=problems(404))
async def get_calibration(
    request: ApiRequest,
    rubric: _Reference,
    limit: _Limit = DEFAULT_LIMIT,
    target: _Target = DEFAULT_TARGET,
    buckets: _Buckets = DEFAULT_BUCKETS,
    sample: _Sample = "fairest",
) -> Calibration:
    """The stored decision ratings, held against people's ratings and cases' labels. No judge is asked."""
    tenant, options = request.tenant, CalibrationOptions(target=target, buckets=buckets, limit=limit, sample=sample)
    return await request.threads.heavy.run(lambda: calibrate_version(tenant.store, tenant.resolve(rubric), options))


ROUTES = [list_rubrics, preflight_rubric, get_calibration]
