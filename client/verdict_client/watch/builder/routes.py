"""The builder's pages. Whatever is refused, the reply has the form as it was sent, so no edit is lost."""

import base64
from dataclasses import dataclass
from urllib.parse import parse_qsl

from litestar import Response, get, post
from litestar.params import FromQuery, RawBody

from verdict_client.authoring import project_rubrics
from verdict_client.authoring.templates import list_templates, template_rubric, template_samples
from verdict_client.project.context import ProjectContext
from verdict_client.versions.freeze import FrozenFile, freeze_files
from verdict_client.watch.access import CurrentProject
from verdict_client.watch.builder import form
from verdict_client.watch.builder.draft import DiffLine, Draft
from verdict_client.watch.builder.reading import read_form
from verdict_client.watch.pages import CurrentPage, PageContext
from verdict_client.watch.views.evaluation import EvaluationView
from verdict_shared.documents.editing import DocumentText
from verdict_shared.documents.nodes import MAX_BYTES
from verdict_shared.errors import InvalidInput, VerdictError

# Room for the largest rubric twice: as it was opened, and percent-encoded in the form's controls.
MAX_FORM_BYTES = 8 * MAX_BYTES

_NOTHING = b"""name: ""

# A fixed release of the model, since an alias such as jev-latest can move under your thresholds.
defaultJudge: { type: decision, provider: typesafe, model: jev-1.13.0 }
"""


@dataclass
class _Reply:
    """What an action leaves to show. `focus` is a row or a list, and `refusal` belongs to the action `verb`."""

    draft: Draft
    verb: str = ""
    focus: str = ""
    refusal: str | None = None
    trial: EvaluationView | None = None
    changes: list[DiffLine] | None = None
    was_saved: bool = False
    frozen: FrozenFile | None = None


@get("/builder", sync_to_thread=True)
def start(context: CurrentPage, project: CurrentProject) -> Response[str]:
    names = project_rubrics.list_rubrics(project.workspace) if project.workspace.has_project_file else None
    return context.render("builder/start.html", names=names, templates=list_templates())


@get("/builder/edit", sync_to_thread=True)
def edit(
    context: CurrentPage, project: CurrentProject, file: FromQuery[str] = "", template: FromQuery[str] = ""
) -> Response[str]:
    project_rubrics.require_project(project.workspace)
    if file:
        draft = _open(project_rubrics.read_rubric_bytes(project.workspace, file), file)
    elif template:
        draft, sample = _open(template_rubric(template).text.encode()), template_samples(template)[0]
        for row in draft.form.rows("fields"):
            row.texts["sample"] = given if isinstance(given := sample.get(row["key"]), str) else ""
    else:
        draft = _open(_NOTHING)
        draft.form.lists["fields"] = [form.Row({"key": "text", "required": form.CHECKED})]
        form.rearrange(draft.form, "add", "criteria")
    return _render(context, _Reply(draft))


@post("/builder/edit", sync_to_thread=True, request_max_body_size=MAX_FORM_BYTES)
def act(context: CurrentPage, project: CurrentProject, body: RawBody) -> Response[str]:
    project_rubrics.require_project(project.workspace)
    posted = dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
    try:
        opened = base64.urlsafe_b64decode(posted.pop("opened"))
    except (KeyError, ValueError):
        raise form.DamagedForm from None
    verb, _, subject = posted.get("action", "").partition(":")
    reply = _Reply(Draft(form.read_posted(posted), opened, posted.get("opened_name", "")), verb)
    if verb in ("add", "remove", "up", "down", "refit"):
        reply.focus = form.rearrange(reply.draft.form, verb, subject)
    try:
        if verb == "try":
            reply.trial = reply.draft.try_input(project)
        elif verb in ("review", "save"):
            _review_or_save(project, reply, shown=subject)
        elif verb == "freeze":
            reply.frozen = _freeze(project, reply.draft)
    except VerdictError as error:
        reply.refusal = str(error)
    return _render(context, reply)


def _open(content: bytes, name: str = "") -> Draft:
    filled = read_form(DocumentText(content, name or None))
    filled.texts["file"] = name
    return Draft(filled, content, name)


def _review_or_save(project: ProjectContext, reply: _Reply, shown: str) -> None:
    """Save only the change that was `shown`. Any other is shown first."""
    draft = reply.draft
    if (
        draft.on_disk is None
        and draft.name.lower().endswith(".json")
        and not draft.opened_name.lower().endswith(".json")
    ):
        raise InvalidInput("This rubric is written in YAML. Give it a name that ends in .yaml.", code="invalid_name")
    if shown != draft.fingerprint:
        project_rubrics.require_unchanged(project.workspace, draft.name, draft.on_disk)
        reply.changes = draft.changes()
        return
    project_rubrics.save_rubric(project.workspace, draft.name, draft.on_disk, draft.content)
    reply.draft, reply.was_saved = _open(draft.content, draft.name), True
    rows = zip(
        [draft.form, *draft.form.rows("fields")], [reply.draft.form, *reply.draft.form.rows("fields")], strict=True
    )
    for before, after in rows:
        after.texts["sample"] = before["sample"]


def _freeze(project: ProjectContext, draft: Draft) -> FrozenFile:
    if not draft.is_saved:
        raise InvalidInput("Save the rubric first, since freezing records what its file holds.", code="not_saved")
    project_rubrics.require_unchanged(project.workspace, draft.name, draft.opened)
    return freeze_files(project, [project_rubrics.rubric_path(project.workspace, draft.name)]).files[0]


def _render(context: PageContext, reply: _Reply) -> Response[str]:
    opened = base64.urlsafe_b64encode(reply.draft.opened).decode()
    return context.render("builder/edit.html", reply=reply, draft=reply.draft, opened=opened, forms=form)


ROUTES = [start, edit, act]
