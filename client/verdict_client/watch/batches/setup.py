"""The steps from an upload to a batch that can start. Its page shows them up to the first that fails."""

from dataclasses import dataclass, field, replace

from verdict_client.batches.matching import (
    Preview,
    RubricTargets,
    guess_for_rubric,
    load_preview,
    targets_of,
    to_matching,
)
from verdict_client.batches.plans import Batch, BatchEstimate, estimate_batch, plan_batch
from verdict_client.batches.rubrics import resolve_choice
from verdict_client.batches.uploads import Upload, upload_path
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import ResolvedRubric
from verdict_client.watch.batches.forms import Form, read_chosen, read_columns
from verdict_shared.errors import VerdictError


@dataclass
class BatchSetup:
    resolved: ResolvedRubric | None = None
    preview: Preview | None = None
    targets: RubricTargets | None = None
    chosen: dict[str, int] = field(default_factory=dict)
    batch: Batch | None = None
    estimate: BatchEstimate | None = None
    error: VerdictError | None = None

    @property
    def roles(self) -> dict[int, list[str]]:
        """What each column is matched to, by its position."""
        roles: dict[int, list[str]] = {}
        for target in self.targets.all if self.targets else ():
            if target.key in self.chosen:
                roles.setdefault(self.chosen[target.key], []).append(target.label)
        return roles


def set_up_batch(project: ProjectContext, upload: Upload, form: Form) -> BatchSetup:
    setup = BatchSetup()
    try:
        _fill(setup, project, upload, form)
    except VerdictError as error:
        setup.error = error
    return setup


def _fill(setup: BatchSetup, project: ProjectContext, upload: Upload, form: Form) -> None:
    store, columns = project.store, read_columns(form)
    resolved = setup.resolved = resolve_choice(project, form["rubric"]) if form.get("rubric") else None
    rubric = resolved.version.rubric if resolved else None
    preview = setup.preview = load_preview(upload_path(store, upload), upload.name, rubric, columns)
    if not (resolved and rubric):
        return
    if not preview.is_own_form:
        setup.targets = targets_of(rubric)
        chosen = read_chosen(form, setup.targets.all)
        setup.chosen = guess_for_rubric(preview, rubric) if chosen is None else chosen
    matching = to_matching(setup.chosen, rubric, preview)
    # With the sheet and the header as they were found, so that choosing those same ones makes no other batch.
    columns = replace(columns, matching=matching, sheet=preview.sheet, header_line=preview.header_line)
    setup.batch = plan_batch(store, upload, resolved, columns)
    setup.estimate = estimate_batch(store, setup.batch, resolved)
