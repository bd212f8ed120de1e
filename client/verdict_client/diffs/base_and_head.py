"""Gets a run for the base and for the head of a diff, reusing stored answers wherever they are valid."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

import msgspec

from verdict_client.diffs.causes import rubric_causes
from verdict_client.diffs.model_aliases import alias_moves_between, alias_moves_since
from verdict_client.diffs.records import Cause
from verdict_client.diffs.repeated_sides import repeat_sides
from verdict_client.engine.cost.meter import current_meter
from verdict_client.engine.plan import JudgingPlan, judging_plan
from verdict_client.engine.preflight import models_asked, questions_hash, server_hash
from verdict_client.engine.slots import ModelChoice
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import ResolvedRubric, is_file, resolve
from verdict_client.records import Run
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.cases import CaseSource, CheckedCases, check_cases
from verdict_client.runs.relabel import Relabelling, read_labels, relabel
from verdict_client.runs.repeats import repeat_run
from verdict_client.runs.results import is_outdated, load_current_summary, plan_of_run, shown_again
from verdict_client.runs.runner import Runner, followed_by
from verdict_client.runs.slices import ColumnReader, column_readers
from verdict_client.runs.storage import load_cases, load_summary, save_last_diff
from verdict_client.store.database import Store
from verdict_shared.errors import InvalidInput


@dataclass(frozen=True)
class DiffTarget:
    """The base or the head: a version to judge with, or a finished `run` of one."""

    resolved: ResolvedRubric
    plan: JudgingPlan
    run: Run | None

    @classmethod
    def of(cls, context: ProjectContext, reference: str, environment: str | None = None) -> "DiffTarget":
        resolved = resolve(context, reference, environment)
        if not reference.startswith("run_") or is_file(reference):
            return cls(resolved, judging_plan(resolved.version), None)
        run = shown_again(load_summary(context.store, reference))
        return cls(resolved, plan_of_run(context.store, run), run)


@dataclass(frozen=True)
class DiffRuns:
    """`cases` are the head's. They and the `columns` stay readable until the `stack` given to `run_sides` closes."""

    base: Run
    head: Run
    cases: CheckedCases | None
    columns: Mapping[str, ColumnReader]


def run_sides(
    runner: Runner,
    base: DiffTarget,
    head: DiffTarget,
    source: CaseSource | None,
    labels: CaseSource | None,
    stack: ExitStack,
    warn: Callable[[list[str]], None],
    *,
    repeat: int | None = None,
    by: Sequence[str] = (),
) -> DiffRuns:
    """Runs or reuses both sides. Every file is checked before the first call to a judge.

    With no `source`, the columns in `by` are read from the head's file, with the rights of this machine's user.
    """
    if (runner.rerun or repeat) and base.run and head.run:
        warn(["both sides are finished runs, so nothing is judged again. To rerun, name rubrics instead."])
    runner.require_prices(side.plan for side in (base, head) if not side.run)
    causes = rubric_causes(base.plan, head.plan)
    old_cases, new_cases = open_cases_of_sides(base, head, source and replace(source, by=tuple(by)), stack, warn)
    labels = labels and _with_fields_of_both(labels, base, head)
    old_labels = new_labels = None
    if labels:
        new_labels = read_labels(head.plan.version.rubric, labels)
        old_labels = read_labels(base.plan.version.rubric, replace(labels, lenient=True))
        warn(new_labels.check_against(_ids_and_digests(runner.store, head, new_cases)))
    columns = _read_columns(runner.store, by, head, new_cases) if by else {}

    with current_meter().admitting(lambda: _judgments_needed(runner, [(base, old_cases), (head, new_cases)], causes)):
        base, head = _refresh_if_outdated(runner, base, old_cases), _refresh_if_outdated(runner, head, new_cases)
        if repeat:
            old, new = _repeated_runs(runner, base, head, old_cases, new_cases, causes, repeat)
        else:
            old, new = _single_runs(runner, base, head, old_cases, new_cases, causes)
    if old_labels and new_labels:
        old, new = _relabel(runner, old, old_labels), _relabel(runner, new, new_labels)
    with suppress(InvalidInput):  # it only sets which comparison watch shows by default
        save_last_diff(runner.store, old, new)
    return DiffRuns(old, new, new_cases, columns)


def labels_source(labels: CaseSource, cases: CaseSource | None) -> CaseSource:
    """The cases' column options apply to corrected labels too, if both are in the same kind of file, or in none."""
    if cases and (labels.path.suffix.lower(), not labels.records) == (cases.path.suffix.lower(), not cases.records):
        return replace(labels, columns=cases.columns)
    return labels


def open_cases_of_sides(
    base: DiffTarget, head: DiffTarget, source: CaseSource | None, stack: ExitStack, warn: Callable[[list[str]], None]
) -> tuple[CheckedCases, CheckedCases] | tuple[None, None]:
    """The cases as the base reads them, and as the head does. Two finished runs need none."""
    if source is None:
        if not (base.run and head.run):
            raise InvalidInput("Name the cases to judge, with -d. Only two run_… ids need none.")
        return None, None
    source = _with_fields_of_both(source, base, head)
    cases = stack.enter_context(check_cases(head.plan.version.rubric, source))
    warn(cases.warnings)
    if base.run and head.run and cases.inputs_hash != head.run.inputs_hash:
        raise InvalidInput(
            f"The cases given with -d are not those that {head.run.run_id} judged, and two runs are compared "
            "whole. Leave -d out, or give corrections with --labels.",
            code="other_cases",
        )
    if "questions" not in rubric_causes(base.plan, head.plan):
        return cases, cases
    # The labels follow the head, so they may name an option or a criterion that the base lacks.
    return stack.enter_context(check_cases(base.plan.version.rubric, replace(source, lenient=True, by=()))), cases


