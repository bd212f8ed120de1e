"""The steps from an upload to a study that can start. Its page shows them up to the first that fails."""

from dataclasses import dataclass, field, replace
from datetime import date
from typing import get_args

from verdict_client.batches.matching import Preview, Target, load_preview, require_columns
from verdict_client.batches.plans import BatchEstimate, estimate_cases
from verdict_client.batches.uploads import Upload, upload_path
from verdict_client.store.database import Store
from verdict_client.studies.dates import DateOrder
from verdict_client.studies.judging import plan_study
from verdict_client.studies.kinds import KINDS, read_table
from verdict_client.studies.storage import Kind, Study
from verdict_client.studies.tables import TableSource, guess_study_columns, header_names, today
from verdict_client.studies.uploaded import count_attempts
from verdict_client.watch.batches.forms import Form, read_chosen, read_columns
from verdict_shared.errors import InvalidInput, VerdictError


@dataclass
class StudySetup:
    kind: Kind = "ads"
    as_of: date = field(default_factory=today)
    preview: Preview | None = None
    chosen: dict[str, int] = field(default_factory=dict)
    study: Study | None = None
    estimate: BatchEstimate | None = None
    attempts: int = 0
    error: VerdictError | None = None

    @property
    def targets(self) -> list[Target]:
        return list(KINDS[self.kind].columns)

    @property
    def roles(self) -> dict[int, list[str]]:
        """What each column is matched to, by its position."""
        matched = [(self.chosen[each.key], each.label) for each in self.targets if each.key in self.chosen]
        return {at: [label for other, label in matched if other == at] for at, _ in matched}


def set_up_study(store: Store, upload: Upload, form: Form) -> StudySetup:
    setup = StudySetup()
    try:
        _fill(setup, store, upload, form)
    except VerdictError as error:
        setup.error = error
    return setup


def _fill(setup: StudySetup, store: Store, upload: Upload, form: Form) -> None:
    path, columns = upload_path(store, upload), read_columns(form)
    kinds = [kind for kind in KINDS if kind == form.get("kind")] or list(KINDS)
    known = [name for kind in kinds for name in header_names(KINDS[kind].columns)]
    setup.kind = kinds[0]
    preview = setup.preview = load_preview(path, upload.name, None, columns, known)
    guesses = {kind: guess_study_columns(preview.names, KINDS[kind].columns) for kind in kinds}
    kind = setup.kind = max(kinds, key=lambda kind: len(guesses[kind]))
    chosen = read_chosen(form, setup.targets)
    setup.chosen = guesses[kind] if chosen is None else chosen
    setup.as_of = _read_day(form.get("as_of")) or setup.as_of
    require_columns(setup.chosen, setup.targets, preview.names)
    order: DateOrder | None = next((each for each in get_args(DateOrder) if each == form.get("date_order")), None)
    # With the sheet and the header as they were shown, since the positions are theirs.
    columns = replace(columns, sheet=preview.sheet, header_line=preview.header_line)
    source = TableSource(path, columns, upload.name, matched=setup.chosen, date_order=order, as_of=setup.as_of)
    table, _, warnings = read_table(kind, source)
    with plan_study(store, upload.name, table, bar=KINDS[kind].default_bar) as planned:
        setup.study = planned.study
        setup.estimate = estimate_cases(store, *planned.runs[0])._replace(warnings=warnings)
    setup.attempts = count_attempts(store, upload, planned.study)


def _read_day(text: str | None) -> date | None:
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise InvalidInput("The day of the table is a date, such as 2026-03-25.") from None
