"""A calibration as text: sentences that the CLI and watch share, and the chart and tables of `verdict calibrate`."""

from collections import Counter
from collections.abc import Iterator, Sequence

from verdict_client.calibration.records import (
    MIN_SUBJECTS,
    Bucket,
    BucketStatus,
    Calibration,
    Figures,
    JudgeFigures,
    PairCounts,
    PairSample,
    PeopleFigures,
    SampleCounts,
)
from verdict_shared.documents.sections import show_number
from verdict_shared.formatting import Output, Table, counted
from verdict_shared.names import short_id
from verdict_shared.terminal import escape_line

_STATUS_WORDS: dict[BucketStatus, str] = {
    "empty": "",
    "too_few": "too few",
    "under_target": "under",
    "meets_target": "ok",
}
SAMPLE_WORDS: dict[PairSample, str] = {
    "audited": "Audited, a random share",
    "labelled": "Labelled",
    "escalated": "Escalated, only the unsure",
    "chosen": "Chosen by a rater",
}
# The width of a bar. With this many cells, the chart fits 80 columns.
_CELLS = 20


def subjects_read(calibration: Calibration) -> str:
    subjects = counted(calibration.subjects, "subject")
    return f"only the newest {subjects}" if calibration.left_out.limit_for_all else subjects


def describe_sample(calibration: Calibration) -> Iterator[str]:
    """Lines that say which ratings, models, versions and labels the figures come from."""
    yield f"{counted(calibration.ratings, 'decision rating')}, {counted(calibration.pairs, 'pair')}"
    if models := dict.fromkeys(judge.model for judge in calibration.criteria if judge.model):
        yield f"Answered by {', '.join(models)}"
    if others := [version for version in calibration.versions if version != calibration.version_id]:
        named = ", ".join(map(short_id, others[:3])) + ", ..." * (len(others) > 3)
        yield f"With answers that still hold from {counted(len(others), 'other version')}: {named}"
    if sources := calibration.label_sources:
        escalations = f" ({calibration.from_escalations:,} from escalations)" if calibration.from_escalations else ""
        yield f"Pairs by source: {', '.join(f'{source} {count:,}' for source, count in sources.items())}{escalations}"


def _describe_kinds(calibration: Calibration) -> Iterator[str]:
    if calibration.samples.keys() - {"labelled"}:
        for name, counts in calibration.samples.items():
            unused = "" if calibration.sample in (name, "all") else ", not in the figures below"
            yield f"{SAMPLE_WORDS[name]}: agreed in {describe_agreement(counts)}{unused}"


def describe_agreement(tally: PairCounts | SampleCounts) -> str:
    interval = " to ".join(f"{bound:.1%}" for bound in tally.interval or ())
    return f"{tally.agreed:,} of {tally.pairs:,}, {tally.agreement:.1%} ({interval})"


def describe_suggestion(calibration: Calibration) -> Iterator[str]:
    """The suggested `minConfidence`, then indented lines on its effect. The calibration must have pairs."""
    several = len(calibration.criteria) > 1
    scope = " for all the judges together" if several else ""
    if not (suggestion := calibration.suggestion):
        top = highest_paired(calibration)
        why = (
            f"has them from fewer than {MIN_SUBJECTS} subjects" if top.standing == "too_few" else "is under the target"
        )
        yield f"No minConfidence can be suggested{scope}: the highest bucket with pairs {why}."
        return
    current = None if several else calibration.criteria[0].min_confidence
    now = "" if current is None else f" (now {show_number(current)})"
    yield f"Suggested minConfidence{scope}: {show_number(suggestion.min_confidence)}{now}"
    subjects = f", in {suggestion.subject_share_to_people:.1%} of the subjects" if several else ""
    yield f"  To a person: {suggestion.share_to_people:.1%} of {counted(calibration.ratings, 'rating')}{subjects}"
    yield f"  Agreed in the rest: {describe_agreement(suggestion.accepted)}"


def highest_paired(figures: Figures) -> Bucket:
    """The highest bucket that has pairs. When there is no suggestion, this bucket is the reason."""
    return next(bucket for bucket in reversed(figures.buckets) if bucket.pairs)


def question_name(figures: JudgeFigures | PeopleFigures) -> str:
    return f"{figures.id} (check)" if figures.kind == "check" else figures.id


