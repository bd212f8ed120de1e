"""What `verdict run` and `check` print: a summary, a comparison of models, and agreement with the labels."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from verdict_client.records import Agreement, LabelSource, Part, Run
from verdict_client.records.case_texts import CaseMention, excerpt_of
from verdict_client.records.usage import Usage, describe_usage, format_cost
from verdict_client.runs.agreement import AgreementReport, Shares
from verdict_client.runs.classification_text import classification_output
from verdict_client.runs.examples import examples_line
from verdict_client.runs.flips_text import flips_output
from verdict_client.runs.model_comparison import ModelComparison, ModelRow
from verdict_client.runs.slices_text import slices_output
from verdict_shared.documents.sections import show_number
from verdict_shared.formatting import Output, Table, counted, group_errors, repeats_line
from verdict_shared.names import short_id
from verdict_shared.rubric.schema import Rubric
from verdict_shared.terminal import escape_line

_MAX_DIFFERENCES = 100
_MAX_HANDED = 20
_LONG_EXCERPT_CHARS = 200

M = TypeVar("M", bound=CaseMention)


def run_output(rubric: Rubric, run: Run) -> Output:
    yield f"{escape_line(rubric.name)} ({short_id(run.version_id)}), {run.run_id}"
    yield from _part_line(run.part)
    parts = [f"Cases {run.cases:,}"]
    parts += [f"passed {run.passed:,}"] if rubric.can_pass_or_fail else []
    parts += [f"errors {run.failed:,}"]
    parts += [f"asked a human {run.asked_human:,}"] if run.asked_human else []
    parts += [f"calls {run.calls:,}"]
    parts += [f"input tokens {run.input_tokens:,}"] if run.input_tokens else []
    parts += [f"output tokens {run.output_tokens:,}"] if run.output_tokens else []
    parts += [f"cost {format_cost(run.cost)}"] if run.calls else []
    parts += [] if run.mean_score is None else [f"mean score {show_number(run.mean_score)}"]
    yield ", ".join(parts)
    yield from _new_usage_line(run.usage, run.new_usage)
    yield from _reuse_line(run.reused_answers, run.new_calls)
    if run.outcome_counts:
        counts = ", ".join(f"{key} {count:,}" for key, count in run.outcome_counts.items())
        without = run.cases - sum(run.outcome_counts.values())
        yield escape_line(f"Outcomes: {counts}" + f"; {without:,} with none" * bool(without))
    for model in run.models:
        yield escape_line(f"Asked {model.asked}, answered by {model.answered}")
    yield from _run_agreement(run)
    yield from classification_output(rubric, run.classification, brief=True)
    yield from flips_output(run.flips)
    yield from _first_disagreements(run)


def model_comparison_output(name: str, comparison: ModelComparison) -> Output:
    yield f"{escape_line(name)} ({short_id(comparison.version_id)}), {counted(comparison.cases, 'case')}"
    yield from _part_line(comparison.part)
    yield from _reuse_line(comparison.reused_answers, comparison.new_calls)
    yield ""
    headings = [
        "Model",
        "Answered by",
        "Agreed",
        "Failed",
        "Asked a human",
        "Input tokens",
        "Output tokens",
        "Calls",
        "Cost",
        "Time",
        "Run",
    ]
    yield Table(headings, map(_model_row, comparison.models))
    yield ""
    for row in comparison.models:
        if row.error:
            yield escape_line(f"{row.model} could not answer: {row.error}")
    yield (
        f"The recorded questions were {'the same' if comparison.same_questions else 'not the same'} for every model."
    )
    names, differences = [row.model for row in comparison.models if not row.error], comparison.differences
    if len(names) > 1:
        yield f"They differ on {counted(len(differences), 'answer')}{':' if differences else '.'}"
    if differences:
        yield ""
        yield _cases_table(
            differences[:_MAX_DIFFERENCES],
            ["Question", "Label", *names],
            lambda each: [each.question, each.label, *map(each.answers.get, names)],
        )
    if len(differences) > _MAX_DIFFERENCES:
        yield f"and {len(differences) - _MAX_DIFFERENCES:,} more, which --json lists"


def _model_row(row: ModelRow) -> list[object]:
    tallies = {"": Agreement(labelled=row.labelled, agreed=row.agreed), " outcomes": row.outcomes}
    shares = (
        f"{each.agreed:,} of {each.labelled:,}{noun} ({each.agreed / each.labelled:.1%})"
        for noun, each in tallies.items()
        if each.labelled
    )
    agreed = ", ".join(shares) or None
    numbers = row.failed, row.asked_human, row.input_tokens, row.output_tokens, row.calls
    counts = [*("unknown" if count is None else f"{count:,}" for count in numbers), format_cost(row.cost)]
    return [row.model, ", ".join(row.answered_by) or None, agreed, *counts, f"{row.seconds:.1f} s", row.run_id]


def _part_line(part: Part | None) -> Output:
    if part:
        yield f"Only {part}."


def _cases_table(cases: Sequence[M], headings: Sequence[str], cells: Callable[[M], Sequence[object]]) -> Table:
    """A row for each case: its id, its `cells`, and then its place and the start of its text."""
    rows = ([each.case[:100], *cells(each), each.location, each.text and excerpt_of(each.text)] for each in cases)
    return Table(["Case", *headings, "Where", "Text"], rows)


def _quoted(case: CaseMention) -> Iterator[str]:
    if case.text is not None:
        yield escape_line(f"    {case.location}: {excerpt_of(case.text, _LONG_EXCERPT_CHARS)}")


def _run_agreement(run: Run) -> Output:
    agreements = {name: each for name, each in run.criteria.items() if each.labelled}
    if len(agreements) > 1:
        agreements["(all criteria)"] = Agreement(labelled=run.labelled, agreed=run.agreed)
    rows = [
        [name, f"{each.agreed:,} of {each.labelled:,}", f"{each.agreed / each.labelled:.1%}"]
        for name, each in (agreements | {"(verdict)": run.verdicts, "(outcome)": run.outcomes}).items()
        if each.labelled
    ]
    if rows:
        yield ""
        yield Table(["Criterion", "Agreed", "Share"], rows)
    if run.label_sources:
        yield f"\n{_sources_line(run.label_sources)}"
        if run.repeats:
            yield repeats_line(run.repeats)
    if run.examples:
        yield examples_line(run.examples)
    if run.undecided:
        answers = counted(run.undecided, "labelled answer")
        yield f"{answers} counted neither way, after an error, an abort or a call for a person."


def _first_disagreements(run: Run) -> Output:
    if disagreed := sum(each.labelled - each.agreed for each in (*run.criteria.values(), run.verdicts, run.outcomes)):
        yield "\nDisagreements:"
        for _, group in itertools.groupby(run.first_disagreements, lambda each: (each.case, each.digest)):
            notes = list(group)
            yield from (escape_line(f"  {each.case[:100]}: {each.message}") for each in notes)
            yield from _quoted(notes[0])
        if disagreed > len(run.first_disagreements):
            yield f"  and {disagreed - len(run.first_disagreements):,} more"


def failure_lines(run: Run, command: str) -> Iterator[str]:
    retry = "" if run.complete else f". Once the cause is mended, {command} asks only for what is missing"
    yield f"error: {run.failed:,} of {counted(run.cases, 'case')} failed{retry}:"
    for message in dict.fromkeys(each.message for each in run.first_failures):
        alike = [each for each in run.first_failures if each.message == message]
        yield from (f"  {escape_line(line)}" for line in group_errors((each.case[:100], message) for each in alike))
        yield from _quoted(alike[0])
    if run.failed > len(run.first_failures):
        yield f"  and {counted(run.failed - len(run.first_failures), 'later case')}"


def _sources_line(sources: dict[LabelSource, int]) -> str:
    return f"Labelled cases by source: {', '.join(f'{source} {count:,}' for source, count in sources.items())}"


def agreement_output(rubric: Rubric, report: AgreementReport) -> Output:
    name = escape_line(rubric.name)
    yield f"{name} ({short_id(report.version_id)}), {counted(report.cases, 'case')}, {report.run_id}"
    if report.repointed_to:
        yield escape_line(
            f"Asked {report.repointed_to} in place of its own model, so this is no evidence for the version."
        )
    if report.usage.calls:
        yield f"Used {describe_usage(report.usage)}"
    yield from _new_usage_line(report.usage, report.new_usage)
    yield from _reuse_line(report.reused_answers, report.new_calls)
    yield ""
    rows = [
        *_agreement_rows("all", report),
        *(row for split, shares in report.splits.items() for row in _agreement_rows(split, shares)),
    ]
    headings = ["Split", "Criterion", "Agreed", "Share", "95% interval", "Undecided"]
    columns = slice(0 if report.splits else 1, None if any(row[-1] for row in rows) else -1)
    yield Table(headings[columns], (row[columns] for row in rows))
    yield f"\n{_sources_line(report.label_sources)}"
    if report.repeats:
        yield repeats_line(report.repeats)
    if report.examples:
        yield examples_line(report.examples)
    if handed := report.handed_cases:
        yield f"\n{counted(len(handed), 'case')} handed to a person:"
        for each in handed[:_MAX_HANDED]:
            yield escape_line(f"  {each.case[:100]}")
            yield from _quoted(each)
        if len(handed) > _MAX_HANDED:
            yield f"  and {len(handed) - _MAX_HANDED:,} more, which --json lists"
    if report.disagreements:
        yield "\nDisagreements:\n"
        yield _cases_table(
            report.disagreements,
            ["Criterion", "Labelled", "Judged"],
            lambda each: [each.criterion or "(verdict)", each.labelled, each.judged],
        )
    yield from classification_output(rubric, report.classification)
    yield from slices_output(report.slices)
    yield from flips_output(report.flips)


def _reuse_line(reused: int, calls: int) -> Iterator[str]:
    if reused:
        yield f"Reused {counted(reused, 'stored answer')}, and made {counted(calls, 'call')}."


def _new_usage_line(usage: Usage, new_usage: Usage) -> Iterator[str]:
    """They differ for a run that was resumed, and for the last of several repeats."""
    if new_usage.calls and new_usage.calls != usage.calls:
        yield f"This command used {describe_usage(new_usage)}"


def _agreement_rows(split: str, shares: Shares) -> Iterator[list[str | None]]:
    several = sum(each.coverage is not None for each in shares.criteria.values()) > 1
    overall = {"(all criteria)": shares.answers} if several else {}
    for name, each in {
        "(outcome)": shares.outcomes,
        "(verdict)": shares.verdicts,
        **overall,
        **shares.criteria,
    }.items():
        if each.coverage is not None:
            yield [
                split,
                name,
                f"{each.agreed:,} of {each.labelled:,}",
                None if each.share is None else f"{each.share:.1%}",
                " to ".join(f"{bound:.1%}" for bound in each.interval or ()) or None,
                f"{each.undecided:,} of {each.labelled + each.undecided:,}" if each.undecided else None,
            ]
