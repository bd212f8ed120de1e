"""`verdict rubric`, `init` and `template`, which start and check rubric files."""

import sys
from pathlib import Path

import click

from verdict_client.authoring.init import next_steps, start_from_template, start_project
from verdict_client.authoring.templates import (
    Template,
    is_flow_template,
    list_templates,
    template_cases,
    template_files,
)
from verdict_client.cli.options import FILE, json_option
from verdict_client.cli.output import BAD_INPUT, FAILED, note, say, say_json, say_result, say_table, warn
from verdict_client.project.context import ProjectContext
from verdict_client.project.validation import Validation, validate_file
from verdict_shared.documents.json_schema import json_schema
from verdict_shared.names import short_id
from verdict_shared.rubric.schema import Rubric
from verdict_shared.terminal import escape_line


class _RubricGroup(click.Group):
    """Imports the commands that read cases only when they are used, since they need much that the others never do."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*self.commands, "examples", "new"])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name == "examples":
            from verdict_client.cli.examples import examples_command

            return examples_command
        if cmd_name == "new":
            from verdict_client.cli.router import new_command

            return new_command
        return super().get_command(ctx, cmd_name)


@click.group("rubric", cls=_RubricGroup)
def rubric_group() -> None:
    """Start, check, lint and import rubric files, and add examples."""


@rubric_group.command("validate")
@click.argument("files", nargs=-1, required=True, type=FILE)
@json_option
def rubric_validate(files: tuple[Path, ...], as_json: bool) -> None:
    """List every problem in FILES, and exit 2 if there is one."""
    results = [validate_file(file) for file in files]
    for result in results:
        _note_problems(result)
        if result.valid and not as_json:
            say(f"{escape_line(result.file)}: valid ({short_id(result.version_id)})")
    if as_json:
        say_json(results)
    if not all(result.valid for result in results):
        sys.exit(BAD_INPUT)


@rubric_group.command("lint")
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option("--semantic", is_flag=True, help="Also have a decision model review each question.")
@click.option("--model", metavar="M", help="The model for --semantic: jev, clef or PROVIDER:MODEL (else the rubric's).")
@json_option
def rubric_lint(files: tuple[Path, ...], semantic: bool, model: str | None, as_json: bool) -> None:
    """Find badly put questions and rules that never fire in FILES.

    Exits 1 if there is a finding, and 2 if a file is not valid or the model gives no review.
    To accept a finding, put `x-lint-ignore: RULE` on its criterion, check, rule or outcome, or at the top of the file.

    \b
    Example:
      verdict rubric lint rubrics/*.yaml
      verdict rubric lint rubrics/reply.yaml --semantic --model jev
    """
    from verdict_client.lint.linter import lint_file

    if model is not None and not (semantic and model):
        raise click.UsageError("--model names the model for --semantic. Give both.")
    context = ProjectContext()
    results = [lint_file(context, file, semantic=semantic, model=model) for file in dict.fromkeys(files)]
    for result in results:
        _note_problems(result)
        if not as_json:
            for line in [f"{result.file}: clean"] if result.clean else map(str, result.findings):
                say(escape_line(line))
        if result.error:
            note(escape_line(f"error: {result.file} was not reviewed: {result.error.message}"))
    if as_json:
        say_json(results)
    if any(result.error or not result.valid for result in results):
        sys.exit(BAD_INPUT)
    if not all(result.clean for result in results):
        sys.exit(FAILED)


@rubric_group.command("import")
@click.argument("file", type=FILE)
@click.option("--to", required=True, type=FILE, metavar="FILE", help="The file to write: YAML, or JSON if named so.")
@click.option("--force", is_flag=True, help="Overwrite the file if it exists.")
@json_option
def rubric_import(file: Path, to: Path, force: bool, as_json: bool) -> None:
    """Turn the Evally judge in FILE into a rubric, named after FILE.

    Whatever cannot be mapped is an error that names it, and then nothing is written.

    \b
    Example:
      verdict rubric import reply-guard.json --to rubrics/reply-guard.yaml
    """
    from verdict_client.authoring.evally import import_judge

    imported = import_judge(file, to, force=force)
    warn(imported.warnings)
    say_result(imported, f"Wrote {escape_line(imported.file)}: {short_id(imported.version_id)}", as_json=as_json)


@rubric_group.command("schema")
@click.option("--json", is_flag=True, expose_value=False, help="Accepted; the schema is always JSON.")
def rubric_schema() -> None:
    """Print the JSON Schema of a rubric file, for editors."""
    say_json(json_schema(Rubric))


def _note_problems(result: Validation) -> None:
    warn(result.warnings)
    for problem in result.problems:
        note(f"error: {escape_line(str(problem))}")


@click.command("init")
@click.option("--template", metavar="NAME", help="Start from one of `verdict template list`.")
@click.option("--project", metavar="P", help="The project's name (else the folder's).")
@click.option("--server", metavar="URL", help="A server to name in verdict.yaml.")
@json_option
def init_command(template: str | None, project: str | None, server: str | None, as_json: bool) -> None:
    """Start a project here, with a rubric that needs no model key and some cases for it.

    With --template, it writes that rubric and its cases instead, or adds them to the project that is already here.
    A flow comes with the rubric and the cases of each stage.

    \b
    Example:
      verdict init --template reply-guard
    """
    started = start_project(project, server) if template is None else start_from_template(template, project, server)
    if as_json:
        say_json(started)
        return
    for file in started.created:
        say(f"Created {file}")
    if not started.created:
        say(f"This project already has {template}.")
    note(f"\n{next_steps(template)}")


@click.group("template")
def template_group() -> None:
    """List and show the rubrics that you can start from."""


@template_group.command("list")
@json_option
def template_list(as_json: bool) -> None:
    """List the templates.

    \b
    Example:
      verdict template list
    """
    templates = list_templates(flows=True)
    if as_json:
        say_json(templates)
        return
    say_table(("Name", "What it does"), ((each.name, _summary(each)) for each in templates))
    note("\nRead one with `verdict template show NAME`, or start from it with `verdict init --template NAME`.")


def _summary(template: Template) -> str | None:
    if template.variant_of:
        return f"As {template.variant_of}, with the outcomes {', '.join(template.outcomes)}."
    return f"A flow. {template.description}" if template.kind == "flow" else template.description


@template_group.command("show")
@click.argument("name")
@click.option("--cases", is_flag=True, help="Print its model-labelled sample cases instead.")
@json_option
def template_show(name: str, cases: bool, as_json: bool) -> None:
    """Print a template's rubric or flow file.

    \b
    Example:
      verdict template show reply-guard > guard.yaml
      verdict template show reply-guard --cases > guard.jsonl
    """
    file = template_cases(name) if cases else template_files(name)[0]
    say_result(file, file.text.removesuffix("\n"), as_json=as_json)
    if is_flow_template(name) and not as_json:
        note(f"\nIt needs its stages' rubrics, which `verdict init --template {name}` writes too.")
