"""`run`, `check`, `diff` and `load_run`. They print nothing, and use the same store as the commands."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Literal, NamedTuple, Unpack, overload

from verdict_client.diffs.base_and_head import DiffTarget, labels_source, run_sides
from verdict_client.diffs.case_texts import diff_with_texts_from
from verdict_client.diffs.compare import compare_runs
from verdict_client.diffs.fail_on import read_conditions
from verdict_client.diffs.planned_sides import plan_sides
from verdict_client.engine.plan import judging_plan
from verdict_client.judging.model_choice import choose_model
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import ResolvedRubric, resolve
from verdict_client.records import Run
from verdict_client.runs.agreement import AgreementReport
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.cases import check_cases
from verdict_client.runs.checking import asks_afresh, report_with_texts, require_labels
from verdict_client.runs.dry_run.estimate import PlannedRun, estimate_runs
from verdict_client.runs.failures import optional_failures, other_blockers
from verdict_client.runs.parts import PartWanted
from verdict_client.runs.repeats import run_with_flips
from verdict_client.runs.results import load_current_summary, shown_again
from verdict_client.runs.runner import DEFAULT_CONCURRENCY, Runner
from verdict_client.runs.send_to_inbox import add_run_to_inbox
from verdict_client.runs.slices import column_readers
from verdict_client.sdk.functions import load_rubric
from verdict_client.sdk.measuring.diff_result import DiffResult
from verdict_client.sdk.measuring.frames import HeldCases
from verdict_client.sdk.measuring.messages import errors_for_python, warn, warn_verbatim
from verdict_client.sdk.measuring.options import (
    Cases,
    CheckOptions,
    DiffOptions,
    GivenCases,
    Names,
    RunOptions,
    make_runner,
    number,
    read_cases,
    read_columns,
    read_names,
    read_part,
    read_repeat,
)
from verdict_client.sdk.measuring.run_result import CheckedRun, DryRun, RunResult, failed_cases
from verdict_client.sdk.options import Folder, LocalRubric
from verdict_client.store import versions
from verdict_client.store.database import Store
from verdict_client.store.folder import FolderStore
from verdict_client.versions.drift import DriftCheck
from verdict_client.workspace.cases.table_cases import Columns
from verdict_shared.errors import InvalidInput

DiffSide = LocalRubric | RunResult


@overload
def run(rubric: LocalRubric, cases: Cases, *, dry_run: Literal[True], **options: Unpack[RunOptions]) -> DryRun: ...
@overload
def run(
    rubric: LocalRubric, cases: Cases, *, dry_run: Literal[False] = False, **options: Unpack[RunOptions]
) -> RunResult: ...
@overload
def run(rubric: LocalRubric, cases: Cases, *, dry_run: bool, **options: Unpack[RunOptions]) -> RunResult | DryRun: ...
def run(
    rubric: LocalRubric,
    cases: Cases,
    *,
    env: str | None = None,
    expect: Mapping[str, str] | None = None,
    input_column: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    split: str | None = None,
    limit: int | None = None,
    sample: int | None = None,
    seed: int | None = None,
    model: str | None = None,
    rerun: bool = False,
    by: Names = (),
    repeat: int | None = None,
    dry_run: bool = False,
    max_calls: int | None = None,
    max_cost: float | None = None,
    concurrency: int = DEFAULT_CONCURRENCY,
    store: Folder | None = None,
) -> RunResult | DryRun:
    """Judge every case, and compare the answers with any labels, as `verdict run` does.

    `rubric` is a file, a reference or a mapping. `cases` is a file, an iterable of dicts, or a DataFrame.
    No answer is bought twice, so the same call finishes an interrupted run and retries its errors.
    """
    with errors_for_python():
        context, columns = _context(store), read_columns(input_column, expect, sheet, encoding)
        given = read_cases(cases, columns, split, read_part(limit, sample, seed), by)
        runner = make_runner(context.store, concurrency, max_calls, max_cost, rerun=rerun)
        job = _Job(context, runner, _resolve(context, rubric, env), given, model, read_repeat(repeat))
        judged = _judge(job, is_check=False, dry_run=dry_run)
        return judged if isinstance(judged, DryRun) else RunResult(context.store, *judged)


@overload
def check(rubric: LocalRubric, cases: Cases, *, dry_run: Literal[True], **options: Unpack[CheckOptions]) -> DryRun: ...
@overload
def check(
    rubric: LocalRubric, cases: Cases, *, dry_run: Literal[False] = False, **options: Unpack[CheckOptions]
) -> CheckedRun: ...
@overload
def check(
    rubric: LocalRubric, cases: Cases, *, dry_run: bool, **options: Unpack[CheckOptions]
) -> CheckedRun | DryRun: ...
def check(
    rubric: LocalRubric,
    cases: Cases,
    *,
    min_agreement: float | None = None,
    min_coverage: float | None = None,
    env: str | None = None,
    expect: Mapping[str, str] | None = None,
    input_column: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    split: str | None = None,
    limit: int | None = None,
    sample: int | None = None,
    seed: int | None = None,
    model: str | None = None,
    reuse: bool = False,
    by: Names = (),
    repeat: int | None = None,
    dry_run: bool = False,
    max_calls: int | None = None,
    max_cost: float | None = None,
    concurrency: int = DEFAULT_CONCURRENCY,
    store: Folder | None = None,
) -> CheckedRun | DryRun:
    """Judge labelled cases, and hold their agreement to a minimum, as `verdict check` does.

    It asks afresh unless `reuse`. A shortfall does not raise, so a test calls `assert_passed()` on the result.
    """
    with errors_for_python():
        minimums = number("min_agreement", min_agreement, 1), number("min_coverage", min_coverage, 1)
        context, columns = _context(store), read_columns(input_column, expect, sheet, encoding)
        given = read_cases(cases, columns, split, read_part(limit, sample, seed), by)
        afresh = asks_afresh(reuse=reuse, repeat=repeat)
        runner = make_runner(context.store, concurrency, max_calls, max_cost, rerun=afresh)
        job = _Job(context, runner, _resolve(context, rubric, env), given, model, read_repeat(repeat))
        judged = _judge(job, is_check=True, dry_run=dry_run)
        return judged if isinstance(judged, DryRun) else CheckedRun(context.store, *judged, *minimums)


@overload
def diff(
    base: DiffSide,
    head: DiffSide,
    cases: Cases | None = None,
    *,
    dry_run: Literal[True],
    **options: Unpack[DiffOptions],
) -> DryRun: ...
@overload
def diff(
    base: DiffSide,
    head: DiffSide,
    cases: Cases | None = None,
    *,
    dry_run: Literal[False] = False,
    **options: Unpack[DiffOptions],
) -> DiffResult: ...
@overload
def diff(
    base: DiffSide, head: DiffSide, cases: Cases | None = None, *, dry_run: bool, **options: Unpack[DiffOptions]
) -> DiffResult | DryRun: ...
def diff(
    base: DiffSide,
    head: DiffSide,
    cases: Cases | None = None,
    *,
    fail_on: Names = (),
    labels: Cases | None = None,
    head_env: str | None = None,
    env: str | None = None,
    expect: Mapping[str, str] | None = None,
    input_column: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    split: str | None = None,
    limit: int | None = None,
    sample: int | None = None,
    seed: int | None = None,
    rerun: bool = False,
    by: Names = (),
    repeat: int | None = None,
    dry_run: bool = False,
    max_calls: int | None = None,
    max_cost: float | None = None,
    concurrency: int = DEFAULT_CONCURRENCY,
    store: Folder | None = None,
) -> DiffResult | DryRun:
    """Find what the head fixed and what regressed, as `verdict diff` does.

    Each side is a rubric, a run or a run's id. Two runs need no `cases`. `env` is the base's environment.
    """
    with errors_for_python(), ExitStack() as stack:
        conditions, repeat = read_conditions(read_names("fail_on", fail_on)), read_repeat(repeat)
        columns, part = read_columns(input_column, expect, sheet, encoding), read_part(limit, sample, seed)
        if cases is None and (split is not None or part != PartWanted()):
            raise InvalidInput("--split, --limit and --sample choose among cases=, and there are none.")
        given = None if cases is None else read_cases(cases, columns, split, part, by, is_read_twice=True)
        source = given.source if given else None
        context = _context(store or _folder_of(head) or _folder_of(base))
        runner = make_runner(context.store, concurrency, max_calls, max_cost, rerun=rerun)
        old, new = _target(context, base, env), _target(context, head, head_env)
        if dry_run:
            return DryRun.of(estimate_runs(plan_sides(runner, old, new, source, stack, warn, repeat=repeat)))
        corrections = None
        if labels is not None:
            own = read_cases(labels, Columns(), None, PartWanted(), (), name="labels", is_read_twice=True)
            corrections = labels_source(own.source, source)
        sides = run_sides(runner, old, new, source, corrections, stack, warn, repeat=repeat, by=read_names("by", by))
        held = HeldCases.of(sides.cases, given.index) if sides.cases and given else None
        base_held = _texts_of(context.store, base, sides.base, held)
        head_held = _texts_of(context.store, head, sides.head, held)
        found = compare_runs(context.store, sides.base, sides.head, by=sides.columns)
        found = diff_with_texts_from(found, (head_held.texts, base_held.texts))
        warn(found.warnings)
        return DiffResult(context.store, found, (sides.base, base_held), (sides.head, head_held), conditions)


def load_run(run_id: str, *, by: Names = (), store: Folder | None = None) -> RunResult:
    """A finished run, by its id or the start of it. It asks no judge, and reads the cases' text from the run's file."""
    with errors_for_python():
        if not (isinstance(run_id, str) and run_id.startswith("run_")):
            raise InvalidInput(f"A run's id starts with run_, and {run_id!r} does not. `verdict runs` lists them.")
        found = _context(store).store
        summary = shown_again(load_current_summary(found, run_id))
        texts = CaseTexts.of_run(found, summary.run_id, access=None)
        columns = column_readers(read_names("by", by), versions.require(found, summary.version_id).rubric, texts)
        texts.read_file()  # as it is now, which is what its state describes
        summary, report = report_with_texts(found, summary, texts, columns)
        warn(dict.fromkeys(filter(None, (*summary.warnings, texts.notice))))
        return RunResult(found, summary, report, HeldCases(texts))


class _Job(NamedTuple):
    context: ProjectContext
    runner: Runner
    resolved: ResolvedRubric
    given: GivenCases
    model: str | None
    repeat: int | None


def _judge(job: _Job, *, is_check: bool, dry_run: bool) -> tuple[Run, AgreementReport, HeldCases] | DryRun:
    context, runner, resolved, given, model, repeat = job
    rubric, choice = resolved.version.rubric, None if model is None else choose_model(resolved, model)
    drift = DriftCheck(context, resolved, choice)
    warn(drift.before_judging())
    with check_cases(rubric, given.source) as cases:
        warn(cases.warnings)
        if is_check:
            require_labels(cases)
        columns = column_readers(given.source.by, rubric, CaseTexts.of_checked(cases))
        if dry_run:
            return DryRun.of(estimate_runs([PlannedRun(runner, resolved, cases, choice, repeat)]))
        summary = run_with_flips(runner, resolved, cases, repeat, choice)
        if not (is_check or choice):  # as with the commands, people are asked only about the version's own run
            add_run_to_inbox(context.store, summary, cases)
        held = HeldCases.of(cases, given.index)
        summary, report = report_with_texts(context.store, summary, held.texts, columns)
    warn(summary.warnings)
    warn_verbatim([*optional_failures(summary), *failed_cases(summary)])
    warn([*(other_blockers(resolved, summary) if summary.failed else ()), *drift.after_judging(summary.models)])
    return summary, report, held


def _context(store: Folder | None) -> ProjectContext:
    """A result reads its store later, when the working folder may be another."""
    context = ProjectContext(store=store)
    found = context.store
    return ProjectContext(store=found.folder.absolute()) if isinstance(found, FolderStore) else context


def _resolve(context: ProjectContext, rubric: LocalRubric, environment: str | None) -> ResolvedRubric:
    if environment is None:
        return load_rubric(context, rubric)
    if not isinstance(rubric, str):
        raise InvalidInput("With an environment, give a rubric's name.", code="invalid_name")
    return resolve(context, rubric, environment)


def _target(context: ProjectContext, side: DiffSide, environment: str | None) -> DiffTarget:
    if isinstance(side, RunResult):
        return DiffTarget.of(context, side.run_id, environment)
    if isinstance(side, str | os.PathLike):
        return DiffTarget.of(context, os.fspath(side), environment)
    resolved = _resolve(context, side, environment)
    return DiffTarget(resolved, judging_plan(resolved.version), None)


def _folder_of(side: DiffSide) -> Folder | None:
    return side._store.folder if isinstance(side, RunResult) and isinstance(side._store, FolderStore) else None


def _texts_of(store: Store, side: DiffSide, summary: Run, given: HeldCases | None) -> HeldCases:
    """From the cases that were given if this run judged those, else from its own result, else from its file."""
    if given and given.inputs_hash == summary.inputs_hash:
        return given
    if isinstance(side, RunResult):
        return side._held
    return HeldCases(CaseTexts.of_run(store, summary.run_id, access=None))
