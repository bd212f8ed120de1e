"""Shows a calibration."""

from collections import Counter
from collections.abc import Iterator, Sequence

from verdict_client.analysis.calibration.records import Bucket, Calibration, Figures, JudgeFigures, PeopleFigures, Tally
from verdict_client.analysis.calibration.reliability import MIN_PAIRS
from verdict_client.cli.output import counted, one_line, say, say_table
from verdict_client.cli.reliability_chart import STANDINGS, show_chart
from verdict_shared.documents.sections import show_number
from verdict_shared.names import short_id


def show_calibration(name: str, calibration: Calibration) -> None:
    say("\n".join(map(one_line, _heading(name, calibration))))
    if calibration.pairs:
        say()
        show_chart(calibration.buckets, calibration.target)
        say(f"\nAgreed: {_agreed(calibration)}\n{_errors(calibration)}")
        say("\n" + "\n".join(_advice(calibration)))
        if len(calibration.criteria) > 1:
            _show_judges(calibration.criteria)
    if people := [each for each in calibration.people if each.subjects]:
        say("\nAgreement among people (Krippendorff's alpha):\n")
        say_table(["Criterion", "Subjects", "Raters", "Alpha", "Metric"], map(_people_row, people))
    # On stdout, so that figures which are piped somewhere keep their caveats.
    for note in calibration.notes:
        say(f"\nNote: {one_line(note.message)}")


def _heading(name: str, calibration: Calibration) -> Iterator[str]:
    subjects = counted(calibration.subjects, "subject")
    if calibration.left_out.limit_for_all:
        subjects = f"only the newest {subjects}"
    yield f"{name} ({short_id(calibration.version_id)}), {subjects}"
    yield f"{counted(calibration.ratings, 'decision rating')}, {counted(calibration.pairs, 'pair')}"
    if models := dict.fromkeys(judge.model for judge in calibration.criteria if judge.model):
        yield f"Answered by {', '.join(models)}"
    if others := [version for version in calibration.versions if version != calibration.version_id]:
        named = ", ".join(map(short_id, others[:3])) + ", ..." * (len(others) > 3)
        yield f"With answers that still hold from {counted(len(others), 'other version')}: {named}"
    if sources := calibration.label_sources:
        escalations = f" ({calibration.from_escalations:,} from escalations)" if calibration.from_escalations else ""
        yield f"Pairs by source: {', '.join(f'{source} {count:,}' for source, count in sources.items())}{escalations}"


def _agreed(tally: Tally) -> str:
    interval = " to ".join(f"{bound:.1%}" for bound in tally.interval or ())
    return f"{tally.agreed:,} of {tally.pairs:,}, {tally.agreement:.1%} ({interval})"


def _errors(figures: Figures) -> str:
    on_scale = "" if figures.error is None else f", normalised error {figures.error:.3f}, bias {figures.bias:+z.3f}"
    return f"Expected calibration error (ECE) {figures.ece:.3f}{on_scale}"


def _advice(calibration: Calibration) -> Iterator[str]:
    several = len(calibration.criteria) > 1
    scope = " for all the judges together" if several else ""
    if not (suggestion := calibration.suggestion):
        top = _highest_paired(calibration)
        why = f"has fewer than {MIN_PAIRS}" if top.standing == "too_few" else "is under the target"
        yield f"No minConfidence can be suggested{scope}: the highest bucket with pairs {why}."
        return
    current = None if several else calibration.criteria[0].min_confidence
    now = "" if current is None else f" (now {show_number(current)})"
    yield f"Suggested minConfidence{scope}: {show_number(suggestion.min_confidence)}{now}"
    subjects = f", in {suggestion.subject_share_to_people:.1%} of the subjects" if several else ""
    yield f"  To a person: {suggestion.share_to_people:.1%} of {counted(calibration.ratings, 'rating')}{subjects}"
    yield f"  Agreed in the rest: {_agreed(suggestion.accepted)}"


def _highest_paired(figures: Figures) -> Bucket:
    """With no suggestion, this is the one that stands in the way."""
    return next(bucket for bucket in reversed(figures.buckets) if bucket.pairs)


def _show_judges(judges: Sequence[JudgeFigures]) -> None:
    seats = Counter((judge.kind, judge.id) for judge in judges)
    rows = (_judge_row(judge, has_company=seats[judge.kind, judge.id] > 1) for judge in judges)
    say()
    say_table(["Criterion", "Pairs", "Agreed", "Error", "Bias", "ECE", "Now", "Suggested", "To a person"], rows)


def _judge_row(judge: JudgeFigures, *, has_company: bool) -> list[str | None]:
    suggested = share = None
    if judge.suggestion:
        suggested, share = show_number(judge.suggestion.min_confidence), f"{judge.suggestion.share_to_people:.1%}"
    elif judge.pairs:
        suggested = f"({STANDINGS[_highest_paired(judge).standing]})"
    return [
        f"{judge.seat} ({judge.judge})" if has_company else _name(judge),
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
    return [_name(people), f"{people.subjects:,}", f"{people.raters:,}", _figure(people.alpha, "z.3f"), people.metric]


def _name(figures: JudgeFigures | PeopleFigures) -> str:
    return f"{figures.id} (check)" if figures.kind == "check" else figures.id


def _figure(value: float | None, form: str) -> str | None:
    return None if value is None else format(value, form)
