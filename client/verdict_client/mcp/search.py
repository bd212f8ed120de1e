"""Finds the rubrics that a caller can use."""

import itertools
import re
from collections.abc import Iterator
from typing import Literal

import msgspec

from verdict_client.authoring.templates import list_templates, template_version
from verdict_client.mcp.context import RequestContext
from verdict_client.mcp.files import RUBRIC_SUFFIXES, list_files, read_rubric_file
from verdict_client.mcp.references import parse_rubric
from verdict_client.records import Record
from verdict_shared.errors import VerdictError

MAX_FILES_SEARCHED = 20_000
DESCRIPTION_CHARS = 300

_YAML_CRITERIA = re.compile(rb"^criteria:", re.MULTILINE)


class Found(Record, frozen=True, kw_only=True):
    """`rubric` is what to call it by: a name, or a file's path. `file` is one that holds just this version."""

    rubric: str
    version_id: str
    title: str
    description: str | None
    source: Literal["environment", "lock", "file", "template"]
    file: str | None


def search_rubrics(context: RequestContext, query: str) -> list[Found]:
    """The rubrics that match every word of the query. Named ones come first, then files that are new or were edited."""
    if context.tenant.rubrics.is_environment_unknown():
        context.warn(["The followed environment is out of reach, so no rubric can be used by its name for now."])
    in_files = list(_rubrics_in_files(context))
    file_by_version = {each.version_id: each.file for each in reversed(in_files)}
    named = [
        Found(
            rubric=each.name,
            version_id=each.version_id,
            title=each.title,
            description=each.description,
            source=each.source,
            file=file_by_version.get(each.version_id),
        )
        for each in context.tenant.rubrics.offered()
    ]
    listed = {each.file for each in named}
    everything = named + [each for each in in_files if each.file not in listed]
    if context.tenant.offers_templates:
        taken = {each.rubric for each in named}
        everything += (each for each in _templates() if each.rubric not in taken)
    return [_shorten_description(each) for each in everything if _matches(each, query)]


def _templates() -> Iterator[Found]:
    for template in list_templates():
        if template.slug:
            version = template_version(template.name)
            yield Found(
                rubric=template.slug,
                version_id=version.id,
                title=version.rubric.name,
                description=template.description,
                source="template",
                file=None,
            )


def _rubrics_in_files(context: RequestContext) -> Iterator[Found]:
    names = list_files(context.tenant.access)
    for name in itertools.islice(names, MAX_FILES_SEARCHED):
        if name.lower().endswith(RUBRIC_SUFFIXES) and (found := _rubric_in_file(context, name)):
            yield found
    if next(names, None):
        context.warn(
            [f"Only the first {MAX_FILES_SEARCHED:,} files were searched. Any other can be given by its path."]
        )


def _rubric_in_file(context: RequestContext, name: str) -> Found | None:
    """Most files are not rubrics, so only one that looks meant for a rubric gets a warning."""
    text = b""
    try:
        if b"criteria" not in (text := read_rubric_file(context.tenant.access, name)):
            return None
        version = parse_rubric(text, name).version
    except VerdictError:
        if _YAML_CRITERIA.search(text):
            context.warn([f"{name} is not a valid rubric. validate_rubric lists its problems."])
        return None
    title, description = version.rubric.name, version.rubric.description
    return Found(rubric=name, version_id=version.id, title=title, description=description, source="file", file=name)


def _matches(found: Found, query: str) -> bool:
    text = f"{found.rubric} {found.file or ''} {found.title} {found.description or ''}".casefold()
    return all(word in text for word in query.casefold().split())


def _shorten_description(found: Found) -> Found:
    if len(description := found.description or "") <= DESCRIPTION_CHARS:
        return found
    return msgspec.structs.replace(found, description=description[: DESCRIPTION_CHARS - 1] + "…")
