"""How well a run agrees with its labels, by criterion and by split, with confidence intervals."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import msgspec

from verdict_client.records import Agreement, CaseNote, LabelSource, Model, Record, Run, Split, Usage
from verdict_client.records.case_texts import CaseMention
from verdict_client.records.classification import Classifications
from verdict_client.records.flips import Flips
from verdict_client.runs.classification import classify_labels
from verdict_client.runs.label_counts import LabelCounter, LabelCounts
from verdict_client.runs.labels import CriterionLevels, ScoredCases
from verdict_client.runs.slices import SliceValue, Slicing, chance_of_so_few, slice_name
from verdict_shared.intervals import SIGNIFICANCE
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


class AgreementSlice(Shares, frozen=True, kw_only=True):
    """The labelled cases with one `value` in a column: "" for an empty cell, and null for those with no slice.

    In `all_labels` a case counts once, and agrees if all its labels do. The slice is `weaker` if that share is under
    the other cases' by more than chance. `p_value` allows for the number of slices.
    """

    value: str | None
    cases: int
    all_labels: Share
    p_value: float
    weaker: bool


class Disagreement(CaseMention, frozen=True, kw_only=True):
    """A null `criterion` means the verdict."""

    criterion: str | None
    labelled: str
    judged: str


class AgreementReport(Shares, frozen=True, kw_only=True):
    """`handed_cases` wait for a person, and `handed_to_people` has their ids.

    `repeats` counts cases with an earlier one's inputs. `slices` are by column, weakest first.
    `examples` counts the cases with a label that is left out, because the rubric has them among its examples.
    """

    run_id: str
    version_id: str
    cases: int
    repeats: int
    examples: int
    undecided: int
    optional_errors: int
    calls: int
    new_calls: int
    reused_answers: int
    usage: Usage
    new_usage: Usage
    repointed_to: str | None
    models: tuple[Model, ...]
    classification: Classifications
    splits: dict[Split, Shares]
    slices: dict[str, tuple[AgreementSlice, ...]]
    flips: Flips | None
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
            if self.examples:
                return [
                    "the labelled cases are examples in the rubric, so there is no agreement to measure; use others"
                ]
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


def report_agreement(
    run: Run, rubric: Rubric, results: ScoredCases, slicings: Mapping[str, Slicing]
) -> AgreementReport:
    levels, overall, by_split = CriterionLevels(rubric), LabelCounter(), defaultdict[Split, LabelCounter](LabelCounter)
    by_column = {column: defaultdict[SliceValue, LabelCounter](LabelCounter) for column in slicings}
    waiting, failures, disagreements = [], [], []
    for case, evaluation in results:
        if evaluation.waiting:
            waiting.append(CaseMention(case=case.id, digest=case.digest))
        if evaluation.error:
            failures.append(CaseNote(case=case.id, digest=case.digest, message=evaluation.error))
        comparisons = list(levels.compare(case.labels, evaluation))
        if comparisons and case.labels.split:
            by_split[case.labels.split].add(case.digest, comparisons)
        for column, slicing in slicings.items() if comparisons else ():
            by_column[column][slicing.value_of(case)].add(case.digest, comparisons)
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
        examples=run.examples,
        undecided=shares.answers.undecided,
        optional_errors=run.optional_errors,
        calls=run.calls,
        new_calls=run.new_calls,
        reused_answers=run.reused_answers,
        usage=run.usage,
        new_usage=run.new_usage,
        repointed_to=run.repointed_to,
        models=run.models,
        classification=classify_labels(rubric, overall),
        splits={split: _shares(rubric, by_split[split]) for split in sorted(by_split)},
        slices=_slices(rubric, overall, by_column),
        flips=run.flips,
        label_sources=run.label_sources,
        handed_to_people=tuple(each.case for each in waiting),
        handed_cases=tuple(waiting),
        failures=tuple(failures),
        disagreements=tuple(disagreements),
    )


def _slices(
    rubric: Rubric, overall: LabelCounter, by_column: Mapping[str, Mapping[SliceValue, LabelCounter]]
) -> dict[str, tuple[AgreementSlice, ...]]:
    names = dict.fromkeys([None, OUTCOME, *(criterion.id for criterion in rubric.criteria)])
    whole, comparisons = overall.count(*names, as_one=True), sum(map(len, by_column.values()))

    def one(value: SliceValue, labels: LabelCounter) -> AgreementSlice:
        own = labels.count(*names, as_one=True)
        p_value = min(1.0, comparisons * chance_of_so_few(own.agreed, own.decided, whole.agreed, whole.decided))
        return AgreementSlice(
            **msgspec.structs.asdict(_shares(rubric, labels)),
            value=value,
            cases=own.decided + own.undecided,
            all_labels=Share.of(own),
            p_value=p_value,
            weaker=p_value < SIGNIFICANCE,
        )

    def rank(each: AgreementSlice) -> tuple[bool, float, int, str]:
        return not each.weaker, each.all_labels.share or 0, -each.cases, slice_name(each.value)

    return {
        column: tuple(sorted((one(*each) for each in counters.items()), key=rank))
        for column, counters in by_column.items()
    }


def _shares(rubric: Rubric, labels: LabelCounter) -> Shares:
    names = [criterion.id for criterion in rubric.criteria]
    return Shares(
        verdicts=Share.of(labels.count(None)),
        outcomes=Share.of(labels.count(OUTCOME) if rubric.outcomes else labels.count()),
        answers=Share.of(labels.count(*names)),
        criteria={name: Share.of(labels.count(name)) for name in names},
    )