def _judgments_needed(
    runner: Runner, sides: Sequence[tuple[DiffTarget, CheckedCases | None]], causes: set[Cause]
) -> int:
    """What both sides ask is paid for once, unless each is judged afresh. A new policy alone asks nothing."""
    seen: set[int] | None = None if runner.rerun else set()
    judged = sides[:1] if causes == {"policy"} else sides
    return sum(runner.judgments_needed(side.resolved, cases, seen) for side, cases in judged if cases and not side.run)


def _single_runs(
    runner: Runner,
    base: DiffTarget,
    head: DiffTarget,
    old_cases: CheckedCases | None,
    new_cases: CheckedCases | None,
    causes: set[Cause],
) -> tuple[Run, Run]:
    other_version = base.plan.version.id != head.plan.version.id
    base_already_rerun = other_version and new_cases and runner.is_rerunning(head.resolved, new_cases)
    old = _get_run(runner.as_finished() if base_already_rerun else runner, base, old_cases, None)
    if causes <= {"policy"} and other_version and _is_current(old, base, new_cases):
        # A new policy scores the base's own answers, unless they would hide what the head does with today's model.
        new = _get_run(runner.reusing(), head, new_cases, None if any(alias_moves_since(runner.store, old)) else old)
    else:
        new = _get_run(runner, head, new_cases, None)
    if base.run is None and alias_moves_between(old, new):  # the head found that the base's answers are outdated
        old = followed_by(old, _get_run(runner.reusing(), base, old_cases, None))
    return old, new


def _repeated_runs(
    runner: Runner,
    base: DiffTarget,
    head: DiffTarget,
    old_cases: CheckedCases | None,
    new_cases: CheckedCases | None,
    causes: set[Cause],
    times: int,
) -> tuple[Run, Run]:
    """A side that is a finished run stays as it is."""
    if old_cases and new_cases and not (base.run or head.run):
        jobs = (base.resolved, old_cases), (head.resolved, new_cases)
        return repeat_sides(runner, *jobs, times, same_questions=causes <= {"policy"})
    old, new = (
        repeat_run(runner, side.resolved, cases, times)
        if cases and not side.run
        else _get_run(runner, side, cases, None)
        for side, cases in ((base, old_cases), (head, new_cases))
    )
    return old, new


def _read_columns(
    store: Store, by: Sequence[str], head: DiffTarget, cases: CheckedCases | None
) -> dict[str, ColumnReader]:
    if cases:
        return column_readers(by, head.plan.version.rubric, CaseTexts.of_checked(cases))
    assert head.run  # noqa: S101 - `run_sides` has refused this
    return column_readers(by, head.plan.version.rubric, CaseTexts.of_run(store, head.run.run_id, access=None))


def _with_fields_of_both(source: CaseSource, base: DiffTarget, head: DiffTarget) -> CaseSource:
    """Reads both sides' fields, so that a row is the same case to each when a field is added or removed."""
    old, new = (side.plan.version.rubric.fields for side in (base, head))
    if not (old and new) or len(old) == len(new) == 1:  # a lone field is plain text, whatever its key
        return source
    fields = {each.key: each for each in (*old, *new)}
    return replace(source, columns=replace(source.columns, fields=tuple(fields.values())))


def _ids_and_digests(store: Store, side: DiffTarget, cases: CheckedCases | None) -> Iterator[tuple[str, str]]:
    if side.run:
        return ((case.id, case.digest) for case in load_cases(store, side.run.run_id))
    return ((each.case.id, each.digest) for each in cases or ())


def _refresh_if_outdated(runner: Runner, side: DiffTarget, cases: CheckedCases | None) -> DiffTarget:
    """Judges an outdated run again, so that a change in Verdict's text rules is not taken for one in the rubric."""
    if side.run is None:
        return side
    if cases and _is_current(side.run, side, cases) and is_outdated(runner.store, side.run):
        choice = ModelChoice.parse(side.run.repointed_to) if side.run.repointed_to else None
        return replace(side, run=runner.run(side.resolved, cases, choice=choice, seed=side.run))
    return replace(side, run=shown_again(load_current_summary(runner.store, side.run.run_id)))


def _get_run(runner: Runner, side: DiffTarget, cases: CheckedCases | None, seed: Run | None) -> Run:
    if side.run is None:
        assert cases  # noqa: S101 - `run_sides` has refused this
        return runner.run(side.resolved, cases, seed=seed)
    if cases and cases.inputs_hash == side.run.inputs_hash:
        return _relabel(runner, side.run, Relabelling.of(cases))
    return side.run


def _relabel(runner: Runner, run: Run, labels: Relabelling) -> Run:
    this_command = {
        name: getattr(run, name)
        for name in ("reused", "new_calls", "new_usage", "reused_answers", "warnings", "repeat_ids")
    }
    return msgspec.structs.replace(relabel(runner.store, run, labels), **this_command)


def _is_current(run: Run, side: DiffTarget, cases: CheckedCases | None) -> bool:
    """Whether the run asked the same questions and models about these cases as its version would now."""
    now = cases and cases.inputs_hash, tuple(models_asked(side.plan)), server_hash(side.plan), questions_hash(side.plan)
    return (run.inputs_hash, run.models_asked, run.server_hash, run.questions_hash) == now
