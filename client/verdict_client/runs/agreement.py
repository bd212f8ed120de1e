"""How well a run agrees with its labels, by criterion and by split, with confidence intervals."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from verdict_client.records import Agreement, CaseNote, LabelSource, Model, Record, Run, Split
from verdict_client.records.case_texts import CaseMention
from verdict_client.records.classification import Classifications
from verdict_client.runs.classification import classify_labels
from verdict_client.runs.label_counts import LabelCounter, LabelCounts
from verdict_client.runs.labels import CriterionLevels, ScoredCases
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.schema import Rubric
from verdict_shared.wire.reports import percent


class Share(Agreement, frozen=True, kw_only=True):
    """`share` is the fraction of decided labels that agree, with its 95% `interval`. Both are null if none was decided.

    `coverage` is the fraction of all labels that were decided, and is null with no labels.
    """

    share: float | None
    interval: tuple[float, float] | None
    undecided: int
    coverage: float | None

    @classmethod
    def of(cls, counts: LabelCounts) -> "Share":
        labels = counts.decided + counts.undecided
        return cls(
            labelled=counts.decided,
            agreed=counts.agreed,
            share=counts.agreed / counts.decided if counts.decided else None,
            interval=counts.interval,
            undecided=counts.undecided,
            coverage=counts.decided / labels if labels else None,
        )


class Shares(Record, frozen=True, kw_only=True):
    """`answers` sums all of the criteria."""

    verdicts: Share
    outcomes: Share
    answers: Share
    criteria: dict[str, Share]


class Disagreement(CaseMention, frozen=True, kw_only=True):
    """A null `criterion` means the verdict."""

    criterion: str | None
    labelled: str
    judged: str


class AgreementReport(Shares, frozen=True, kw_only=True):
    """`handed_cases` wait for a person, and `handed_to_people` has their ids.

    `repeats` counts cases with an earlier one's inputs.
    """

    run_id: str
    version_id: str
    cases: int
    repeats: int
    undecided: int
    optional_errors: int
    calls: int
    models: tuple[Model, ...]
    classification: Classifications
    splits: dict[Split, Shares]
    label_sources: dict[LabelSource, int]
    handed_to_people: tuple[str, ...]
    handed_cases: tuple[CaseMention, ...]
    failures: tuple[CaseNote, ...]
    disagreements: tuple[Disagreement, ...]

    def shortfalls(self, min_agreement: float | None, min_coverage: float | None) -> list[str]:
        """A sentence for each minimum that the labelled verdicts, outcomes or answers miss.

        An undecided label counts as a disagreement, unless `min_coverage` says how many may be left out.
        """
        if min_agreement is None and min_coverage is None:
            return []
        kinds = {"verdicts": self.verdicts, "outcomes": self.outcomes, "answers": self.answers}
        if self.optional_errors:
            return ["an optional criterion has errors, so the agreement is not that of all the cases"]
        if not any(share.labelled for share in kinds.values()):
            return ["the judges decided nothing that has a label, so there is no agreement to measure"]
        return [
            shortfall
            for kind, share in kinds.items()
            if share.coverage is not None
            for shortfall in _shortfalls(kind, share, min_agreement or 0, min_coverage)
        ]


def _shortfalls(kind: str, share: Share, min_agreement: float, min_coverage: float | None) -> Iterator[str]:
    labels = share.labelled + share.undecided
    if min_coverage is not None and (coverage := share.labelled / labels) < min_coverage:
        yield (
            f"the judges decided {share.labelled:,} of the {labels:,} labelled {kind}, and {percent(coverage)} "
            f"is under {min_coverage * 100:g}%"
        )
    measured = labels if min_coverage is None else share.labelled
    if (agreement := share.agreed / measured if measured else 0) < min_agreement:
        shortfall = (
            f"{percent(agreement)} of the {kind} agree with their labels, which is under {min_agreement * 100:g}%"
        )
        if measured > share.labelled:
            shortfall += f". The judges left {share.undecided:,} of {labels:,} undecided, and those do not agree"
        yield shortfall


def report_agreement(run: Run, rubric: Rubric, results: ScoredCases) -> AgreementReport:
    levels, overall, by_split = CriterionLevels(rubric), LabelCounter(), defaultdict[Split, LabelCounter](LabelCounter)
    waiting, failures, disagreements = [], [], []
    for case, evaluation in results:
        if evaluation.waiting:
            waiting.append(CaseMention(case=case.id, digest=case.digest))
        if evaluation.error:
            failures.append(CaseNote(case=case.id, digest=case.digest, message=evaluation.error))
        comparisons = list(levels.compare(case.labels, evaluation))
        if comparisons and case.labels.split:
            by_split[case.labels.split].add(case.digest, comparisons)
        disagreements += [
            Disagreement(
                case=case.id,
                digest=case.digest,
                criterion=each.criterion,
                labelled=each.labelled,
                judged=str(each.judged),
            )
            for each in overall.add(case.digest, comparisons)
        ]
    shares = _shares(rubric, overall)
    return AgreementReport(
        **msgspec.structs.asdict(shares),
        run_id=run.run_id,
        version_id=run.version_id,
        cases=run.cases,
        repeats=overall.repeats,
        undecided=shares.answers.undecided,
        optional_errors=run.optional_errors,
        calls=run.calls,
        models=run.models,
        classification=classify_labels(rubric, overall),
        splits={split: _shares(rubric, by_split[split]) for split in sorted(by_split)},
        label_sources=run.label_sources,
        handed_to_people=tuple(each.case for each in waiting),
        handed_cases=tuple(waiting),
        failures=tuple(failures),
        disagreements=tuple(disagreements),
    )


def _shares(rubric: Rubric, labels: LabelCounter) -> Shares:
    names = [criterion.id for criterion in rubric.criteria]
    return Shares(
        verdicts=Share.of(labels.count(None)),
        outcomes=Share.of(labels.count(OUTCOME) if rubric.outcomes else labels.count()),
        answers=Share.of(labels.count(*names)),
        criteria={name: Share.of(labels.count(name)) for name in names},
    )
