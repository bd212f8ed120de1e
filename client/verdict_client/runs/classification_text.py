"""Precision, recall and confusions as tables for a terminal."""

from collections.abc import Iterator

from verdict_client.records.classification import Classification, Classifications, OptionScore
from verdict_shared.formatting import Output, Table, counted
from verdict_shared.rubric.schema import Rubric
from verdict_shared.terminal import escape_line

_MAX_CONFUSIONS = 10
# More options than this are listed weakest first, and a brief report stops after this many.
_FEW_OPTIONS = 10


def classification_output(rubric: Rubric, found: Classifications | None, *, brief: bool = False) -> Output:
    """A `brief` report has no table of options for a verdict or a scale, and only the weakest of many options."""
    if found is None:
        return
    named = {"(outcome)": found.outcomes, "(verdict)": found.verdicts, **found.criteria}
    if not (questions := {name: each for name, each in named.items() if each}):
        return
    yield ""
    yield Table(
        ["Criterion", "Accuracy", "Macro-F1", "Commonest label", "Its accuracy", "Its macro-F1"],
        (_summary_row(name, each) for name, each in questions.items()),
    )
    choices = {"(outcome)", *(each.id for each in rubric.criteria if each.choices)}
    for name, each in questions.items():
        if name in choices or not brief:
            yield from _option_table(name, each, brief=brief)
            yield from _confusion_table(name, each)


def _summary_row(name: str, found: Classification) -> list[str | None]:
    baseline = found.baseline
    own, simplest = (map(_share, (each.accuracy, each.macro_f1)) for each in (found, baseline))
    return [name, *own, baseline.option, *simplest]


def _option_table(name: str, found: Classification, *, brief: bool) -> Output:
    used = [each for each in found.options if each.support or each.given or each.undecided]
    title = f"{name}, by option"
    if len(used) > _FEW_OPTIONS:
        used.sort(key=lambda each: (each.f1 or 0, -each.support))
        title += ", weakest first"
    listed = used[:_FEW_OPTIONS] if brief else used
    headings = ["Option", "Precision", "Recall", "F1", "Support", "Given"] + ["Undecided"] * bool(found.undecided)
    yield f"\n{escape_line(title)}:\n"
    yield Table(headings, (list(_option_cells(each))[: len(headings)] for each in listed))
    if more := len(used) - len(listed):
        yield f"and {more:,} more, which --json lists"
    if unused := len(found.options) - len(used):
        yield f"Neither labelled nor given, and so not in macro-F1: {counted(unused, 'option')}."


def _option_cells(score: OptionScore) -> Iterator[str | None]:
    yield score.option
    yield from map(_share, (score.precision, score.recall, score.f1))
    yield from (f"{count:,}" for count in (score.support, score.given, score.undecided))


def _confusion_table(name: str, found: Classification) -> Output:
    # With two options, the table of options has already said which was taken for which.
    if not found.confusions or len(found.options) <= 2:
        return
    support = {each.option: each.support for each in found.options}
    yield f"\n{escape_line(name)}, commonest confusions:\n"
    yield Table(
        ["Labelled", "Judged", "Cases"],
        (
            [each.labelled, each.judged, f"{each.cases:,} of {support[each.labelled]:,}"]
            for each in found.confusions[:_MAX_CONFUSIONS]
        ),
    )


def _share(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"
