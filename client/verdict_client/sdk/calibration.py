"""Calibrating a rubric from Python."""

from verdict_client.calibration.calibrate import calibrate_version
from verdict_client.calibration.records import (
    DEFAULT_BUCKETS,
    DEFAULT_LIMIT,
    DEFAULT_TARGET,
    Calibration,
    CalibrationOptions,
    SampleOption,
)
from verdict_client.project.context import ProjectContext
from verdict_client.sdk.functions import load_rubric
from verdict_client.sdk.options import Folder, LocalRubric


def calibrate(
    rubric: LocalRubric,
    *,
    store: Folder | None = None,
    target: float = DEFAULT_TARGET,
    buckets: int = DEFAULT_BUCKETS,
    limit: int = DEFAULT_LIMIT,
    sample: SampleOption = "fairest",
) -> Calibration:
    """Compare a rubric's stored decision ratings with people and labels, as `verdict calibrate` does. It asks no judge.

    `rubric` is a file, a locked name, a version's id or a mapping. `store` defaults to the command line's.
    """
    options = CalibrationOptions(target=target, buckets=buckets, limit=limit, sample=sample)
    context = ProjectContext(store=store)
    return calibrate_version(context.store, load_rubric(context, rubric), options)
