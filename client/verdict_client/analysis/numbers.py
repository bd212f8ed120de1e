"""What a report says of a run or a diff. It is built field by field, so that nothing of a case can get in."""

from collections import Counter

from verdict_client.analysis.diff.records import Diff
from verdict_client.analysis.labels import Levels, error_in
from verdict_client.analysis.summary import Results
from verdict_client.records import Run
from verdict_shared.rubric.schema import Rubric
from verdict_shared.terminal import one_line
from verdict_shared.wire.reports import MAX_MODELS, DiffNumbers, ModelNames, RunNumbers, Tally


def run_numbers(run: Run, rubric: Rubric, results: Results, *, own_judges: bool) -> RunNumbers:
    levels, errors = Levels(rubric), 0
    answers: Counter[bool | None] = Counter()
    verdicts: Counter[bool | None] = Counter()
    for case, evaluation in results:
        errors += error_in(evaluation) is not None
        overall = set[bool | None]()
        for each in levels.compare(case.labels, evaluation):
            agreed = None if each.judged is None else each.agreed
            if each.is_overall:
                overall.add(agreed)
            else:
                answers[agreed] += 1
        # A report has one verdict for a case, which agrees only if both its pass or fail and its outcome do.
        if overall:
            verdicts[False if False in overall else None if None in overall else True] += 1
    return RunNumbers(
        version_id=run.version_id,
        cases_hash=run.evidence_hash,
        own_judges=own_judges,
        cases=run.cases,
        errors=errors,
        asked_human=run.asked_human,
        answers=_tally(answers),
        verdicts=_tally(verdicts),
        models=[ModelNames(asked=_name(each.asked), answered=_name(each.answered)) for each in run.models[:MAX_MODELS]],
        calls=run.calls,
        input_tokens=run.input_tokens,
    )


def diff_numbers(diff: Diff, base: RunNumbers) -> DiffNumbers:
    return DiffNumbers(
        base=base,
        kind=diff.kind,
        counts=diff.counts,
        verdicts=diff.verdicts,
        regressions=diff.regressions,
        p_value=diff.p_value,
        conclusion=diff.conclusion,
    )


def _tally(counts: Counter[bool | None]) -> Tally:
    return Tally(agreed=counts[True], disagreed=counts[False], undecided=counts[None])


def _name(model: str) -> str:
    return one_line(model)[:100] or "unnamed"
