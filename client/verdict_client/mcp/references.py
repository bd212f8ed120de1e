"""Resolves a tool's `rubric` argument. Beyond what the REST API takes, it may be text, a path or a run's id.

Invariants:
- A file is read only if the tenant's input permissions allow it.
- Only the owner's files are trusted. Any other file, and all text, is treated as a posted rubric.
"""

import json

import msgspec

from verdict_client.authoring.templates import template_for_slug, template_version
from verdict_client.gateway.rubrics import POSTED, RubricGiven
from verdict_client.mcp.context import RequestContext
from verdict_client.mcp.files import RUBRIC_SUFFIXES, is_file_content, read_rubric_file, readable_file
from verdict_client.project.references import ResolvedRubric, resolve, resolve_id
from verdict_client.project.validation import Validation, validate_text
from verdict_client.store import versions
from verdict_shared.errors import InvalidInput, NotFound
from verdict_shared.names import is_name
from verdict_shared.rubric.frozen import freeze
from verdict_shared.rubric.reading import read_rubric

# What messages call a rubric that is in no file.
_INLINE = "rubric"


def resolve_rubric(context: RequestContext, given: RubricGiven, environment: str | None = None) -> ResolvedRubric:
    tenant = context.tenant
    if environment is not None:
        if not (isinstance(given, str) and is_name(given)):
            raise InvalidInput("With an environment, give the rubric by its name.", code="invalid_name")
        return resolve(context.registry_access(), given, environment)
    if not isinstance(given, str):
        return tenant.resolve(given)
    if is_file_content(given):
        return parse_rubric(given.encode(), _INLINE)
    if _is_path(given):
        if context.by_owner:
            return resolve(tenant.project_context, str(readable_file(tenant.access, given).absolute()))
        return parse_rubric(read_rubric_file(tenant.access, given), given)
    if tenant.offers_templates and (template := template_for_slug(given)) and not tenant.rubrics.has_name(given):
        return ResolvedRubric(template_version(template), origin=None)
    try:
        return tenant.resolve(versions.id_of_run(tenant.store, given) if is_run_id(given) else given)
    except NotFound:
        # History names versions that this machine has never stored.
        if given.startswith("rv_") and context.is_default_tenant and tenant.project_context.known_server:
            return resolve_id(context.registry_access(), given)
        raise


def validate_rubric_argument(context: RequestContext, given: RubricGiven) -> Validation:
    """`given` is the rubric's text, its file's path, or the rubric itself."""
    if isinstance(given, str):
        if _is_path(given):
            return validate_text(read_rubric_file(context.tenant.access, given), given)
        if is_name(given) or given.startswith("rv_"):
            message = f"{given[:80]!r} only names a rubric. Give its text, or the `file` that find_rubrics shows."
            raise InvalidInput(message, code="invalid_arguments")
        return validate_text(given.encode(), _INLINE)
    found = validate_text(json.dumps(given).encode(), _INLINE)
    without_lines = tuple(msgspec.structs.replace(problem, line=None) for problem in found.problems)
    return msgspec.structs.replace(found, problems=without_lines)


def parse_rubric(text: bytes, name: str) -> ResolvedRubric:
    return ResolvedRubric(freeze(read_rubric(text, name), name), origin=POSTED)


def is_run_id(given: str) -> bool:
    return given.startswith("run_") and not (is_file_content(given) or _is_path(given))


def _is_path(given: str) -> bool:
    return given.lower().endswith(RUBRIC_SUFFIXES) and not is_file_content(given)
