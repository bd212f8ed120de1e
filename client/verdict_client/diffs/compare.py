"""Compares two stored runs, and tests whether the difference is more than a model's noise."""

import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from typing import get_args

from msgspec.structs import asdict

from verdict_client.diffs.causes import diff_kind, rubric_causes
from verdict_client.diffs.change_counts import DiffCounter, DiffTotals, ErrorCounter
from verdict_client.diffs.conclusion import conclude
from verdict_client.diffs.examples import without_examples
from verdict_client.diffs.model_aliases import alias_moves_between, alias_moves_since
from verdict_client.diffs.noise import NoiseCounter, find_noise
from verdict_client.diffs.records import CaseDiff, Cause, Diff, Side
from verdict_client.diffs.slices import DiffSliceCounter
from verdict_client.records import Evaluation, Run
from verdict_client.runs.flips import load_side_by_side
from verdict_client.runs.labels import ScoredCase, ScoredCases
from verdict_client.runs.repeats import load_repeats
from verdict_client.runs.results import load_scored_cases, plan_of_run
from verdict_client.runs.slices import ColumnReader, slice_run
from verdict_client.runs.sources import part_of
from verdict_client.store.database import Store
from verdict_shared.documents.sections import show_number
from verdict_shared.rubric.comparison import compare_rubrics
from verdict_shared.rubric.schema import Rubric

CasePair = tuple[ScoredCase | None, ScoredCase | None]


def compare_runs(
    store: Store,
    base: Run,
    head: Run,
    *,
    by: Mapping[str, ColumnReader] | None = None,
    on_case: Callable[[CasePair, CaseDiff], None] | None = None,
) -> Diff:
    """Compares two runs. `on_case` is told of every case. `case_texts.diff_with_texts` adds the cases' text."""
    old, new = plan_of_run(store, base), plan_of_run(store, head)
    rubrics = old.version.rubric, new.version.rubric
    noise = NoiseCounter(rubrics, *find_noise(store, base, head))
    counter, slices = DiffCounter(*rubrics, noise), DiffSliceCounter(slice_run(store, head, by))
    paired_runs, repeats = _paired_repeats(store, base, head)
    same_order = base.inputs_hash == head.inputs_hash
    for pair in pair_cases(load_scored_cases(store, base), load_scored_cases(store, head), same_order=same_order):
        case, moves = counter.add(*pair, next(repeats))
        slices.add(next(side[0] for side in reversed(pair) if side), moves)
        if on_case:
            on_case(pair, case)
    totals = counter.totals()
    found = rubric_causes(old, new) | set(_run_causes(base, head, counter))
    causes = tuple(cause for cause in get_args(Cause) if cause in found)
    notable = sorted(counter.notable_cases, key=lambda case: case.rank)
    return Diff(
        kind=diff_kind(causes),
        causes=causes,
        base=_describe_side(base, old.version.rubric, counter.base_errors),
        head=_describe_side(head, new.version.rubric, counter.head_errors),
        differences=tuple(compare_rubrics(old.version.rubric, new.version.rubric)),
        **totals._asdict(),
        changed_verdicts=counter.transitions.verdicts(),
        changed_outcomes=counter.transitions.outcomes(),
        **asdict(conclude(counter.moves.moves())),
        labelled=counter.moves.labelled,
        regressions=counter.moves.regressions,
        paired_runs=paired_runs,
        noise=noise.noise(),
        slices=slices.slices(),
        calls=base.new_calls + head.new_calls,
        reused_answers=base.reused_answers + head.reused_answers * (head.run_id != base.run_id),
        usage=base.new_usage + head.new_usage,
        warnings=(
            *_alias_warnings(store, base, head),
            *dict.fromkeys(base.warnings + head.warnings),
            *_part_warnings(store, base, head),
            *_range_warnings(base, head, *rubrics),
            *_warnings(base, head, counter, totals),
        ),
        cases=tuple(notable),
        unstable_cases=noise.unstable_cases(),
    )


