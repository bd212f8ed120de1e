"""Publishes a version on a hub.

Everything that leaves the machine is built here field by field, from the cases and runs that the author named.
Planning sends nothing at all.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from verdict_client.files import display_path
from verdict_client.hub.preview import find_sensitive
from verdict_client.lint.linter import lint_warnings
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import is_file, resolve
from verdict_client.records import Case, Input, JsonInput, Run, TextInput, UrlInput
from verdict_client.runs.results import load_current_summary
from verdict_client.runs.sources import require_whole_file
from verdict_client.workspace.cases.reading import CasesFile
from verdict_client.workspace.cases.table_cases import Columns
from verdict_client.workspace.lock import read_lock
from verdict_shared.errors import Conflict, InvalidInput, NotFound, Problem
from verdict_shared.formatting import counted
from verdict_shared.hub.lineage import license_problem
from verdict_shared.hub.preview import preview_publication
from verdict_shared.hub.reference import CardReference
from verdict_shared.names import check_name, short_id
from verdict_shared.rubric.examples import who_holds_examples
from verdict_shared.rubric.frozen import Version
from verdict_shared.rubric.schema import Rubric
from verdict_shared.wire.hub import (
    MAX_CASES,
    MAX_RUNS,
    License,
    NewPublication,
    Parent,
    Preview,
    PublicCase,
    PublicJson,
    PublicRunNumbers,
    PublicTally,
    PublicText,
    PublicUrl,
    PublicVerdict,
    Published,
)

_MAX_PLACES = 50


@dataclass(frozen=True)
class Selection:
    """The cases and runs that the author chose to publish."""

    cases_file: Path | None = None
    case_ids: Sequence[str] = ()
    run_ids: Sequence[str] = ()
    columns: Columns = field(default_factory=Columns)


@dataclass(frozen=True)
class PublicationPlan:
    """`sensitive` names the places that look like a key, an e-mail address or a phone number."""

    request: NewPublication
    preview: Preview
    version: Version
    warnings: list[str]
    sensitive: list[str]


def plan_publication(
    context: ProjectContext, file: Path, slug: str, license: License, selection: Selection, *, newest: bool = False
) -> PublicationPlan:
    """`newest` moves a version that the card has had before to the top."""
    if not is_file(str(file)):
        raise NotFound(f"There is no rubric file at {display_path(file)}.", code="file_not_found")
    if len(set(selection.case_ids)) > MAX_CASES or len(set(selection.run_ids)) > MAX_RUNS:
        raise InvalidInput(f"A publication holds at most {MAX_CASES} cases and {MAX_RUNS} runs. Name fewer.")
    found = resolve(context, str(file.absolute()))
    version, parent = found.version, _parent(context, file)
    runs = {run.run_id: run for run in (_load_run(context, run_id, version) for run_id in selection.run_ids)}
    request = NewPublication(
        slug=check_name(slug, "slug"),
        license=license,
        version_id=version.id,
        rubric=msgspec.Raw(version.frozen),
        cases=[_public_case(case, version.rubric) for case in _selected_cases(selection, version.rubric)],
        runs=[_public_numbers(run) for run in runs.values()],
        parent=parent,
        newest=newest,
    )
    preview, _ = preview_publication(request)
    public = msgspec.json.decode(msgspec.json.encode(preview))
    warnings = [*found.warnings, *lint_warnings(file, version.rubric)]
    if parent and (problem := license_problem(parent, version.id, license)):
        warnings.append(f"{problem} Only {parent.owner} may publish it under {license}.")
    if notice := who_holds_examples(version.rubric, "anyone can read and copy"):
        warnings.append(notice)
    sensitive = list(find_sensitive(public))
    if len(sensitive) > _MAX_PLACES:
        sensitive[_MAX_PLACES:] = [f"and {counted(len(sensitive) - _MAX_PLACES, 'more place')}"]
    return PublicationPlan(request, preview, version, warnings, sensitive)


def apply_publication(
    context: ProjectContext,
    plan: PublicationPlan,
    reason: str | None,
    *,
    allow_sensitive: bool,
    confirm_parent: Callable[[str], None],
) -> tuple[Published, bool]:
    """The publication, and whether it is new.

    If the hub knows of another parent than the preview's, `confirm_parent` gets its message first, and may raise.
    """
    if plan.sensitive and not allow_sensitive:
        raise Conflict(
            "Nothing was published, because some of it looks private. Remove that, or pass --allow-sensitive:",
            code="looks_sensitive",
            problems=map(Problem, plan.sensitive),
        )
    hub, request = context.signed_in_hub, msgspec.structs.replace(plan.request, reason=reason)
    try:
        return hub.publish(request, as_previewed=True)
    except Conflict as refusal:
        if refusal.code != "parent_differs":
            raise
        confirm_parent(refusal.message)
    return hub.publish(request, as_previewed=False)


def _parent(context: ProjectContext, file: Path) -> Parent | None:
    """Only a public card is named as a parent. The id of a private version stays private."""
    entry = read_lock(context.workspace).get(context.workspace.lock_key(file))
    if not (entry and entry.card and entry.license):
        return None
    card, hub = CardReference.parse(entry.card), entry.hub if entry.hub != context.known_hub else None
    return Parent(owner=card.owner, slug=card.slug, version_id=card.version or "", license=entry.license, hub=hub)


def _selected_cases(selection: Selection, rubric: Rubric) -> list[Case]:
    if bool(selection.cases_file) != bool(selection.case_ids):
        raise InvalidInput("Give --cases FILE and --case ID together: only the cases that you name become public.")
    if not selection.cases_file:
        return []
    file, wanted = CasesFile(selection.cases_file, rubric, selection.columns), dict.fromkeys(selection.case_ids)
    found: dict[str, Case] = {}
    for case in file.cases():
        # One case's name may be another's id, and publishing the wrong one cannot be taken back.
        if case.id in wanted and found.setdefault(case.id, case) is not case:
            file.report.add((), f"{case.id!r} also names the case on line {found[case.id].line}", line=case.line)
    file.report.raise_if_any()
    if missing := [case_id for case_id in wanted if case_id not in found]:
        raise NotFound(
            f"{display_path(selection.cases_file)} has no case {', '.join(map(repr, missing))}.", code="case_not_found"
        )
    return [found[case_id] for case_id in wanted]


def _public_case(case: Case, rubric: Rubric) -> PublicCase:
    if not case.inputs or len(case.id) > 200:
        raise InvalidInput(f"The case on line {case.line} needs an input, and an id of up to 200 characters.")
    points = {criterion.id: rubric.scale_for(criterion).points for criterion in rubric.criteria}
    return PublicCase(
        id=case.id,
        inputs=[_public_input(each, case) for each in case.inputs],
        # A scale's own label reads better than its value. The outcome has no scale.
        expected={
            name: next((word for word, value in points.get(name, {}).items() if value == label), label)
            for name, label in case.labels.expected.items()
        },
        human=None if case.labels.passed is None else PublicVerdict(passed=case.labels.passed),
        label_source=case.labels.source,
        split=case.labels.split,
    )


def _public_input(given: Input, case: Case) -> PublicText | PublicJson | PublicUrl:
    match given:
        case TextInput():
            return PublicText(text=given.text, label=given.label, tags=given.tags)
        case JsonInput():
            return PublicJson(data=given.data, label=given.label, tags=given.tags)
        case UrlInput():
            return PublicUrl(url=given.url, screenshot=given.screenshot, label=given.label, tags=given.tags)
    raise InvalidInput(
        f"The case {case.id!r} on line {case.line} cannot be published: only text, JSON and URL inputs can. "
        "Write the file's content into the case, or leave the case out."
    )


def _load_run(context: ProjectContext, run_id: str, version: Version) -> Run:
    run = load_current_summary(context.store, run_id)
    if run.version_id != version.id:
        raise InvalidInput(
            f"{run.run_id} judged with {short_id(run.version_id)}, and this file is {short_id(version.id)}. "
            "Run the cases on this file."
        )
    require_whole_file(context.store, run.run_id)
    if run.repointed_to:
        raise InvalidInput(
            f"{run.run_id} asked {run.repointed_to} and not the rubric's own judges. Run it with its own model."
        )
    return run


def _public_numbers(run: Run) -> PublicRunNumbers:
    outcomes = PublicTally(labelled=run.outcomes.labelled, agreed=run.outcomes.agreed)
    return PublicRunNumbers(
        cases=run.cases,
        failed=run.failed,
        asked_human=run.asked_human,
        criteria={name: PublicTally(labelled=each.labelled, agreed=each.agreed) for name, each in run.criteria.items()},
        verdicts=PublicTally(labelled=run.verdicts.labelled, agreed=run.verdicts.agreed),
        outcomes=outcomes if outcomes.labelled else msgspec.UNSET,
        examples=run.examples,
        label_sources=run.label_sources,
    )
