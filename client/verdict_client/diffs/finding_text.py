"""A diff's tests in words and tables: its conclusion, each question, the scores, the noise and the slices."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from verdict_client.diffs.conclusion import MIN_CASES, deciding_question
from verdict_client.diffs.records import Diff, DiffSlice, Noise, NoiseReading, PairedTest, ScoreChange
from verdict_client.runs.flips_text import named_rates, question_name
from verdict_client.runs.slices import MAX_LISTED_SLICES, slice_name
from verdict_shared.formatting import counted, repeats_line

Quote = Callable[[str], str]

_LABEL_HEADINGS = ("Base agrees", "Head agrees", "Fixed", "Regressed")


class Section(NamedTuple):
    """A table between a title and a note. Only the title and each row's first cell hold users' text."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str | None]]
    note: str | None = None


def describe_conclusion(diff: Diff, quote: Quote = str) -> str:
    """`quote` escapes the rubric author's text."""
    if diff.basis == "scores" and diff.scores:
        found = f"{diff.conclusion.capitalize()}: {_describe_scores(diff.scores)}."
        if diff.conclusion != "inconclusive":
            found += " Only labels can show which side's scores are right."
    elif diff.basis == "question" and (question := deciding_question(diff.questions)):
        name = "the verdict" if question.criterion is None else quote(question.criterion)
        moved = _describe_moves(question, question.regressed_cases, question.labelled)
        found = f"{diff.conclusion.capitalize()} on {name}: {moved}."
    else:
        regressed = diff.regressions if diff.paired_runs == 1 else diff.regressed_cases
        found = f"{diff.conclusion.capitalize()}: {_describe_moves(diff, regressed, diff.labelled)}."
        if regressed != (worse := diff.regressed_cases):
            found += f" The test weighs each case's comparable answers together, and finds {worse:,} worse."
    if diff.paired_runs > 1:
        found += f" The test is over {diff.paired_runs} runs of each side."
    return f"{found} {repeats_line(diff.repeats)}" if diff.repeats else found


def describe_worse(diff: Diff) -> str:
    """Why `--fail-on worse` fails. It has no text of the rubric's author."""
    where = {"labels": "", "question": " on one of its questions", "scores": " by its scores of unlabelled cases"}
    return f"the head is worse{where[diff.basis]} ({_p(diff.p_value)})"


def score_lines(diff: Diff) -> list[str]:
    """A line on the unlabelled scores, if they moved and the conclusion does not tell of them."""
    scores = diff.scores
    if scores is None or diff.basis == "scores" or not (scores.rose or scores.fell):
        return []
    line = _describe_scores(scores)
    return [f"{line[0].upper()}{line[1:]}."]


def _describe_moves(test: PairedTest, regressed: int, labelled: int) -> str:
    fixed = counted(test.fixed_cases, "case")
    return f"{fixed} fixed and {regressed:,} regressed, of {labelled:,} with labels ({_p(test.p_value)})"


def _describe_scores(scores: ScoreChange) -> str:
    before, after = _score(scores.base_mean), _score(scores.head_mean)
    verb = "rose" if scores.head_mean > scores.base_mean else "fell"
    moved = f"stayed at {after}" if before == after else f"{verb} from {before} to {after}"
    return (
        f"the mean score of {counted(scores.cases, 'unlabelled case')} {moved}, "
        f"with {scores.fell:,} lower and {scores.rose:,} higher ({_p(scores.p_value)})"
    )


def _p(p_value: float) -> str:
    return f"p = {p_value:.2g}"


def _score(score: float) -> str:
    return f"{score:.4g}" if abs(score) < 1000 else f"{score:.0f}"


def sections(diff: Diff, quote: Quote = str) -> Iterator[Section]:
    if len(diff.questions) > 1 and any(each.fixed_cases or each.regressed_cases for each in diff.questions):
        rows = [[each.criterion or "(verdict)", *_label_cells(each), *_test_cells(each)] for each in diff.questions]
        yield Section("By question", ["Criterion", *_LABEL_HEADINGS, "p", "Conclusion"], rows)
    if diff.noise:
        yield _noise_section(diff.noise, len(diff.unstable_cases))
    for column, slices in diff.slices.items():
        yield _slice_section(f"By {quote(column)}", slices)


def _label_cells(test: PairedTest) -> list[str | None]:
    shares = (None if share is None else f"{share:.1%}" for share in (test.base_agreement, test.head_agreement))
    return [*shares, f"{test.fixed_cases:,}", f"{test.regressed_cases:,}"]


def _test_cells(test: PairedTest) -> list[str]:
    return [f"{test.p_value:.2g}", test.conclusion]


def _noise_section(noise: Noise, unstable: int) -> Section:
    sides = {name: flips for name, flips in (("base", noise.base), ("head", noise.head)) if flips}
    rates = [{name: f"{rate.flip_rate:.1%}" for name, rate in named_rates(flips)} for flips in sides.values()]
    rows = [
        [
            question_name(each.kind, each.id),
            *(side.get(question_name(each.kind, each.id)) for side in rates),
            f"{each.changed:,} of {each.cases:,}",
            f"{each.expected:,.1f}",
            _describe_reading(each),
        ]
        for each in noise.questions
    ]
    measured = " and ".join(f"{len(flips.run_ids)} runs of the {name}" for name, flips in sides.items())
    flip_rates = (f"{name.capitalize()} flip rate" for name in sides)
    headings = ["Question", *flip_rates, "Changed", "By noise alone", "The change is"]
    note = f"Cases that flip by themselves, which --json lists: {unstable:,}."
    if not rows:
        note = "It was measured on other cases or questions, so it says nothing of these."
    return Section(f"Noise, from {measured}", headings, rows, note)


def _describe_reading(reading: NoiseReading) -> str:
    if reading.beyond_noise:
        return f"beyond noise ({_p(reading.p_value)})"
    return "too small to tell" if reading.expected < reading.changed < MIN_CASES else "within noise"


def _slice_section(title: str, slices: Sequence[DiffSlice]) -> Section:
    has_labels, has_scores = any(each.labelled for each in slices), any(each.scores for each in slices)

    def row(found: DiffSlice) -> list[str | None]:
        scores = found.scores
        means = (_score(scores.base_mean), _score(scores.head_mean)) if scores else (None, None)
        name = slice_name(found.value)[:60]
        return [name, f"{found.cases:,}", *_label_cells(found) * has_labels, *means * has_scores, *_test_cells(found)]

    headings = ["Slice", "Cases", *_LABEL_HEADINGS * has_labels, *("Base score", "Head score") * has_scores]
    note = "Each p allows for the number of slices."
    if (more := len(slices) - MAX_LISTED_SLICES) > 0:
        note += f" There are {more:,} more, which --json lists."
    return Section(title, [*headings, "p", "Conclusion"], list(map(row, slices[:MAX_LISTED_SLICES])), note)
