"""What `verdict cases export` says of what it wrote, and of what it left out."""

from collections.abc import Iterator

from verdict_client.gold_sets.records import ExportSummary, LeftOutReason
from verdict_client.store.evaluations import MAX_STORED_CHARS
from verdict_shared.formatting import counted
from verdict_shared.names import short_id
from verdict_shared.terminal import escape_line

_WHY_AND_REMEDY: dict[LeftOutReason, str] = {
    "inputs_dropped": "the inputs were not kept. For later ones, have the service pass keep_inputs=True.",
    "inputs_cut": f"an image, or text past {MAX_STORED_CHARS:,} characters, was not kept. To keep them whole, pass "
    "keep_inputs=True in Python, or --keep-inputs to `verdict serve`.",
    "earlier_release": "an earlier release stored the inputs without their types and labels. Judge them again.",
    "context_not_stored": "the judges also saw the lines before, which a case can hold only in a field. Give the "
    "rubric a field for them.",
    "not_in_file": "the run's file no longer has the case. Restore the file, or run it again from where it is now.",
    "fetched": "the input was fetched, and may have changed since it was rated. Put its content in the cases file.",
    "inputs_do_not_fit": "the inputs cannot be written so that this version reads what was judged. If its fields have "
    "changed, give --rubric the version that judged them.",
    "raters_disagree": "no answer has a majority of the raters. Have one correct their rating, or add another's.",
    "no_label": "only a check was rated, or an answer that this version does not offer. Rate one of its criteria.",
}


def summary_lines(summary: ExportSummary, file: str | None) -> Iterator[str]:
    if not (summary.cases and summary.version_id):
        yield "There is no case to export." + f" {escape_line(file or '')} was not written." * bool(file)
    else:
        rubric = f"{summary.rubric} ({short_id(summary.version_id)})"
        yield escape_line(f"Exported {counted(summary.cases, 'case')} for {rubric}{f' to {file}' if file else ''}.")
        sources = ", ".join(f"{source} {count:,}" for source, count in summary.label_sources.items())
        yield f"Labelled: {sources or 'none'}."
    if summary.merged:
        yield f"Merged {counted(summary.merged, 'evaluation')} into an earlier one with the same inputs."
    if summary.split_labels:
        yield f"Left out {counted(summary.split_labels, 'label')}: {_WHY_AND_REMEDY['raters_disagree']}"
    if summary.outdated_ratings:
        ratings = counted(summary.outdated_ratings, "rating")
        yield f"Left out {ratings}: this version has another scale, or no such answer."
    for reason, count in summary.left_out.items():
        yield f"Left out {counted(count, 'evaluation')}: {_WHY_AND_REMEDY[reason]}"
