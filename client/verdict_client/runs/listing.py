"""Lists the runs in a store, finished or not."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from verdict_client.files import display_path
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import is_file
from verdict_client.records import Agreement, Part, Record, Run, RunConditions, Split
from verdict_client.runs.case_texts import FileState, find_file
from verdict_client.runs.progress import load_progress
from verdict_client.runs.sources import RunSource, load_source
from verdict_client.store import versions
from verdict_client.store.database import Store
from verdict_client.store.rows import decode
from verdict_client.workspace.lock import read_lock
from verdict_client.workspace.rubric_files import read_rubric_file
from verdict_shared.names import check_version_prefix

RunStatus = Literal["complete", "errors", "running", "interrupted", "stopped"]


class ListedRun(Record, frozen=True, kw_only=True):
    """`at` is when the run finished, or else when it was last worked on. `judged` counts the cases that are done.

    `agreement` is of the labelled outcomes, else of the answers, else of the verdicts, as `agreement_of` says.
    `model` is set if it answered in place of the version's own. What is unknown, or not known yet, is null.
    """

    run_id: str
    status: RunStatus
    at: datetime | None
    rubric: str
    version_id: str
    model: str | None
    file: str | None
    file_state: FileState
    sheet: str | None
    split: Split | None
    part: Part | None
    cases: int | None
    judged: int
    failed: int | None = None
    agreement: float | None = None
    agreement_of: Literal["outcomes", "answers", "verdicts"] | None = None
    labelled: int | None = None
    agreed: int | None = None
    calls: int | None = None
    cost: float | None = None


@dataclass(frozen=True)
class RunFilter:
    """None matches every run."""

    version_ids: set[str] | None = None
    file: Path | None = None
    unfinished: bool = False


def versions_of(context: ProjectContext, reference: str) -> set[str]:
    """The stored versions that a reference means. An id means one, and a rubric's file, name or title all of its."""
    store, names, ids = context.store, {reference}, set[str]()
    if is_file(reference):
        version = read_rubric_file(Path(reference)).version
        names, ids = {versions.rubric_title(version)}, {version.id}
    elif reference.startswith("rv_"):
        return set(versions.ids_starting(store, check_version_prefix(reference)))
    else:
        ids = versions.ids_named(store, reference)
        ids |= {entry.version for entry in read_lock(context.workspace).values() if entry.name == reference}
    if not store.exists():
        return set()
    with store.connect() as connection:
        titles: dict[str, str] = dict(connection.execute("SELECT id, title FROM versions"))
    wanted = {each.casefold() for each in (*names, *(titles[each] for each in ids if each in titles))}
    return {version_id for version_id, title in titles.items() if title.casefold() in wanted}


def list_runs(store: Store, wanted: RunFilter, limit: int) -> tuple[list[ListedRun], bool]:
    """The runs that were started last, newest first, and whether there are more."""
    found = list(itertools.islice(_matching(store, wanted), limit + 1)) if store.exists() else []
    return found[:limit], len(found) > limit


def _matching(store: Store, wanted: RunFilter) -> Iterator[ListedRun]:
    with store.connect() as connection:
        query = "SELECT id, version_id, summary IS NULL FROM runs ORDER BY number DESC"
        rows = list(connection.execute(query))
    rubric_name = functools.cache(lambda version_id: versions.require(store, version_id).rubric.name)
    for run_id, version_id, is_unfinished in rows:
        if wanted.version_ids is not None and version_id not in wanted.version_ids:
            continue
        if wanted.unfinished and not is_unfinished:
            continue
        source = load_source(store, run_id)
        path, state = _file_of(store, run_id, version_id, source)
        if wanted.file is None or (path and path.resolve() == wanted.file.resolve()):
            yield _describe(store, run_id, rubric_name(version_id), source, path, state)


def _file_of(store: Store, run_id: str, version_id: str, source: RunSource | None) -> tuple[Path | None, FileState]:
    if not (source and source.file):
        return None, "unknown"
    found = find_file(store, run_id, version_id, source.file, access=None)
    return found.path, found.state


def _describe(
    store: Store, run_id: str, rubric: str, source: RunSource | None, path: Path | None, state: FileState
) -> ListedRun:
    # In this order, a run that finishes meanwhile has either its progress or its summary.
    progress = load_progress(store, run_id)
    with store.connect() as connection:
        encoded, summary = connection.execute("SELECT conditions, summary FROM runs WHERE id = ?", [run_id]).fetchone()
    conditions = decode(encoded, RunConditions)
    listed = functools.partial(
        ListedRun,
        run_id=run_id,
        rubric=rubric,
        version_id=conditions.version_id,
        model=conditions.repointed_to,
        file=display_path(path) if path else None,
        file_state=state,
        sheet=source.file.columns.sheet if source and source.file else None,
        split=source.split if source else None,
        part=source.part if source else None,
    )
    if progress:
        total = source.cases if source else progress.total
        judged = progress.done if progress.stage == "Judging" else total or progress.done
        return listed(status=progress.state, at=source.used_at if source else None, cases=total, judged=judged)
    run = decode(summary, Run)
    kind, tally = _main_tally(run)
    return listed(
        status="errors" if run.failed or not run.complete else "complete",
        at=run.finished_at,
        cases=run.cases,
        judged=run.cases,
        failed=run.failed,
        agreement=tally.agreed / tally.labelled if tally.labelled else None,
        agreement_of=kind if tally.labelled else None,
        labelled=tally.labelled,
        agreed=tally.agreed,
        calls=run.calls,
        cost=run.cost,
    )


def _main_tally(run: Run) -> tuple[Literal["outcomes", "answers", "verdicts"], Agreement]:
    if run.outcomes.labelled:
        return "outcomes", run.outcomes
    if run.labelled:
        return "answers", Agreement(labelled=run.labelled, agreed=run.agreed)
    return "verdicts", run.verdicts
