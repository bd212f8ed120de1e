"""The rubrics that a project can start from. Each is `rubrics/NAME.yaml`, with its samples in `cases/NAME.jsonl`."""

import functools
import json
from importlib.resources import files
from typing import Any

from verdict_client.records import Record
from verdict_shared.documents.problems import suggest
from verdict_shared.errors import NotFound
from verdict_shared.rubric.frozen import Version, freeze
from verdict_shared.rubric.reading import read_rubric

# The variable with the API key for the templates' model.
KEY_VARIABLE = "TYPESAFE_API_KEY"


class Template(Record, frozen=True, kw_only=True):
    name: str
    description: str | None
    fields: list[str]
    outcomes: list[str]


class TemplateFile(Record, frozen=True, kw_only=True):
    """`path` is where it goes in a project."""

    path: str
    text: str


def list_templates() -> list[Template]:
    rubrics = {name: read_rubric(template_rubric(name).text.encode()) for name in _names()}
    return [
        Template(
            name=name,
            description=rubric.description,
            fields=[field.key for field in rubric.fields],
            outcomes=[outcome.key for outcome in rubric.outcomes],
        )
        for name, rubric in rubrics.items()
    ]


def template_for_slug(slug: str) -> str | None:
    """The name of the template that a program written for Evally means by `slug`, if there is one."""
    return slug if slug in _names() else None


@functools.cache
def template_version(name: str) -> Version:
    file = template_rubric(name)
    return freeze(read_rubric(file.text.encode(), file.path))


def template_rubric(name: str) -> TemplateFile:
    return _file(f"rubrics/{_check_name(name)}.yaml")


def template_cases(name: str) -> TemplateFile:
    return _file(f"cases/{_check_name(name)}.jsonl")


def template_samples(name: str) -> list[dict[str, Any]]:
    """The inputs of the template's cases. The first is short enough to type."""
    return [json.loads(line)["inputs"] for line in template_cases(name).text.splitlines()]


def _names() -> list[str]:
    found = (file.name for file in files(__package__).joinpath("rubrics").iterdir())
    return sorted(name.removesuffix(".yaml") for name in found if name.endswith(".yaml"))


def _check_name(name: str) -> str:
    if name not in (names := _names()):
        raise NotFound(f"There is no template {name[:100]!r}; {suggest(name, names)}", code="template_not_found")
    return name


def _file(path: str) -> TemplateFile:
    return TemplateFile(path=path, text=files(__package__).joinpath(path).read_text(encoding="utf-8"))
