"""Builds the numbers in a report field by field, so that no text from a case can reach the server."""

from collections import Counter
from collections.abc import Iterable

from verdict_client.diffs.records import Diff, OutcomeChange
from verdict_client.records import Run
from verdict_client.runs.examples import all_labels
from verdict_client.runs.label_counts import LabelCounter, LabelCounts
from verdict_client.runs.labels import CriterionLevels, ScoredCases, first_error
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.schema import Rubric
from verdict_shared.terminal import escape_line
from verdict_shared.wire.reports import MAX_MODELS, DiffNumbers, ModelNames, RunNumbers, Tally, Transition


def run_numbers(run: Run, rubric: Rubric, results: ScoredCases, *, own_judges: bool) -> RunNumbers:
    levels, labels, errors = CriterionLevels(rubric), LabelCounter(), 0
    for case, evaluation in results:
        errors += first_error(evaluation) is not None
        measured = {each.criterion: each for each in levels.compare(case.labels, evaluation)}
        # An example's label is undecided. If it were left out, copying the hardest cases would raise the agreement.
        every = levels.compare(all_labels(case), evaluation)
        labels.add(
            case.digest, [measured.get(each.criterion) or each._replace(judged=None, agreed=False) for each in every]
        )
    answers = labels.count(*(criterion.id for criterion in rubric.criteria))
    # A report has one verdict for a case, which agrees only if both its pass or fail and its outcome do.
    verdicts = labels.count(None, OUTCOME, as_one=True) if rubric.outcomes else labels.count(None)
    return RunNumbers(
        version_id=run.version_id,
        cases_hash=run.evidence_hash,
        own_judges=own_judges,
        cases=run.cases,
        repeats=labels.repeats,
        examples=run.examples,
        errors=errors,
        asked_human=run.asked_human,
        answers=_tally(answers),
        verdicts=_tally(verdicts),
        models=[ModelNames(asked=_name(each.asked), answered=_name(each.answered)) for each in run.models[:MAX_MODELS]],
        calls=run.calls,
        input_tokens=run.input_tokens,
    )


def diff_numbers(diff: Diff, base: RunNumbers) -> DiffNumbers:
    # An approver reads "better" as evidence for the version, which higher scores without labels are not.
    is_unfounded = (diff.basis, diff.conclusion) == ("scores", "better")
    return DiffNumbers(
        base=base,
        kind=diff.kind,
        counts=diff.counts,
        verdicts=diff.verdicts,
        regressions=diff.regressions + diff.hidden_by_examples,
        p_value=1.0 if is_unfounded else diff.p_value,
        conclusion="inconclusive" if is_unfounded else diff.conclusion,
        changed_verdicts=[
            Transition(base=each.base, head=each.head, cases=each.cases) for each in diff.changed_verdicts
        ],
        changed_outcomes=_by_tone(diff.changed_outcomes),
    )


def _by_tone(changes: Iterable[OutcomeChange]) -> list[Transition]:
    """Only an outcome's tone is sent, since its key would reveal a label or an answer."""
    counts = Counter[tuple[str, str]]()
    for each in changes:
        counts[each.base_tone, each.head_tone] += each.cases
    return [Transition(base=base, head=head, cases=cases) for (base, head), cases in counts.items()]


def _tally(counts: LabelCounts) -> Tally:
    return Tally(agreed=counts.agreed, disagreed=counts.disagreed, undecided=counts.undecided)


def _name(model: str) -> str:
    return escape_line(model)[:100] or "unnamed"
