"""The rubrics that a batch can use: the project's files as they are now, and the templates."""

from typing import NamedTuple

from verdict_client.authoring.project_rubrics import list_rubrics, rubric_path
from verdict_client.authoring.templates import list_templates, template_version
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import ResolvedRubric, resolve_file
from verdict_client.workspace.lock import read_lock

_TEMPLATE = "template:"


class RubricChoice(NamedTuple):
    """`reference` is a file's path from the project's root, or `template:NAME`."""

    reference: str
    name: str
    title: str


def rubric_choices(project: ProjectContext) -> dict[str, list[RubricChoice]]:
    """By the heading of their group."""
    files = project.rubric_index.summarize(list_rubrics(project.workspace))
    names = [each.name for each in list_templates()]
    return {
        "This project": [RubricChoice(path, path, each.title or "Not valid") for path, each in files.items()],
        "Templates": [RubricChoice(_TEMPLATE + name, name, template_version(name).rubric.name) for name in names],
    }


def resolve_choice(project: ProjectContext, reference: str) -> ResolvedRubric:
    """Not any reference, so that an address cannot have a file outside the project read, or a server asked."""
    if reference.startswith(_TEMPLATE):
        return ResolvedRubric(template_version(reference.removeprefix(_TEMPLATE)), origin=None)
    return resolve_file(project, rubric_path(project.workspace, reference), read_lock(project.workspace))
