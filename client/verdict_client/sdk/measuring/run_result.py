"""What `run`, `check` and `load_run` return, and what a dry run does."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

import msgspec

from verdict_client.records import CaseNote, Evaluation, Label, Record, Run, Usage
from verdict_client.records.base import as_json_values
from verdict_client.records.case_texts import excerpt_of
from verdict_client.records.classification import Classifications
from verdict_client.records.flips import Flips
from verdict_client.records.usage import describe_usage
from verdict_client.runs.agreement import AgreementReport, AgreementSlice, Disagreement, Share, Shares
from verdict_client.runs.dry_run.estimate import Estimate
from verdict_client.runs.dry_run.estimate_text import estimate_output
from verdict_client.runs.examples import all_labels
from verdict_client.runs.failures import repeat_failures
from verdict_client.runs.labels import CriterionLevels, chosen_answer
from verdict_client.runs.results import load_scored_cases
from verdict_client.runs.run_text import agreement_output, run_output
from verdict_client.sdk.measuring.frames import AnswerCells, FrameRow, HeldCases, build_frame, case_cells
from verdict_client.sdk.measuring.gates import Gate, case_list, sentences
from verdict_client.sdk.measuring.messages import for_python, output_for_python
from verdict_client.store import versions
from verdict_client.store.database import Store
from verdict_shared.formatting import Output, Table, counted, excerpt
from verdict_shared.notebook import MAX_ROWS, notebook_html
from verdict_shared.terminal import escape_line
from verdict_shared.wire.reports import percent


class CaseResult(Record, frozen=True, kw_only=True):
    """One case of a run. Its text and place are null if the run's file no longer has it."""

    id: str
    text: str | None
    line: int | None
    location: str | None
    expected: dict[str, Label]
    expected_passed: bool | None
    evaluation: Evaluation


class RunResult:
    """One version's answers on some cases. Iterating over it gives a `CaseResult` for each, in order.

    `criteria`, `verdicts` and `outcomes` have the agreement with the labels. `usage` is what the run's own calls used,
    and `new_usage` what this call of the function used.
    """

    def __init__(self, store: Store, run: Run, report: AgreementReport, held: HeldCases) -> None:
        self._store, self._run, self._report, self._held = store, run, report, held
        self._rubric = versions.require(store, run.version_id).rubric
        self.run_id: str = run.run_id
        self.version_id: str = run.version_id
        self.name: str = self._rubric.name
        self.mean_score: float | None = run.mean_score
        self.criteria: Mapping[str, Share] = report.criteria
        self.verdicts: Share = report.verdicts
        self.outcomes: Share = report.outcomes
        self.classification: Classifications = report.classification
        self.disagreements: tuple[Disagreement, ...] = report.disagreements
        self.errors: tuple[CaseNote, ...] = report.failures
        self.splits: Mapping[str, Shares] = report.splits
        self.slices: Mapping[str, tuple[AgreementSlice, ...]] = report.slices
        self.flips: Flips | None = report.flips
        self.usage: Usage = run.usage
        self.new_usage: Usage = run.new_usage
        self.reused_answers: int = run.reused_answers

    @property
    def agreement(self) -> float | None:
        """The share of the decided labels that agree, as `verdict runs` lists it. It is None if none was decided.

        It is that of the outcomes, else of the criteria's answers, else of the verdicts.
        """
        return self._main_share()[1].share

    @property
    def coverage(self) -> float | None:
        """The share of those labels that the judges decided. It is None with no labels."""
        return self._main_share()[1].coverage

    def __len__(self) -> int:
        return self._run.cases

    def __bool__(self) -> bool:
        raise TypeError("A run neither passes nor fails. Use check(..., min_agreement=...).")

    def __iter__(self) -> Iterator[CaseResult]:
        for case, evaluation in load_scored_cases(self._store, self._run):
            found, labels = self._held.find(case), all_labels(case)
            yield CaseResult(
                id=case.id,
                text=found.text if found else None,
                line=found.line if found else None,
                location=found.location if found else None,
                expected=labels.expected,
                expected_passed=labels.passed,
                evaluation=evaluation,
            )

    def to_frame(self, *, text: bool = True) -> Any:
        """A pandas DataFrame with a row for each case. It has the index of the frame that was judged.

        `text=False` leaves that column out, for a join to a frame that has its own.
        """
        answers = AnswerCells(self._rubric)

        def rows() -> Iterator[FrameRow]:
            for scored in load_scored_cases(self._store, self._run):
                found = self._held.find(scored[0])
                yield FrameRow(found.line if found else None, (*case_cells(scored[0], found), *answers.of(scored)))

        return build_frame(rows(), self._held, text=text)

    def to_dict(self) -> dict[str, Any]:
        """As `verdict run --json` prints it."""
        return as_json_values(self._run)

    def __repr__(self) -> str:
        return escape_line(f"<{type(self).__name__} {self._headline()}, {self.run_id}>")

    def _repr_html_(self) -> str:
        return notebook_html(self._headline(), self._details())

    def _main_share(self) -> tuple[str, Share]:
        shares = {"outcomes": self.outcomes, "answers": self._report.answers, "verdicts": self.verdicts}
        return max(shares.items(), key=lambda each: (each[1].labelled > 0, each[1].coverage is not None))

    def _headline(self) -> str:
        kind, main = self._main_share()
        parts = [excerpt(self.name), str(self._run.part or counted(len(self), "case"))]
        if main.share is not None:
            parts.append(f"{main.agreed:,} of {main.labelled:,} {kind} agree ({percent(main.share)})")
        parts += [f"{main.undecided:,} undecided"] if main.undecided else []
        parts += [counted(len(self.errors), "error")] if self.errors else []
        return ", ".join(parts)

    def _details(self) -> Output:
        yield from (f"Warning: {for_python(warning)}" for warning in self._run.warnings)
        if self.errors:
            rows = (
                [each.location or each.case, each.message, each.text and excerpt_of(each.text)] for each in self.errors
            )
            yield Table(["Where", "Error", "Text"], rows)
        if self.coverage is None:
            yield from output_for_python(run_output(self._rubric, self._run))
            yield self._first_cases()
        else:
            yield from output_for_python(agreement_output(self._rubric, self._report))

    def _first_cases(self) -> Table:
        levels = CriterionLevels(self._rubric)

        def row(case: CaseResult) -> list[object]:
            answers = ((each.id, chosen_answer(each)) for each in case.evaluation.criteria)
            words = (None if answer is None else levels.word(name, answer) for name, answer in answers)
            return [case.text and excerpt_of(case.text), *words, case.location or case.id]

        return Table(["First cases", *self.criteria, "Where"], list(map(row, itertools.islice(self, MAX_ROWS))))


