"""Compares two stored runs, and tests whether the difference is more than a model's noise."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import get_args

from verdict_client.diff.causes import diff_kind, rubric_causes
from verdict_client.diff.change_counts import DiffCounter, DiffTotals, ErrorCounter
from verdict_client.diff.model_aliases import alias_moves_between, alias_moves_since
from verdict_client.diff.records import Cause, Conclusion, Diff, Side
from verdict_client.records import Run
from verdict_client.runs.labels import ScoredCase, ScoredCases
from verdict_client.runs.results import load_scored_cases, plan_of_run
from verdict_client.runs.sources import part_of
from verdict_client.store.database import Store
from verdict_shared.rubric.comparison import compare_rubrics
from verdict_shared.rubric.schema import Rubric

CasePair = tuple[ScoredCase | None, ScoredCase | None]
SIGNIFICANCE = 0.05


def compare_runs(store: Store, base: Run, head: Run) -> Diff:
    """Compares two runs. `case_texts.diff_with_texts` adds the cases' text."""
    old, new = plan_of_run(store, base), plan_of_run(store, head)
    counter = DiffCounter(old.version.rubric, new.version.rubric)
    same_order = base.inputs_hash == head.inputs_hash
    for pair in pair_cases(load_scored_cases(store, base), load_scored_cases(store, head), same_order=same_order):
        counter.add(*pair)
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
        p_value=p_value(totals.fixed_cases, totals.regressed_cases),
        conclusion=conclusion(totals.fixed_cases, totals.regressed_cases),
        calls=base.new_calls + head.new_calls,
        warnings=(
            *_alias_warnings(store, base, head),
            *_part_warnings(store, base, head),
            *_warnings(base, head, counter, totals),
        ),
        cases=tuple(notable),
    )


def p_value(fixed: int, regressed: int) -> float:
    """McNemar's exact test: the chance of a split this uneven, either way, if each case were a coin's toss."""
    total = fixed + regressed
    # In logarithms, since whole numbers would take time that grows with the square of the cases.
    scale = math.lgamma(total + 1) - total * math.log(2)
    terms = (scale - math.lgamma(k + 1) - math.lgamma(total - k + 1) for k in range(min(fixed, regressed) + 1))
    return min(1.0, float(f"{2 * math.fsum(map(math.exp, terms)):.9g}"))


def conclusion(fixed: int, regressed: int) -> Conclusion:
    if p_value(fixed, regressed) >= SIGNIFICANCE:
        return "inconclusive"
    return "better" if fixed > regressed else "worse"


def pair_cases(base: ScoredCases, head: ScoredCases, *, same_order: bool) -> Iterator[CasePair]:
    """Pairs cases by their inputs, so a renamed case is still compared and an edited one is not."""
    if same_order:
        yield from zip(base, head, strict=True)
        return
    unpaired: defaultdict[str, deque[ScoredCase]] = defaultdict(deque)
    for judged in base:
        unpaired[judged[0].digest].append(judged)
    for judged in head:
        alike = unpaired[judged[0].digest]
        yield alike.popleft() if alike else None, judged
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
    remedy = "To judge both sides with today's model, name their versions and pass --rerun."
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
    if not totals.labelled:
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
