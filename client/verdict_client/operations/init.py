"""Starts a project in the working folder."""

from importlib.resources import files
from pathlib import Path

from verdict_client.files import replace_file
from verdict_client.records import Record
from verdict_client.remote.address import normal_url
from verdict_client.workspace.project import PROJECT_FILE, ProjectFile
from verdict_shared.documents.writing import to_plain
from verdict_shared.documents.yaml_text import write_yaml
from verdict_shared.errors import InvalidInput
from verdict_shared.names import check_name, is_name, slugify

STARTER_RUBRIC = "rubrics/reply.yaml"
STARTER_CASES = "cases/reply.jsonl"


class Started(Record, frozen=True, kw_only=True):
    project: str
    created: list[str]


def start_project(project: str | None, server: str | None) -> Started:
    """No file that is already there is replaced."""
    folder = Path.cwd()
    if (folder / PROJECT_FILE).exists():
        raise InvalidInput(
            f"This folder already has a {PROJECT_FILE}. Edit it, or start in another.", code="file_exists"
        )
    project = project or (slug if is_name(slug := slugify(folder.name)) else "my-project")
    settings = ProjectFile(project=check_name(project, "project"), server=normal_url(server) if server else None)

    starter = files(__package__) / "starter"
    contents = {name: starter.joinpath(name).read_bytes() for name in (STARTER_RUBRIC, STARTER_CASES)}
    # Last, so that a failed start can be repeated.
    contents[PROJECT_FILE] = write_yaml(to_plain(settings)).encode()
    created = [name for name in contents if not (folder / name).exists()]
    for name in created:
        replace_file(folder / name, contents[name])
    return Started(project=project, created=created)
