"""The tool that says whether a model's confidence can be trusted."""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict

from verdict_client.calibration import records
from verdict_client.calibration.calibrate import calibrate_version
from verdict_client.calibration.records import Calibration
from verdict_client.mcp.context import RequestContext
from verdict_client.mcp.judging import warn_of_drift
from verdict_client.mcp.references import resolve_rubric
from verdict_client.mcp.tools.parameters import Environment, More, PagedArguments, RubricGiven, paginate

MAX_SUBJECTS = 100_000


class CalibrateArguments(PagedArguments, frozen=True, kw_only=True):
    rubric: RubricGiven
    environment: Environment = None
    target: Annotated[
        float, Meta(ge=0, le=1, description="The agreement that answers must reach to be accepted without a person.")
    ] = records.DEFAULT_TARGET
    buckets: Annotated[
        int, Meta(ge=1, le=records.MAX_BUCKETS, description="How many equal ranges to split confidence into.")
    ] = records.DEFAULT_BUCKETS
    limit: Annotated[int, Meta(ge=1, le=MAX_SUBJECTS, description="How many of the newest subjects to read.")] = (
        records.DEFAULT_LIMIT
    )
    sample: Annotated[
        records.SampleOption, Meta(description="The pairs to use. Escalated and chosen ones are biased samples.")
    ] = "fairest"


class CalibrateResult(Calibration, frozen=True, kw_only=True):
    warnings: tuple[str, ...]
    more: More | None


def calibration_report(context: RequestContext, arguments: CalibrateArguments) -> CalibrateResult:
    """Hold a rubric's stored decision-model answers against people's ratings and cases' labels, by confidence, and
    suggest the `minConfidence` under which a person should be asked. It asks no judge, so on an empty store, call
    check_against_humans first.

    The figures at the top are for all judges together, and `criteria` has each one's. Read `notes` before acting on a
    `suggestion`. What cannot be computed is null.
    """
    resolved = resolve_rubric(context, arguments.rubric, arguments.environment)
    warn_of_drift(context, resolved)
    chosen = records.CalibrationOptions(
        target=arguments.target, buckets=arguments.buckets, limit=arguments.limit, sample=arguments.sample
    )
    fields = asdict(calibrate_version(context.tenant.store, resolved, chosen)) | {"warnings": context.warnings}
    return paginate(CalibrateResult, fields, ("criteria", "people", "versions"), arguments)