def _paired_repeats(store: Store, base: Run, head: Run) -> tuple[int, Iterator[list[tuple[Evaluation, Evaluation]]]]:
    """How many pairs of runs to test, and each case from all of them. It takes a series on each side."""
    pairs = min(len(base.repeat_ids), len(head.repeat_ids))
    if not pairs or base.inputs_hash != head.inputs_hash:
        return 1, itertools.repeat([])
    old, new = (load_side_by_side(store, load_repeats(store, run)[-pairs:]) for run in (base, head))
    cases = zip(old, new, strict=True)
    return pairs, ([(one[1], other[1]) for one, other in zip(*case, strict=True)] for case in cases)


def pair_cases(base: ScoredCases, head: ScoredCases, *, same_order: bool) -> Iterator[CasePair]:
    """Pairs cases by their inputs, so a renamed case is still compared and an edited one is not."""
    if same_order:
        yield from itertools.starmap(without_examples, zip(base, head, strict=True))
        return
    unpaired: defaultdict[str, deque[ScoredCase]] = defaultdict(deque)
    for judged in base:
        unpaired[judged[0].digest].append(judged)
    for judged in head:
        alike = unpaired[judged[0].digest]
        yield without_examples(alike.popleft(), judged) if alike else (None, judged)
    yield from ((judged, None) for alike in unpaired.values() for judged in alike)


def _run_causes(base: Run, head: Run, counter: DiffCounter) -> Iterator[Cause]:
    if counter.other_model_answered or alias_moves_between(base, head):
        yield "model"
    if counter.unpaired or counter.refetched:
        yield "cases"
    same_version = (base.version_id, base.repointed_to) == (head.version_id, head.repointed_to)
    if same_version and base.questions_hash != head.questions_hash:  # two releases of Verdict worded them differently
        yield "questions"


def _alias_warnings(store: Store, base: Run, head: Run) -> Iterator[str]:
    remedy = "To judge both sides with today's model, name their versions in place of runs."
    if moves := alias_moves_between(base, head):
        for alias, before, after in moves:
            yield f"{alias} was answered by {before} in the base and by {after} in the head. {remedy}"
    else:
        for alias, before, after in alias_moves_since(store, head):
            yield f"These answers are from {before}, and {alias} has since been answered by {after}. {remedy}"


def _part_warnings(store: Store, base: Run, head: Run) -> Iterator[str]:
    for name, run in (("base", base), ("head", head)):
        if part := part_of(store, run.run_id):
            yield f"The {name} judged only {part}."


def _range_warnings(base: Run, head: Run, old: Rubric, new: Rubric) -> Iterator[str]:
    if base.mean_score is not None and head.mean_score is not None and old.total_range != new.total_range:
        before, after = (" to ".join(map(show_number, each.total_range)) for each in (old, new))
        yield f"The base scores from {before} and the head from {after}, so their totals are not compared."


def _warnings(base: Run, head: Run, counter: DiffCounter, totals: DiffTotals) -> Iterator[str]:
    for name, run, errors in (("base", base, counter.base_errors), ("head", head, counter.head_errors)):
        if errors.count:
            yield f"The {name} has errors in {errors.count:,} of {run.cases:,} cases. The first: {errors.first}"
    if counter.unpaired:
        yield f"Cases that only one side judged, and so cannot be compared: {counter.unpaired:,}."
    if counter.refetched:
        yield f"Cases with a fetched input that was not the same for both sides: {counter.refetched:,}."
    if totals.unchecked:
        yield f"Labelled answers that cannot be compared, or now go to a person: {totals.unchecked:,}."
    if counter.relabelled:
        yield f"Cases whose labels differ between the runs: {counter.relabelled:,}. Both are held to the head's."
    if totals.examples:
        yield f"Cases that either version has as examples, whose labels are left out: {totals.examples:,}."
    elif not counter.moves.labelled:
        yield "No case has a label, so an answer can be seen to change, but not to be fixed or to regress."


def _describe_side(run: Run, rubric: Rubric, errors: ErrorCounter) -> Side:
    return Side(
        name=rubric.name,
        version_id=run.version_id,
        run_id=run.run_id,
        reused=run.reused,
        cases=run.cases,
        errors=errors.count,
        first_error=errors.first,
        mean_score=run.mean_score,
        models=run.models,
    )
