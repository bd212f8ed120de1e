"""What `diff` returns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from verdict_client.diffs.compare import CasePair, compare_runs
from verdict_client.diffs.diff_text import diff_markdown, diff_output
from verdict_client.diffs.fail_on import failures
from verdict_client.diffs.finding_text import describe_conclusion
from verdict_client.diffs.records import (
    AnswerDiff,
    CaseDiff,
    Conclusion,
    Diff,
    DiffSlice,
    Noise,
    QuestionChange,
    ScoreChange,
    SideAnswer,
)
from verdict_client.records import Run, Usage
from verdict_client.records.base import as_json_values
from verdict_client.runs.checking import report_with_texts
from verdict_client.runs.labels import first_error
from verdict_client.sdk.measuring.frames import Cell, FrameRow, HeldCases, build_frame, case_cells
from verdict_client.sdk.measuring.gates import Gate, case_list, sentences
from verdict_client.sdk.measuring.messages import for_python, output_for_python
from verdict_client.sdk.measuring.run_result import RunResult
from verdict_client.store.database import Store
from verdict_shared.caching import cached_property
from verdict_shared.formatting import excerpt
from verdict_shared.notebook import MAX_ROWS, notebook_html
from verdict_shared.terminal import escape_line

_MARKDOWN_ANSWERS = 50
# The verdict's columns start with this. No criterion's id can.
_VERDICT = "(verdict)"

# A run, and the text of its cases.
Side = tuple[Run, HeldCases]


class DiffResult(Gate):
    """What changed from the base to the head. It fails whenever `verdict diff --fail-on` would exit 1.

    `fixed` and `regressed` count cases. `cases` are those with an answer that changed or nearly did, worst first.
    `criteria` has the test of each labelled criterion, and `usage` is what this call of the function used.
    """

    _REQUIREMENT = "fail_on="

    def __init__(self, store: Store, diff: Diff, base: Side, head: Side, conditions: Sequence[str]) -> None:
        self._store, self._diff, self._base, self._head, self._conditions = store, diff, base, head, conditions
        self._has_requirement = bool(conditions)
        self.failures = tuple(failures(diff, conditions))
        self.conclusion: Conclusion = diff.conclusion
        self.p_value: float = diff.p_value
        self.fixed: int = diff.fixed_cases
        self.regressed: int = diff.regressions
        self.cases: tuple[CaseDiff, ...] = diff.cases
        self.criteria: Mapping[str, QuestionChange] = {
            each.criterion: each for each in diff.questions if each.criterion
        }
        self.scores: ScoreChange | None = diff.scores
        self.slices: Mapping[str, tuple[DiffSlice, ...]] = diff.slices
        self.noise: Noise | None = diff.noise
        self.usage: Usage = diff.usage

    @cached_property
    def base(self) -> RunResult:
        return self._run_result(*self._base)

    @cached_property
    def head(self) -> RunResult:
        return self._run_result(*self._head)

    def _run_result(self, run: Run, held: HeldCases) -> RunResult:
        return RunResult(self._store, *report_with_texts(self._store, run, held.texts, {}), held)

    def to_frame(self, *, text: bool = True) -> Any:
        """A pandas DataFrame with a row for each case, changed or not. It has the judged frame's index."""
        compared: list[tuple[int | None, list[Cell], CaseDiff]] = []

        def add(pair: CasePair, case: CaseDiff) -> None:
            judged = next(side[0] for side in reversed(pair) if side)
            own = self._head[1].find(judged) if pair[1] else None
            cells = [*case_cells(judged, own or self._base[1].find(judged)), *_change_cells(pair, case)]
            compared.append((own.line if own else None, cells, case))

        compare_runs(self._store, self._base[0], self._head[0], on_case=add)
        questions = list(dict.fromkeys(answer.criterion for *_, case in compared for answer in case.answers))
        rows = (FrameRow(line, (*cells, *_answer_cells(questions, case))) for line, cells, case in compared)
        return build_frame(rows, self._head[1], text=text)

    def to_dict(self) -> dict[str, Any]:
        """As `verdict diff --json` prints it."""
        return as_json_values(self._diff) | {"failures": list(self.failures)}

    def to_markdown(self) -> str:
        """As `verdict diff --markdown` prints it."""
        return diff_markdown(self._diff, self._conditions, self.failures, _MARKDOWN_ANSWERS)

    def __repr__(self) -> str:
        return escape_line(f"<DiffResult {self._headline()}>")

    def _repr_html_(self) -> str:
        warnings = (f"Warning: {for_python(each)}" for each in self._diff.warnings)
        parts = (*sentences(self.failures), *warnings, *output_for_python(diff_output(self._diff, MAX_ROWS)))
        return notebook_html(self._headline(), parts, passed=self.passed)

    def _headline(self) -> str:
        moves = f"{self.fixed:,} fixed, {self.regressed:,} regressed (p = {self.p_value:.2g})"
        return f"{self._result_word}{excerpt(self._diff.head.name)}, {self.conclusion}, {moves}"

    def _explanation(self) -> Iterator[str]:
        yield from sentences(self.failures)
        yield describe_conclusion(self._diff)
        answers = sorted(((case, each) for case in self.cases for each in case.answers), key=lambda each: each[1].rank)
        yield from case_list("Changes, worst first", [(case, _remark(answer)) for case, answer in answers])


def _remark(answer: AnswerDiff) -> str:
    base, head = (_answer(side) or (side.status if side else "absent") for side in (answer.base, answer.head))
    label = "" if answer.label is None else f", and is labelled {answer.label}"
    return f"{answer.classes[0]}: {answer.criterion or 'the verdict'} went from {base} to {head}{label}"


def _answer(side: SideAnswer | None) -> str | None:
    return side.answer if side else None


def _change_cells(pair: CasePair, case: CaseDiff) -> Iterator[Cell]:
    worst = min(case.answers, key=lambda answer: answer.rank, default=None)
    yield "change", None, worst.classes[0] if worst else None
    for name, side in zip(("base", "head"), pair, strict=True):
        yield f"{name}_score", "float64", side[1].aggregate.score if side else None
        yield f"{name}_error", None, first_error(side[1]) if side else None


def _answer_cells(questions: Sequence[str | None], case: CaseDiff) -> Iterator[Cell]:
    answers = {answer.criterion: answer for answer in case.answers}
    for question in questions:
        answer, name = answers.get(question), question or ("verdict" if "verdict" not in questions else _VERDICT)
        yield f"{name}_label", None, answer and answer.label
        yield f"{name}_base", None, answer and _answer(answer.base)
        yield f"{name}_head", None, answer and _answer(answer.head)
        yield f"{name}_change", None, answer and answer.classes[0]
