"""What `verdict inbox` prints: the list, one item with its questions, and how often reviewers agree."""

import json
import shlex
import textwrap
from collections.abc import Mapping
from pathlib import Path

from verdict_client.files import display_path
from verdict_client.judging.evaluation_text import describe_wait
from verdict_client.records import StoredEvaluation, inbox_waits, is_blind
from verdict_client.records.case_texts import CaseMention, excerpt_of
from verdict_client.review.agreement import ReviewAgreement
from verdict_client.review.inbox import InboxItem, OpenedItem
from verdict_shared.formatting import Output, Table
from verdict_shared.terminal import escape_line
from verdict_shared.times import format_time

_MAX_LISTED = 100
_KEEP_INPUTS = "To make cases of later ones, have the service pass keep_inputs=True."


def inbox_output(items: list[InboxItem], cases: Mapping[str, CaseMention]) -> Output:
    """`cases` has, by evaluation, those whose subject does not say what they hold."""
    if not items:
        yield "Nothing waits for a rating."
        return
    rows = (
        [
            item.evaluation_id,
            format_time(item.created_at),
            item.rubric[:40],
            None if item.subject == item.evaluation_id else excerpt_of(item.subject, 40),
            wait.criterion,
            describe_wait(wait),
            *_case_cells(cases, item),
        ]
        for item in items[:_MAX_LISTED]
        for wait in item.waiting
    )
    yield Table(
        ["Evaluation", "Since", "Rubric", "Subject", "Criterion", "Needs", *["Where", "Text"] * bool(cases)], rows
    )
    if len(items) > _MAX_LISTED:
        yield f"and {len(items) - _MAX_LISTED:,} more, which --json lists"
    if dropped := sum(not item.can_become_case for item in items):
        yield f"\nThe inputs of {dropped:,} of these are dropped once they are rated. {_KEEP_INPUTS}"


def _case_cells(cases: Mapping[str, CaseMention], item: InboxItem) -> list[str | None]:
    case = cases.get(item.evaluation_id)
    return [case.location, case.text and excerpt_of(case.text)] if case else [None, None] * bool(cases)


def agreement_table(agreements: list[ReviewAgreement]) -> Table:
    rows = (
        [
            each.rubric[:40] + (f" ({each.name})" if each.name else ""),
            f"{each.waiting:,}",
            f"{each.agreed:,} of {each.reviewed:,} ({each.share:.1%})" if each.reviewed else None,
            " to ".join(f"{end:.1%}" for end in each.interval or ()) or None,
            ", ".join(f"{one.ruled} → {one.chosen} {one.times:,}" for one in each.corrections[:5]) or None,
        ]
        for each in agreements
    )
    return Table(["Rubric", "To review", "Reviewers agree", "95% interval", "Corrections"], rows)


def item_output(item: OpenedItem, saved: dict[int, Path], case: CaseMention | None) -> Output:
    yield escape_line(f"{item.rubric}, {item.subject} ({item.evaluation_id})")
    if case and case.location:
        yield escape_line(f"  {case.location}")
    for key, value in item.metadata.items():
        yield escape_line(f"  {key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}")
    if not item.inputs:
        yield "\nThe store no longer holds what was judged."
    for number, each in enumerate(item.inputs, start=1):
        names = f" ({', '.join(each.names)})" if each.names else ""
        yield f"\nInput {number}{escape_line(names)}:"
        image = (
            f"An image, saved as {display_path(saved[number])}."
            if number in saved
            else "An image. --save DIR writes it."
        )
        yield _quote(image if each.image else each.text)
    for wait in item.waiting:
        about = "" if len(wait.inputs) == len(item.inputs) else f", about input {', '.join(map(str, wait.inputs))}"
        yield f"\n{escape_line(f'{wait.criterion} needs {describe_wait(wait)}{about}')}:"
        yield _quote(wait.question)
        if wait.ruled:
            yield f"\n  The rules gave {escape_line(f'{wait.ruled}; {wait.why}')}."
        yield ""
        for answer, meaning in wait.answers.items():
            yield escape_line(f"  {answer}: {meaning}" if meaning else f"  {answer}")
        command = ["verdict", "rate", item.evaluation_id, wait.criterion, "LABEL", "--rater", "YOU"]
        command += ["--ruled", wait.ruled] if wait.ruled else []
        yield f"\n  {escape_line(shlex.join(command))}"
    if not item.can_become_case:
        yield f"\nIts inputs are dropped once it is rated. {_KEEP_INPUTS}"


def after_rating(stored: StoredEvaluation, question: str, rater: str) -> str | None:
    """What became of a rating, where the evaluation's own table does not show it."""
    if is_blind(stored):
        waiting = ", ".join(dict.fromkeys(wait.criterion for wait in inbox_waits(stored)))
        return f"Saved. The judges' answers stay hidden while the audit waits for: {waiting}."
    if any(vote.is_by(rater.strip()) for vote in stored.labels.get(question, ())):
        return f"Your rating of {question} is saved as a label. The result above has not changed."
    return None


def _quote(text: str) -> str:
    """Put a bar before each line, so that an input cannot pass for a question."""
    return textwrap.indent(text.expandtabs(4), "  | ", lambda line: True)
