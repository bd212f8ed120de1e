"""Exports an uploaded table as CSV, with each row's results and answers after its own columns."""

from collections.abc import Iterable, Iterator

from verdict_client.batches.plans import Batch, open_cases, rubric_of
from verdict_client.records import Evaluation, JudgedCase, Run
from verdict_client.runs.labels import CriterionLevels, chosen_answer, first_error, judged_verdict, verdict_word
from verdict_client.runs.results import load_rated_cases, load_scored_cases
from verdict_client.store.database import Store
from verdict_shared.csv_text import csv_line
from verdict_shared.rubric.schema import Rubric


def table_with_answers(store: Store, batch: Batch, run: Run) -> Iterator[str]:
    """Results include people's ratings. `agrees` is about the judges' own answers, as the run's agreement is."""
    resolved = rubric_of(store, batch)
    rubric, levels = resolved.version.rubric, CriterionLevels(resolved.version.rubric)
    with open_cases(store, batch, resolved, keep_columns=True) as cases:
        own = list(dict.fromkeys(name for each in cases for name in each.case.columns))
        results = zip(cases, load_scored_cases(store, run), load_rated_cases(store, run), strict=True)
        for checked, (case, judged), (_, rated) in results:
            added = [("row", checked.case.line), *_results(rubric, rated, _agrees(levels, case, judged))]
            added += _answers(rubric, levels, rated)
            if not checked.position:
                yield csv_line([*own, *_unused_names((name for name, _ in added), own)])
            yield csv_line([*(checked.case.columns.get(name) for name in own), *(value for _, value in added)])


def _agrees(levels: CriterionLevels, case: JudgedCase, judged: Evaluation) -> bool | None:
    compared = [each.agreed for each in levels.compare(case.labels, judged) if each.judged is not None]
    return all(compared) if compared else None


def _results(rubric: Rubric, evaluation: Evaluation, agrees: bool | None) -> Iterator[tuple[str, object]]:
    yield "status", evaluation.status
    if rubric.outcomes:
        yield "outcome", evaluation.outcome
        yield "needs review", evaluation.needs_review
    if rubric.can_pass_or_fail:
        yield "verdict", None if (passed := judged_verdict(evaluation)) is None else verdict_word(passed)
    yield "score", evaluation.aggregate.score
    yield "agrees", agrees
    yield "error", first_error(evaluation)


def _answers(rubric: Rubric, levels: CriterionLevels, evaluation: Evaluation) -> Iterator[tuple[str, object]]:
    checks, criteria = {each.id: each.passed for each in evaluation.checks}, {c.id: c for c in evaluation.criteria}
    for check in rubric.checks:
        yield f"{check.id} passed", checks.get(check.id)
    for name in (criterion.id for criterion in rubric.criteria):
        result = criteria.get(name)
        answer = chosen_answer(result) if result else None
        yield f"{name} answer", None if answer is None else levels.word(name, answer)
        yield f"{name} confidence", result.confidence if result else None


def _unused_names(names: Iterable[str], own: Iterable[str]) -> Iterator[str]:
    """The table keeps its own names, so that a formula or a script that reads it still finds them."""
    taken = {name.casefold() for name in own}
    for name in names:
        unused = name
        while unused.casefold() in taken:
            unused += " (judged)"
        yield unused