def calibration_output(name: str, calibration: Calibration) -> Output:
    yield escape_line(f"{name} ({short_id(calibration.version_id)}), {subjects_read(calibration)}")
    yield from map(escape_line, describe_sample(calibration))
    yield from _describe_kinds(calibration)
    if calibration.pairs:
        yield ""
        yield from _chart(calibration.buckets, calibration.target)
        yield f"\nAgreed: {describe_agreement(calibration)}\n{_error_line(calibration)}"
        yield "\n" + "\n".join(describe_suggestion(calibration))
        if len(calibration.criteria) > 1:
            yield from _judges_table(calibration.criteria)
    if people := [each for each in calibration.people if each.subjects]:
        yield "\nAgreement among people (Krippendorff's alpha):\n"
        yield Table(["Criterion", "Subjects", "Raters", "Alpha", "Metric"], map(_people_row, people))
    # Notes are part of the result, and not warnings, so that piped figures keep their caveats.
    for note in calibration.notes:
        yield f"\nNote: {escape_line(note.message)}"


def _error_line(figures: Figures) -> str:
    on_scale = "" if figures.error is None else f", normalised error {figures.error:.3f}, bias {figures.bias:+z.3f}"
    return f"Expected calibration error (ECE) {figures.ece:.3f}{on_scale}"


def _judges_table(judges: Sequence[JudgeFigures]) -> Output:
    judges_by_question = Counter((judge.kind, judge.id) for judge in judges)
    rows = (_judge_row(judge, is_one_of_several=judges_by_question[judge.kind, judge.id] > 1) for judge in judges)
    yield ""
    yield Table(["Criterion", "Pairs", "Agreed", "Error", "Bias", "ECE", "Now", "Suggested", "To a person"], rows)


def _judge_row(judge: JudgeFigures, *, is_one_of_several: bool) -> list[str | None]:
    suggested = share = None
    if judge.suggestion:
        suggested, share = show_number(judge.suggestion.min_confidence), f"{judge.suggestion.share_to_people:.1%}"
    elif judge.pairs:
        suggested = f"({_STATUS_WORDS[highest_paired(judge).standing]})"
    return [
        f"{judge.seat} ({judge.judge})" if is_one_of_several else question_name(judge),
        f"{judge.pairs:,}",
        _figure(judge.agreement, ".1%"),
        _figure(judge.error, ".3f"),
        _figure(judge.bias, "+z.3f"),
        _figure(judge.ece, ".3f"),
        None if judge.min_confidence is None else show_number(judge.min_confidence),
        suggested,
        share,
    ]


def _people_row(people: PeopleFigures) -> list[str | None]:
    return [
        question_name(people),
        f"{people.subjects:,}",
        f"{people.raters:,}",
        _figure(people.alpha, "z.3f"),
        people.metric,
    ]


def _figure(value: float | None, spec: str) -> str | None:
    return None if value is None else format(value, spec)


def _chart(buckets: Sequence[Bucket], target: float) -> Output:
    headings = ["Confidence", "Pairs", "Agreement", "", "95% interval", "Claimed", "Target"]
    yield Table(headings, (_bucket_row(bucket, target) for bucket in buckets))
    yield f"\n| marks the target of {target * 100:g}%. Claimed is the model's mean top probability."


def agreement_bar(agreement: float, target: float) -> str:
    """A bar with a mark at the target. Despite rounding, it reaches the mark only if the agreement meets the target."""
    mark, filled = round(target * _CELLS), round(agreement * _CELLS)
    filled = max(filled, mark) if agreement >= target else min(filled, mark - 1)
    cells = ("#" * filled).ljust(_CELLS, ".")
    return f"{cells[:mark]}|{cells[mark:]}"


def _bucket_row(bucket: Bucket, target: float) -> list[str | None]:
    start = [f"{bucket.low:.2f}-{bucket.high:.2f}", f"{bucket.pairs:,}"]
    if bucket.agreement is None or bucket.interval is None:
        return [*start, None, "", "", "", ""]
    low, high = bucket.interval
    return [
        *start,
        agreement_bar(bucket.agreement, target),
        f"{bucket.agreement:.1%}",
        f"{low:.0%} to {high:.0%}",
        f"{bucket.top_probability:.1%}",
        _STATUS_WORDS[bucket.standing],
    ]
