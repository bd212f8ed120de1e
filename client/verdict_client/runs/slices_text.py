"""The slices of `verdict check --by`, as tables for a terminal."""

from collections.abc import Mapping, Sequence

from verdict_client.runs.agreement import AgreementSlice, Share
from verdict_client.runs.slices import MAX_LISTED_SLICES, slice_name
from verdict_shared.formatting import Output, Table
from verdict_shared.terminal import escape_line

# With more labelled questions than this, a column for each would not fit a terminal.
_MAX_QUESTION_COLUMNS = 6


def slices_output(columns: Mapping[str, Sequence[AgreementSlice]]) -> Output:
    for column, slices in columns.items():
        questions = list(dict.fromkeys(name for each in slices for name in _labelled_questions(each)))
        yield f"\nBy {escape_line(column)}, weakest first:\n"
        agreed = "Agreed" if len(questions) == 1 else "All labels agreed"
        shown = questions if 1 < len(questions) <= _MAX_QUESTION_COLUMNS else []
        headings = ["Slice", "Cases", agreed, "Share", "95% interval", "Undecided", *shown, "Against the rest"]
        rows = [_row(each, shown) for each in slices[:MAX_LISTED_SLICES]]
        filled = [index for index in range(len(headings)) if any(row[index] for row in rows)]
        yield Table([headings[index] for index in filled], ([row[index] for index in filled] for row in rows))
        if len(slices) > len(rows):
            yield f"and {len(slices) - len(rows):,} more, which --json lists"
        if len(slices) > 1 and not any(each.weaker for each in slices):
            yield "Allowing for the number of slices, none is surely weaker than the rest."


def _labelled_questions(found: AgreementSlice) -> dict[str, Share]:
    shares = {"(outcome)": found.outcomes, "(verdict)": found.verdicts, **found.criteria}
    return {name: share for name, share in shares.items() if share.coverage is not None}


def _row(found: AgreementSlice, questions: Sequence[str]) -> list[str | None]:
    whole, shares = found.all_labels, _labelled_questions(found)
    return [
        slice_name(found.value)[:60],
        f"{found.cases:,}",
        f"{whole.agreed:,} of {whole.labelled:,}",
        _percent(whole),
        " to ".join(f"{bound:.1%}" for bound in whole.interval or ()) or None,
        f"{whole.undecided:,}" if whole.undecided else None,
        *(_percent(shares.get(name)) for name in questions),
        f"weaker (p = {found.p_value:.2g})" if found.weaker else None,
    ]


def _percent(share: Share | None) -> str | None:
    return None if share is None or share.share is None else f"{share.share:.1%}"
