"""The rubrics and flows that a project can start from.

A rubric is `rubrics/NAME.yaml`, or is derived from one of those by `variants/NAME.yaml`. Its samples are in
`cases/NAME.jsonl`. A flow is `flows/NAME.yaml`, whose first line describes it and whose stages are templates too.
"""

import functools
import json
from importlib.resources import files
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, Literal

from verdict_client.authoring.templates.deriving import Variant, apply_variant, read_variant
from verdict_client.records import Record
from verdict_shared.documents.problems import suggest
from verdict_shared.errors import InvalidInput, NotFound
from verdict_shared.rubric.frozen import Version, freeze
from verdict_shared.rubric.reading import read_rubric

if TYPE_CHECKING:
    from verdict_client.flows.file import WrittenFlow

# The variable with the API key for the templates' model.
KEY_VARIABLE = "TYPESAFE_API_KEY"

# Programs written for Evally send this slug other fields than the template of that name takes.
_NAMES_BY_SLUG = {"tool-call-firewall": "agent-firewall"}


class Template(Record, frozen=True, kw_only=True):
    """`slug` is its name under /api/v1, if it has one. A flow's `outcomes` are its lanes."""

    name: str
    description: str | None
    fields: list[str]
    outcomes: list[str]
    kind: Literal["rubric", "flow"] = "rubric"
    slug: str | None = None
    variant_of: str | None = None


class TemplateFile(Record, frozen=True, kw_only=True):
    """`path` is where it goes in a project."""

    path: str
    text: str


def list_templates(*, flows: bool = False) -> list[Template]:
    found = [*map(_describe_rubric, _rubric_names()), *map(_describe_flow, _names_in("flows") if flows else ())]
    return sorted(found, key=lambda template: template.name)


def template_for_slug(slug: str) -> str | None:
    """The name of the rubric that a program written for Evally means by `slug`, if it is a template."""
    return _NAMES_BY_SLUG.get(slug, slug) if slug in _rubric_names() else None


def is_flow_template(name: str) -> bool:
    return name in _names_in("flows")


def template_files(name: str) -> list[TemplateFile]:
    """All that a project needs to use a rubric or a flow. The rubric or the flow comes first."""
    if not is_flow_template(name):
        return [template_rubric(name), template_cases(name)]
    return [template_flow(name), *(file for stage in template_stages(name) for file in template_files(stage))]


@functools.cache
def template_version(name: str) -> Version:
    file = template_rubric(name)
    return freeze(read_rubric(file.text.encode(), file.path))


def template_rubric(name: str) -> TemplateFile:
    path = f"rubrics/{_check_rubric_name(name)}.yaml"
    if variant := _variant(name):
        return TemplateFile(path=path, text=apply_variant(variant, template_rubric(variant.of).text))
    return _file(path)


def template_cases(name: str) -> TemplateFile:
    return _file(f"cases/{_check_rubric_name(name)}.jsonl")


def template_samples(name: str) -> list[dict[str, Any]]:
    """The inputs of the rubric's cases. The first is short enough to type."""
    return [json.loads(line)["inputs"] for line in template_cases(name).text.splitlines()]


def template_flow(name: str) -> TemplateFile:
    if not is_flow_template(name):
        raise _not_found(name, _names_in("flows"))
    return _file(f"flows/{name}.yaml")


def template_stages(name: str) -> list[str]:
    """The templates that a flow's stages use, in the order of its file."""
    return [_stage_name(stage.rubric) for stage in _written_flow(name).stages.values()]


def template_entries(name: str) -> dict[str, str]:
    """The template that each entry of a flow starts at."""
    flow = _written_flow(name)
    return {entry: _stage_name(flow.stages[stage].rubric) for entry, stage in flow.entries.items()}


def stage_version(reference: str) -> Version:
    """The version that a stage of a flow template means by its `rubric`."""
    return template_version(_stage_name(reference))


def _describe_rubric(name: str) -> Template:
    rubric, variant = template_version(name).rubric, _variant(name)
    slugs = {each: slug for slug, each in _NAMES_BY_SLUG.items()}
    return Template(
        name=name,
        description=rubric.description,
        fields=[field.key for field in rubric.fields],
        outcomes=[outcome.key for outcome in rubric.outcomes],
        slug=None if name in _NAMES_BY_SLUG else slugs.get(name, name),
        variant_of=variant.of if variant else None,
    )


def _describe_flow(name: str) -> Template:
    flow = _written_flow(name)
    fields = (field.key for stage in template_stages(name) for field in template_version(stage).rubric.fields)
    targets = {target for stage in flow.stages.values() for target in stage.routes.values()}
    return Template(
        name=name,
        description=template_flow(name).text.partition("\n")[0].removeprefix("# "),
        fields=list(dict.fromkeys(fields)),
        outcomes=[key for key in flow.lane_keys if key in targets],
        kind="flow",
        slug=name,
    )


def _written_flow(name: str) -> "WrittenFlow":
    from verdict_client.flows.file import FlowText, read_flow

    written, report = read_flow(FlowText(template_flow(name).text.encode()))
    report.raise_if_any()
    return written


def _stage_name(reference: str) -> str:
    return PurePosixPath(reference).stem


def _variant(name: str) -> Variant | None:
    return read_variant(_file(f"variants/{name}.yaml").text) if name in _names_in("variants") else None


def _rubric_names() -> tuple[str, ...]:
    return (*_names_in("rubrics"), *_names_in("variants"))


@functools.cache
def _names_in(folder: str) -> tuple[str, ...]:
    found = (file.name for file in files(__package__).joinpath(folder).iterdir())
    return tuple(sorted(name.removesuffix(".yaml") for name in found if name.endswith(".yaml")))


def _check_rubric_name(name: str) -> str:
    if is_flow_template(name):
        stages = ", ".join(template_stages(name))
        raise InvalidInput(f"{name} is a flow. Its rubrics and cases are those of its stages: {stages}.")
    if name not in _rubric_names():
        raise _not_found(name, (*_rubric_names(), *_names_in("flows")))
    return name


def _not_found(name: str, names: tuple[str, ...]) -> NotFound:
    return NotFound(f"There is no template {name[:100]!r}; {suggest(name, sorted(names))}", code="template_not_found")


def _file(path: str) -> TemplateFile:
    return TemplateFile(path=path, text=files(__package__).joinpath(path).read_text(encoding="utf-8"))
