"""How far a run agrees with its labels, by criterion and by split, and how sure each share is."""

from collections import Counter, defaultdict

import msgspec

from verdict_client.analysis.labels import Levels
from verdict_client.analysis.summary import Results
from verdict_client.records import Agreement, CaseNote, LabelSource, Model, Record, Run, Split
from verdict_shared.intervals import wilson
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.schema import Rubric

# By criterion (None for the verdict), and by whether the answer agreed.
_Counts = Counter[tuple[str | None, bool]]


class Share(Agreement, frozen=True, kw_only=True):
    """`interval` is the 95% Wilson interval of `share`. With nothing labelled, both are null."""

    share: float | None
    interval: tuple[float, float] | None

    @classmethod
    def of(cls, agreed: int, labelled: int) -> "Share":
        share, interval = (agreed / labelled, wilson(agreed, labelled)) if labelled else (None, None)
        return cls(labelled=labelled, agreed=agreed, share=share, interval=interval)


class Shares(Record, frozen=True, kw_only=True):
    """`answers` is over all of the criteria."""

    verdicts: Share
    outcomes: Share
    answers: Share
    criteria: dict[str, Share]


class Disagreement(Record, frozen=True, kw_only=True):
    """With no `criterion`, it is about the verdict."""

    case: str
    criterion: str | None
    labelled: str
    judged: str


class AgreementReport(Shares, frozen=True, kw_only=True):
    """`handed_to_people` are the cases that wait for a person. What they wait for counts neither way."""

    run_id: str
    version_id: str
    cases: int
    undecided: int
    optional_errors: int
    calls: int
    models: tuple[Model, ...]
    splits: dict[Split, Shares]
    label_sources: dict[LabelSource, int]
    handed_to_people: tuple[str, ...]
    failures: tuple[CaseNote, ...]
    disagreements: tuple[Disagreement, ...]

    def shortfalls(self, minimum: float) -> list[str]:
        """Verdicts, outcomes and answers are each held to it, if they have labels. Nothing to compare is no pass."""
        shares = {"verdicts": self.verdicts.share, "outcomes": self.outcomes.share, "answers": self.answers.share}
        if self.optional_errors:
            return ["an optional criterion has errors, so the agreement is not that of all the cases"]
        if all(share is None for share in shares.values()):
            return ["the judges decided nothing that has a label, so there is no agreement to measure"]
        return [
            f"{share:.1%} of the {what} agree with their labels, which is under {minimum:.1%}"
            for what, share in shares.items()
            if share is not None and share < minimum
        ]


def report_agreement(run: Run, rubric: Rubric, results: Results) -> AgreementReport:
    levels = Levels(rubric)
    by_split: defaultdict[Split | None, _Counts] = defaultdict(Counter)
    handed, failures, disagreements = [], [], []
    for case, evaluation in results:
        if evaluation.waiting:
            handed.append(case.id)
        if evaluation.error:
            failures.append(CaseNote(case=case.id, message=evaluation.error))
        for criterion, labelled, judged, agreed, _ in levels.compare(case.labels, evaluation):
            if judged is not None:
                by_split[case.labels.split][criterion, agreed] += 1
                if not agreed:
                    disagreements.append(
                        Disagreement(case=case.id, criterion=criterion, labelled=labelled, judged=judged)
                    )
    return AgreementReport(
        **msgspec.structs.asdict(_shares(rubric, sum(by_split.values(), Counter()))),
        run_id=run.run_id,
        version_id=run.version_id,
        cases=run.cases,
        undecided=run.undecided,
        optional_errors=run.optional_errors,
        calls=run.calls,
        models=run.models,
        splits={split: _shares(rubric, by_split[split]) for split in sorted(filter(None, by_split))},
        label_sources=run.label_sources,
        handed_to_people=tuple(handed),
        failures=tuple(failures),
        disagreements=tuple(disagreements),
    )


def _shares(rubric: Rubric, counts: _Counts) -> Shares:
    def share(*names: str | None) -> Share:
        agreed = sum(counts[name, True] for name in names)
        return Share.of(agreed, agreed + sum(counts[name, False] for name in names))

    names = [criterion.id for criterion in rubric.criteria]
    return Shares(
        verdicts=share(None),
        outcomes=share(OUTCOME) if rubric.outcomes else share(),
        answers=share(*names),
        criteria={name: share(name) for name in names},
    )
