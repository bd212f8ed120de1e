"""Precision, recall, macro-F1, confusions and the commonest label's score, from a run's counted labels.

The figures are over the labels that agreement is over: the decided ones, with equal inputs counted once. So `accuracy`
is the share that agreed, and the confusions add up to the disagreements.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from verdict_client.records.classification import Baseline, Classification, Classifications, Confusion, OptionScore
from verdict_client.runs.label_counts import LabelCounter
from verdict_client.runs.labels import NO_OUTCOME, VERDICTS, Cell, CriterionLevels
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.schema import Rubric


def classify_labels(rubric: Rubric, labels: LabelCounter, max_confusions: int | None = None) -> Classifications:
    levels, cells = CriterionLevels(rubric), labels.cells()

    def of(name: str | None, options: Sequence[str]) -> Classification | None:
        return classify(options, cells.get(name, {}), max_confusions)

    criteria = {each.id: of(each.id, levels.options(each.id)) for each in rubric.criteria}
    return Classifications(
        criteria={name: found for name, found in criteria.items() if found},
        verdicts=of(None, VERDICTS),
        outcomes=of(OUTCOME, [each.key for each in rubric.outcomes]) if rubric.outcomes else None,
    )


def classify(
    options: Sequence[str], cells: Mapping[Cell, int], max_confusions: int | None = None
) -> Classification | None:
    """One question's figures from its confusion matrix, or None if no label was decided. Ties go by option order."""
    support, given, agreed, undecided = (Counter[str]() for _ in range(4))
    confusions = []
    for (labelled, judged), cases in cells.items():
        if judged is None:
            undecided[labelled] += cases
            continue
        support[labelled] += cases
        given[judged] += cases
        if labelled == judged:
            agreed[labelled] += cases
        else:
            confusions.append(Confusion(labelled=labelled, judged=judged, cases=cases))
    if not (total := support.total()):
        return None
    # Giving no outcome misses the label, but is not an option with a score of its own.
    names = list(dict.fromkeys([*options, *sorted({*support, *undecided, *given} - {NO_OUTCOME})]))
    order = {name: index for index, name in enumerate([*names, NO_OUTCOME])}
    scores = tuple(_option_score(name, support[name], given[name], agreed[name], undecided[name]) for name in names)
    confusions.sort(key=lambda each: (-each.cases, order[each.labelled], order[each.judged]))
    commonest = max(names, key=support.__getitem__)
    most = support[commonest]
    return Classification(
        labelled=total,
        undecided=undecided.total(),
        accuracy=agreed.total() / total,
        macro_f1=fmean(each.f1 for each in scores if each.f1 is not None),
        baseline=Baseline(option=commonest, accuracy=most / total, macro_f1=2 * most / (most + total) / len(support)),
        options=scores,
        confusions=tuple(confusions[:max_confusions]),
    )


def _option_score(option: str, support: int, given: int, agreed: int, undecided: int) -> OptionScore:
    return OptionScore(
        option=option,
        precision=agreed / given if given else None,
        recall=agreed / support if support else None,
        f1=2 * agreed / (support + given) if support or given else None,
        support=support,
        given=given,
        agreed=agreed,
        undecided=undecided,
    )
