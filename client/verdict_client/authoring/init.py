"""Starts a project in the working folder. No file that is already there is replaced."""

import json
import shlex
from importlib.resources import files
from pathlib import Path

from verdict_client.authoring.templates import (
    KEY_VARIABLE,
    is_flow_template,
    template_entries,
    template_files,
    template_samples,
)
from verdict_client.files import read_file, replace_file
from verdict_client.records import Record
from verdict_client.workspace.project import PROJECT_FILE, ProjectFile, Workspace
from verdict_shared.documents.writing import to_plain
from verdict_shared.documents.yaml_text import write_yaml
from verdict_shared.errors import InvalidInput
from verdict_shared.names import check_name, is_name, slugify
from verdict_shared.server_url import normal_url

STARTER_RUBRIC = "rubrics/reply.yaml"
STARTER_CASES = "cases/reply.jsonl"


class StartedProject(Record, frozen=True, kw_only=True):
    project: str
    created: list[str]


def start_project(project: str | None, server: str | None) -> StartedProject:
    if Path(PROJECT_FILE).exists():
        raise InvalidInput(
            f"This folder already has a {PROJECT_FILE}. Edit it, or start in another.", code="file_exists"
        )
    starter = files(__package__) / "starter"
    contents = {name: starter.joinpath(name).read_bytes() for name in (STARTER_RUBRIC, STARTER_CASES)}
    return _write_project(_new_project_file(project, server), contents)


def start_from_template(name: str, project: str | None, server: str | None) -> StartedProject:
    """If the folder already has a project, add the template's files to it."""
    contents = {file.path: file.text.encode() for file in template_files(name)}
    # One file without the other would pair a rubric with cases that were written for a different one.
    if conflicts := [path for path, content in contents.items() if _exists_and_differs(Path(path), content)]:
        raise InvalidInput(
            f"{conflicts[0]} is already here, and differs from the template. "
            f"Move it, or save the template elsewhere with `verdict template show {Path(conflicts[0]).stem}`.",
            code="file_exists",
        )
    if not (project_file := Workspace(Path.cwd()).project_file()):
        return _write_project(_new_project_file(project, server), contents)
    other_server = server and normal_url(server) != (project_file.server and normal_url(project_file.server))
    if other_server or (project and project != project_file.project):
        setting = "server" if other_server else "project"
        raise InvalidInput(
            f"This folder's {PROJECT_FILE} does not name that {setting}. Edit it, or leave out --{setting}.",
            code="file_exists",
        )
    return _write_project(project_file, contents)


def next_steps(template: str | None) -> str:
    """The commands to suggest after `verdict init`."""
    if template is None:
        return (
            "Next:\n"
            f'  verdict eval -r {STARTER_RUBRIC} -i "text:Sorry about that. I will refund you today."\n'
            f"  verdict run -r {STARTER_RUBRIC} -d {STARTER_CASES}\n"
            f"  verdict version freeze {STARTER_RUBRIC}"
        )
    steps = _flow_steps(template) if is_flow_template(template) else _rubric_steps(template)
    return "\n  verdict ".join([f"Next, with your key in {KEY_VARIABLE}:", *steps])


def _rubric_steps(template: str) -> list[str]:
    rubric, cases = (file.path for file in template_files(template))
    return [f"eval -r {rubric} -i {_typed_sample(template)}", f"run -r {rubric} -d {cases}", f"version freeze {rubric}"]


def _flow_steps(template: str) -> list[str]:
    flow, entries = template_files(template)[0].path, template_entries(template)
    runs = (f"flow run {flow} --entry {entry} -i {_typed_sample(stage)}" for entry, stage in entries.items())
    return [f"flow check {flow}", *runs]


def _typed_sample(template: str) -> str:
    return shlex.join(
        f"{field}=text:{value}" if isinstance(value, str) else f"{field}=json:{json.dumps(value)}"
        for field, value in template_samples(template)[0].items()
    )


def _exists_and_differs(path: Path, content: bytes) -> bool:
    return path.exists() and (path.stat().st_size != len(content) or read_file(path, len(content)) != content)


def _new_project_file(project: str | None, server: str | None) -> ProjectFile:
    project = project or (slug if is_name(slug := slugify(Path.cwd().name)) else "my-project")
    return ProjectFile(project=check_name(project, "project"), server=normal_url(server) if server else None)


def _write_project(project_file: ProjectFile, contents: dict[str, bytes]) -> StartedProject:
    # The project file is written last, so that `init` can be run again after a failure.
    contents = contents | {PROJECT_FILE: write_yaml(to_plain(project_file)).encode()}
    created = [name for name in contents if not Path(name).exists()]
    for name in created:
        replace_file(Path(name), contents[name])
    return StartedProject(project=project_file.project, created=created)