class CheckedRun(Gate, RunResult):
    """A run that is held to a minimum. It fails whenever `verdict check` would exit 1."""

    _REQUIREMENT = "min_agreement= or min_coverage="

    def __init__(
        self,
        store: Store,
        run: Run,
        report: AgreementReport,
        held: HeldCases,
        min_agreement: float | None,
        min_coverage: float | None,
    ) -> None:
        super().__init__(store, run, report, held)
        self._has_requirement = min_agreement is not None or min_coverage is not None
        self.failures = (*failed_cases(run), *report.shortfalls(min_agreement, min_coverage))

    def to_dict(self) -> dict[str, Any]:
        """As `verdict check --json` prints it."""
        return as_json_values(self._report)

    def _headline(self) -> str:
        return self._result_word + super()._headline()

    def _repr_html_(self) -> str:
        return notebook_html(self._headline(), (*sentences(self.failures), *self._details()), passed=self.passed)

    def _explanation(self) -> Iterator[str]:
        yield from sentences(self.failures)
        yield f"{super()._headline()}, {self.run_id}"
        yield from case_list("Errors", [(each, each.message) for each in self.errors])
        yield from case_list("Handed to a person", [(each, "undecided") for each in self._report.handed_cases])
        remarks = [
            (each, f"{each.criterion or 'the verdict'} is labelled {each.labelled}, and was judged {each.judged}")
            for each in self.disagreements
        ]
        yield from case_list("Disagreements", remarks)


def failed_cases(run: Run) -> list[str]:
    """A sentence on the cases that an error left incomplete, if there are any."""
    if not run.failed:
        return repeat_failures(run)
    first = run.first_failures[0].message
    return [f"{run.failed:,} of {counted(run.cases, 'case')} failed. The first: {first}", *repeat_failures(run)]


class DryRun(Estimate, frozen=True, kw_only=True):
    """The calls that a function would make, and an estimate of their tokens and cost."""

    @classmethod
    def of(cls, estimate: Estimate) -> "DryRun":
        return cls(**msgspec.structs.asdict(estimate))

    def __bool__(self) -> NoReturn:
        raise TypeError("A dry run judges nothing, so it neither passes nor fails.")

    def __repr__(self) -> str:
        most = f", or up to {counted(self.at_most.calls, 'call')}" * (self.at_most.calls > self.calls)
        return f"<DryRun {describe_usage(self.at_least)}{most}>"

    def _repr_html_(self) -> str:
        heading, *parts = (for_python(part) if isinstance(part, str) else part for part in estimate_output(self))
        return notebook_html(str(heading).strip(), parts)
