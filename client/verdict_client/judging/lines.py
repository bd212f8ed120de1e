"""Judges each line, or each sentence, of a text."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, starmap
from typing import NamedTuple, get_args

import msgspec

from verdict_client.engine.inputs.exhibits import Exhibit, JudgeInputs
from verdict_client.engine.plan import judging_plan
from verdict_client.engine.text.sentences import MAX_SPLIT_CHARS, numbered_sentences
from verdict_client.judging.evaluate import (
    JudgedSubject,
    insert_version,
    judge_in_parallel,
    to_stored_evaluation,
    to_stored_inputs,
)
from verdict_client.judging.line_fields import LineFieldMapping, inputs_for_each_line
from verdict_client.judging.records import JudgedLine, JudgedLines, Unit
from verdict_client.judging.store_options import WITH_TEXT, StoreOptions
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Evaluation
from verdict_client.records.usage import total_usage
from verdict_client.store import evaluations
from verdict_client.store.database import Connection, Store
from verdict_shared.errors import InvalidInput, TooLarge
from verdict_shared.formatting import excerpt
from verdict_shared.rubric.frozen import Version

MAX_LINES = 2_000


class NumberedLine(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True, slots=True)
class JudgedText:
    """The result, with what each of its lines was judged from."""

    result: JudgedLines
    judged: Sequence[JudgedSubject]


def judge_lines(
    resolved: ResolvedRubric,
    text: Exhibit,
    options: LineFieldMapping,
    allow: Sequence[str] | None = None,
    stop: threading.Event | None = None,
) -> JudgedText:
    """Judges each line, and stores nothing. All are checked before any judge is asked; none is asked after `stop`."""
    lines, judge_inputs = read_lines(resolved.version, text, options)
    judged = judge_in_parallel(resolved, judge_inputs, allow, stop)
    return to_judged_text(lines, options.by, judged)


def read_lines(
    version: Version, text: Exhibit, options: LineFieldMapping
) -> tuple[list[NumberedLine], list[JudgeInputs]]:
    """The text's lines, and what a judge is shown for each. Raises if the version cannot take them."""
    lines = split_lines(text, options.by, version.rubric.language)
    return lines, inputs_for_each_line(judging_plan(version), [line.text for line in lines], options)


def to_judged_text(lines: Sequence[NumberedLine], by: Unit, judged: Sequence[JudgedSubject]) -> JudgedText:
    result = sum_up_lines(judged[0].resolved.version, lines, by, [each.evaluation for each in judged])
    return JudgedText(result, judged)


def sum_up_lines(
    version: Version, lines: Sequence[NumberedLine], by: Unit, judged: Sequence[Evaluation]
) -> JudgedLines:
    results = tuple(
        JudgedLine(line=number, text=line, passed=bool(each.aggregate.passed), evaluation=each)
        for (number, line), each in zip(lines, judged, strict=True)
    )
    outcomes = Counter(each.outcome for each in judged)
    return JudgedLines(
        version_id=version.id,
        by=by,
        passed=all(line.passed for line in results),
        errors=sum(each.status == "failed" for each in judged),
        outcomes={outcome.key: outcomes[outcome.key] for outcome in version.rubric.outcomes},
        lines=results,
        usage=total_usage(each.usage for each in judged),
    )


def save_lines(store: Store, text: JudgedText, options: StoreOptions = WITH_TEXT) -> JudgedLines:
    """Stores every line's evaluation in one transaction."""
    with store.writing() as connection:
        insert_lines(connection, text, options)
    return msgspec.structs.replace(text.result, kept=True)


def insert_lines(connection: Connection, text: JudgedText, options: StoreOptions, lines_id: str | None = None) -> None:
    """`lines_id` is the id under which `verdict serve` keeps the whole text's result."""
    insert_version(connection, text.judged[0].resolved)
    for line, judged in zip(text.result.lines, text.judged, strict=True):
        subject = f"Line {line.line}: {excerpt(line.text)}" if options.may_quote else f"Line {line.line}"
        stored = msgspec.structs.replace(to_stored_evaluation(judged, subject, options=options), lines_id=lines_id)
        evaluations.save(connection, stored, to_stored_inputs(judged.judge_inputs))


def split_lines(text: Exhibit, by: Unit, language: str | None) -> list[NumberedLine]:
    if by not in get_args(Unit):
        raise InvalidInput("A text is judged by `line` or by `sentence`.")
    if text.type == "json":
        raise InvalidInput("That is JSON data, which has no lines of its own. Give it as text, or on standard input.")
    lines = list(islice(_split(text.text.removeprefix("\ufeff"), by, language), MAX_LINES + 1))
    if not lines:
        raise InvalidInput("There is nothing to judge: the text is blank.")
    if len(lines) > MAX_LINES:
        raise TooLarge(f"The text goes over the limit of {MAX_LINES:,} {by}s on line {lines[-1].number:,}. Split it.")
    return lines


def _split(text: str, by: Unit, language: str | None) -> Iterator[NumberedLine]:
    if by == "sentence":
        if len(text) > MAX_SPLIT_CHARS:
            raise TooLarge(f"The text is over the limit of {MAX_SPLIT_CHARS:,} characters for sentences. Split it.")
        return starmap(NumberedLine, numbered_sentences(text, language))
    # Not `splitlines`, which also breaks at a form feed, and so would number lines unlike an editor.
    return (
        NumberedLine(number, line) for number, each in enumerate(text.split("\n"), start=1) if (line := each.strip())
    )
