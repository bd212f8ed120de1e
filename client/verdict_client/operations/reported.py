"""Lists what has been reported to the project."""

from verdict_client.operations.context import Context
from verdict_client.operations.references import is_file, resolve
from verdict_shared.errors import InvalidInput
from verdict_shared.names import check_version_prefix
from verdict_shared.wire.base import Page
from verdict_shared.wire.reports import Report


def list_reports(context: Context, reference: str | None, environment: str | None, limit: int) -> Page[Report]:
    """The newest, on one version or on all."""
    if reference is None and environment is not None:
        raise InvalidInput("With --env, give a rubric's name.")
    version = None if reference is None else _version_of(context, reference, environment)
    return context.project.reports(version, limit)


def _version_of(context: Context, reference: str, environment: str | None) -> str:
    # A version can be reported on without being uploaded, so an id is taken at its word.
    if reference.startswith("rv_") and environment is None and not is_file(reference):
        return check_version_prefix(reference)
    return resolve(context, reference, environment).version.id
